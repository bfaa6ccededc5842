"""dlib's imglab XML, which ML-morph also writes. Each box with parts is an object."""

from pathlib import Path
from xml.etree.ElementTree import Element

from napari_shapemodel.io.formats.marks import as_structures, mark, records_on, require_some, stated_size
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.text import expecting


def read(root: Element, path: Path, options: ReadOptions) -> list[Record]:
    records = []
    with expecting("dlib XML", path):
        for image in root.iterfind("images/image"):
            size, objects = stated_size(image.get("width"), image.get("height")), []
            for box in image.iterfind("box"):
                parts = [mark(p.get("name"), [p.attrib["x"], p.attrib["y"]]) for p in box.iterfind("part")]
                for record in records_on(image.attrib["file"], parts, path, options, size):
                    record.covariates |= {"category": label} if (label := box.findtext("label")) else {}
                    record.unturned = True
                    objects.append(record)
            records += as_structures(objects)
    return require_some(records, "dlib", path)
