"""CVAT's own XML, for images and for video."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from napari_shapemodel.io.formats.marks import Drawing, Form, mark, records_on, require_some, stated_size
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.text import expecting

_FORMS = {"points": Form.POINTS, "polyline": Form.LINE, "polygon": Form.POLYGON}


def read(root: Element, path: Path, options: ReadOptions) -> list[Record]:
    records = []
    with expecting("CVAT XML", path):
        for image in root.iterfind("image"):
            marks = [each for at, shape in enumerate(image) for each in _marks(shape, shape, str(at))]
            size = stated_size(image.get("width"), image.get("height"))
            records += records_on(image.attrib["name"], marks, path, options, size)
        frames: dict[int, list[Drawing]] = defaultdict(list)
        for at, track in enumerate(root.iterfind("track")):
            for shape in track:
                if shape.get("outside") != "1" and "frame" in shape.attrib:
                    frames[int(shape.attrib["frame"])] += _marks(shape, track, str(at))
        size = stated_size(*(root.findtext(f".//original_size/{side}") for side in ("width", "height")))
        for frame in sorted(frames):  # the name under which CVAT exports a frame
            for record in records_on(f"frame_{frame:06d}", frames[frame], path, options, size):
                record.image = ""
                records.append(record)
    return require_some(records, "CVAT", path)


def _marks(shape: Element, owner: Element, key: str) -> Iterator[Drawing]:
    """A shape's marks. Its `owner`, which is itself or its track, has the label and the group."""
    label, group = owner.get("label"), owner.get("group_id")
    if shape.tag == "skeleton":
        if all(point.get("outside") == "1" for point in shape.iterfind("points")):
            return  # a track that is switched off is still exported
        yield mark(label, [0, 0, 0, 0], Form.BOX, f"skeleton {key}")
        for point in shape.iterfind("points"):
            place = [np.nan] * 2 if point.get("outside") == "1" else _numbers(point)
            yield mark(point.get("label"), place, group=f"skeleton {key}")
    elif shape.tag == "box":
        yield mark(label, [shape.attrib[name] for name in ("xtl", "ytl", "xbr", "ybr")], Form.BOX, group)
    elif shape.tag in _FORMS:
        yield mark(label, _numbers(shape), _FORMS[shape.tag], group)


def _numbers(shape: Element) -> list[list[str]]:
    return [pair.split(",") for pair in shape.attrib["points"].split(";")]
