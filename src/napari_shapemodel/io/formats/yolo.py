"""YOLO labels. A row is an object: its class, then a box and keypoints or a polygon, in image fractions."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.io.formats.marks import Form, as_structures, mark, records_on
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.pairing import FRACTIONS
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.remarks import remark
from napari_shapemodel.io.text import filled_lines, refusal
from napari_shapemodel.shapes.scheme import Scheme

_ROW = re.compile(r"\d{1,3}(\.0+)?([ \t]+-?[012](\.\d*+)?(e-\d+)?|[ \t]+\d(\.\d+)?e-\d+){4,}+", re.IGNORECASE)
_MARGIN = 0.15
_MOSTLY = 0.7


def recognises(head: str, path: Path) -> bool:
    """A table of fractions after a whole-numbered ID looks the same, but its first four are no box."""
    lines = [line for _, line in filled_lines(head)[:20]]
    lines = lines[:-1] if lines[1:] and len(head) >= 9_000 else lines
    if not lines or not all(map(_ROW.fullmatch, lines)):
        return False
    rows = [np.array(line.split(), dtype=float) for line in lines]
    boxed = np.mean([_in_box(row, _width(row)) >= _MOSTLY for row in rows]) >= _MOSTLY
    return bool(
        boxed or "labels" in path.absolute().parts[-3:-1] or len({row[0] for row in rows}) < len(rows) / 2
    )


def read(text: str, path: Path, options: ReadOptions) -> list[Record]:
    records, rows = [], []
    for line, written in filled_lines(text):
        if not _ROW.fullmatch(written):
            raise refusal(path, line, "this is not a row of YOLO labels; export them again")
        rows.append(np.array(written.split(), dtype=float))
    is_pose = np.mean([_in_box(row, _width(row)) >= _MOSTLY for row in rows]) >= 0.5
    for row in rows:
        if len(row) < 7:
            raise refusal(path, None, "these YOLO labels hold boxes only; export keypoints or polygons")
        if is_pose and (width := _width(row)):
            points = _keypoints(row, width)
            record = Record(points, Scheme.numbered(len(points)), FRACTIONS, path)
        elif not is_pose and len(row) % 2 and row[1:].max() <= 1 + _MARGIN:
            record = records_on("", [mark("", row[1:], Form.POLYGON)], path, replace(options, curves=True))[0]
        else:
            problem = "these YOLO labels are neither keypoints within their box nor a polygon"
            raise refusal(path, None, f"{problem}; export them again")
        record.frame, record.id = FRACTIONS, path.stem
        record.covariates["category"] = f"class {row[0]:.0f}"
        records.append(record)
    remark(
        f"The files were read as YOLO {'keypoints' if is_pose else 'polygons'}, in fractions of each image."
    )
    return as_structures(records)


def _width(row: Floats) -> int:
    """How many numbers a keypoint has: 3 with its visibility or confidence, or 2; 0 if neither fits."""
    fitting = [width for width in (2, 3) if len(row) > 5 and (len(row) - 5) % width == 0]
    if 3 in fitting and np.isin(row[7::3], (0, 1, 2)).all():
        return 3
    return max(fitting, key=lambda width: _in_box(row, width), default=0)


def _keypoints(row: Floats, width: int) -> Floats:
    numbers = row[5:].reshape(-1, width)
    absent = (numbers[:, 2] == 0) if width == 3 else ~numbers.any(axis=1)
    return np.where(np.reshape(absent, (-1, 1)), np.nan, numbers[:, :2])


def _in_box(row: Floats, width: int) -> float:
    """The share of the keypoints that lie in the row's box, which must itself lie on the image."""
    centre, half = row[1:3], row[3:5] / 2
    if not width or (abs(centre - 0.5) + half > 0.5 + _MARGIN / 3).any():
        return 0.0
    points = _keypoints(row, width)
    placed = points[~np.isnan(points[:, 0])]
    inside = (abs(placed - centre) <= half * (1 + _MARGIN) + 0.01).all(axis=1)
    # A polygon's first two corners can pass for a box, but the other corners then reach into little of it.
    fills = len(placed) < 3 or bool((np.ptp(placed, axis=0) > half / 2).any())
    return float(inside.mean()) * fills if len(placed) else 1.0
