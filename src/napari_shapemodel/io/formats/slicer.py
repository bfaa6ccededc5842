"""Markups of 3D Slicer: .fcsv and .mrk.json."""

import csv
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.io import metadata
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Curve, Record, mark_missing, scheme_with_curves
from napari_shapemodel.io.text import count, expecting, filled_lines, number, refusal, with_newlines
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks

SIGNATURE = re.compile(r"\A\s*# *(Markups fiducial|Fiducial List) file", re.IGNORECASE)

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.0.json#"
)
_SYSTEMS = {"0": "RAS", "RAS": "RAS", "1": "LPS", "LPS": "LPS"}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_DEFINED = "2"


def read_fcsv(text: str, path: Path, options: ReadOptions) -> list[Record]:
    # Slicer can leave a carriage return in the middle of a row.
    text = with_newlines(text.replace("\r,", ","))
    settings = {
        key.lower(): value.strip(" \t,") for key, value in re.findall(r"^# *(\w+) *=(.*)", text, re.MULTILINE)
    }
    usual = "label,x,y,z,sel,vis" if "numpoints" in settings else _COLUMNS  # only Slicer 3 declares a count
    names = [name.strip().lower() for name in settings.get("columns", usual).split(",")]
    points, labels = [], list[str]()
    for line, row in filled_lines(text, "#"):
        try:
            fields = next(csv.reader([row]))
        except csv.Error:
            fields = []
        cells = dict(zip(names, map(str.strip, fields), strict=False))
        cut_short = any(labels) and "label" not in cells
        if cut_short or not {"x", "y", "z"} <= cells.keys() or len(fields) < min(len(names), 5):
            raise refusal(path, line, "this row lacks some of its columns; save the file again in Slicer")
        placed = len(fields) != len(names) + 2 or fields[-2].strip() == _DEFINED
        points.append([number(cells[axis], path, line) if placed else np.nan for axis in "xyz"])
        labels.append(cells.get("label", ""))
    if (declared := count(settings.get("numpoints", "0"), path, None)) > len(points):
        problem = f"{declared} points are declared but {len(points)} follow"
        raise refusal(path, None, f"{problem}; copy the whole file again")
    axes = _axes(settings.get("coordinatesystem", "RAS"), path)
    return [_record(np.array(points).reshape(-1, 3), tuple(labels), (), axes, path, options)]


def read_markups(document: dict[str, Any], path: Path, options: ReadOptions) -> list[Record]:
    """One specimen: the point lists are its landmarks, and the curves its contours."""
    with expecting("Slicer markups", path):
        markups = [markup for markup in document["markups"] if markup.get("controlPoints")]
        curves = [markup for markup in markups if markup.get("type") in ("Curve", "ClosedCurve")]
        lists = [markup for markup in markups if markup.get("type", "Fiducial") == "Fiducial"]
        lists, curves = lists if lists or curves else markups, curves if options.curves else []
        systems = [_axes(markup.get("coordinateSystem", "LPS"), path) for markup in lists + curves]
        blocks = [_positions(markup) for markup in lists + curves]
        for block, system in zip(blocks, systems, strict=True):
            block[:, :2] *= 1 if system == systems[0] else -1
        labels = tuple(str(point.get("label", "")) for markup in lists for point in markup["controlPoints"])
        runs = tuple(Curve(len(curve["controlPoints"]), curve["type"] == "ClosedCurve") for curve in curves)
        points = np.concatenate(blocks) if blocks else np.empty((0, 3))
        record = _record(points, labels, runs, systems[0] if systems else "LPS", path, options)
        units = markups[0].get("coordinateUnits", "mm")
        if (unit := units if isinstance(units, str) else str(units[0])) != "mm":
            record.frame = Frame(unit=unit, axes=record.frame.axes)
    written = [point.get("position", "000") for markup in lists + curves for point in markup["controlPoints"]]
    metadata.apply_note_beside(record, lambda: [str(value) for position in written for value in position])
    return [record]


def render(
    shapes: Landmarks, index: int, path: Path, axis_map: metadata.AxisMap | None
) -> tuple[str, Record]:
    """The text of one specimen, and what reading that text alone would give. 2D points get z = 0."""
    tokens = metadata.coordinate_tokens(shapes.points[index], axis_map, missing="0")
    rows = metadata.as_rows(tokens, shapes.n_dims).splitlines()
    absent = np.isnan(shapes.points[index]).any(axis=1)
    axes = "LPS" if axis_map or not shapes.frame.axes else shapes.frame.axes
    # What Slicer writes for a point that is not turned. Morpho cannot read a point without it.
    orientation = np.diag([-1, -1, 1] if axes == "LPS" else [1, 1, 1]).ravel().tolist()
    points = ",\n".join(
        f'{{"id": "{place + 1}", "label": {json.dumps(name)}, '
        f'"position": [{rows[place].replace(" ", ", ")}{", 0" * (shapes.n_dims == 2)}], '
        f'"orientation": {orientation}, '
        f'"positionStatus": "{"undefined" if absent[place] else "defined"}"}}'
        for place, name in enumerate(shapes.scheme.names)
    )
    markup = f'{{"type": "Fiducial", "coordinateSystem": "{axes}", "controlPoints": [\n{points}\n]}}'
    scheme = scheme_with_curves(shapes.scheme.names)
    plain = Record(np.empty((0, 3)), scheme, Frame(unit="mm", axes=axes), path)
    return f'{{"@schema": "{_SCHEMA}",\n"markups": [{markup}]}}\n', plain


def _axes(system: object, path: Path) -> str:
    if str(system).upper() not in _SYSTEMS:
        raise refusal(
            path, None, f"the coordinate system {str(system)[:20]!r} is not known; save as LPS or RAS"
        )
    return _SYSTEMS[str(system).upper()]


def _positions(markup: dict[str, Any]) -> Floats:
    points = np.full((len(markup["controlPoints"]), 3), np.nan)
    for row, point in zip(points, markup["controlPoints"], strict=True):
        if point.get("positionStatus", "defined") == "defined":
            row[0], row[1], row[2] = map(float, point["position"])
    return points


def _record(
    points: Floats,
    labels: tuple[str, ...],
    curves: tuple[Curve, ...],
    axes: str,
    path: Path,
    options: ReadOptions,
) -> Record:
    if not points.size:
        raise refusal(path, None, "the file holds no points; place them in Slicer and save it again")
    mark_missing(points, options.missing)
    return Record(
        points, scheme_with_curves(labels, curves), Frame(unit="mm", axes=axes), path, unturned=True
    )
