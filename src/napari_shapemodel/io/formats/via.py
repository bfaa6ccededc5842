"""The VGG Image Annotator: projects and exports of versions 1 and 2, their CSV, and projects of version 3."""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from napari_shapemodel.io.formats.marks import Drawing, Form, mark, records_on, require_some
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.structures import SIDE_HEADERS
from napari_shapemodel.io.text import expecting
from napari_shapemodel.shapes.identity import plain

_FORMS = {"polygon": Form.POLYGON, "polyline": Form.LINE}
_NUMBERED_FORMS = {1: Form.POINTS, 5: Form.POINTS, 6: Form.LINE, 7: Form.POLYGON}

_Region = tuple[dict[str, Any], dict[str, Any]]
"""A region's shape and its attributes."""


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not document:
        return False
    first = next(iter(document.values()))
    exported = isinstance(first, dict) and {"filename", "regions"} <= first.keys()
    return exported or "_via_img_metadata" in document or {"project", "file", "metadata"} <= document.keys()


def read(document: dict[str, Any], path: Path, options: ReadOptions) -> list[Record]:
    images: dict[str, list[_Region]] = defaultdict(list)
    with expecting("VIA JSON", path):
        if "project" in document:
            for entry in document["metadata"].values():
                file = document["file"][str(document["view"][str(entry["vid"])]["fid_list"][0])]
                names = {
                    key: document["attribute"][key].get("options", {}).get(value, value)
                    for key, value in entry["av"].items()
                }
                images[str(file["fname"])].append(({"xy": entry["xy"]}, names))
        else:
            for entry in document.get("_via_img_metadata", document).values():
                regions = entry["regions"]
                for region in regions.values() if isinstance(regions, dict) else regions:
                    images[str(entry["filename"])].append(
                        (region["shape_attributes"], region.get("region_attributes", {}))
                    )
        return _records(images, path, options)


def read_csv(text: str, path: Path, options: ReadOptions) -> list[Record]:
    images: dict[str, list[_Region]] = defaultdict(list)
    with expecting("VIA CSV", path):
        for row in csv.DictReader(StringIO(text.lstrip("#"))):
            shape, attributes = (json.loads(row[f"region_{part}attributes"]) for part in ("shape_", ""))
            images[row["filename"]].append((shape, attributes))
        return _records(images, path, options)


def _records(images: dict[str, list[_Region]], path: Path, options: ReadOptions) -> list[Record]:
    label_key, side_key = _keys([attributes for regions in images.values() for _, attributes in regions])
    records = []
    for image, regions in images.items():
        marks = []
        for shape, attributes in regions:
            side = _text(attributes.get(side_key)) or None
            marks += _marks(shape, _text(attributes.get(label_key)), side)
            marks += [mark(side, [0, 0, 0, 0], Form.BOX, side)] if side else []
        records += records_on(image, marks, path, options)
    return require_some(records, "VIA", path)


def _keys(attributes: Sequence[dict[str, Any]]) -> tuple[str, str]:
    """The attribute that labels the regions, which is the most varied, and any that says whose they are."""
    values = defaultdict(set)
    for own in attributes:
        for key, value in own.items():
            values[key].add(_text(value))
    side = next((key for key in values if plain(key) in (*SIDE_HEADERS, "group", "object")), "")
    usual = ("name", "label", "landmark", "point")
    ranks = {key: (plain(key) in usual, len(own)) for key, own in values.items() if key != side}
    return max(ranks, key=ranks.__getitem__, default=""), side


def _text(value: Any) -> str:
    """A checkbox's value lists the options that are ticked."""
    return (
        " ".join(key for key, on in value.items() if on)
        if isinstance(value, dict)
        else ""
        if value is None
        else str(value)
    )


def _marks(shape: dict[str, Any], label: str, group: str | None) -> list[Drawing]:
    if shape.get("xy") and shape["xy"][0] in _NUMBERED_FORMS:
        return [mark(label, shape["xy"][1:], _NUMBERED_FORMS[shape["xy"][0]], group)]
    if "all_points_x" in shape:
        pairs = list(zip(shape["all_points_x"], shape["all_points_y"], strict=True))
        return [mark(label, pairs, _FORMS[plain(shape["name"])], group)]
    return [mark(label, [shape["cx"], shape["cy"]], group=group)] if "cx" in shape else []
