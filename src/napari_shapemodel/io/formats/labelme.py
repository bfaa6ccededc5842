"""labelme and its relatives: one JSON file an image, in the pixels of the upright image."""

from pathlib import Path
from typing import Any

from napari_shapemodel.io.formats.marks import Form, mark, records_on, require_some, stated_size
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.text import expecting, refusal
from napari_shapemodel.shapes.identity import plain

_FORMS = {
    "point": Form.POINTS,
    "points": Form.POINTS,
    "line": Form.POINTS,  # two landmarks, such as the ends of an axis
    "linestrip": Form.LINE,
    "polygon": Form.POLYGON,
    "rectangle": Form.BOX,
}
_REGIONS = ("mask", "rotation", "orientedrectangle", "cuboid")


def read(document: dict[str, Any], path: Path, options: ReadOptions) -> list[Record]:
    with expecting("labelme JSON", path):
        marks = []
        for shape in document["shapes"]:
            kind = plain(shape.get("shape_type") or "polygon")
            if kind == "circle":  # its centre, and then a point on it
                marks.append(mark(shape.get("label"), shape["points"][:1], group=shape.get("group_id")))
            elif kind in _FORMS:
                marks.append(mark(shape.get("label"), shape["points"], _FORMS[kind], shape.get("group_id")))
            elif kind not in _REGIONS:
                raise refusal(path, None, f"labelme has no shape of type {kind[:20]!r}; save the file again")
        size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
        records = records_on(str(document.get("imagePath") or ""), marks, path, options, size)
    return require_some(records, "labelme", path)
