"""Tidy tables that R and pandas read as they are, and in which a spreadsheet finds no formula."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.atomic import replacing
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import report
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.tables.columns import COVARIATE, covariate_header
from napari_shapemodel.io.tables.grid import WORKBOOKS, guarded
from napari_shapemodel.shapes.landmarks import Landmarks

_BATCH_CELLS = 100_000


def write_table(path: Location, columns: Mapping[str, ArrayLike]) -> None:
    """Write equally long columns as CSV, or with tabs if `path` ends in .tsv or .txt.

    Numbers are written exactly, and NaN as an empty cell. Text that a spreadsheet would run as a formula
    gets a leading apostrophe, which this package's readers remove.
    """
    suffix = Path(path).suffix.lower()
    if suffix in WORKBOOKS:
        raise InputError(
            f"Cannot write the workbook {Path(path).name}; end the name in .csv, which Excel opens."
        )
    arrays = [np.asarray(values) for values in columns.values()]
    if len(lengths := {len(array) for array in arrays}) > 1:
        raise ValueError("The columns differ in length.")
    words = [{} if array.dtype.kind in "fiu" else _words(array) for array in arrays]
    plain = all(str(text).isascii() for texts in (columns, *words) for text in texts)
    n_rows, step = max(lengths, default=0), 1 + _BATCH_CELLS // (1 + len(arrays))
    with replacing(path) as file:
        # Excel takes a file without a byte-order mark for the system's legacy encoding.
        text = TextIOWrapper(file, "utf-8" if plain else "utf-8-sig", errors="replace", newline="")
        try:
            writer = csv.writer(text, delimiter="\t" if suffix in (".tsv", ".txt") else ",")
            writer.writerow(map(guarded, columns))
            for start in range(0, n_rows, step):
                report("Writing", start, n_rows)
                cells = (
                    _cells(array[start : start + step], w) for array, w in zip(arrays, words, strict=True)
                )
                writer.writerows(zip(*cells, strict=True))
        finally:
            text.detach()


def specimen_columns(shapes: Landmarks, beside: Iterable[str] = ()) -> dict[str, NDArray[Any]]:
    """The IDs and covariates, under headers that differ from those `beside` them."""
    taken = set(beside)
    columns = {"specimen": np.array(shapes.ids, dtype=object)}
    for name, values in shapes.covariates.items():
        whole = values.dtype.kind == "f" and ((abs(values) < 1e15) & (values == values.round())).all()
        header = COVARIATE + name if name in taken else covariate_header(name)
        columns[header] = values.astype(np.int64) if whole else values
    return columns


def long_columns(per_shape: Mapping[str, ArrayLike], names: Sequence[str], points: Floats) -> dict[str, Any]:
    """One row for each of `points` (n_shapes, n_points, n_dims): its shape's columns, its name, x, y (z)."""
    columns = {name: np.repeat(np.asarray(values), len(names)) for name, values in per_shape.items()}
    columns["landmark"] = np.tile(np.array(names, dtype=object), len(points))
    return columns | dict(zip("xyz", points.reshape(-1, points.shape[2]).T, strict=False))


def write_scores(
    path: Location, shapes: Landmarks, scores: Floats, extra: Mapping[str, ArrayLike] | None = None
) -> None:
    """Write one row a specimen: its ID, covariates, any `extra` columns, and `scores` (n_shapes, n_modes)."""
    results = {**(extra or {}), **{f"mode_{mode}": column for mode, column in enumerate(scores.T, 1)}}
    write_table(path, specimen_columns(shapes, results) | results)


def write_aligned(
    path: Location, shapes: Landmarks, points: Floats, extra: Mapping[str, ArrayLike] | None = None
) -> None:
    """Write one row a point of `points` (n_shapes, n_points, n_dims), with IDs, covariates and `extra`."""
    per_shape = specimen_columns(shapes, extra or ()) | dict(extra or {})
    write_table(path, long_columns(per_shape, shapes.scheme.names, points))


def _words(array: NDArray[Any]) -> dict[Any, Any]:
    """How to write each distinct value of a column that is not plain numbers."""
    if array.dtype.kind == "b":
        return {True: "TRUE", False: "FALSE"}
    values = set(array.tolist())
    return {
        v: v if isinstance(v, int | float) else guarded(str(v)) for v in values if v is not None and v == v
    }


def _cells(array: NDArray[Any], words: dict[Any, Any]) -> Iterable[Any]:
    if array.dtype.kind not in "fiu":
        return map(words.get, array.tolist())
    cells = array.tolist()
    for index in np.flatnonzero(np.isnan(array)):
        cells[index] = None
    return cells  # type: ignore[no-any-return]
