"""ImageJ selections: a .roi, or a RoiSet.zip of them."""

import struct
import zipfile
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.records import Curve, Record, scheme_with_curves
from napari_shapemodel.io.tables.grid import ZIP_ERRORS
from napari_shapemodel.io.text import MAX_BYTES, expecting, read_bytes, refusal
from napari_shapemodel.shapes.frame import Frame

if TYPE_CHECKING:
    from roifile import ImagejRoi

_AREAS = ("POLYGON", "FREEHAND", "TRACED")
_LINES = ("POLYLINE", "FREELINE")

_Part = tuple[str, str, Floats]
"""A selection's type, name and points."""


def read(path: Path, options: ReadOptions) -> list[Record]:
    """One specimen a slice: its point selections are landmarks, and its lines and areas contours."""
    slices: dict[int, list[_Part]] = {}
    with expecting("as an ImageJ selection", path):
        for roi in _selections(path):
            kind = roi.roitype.name
            if kind == "POINT" or (kind in _AREAS + _LINES and options.curves and not roi.composite):
                points = np.array(roi.coordinates(), dtype=float).reshape(-1, 2)
                positions = np.full(len(points), roi.position or max(roi.z_position, roi.t_position))
                if roi.counter_positions is not None and roi.counter_positions.any():
                    positions = roi.counter_positions
                for position in np.unique(positions).tolist():
                    slices.setdefault(position, []).append((kind, roi.name, points[positions == position]))
    if not slices:
        raise refusal(
            path, None, "there is no point, polygon or segmented-line selection; choose another file"
        )
    if 0 in slices:  # selections that belong to no slice, so these are not a stack's specimens
        slices = {0: [part for parts in slices.values() for part in parts]}
    records = [_record(slices[position], path) for position in sorted(slices)]
    if records[1:]:
        for record, position in zip(records, sorted(slices), strict=True):
            record.id = f"{path.stem}-{position}"
    return records


def _selections(path: Path) -> list["ImagejRoi"]:
    from roifile import ImagejRoi

    data = read_bytes(path)
    try:
        if path.suffix.lower() != ".zip":
            return [ImagejRoi.frombytes(data)]
        with zipfile.ZipFile(BytesIO(data)) as archive:
            members = [
                m
                for m in archive.infolist()
                if m.filename.lower().endswith(".roi") and "._" not in m.filename
            ]
            if sum(member.file_size for member in members) <= MAX_BYTES // 5:
                return [ImagejRoi.frombytes(archive.read(member)) for member in members]
    except (struct.error, *ZIP_ERRORS) as error:
        raise refusal(path, None, "the selection is damaged or cut short; save it again in ImageJ") from error
    raise refusal(path, None, f"the selections unpack to over {MAX_BYTES // 5 // 10**6} MB; split the set")


def _record(parts: list[_Part], path: Path) -> Record:
    marks = [part for part in parts if part[0] == "POINT"]
    curves = [part for part in parts if part[0] != "POINT"]
    # A whole number is a pixel's corner in an area, and its centre in the others.
    origin = 0.5 if all(kind in _AREAS for kind, _, _ in parts) else 0.0
    points = np.concatenate([xy + origin - 0.5 * (kind in _AREAS) for kind, _, xy in marks + curves])
    named = all(len(xy) == 1 and not name.replace("-", "").isdigit() for _, name, xy in marks)
    labels = tuple(name for _, name, _ in marks) if named and marks else sum(len(xy) for _, _, xy in marks)
    scheme = scheme_with_curves(labels, tuple(Curve(len(xy), kind in _AREAS) for kind, _, xy in curves))
    return Record(points, scheme, Frame(unit="px", origin=origin), path, unturned=True)
