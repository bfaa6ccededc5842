"""Shape files of StereoMorph. They look like XML, but their attributes are not quoted."""

import re
from pathlib import Path

import numpy as np

from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Curve, PointPairing, Record, mark_missing, scheme_with_curves
from napari_shapemodel.io.text import count, number, point_rows, refusal
from napari_shapemodel.shapes.frame import Frame

SIGNATURE = re.compile(r"\A\s*<shapes\b", re.IGNORECASE)

_MATRIX = re.compile(r"<(?P<name>[^<>\n]{1,200}?) type=matrix(?P<attributes>[^<>]*)>(?P<rows>[^<]*)")


def read(text: str, path: Path, options: ReadOptions) -> list[Record]:
    if "</shapes>" not in text.lower():
        raise refusal(path, text.count("\n") + 1, "the file is cut short; copy the whole file again")
    in_pixels = ".pixel type=matrix" in text or "<curves.pixel " in text  # a 3D reconstruction has none
    suffix = ".pixel" * in_pixels
    matrices = list(_MATRIX.finditer(text, *_element(text, "landmarks" + suffix)))[:1]
    n_landmark_blocks = len(matrices)
    if options.curves:
        matrices += _MATRIX.finditer(text, *_element(text, "curves" + suffix))
    labels: list[str] = []
    blocks, curves = [], []
    for place, matrix in enumerate(matrices):
        rows, line = matrix["rows"], text.count("\n", 0, matrix.start()) + 1
        if "rownames=TRUE" in matrix["attributes"]:
            label = re.compile(r"^[ \t]*+([^\t\n]+)", re.MULTILINE)
            labels += [name.strip() for name in label.findall(rows)] if place < n_landmark_blocks else []
            rows = label.sub("", rows)
        declared = re.search(r"nrow=(\S*)", matrix["attributes"])
        blocks.append(point_rows(rows, count(declared[1], path, line) if declared else None, path, line))
        if place >= n_landmark_blocks:
            curves.append(Curve(len(blocks[-1]), name=matrix["name"]))
    if len({block.shape[1] for block in blocks}) > 1 or (labels and len(labels) != len(blocks[0])):
        raise refusal(path, None, "some points lack a coordinate; save the file again in StereoMorph")
    points = np.concatenate(blocks) if blocks else np.empty((0, 2))
    mark_missing(points, options.missing)
    scheme = scheme_with_curves(tuple(labels) or len(points) - sum(c.length for c in curves), tuple(curves))
    scale = number(_value(text, "scaling"), path, None) if in_pixels else np.nan
    unit = _value(text, "scaling.units").replace("NA", "")
    frame = Frame(unit="px", scale_unit=unit) if in_pixels else Frame(unit=unit)
    return [
        Record(points, scheme, frame, path, scale=scale if scale > 0 else np.nan, match=PointPairing.SUBSET)
    ]


def _element(text: str, name: str) -> tuple[int, int]:
    start = text.find(f"<{name} type=")
    return (start, text.find(f"</{name}>", start)) if start >= 0 else (0, 0)


def _value(text: str, name: str) -> str:
    return text[slice(*_element(text, name))].partition(">")[2].strip()
