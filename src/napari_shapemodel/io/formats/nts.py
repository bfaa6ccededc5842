"""NTSYS matrices (.nts), and the .dta of IDAV Landmark."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.options import ReadOptions, option
from napari_shapemodel.io.records import Record, mark_missing
from napari_shapemodel.io.text import NotCoordinates, filled_lines, number, refusal
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme

SIGNATURE = re.compile(
    r"^[ \t]*1[ \t]+\d+[LBE]?[ \t]+\d+L?[ \t]+[01]\b.*DIM *=", re.IGNORECASE | re.MULTILINE
)

_HEADER = re.compile(
    r"1\s+(?P<rows>\d{1,18})(?P<row_labels>[LBE]?)\s+(?P<columns>\d{1,18})(?P<column_labels>L?)"
    r"(\s+(0|1\s+(?P<code>[-+.\d]\S*)|1)(\s+[-+.\d]\S*)?)?(\s+DIMS?\s*=\s*(?P<dims>[23]))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Matrix:
    values: Floats
    labels: list[str]
    line: int
    declared_rows: int
    dims: int | None
    missing: float | None


def read_matrix(text: str, path: Path) -> Matrix:
    """Read a rectangular matrix. It may have more or fewer rows than it declares."""
    (line, first), *lines = filled_lines(text, ('"', "'")) or [(1, "")]
    if not (header := _HEADER.fullmatch(first)) or not int(header["columns"]):
        raise refusal(path, line, "this is not an NTS header; write one such as '1 20L 30 0 DIM=2'")
    n_rows, n_columns, labelled = int(header["rows"]), int(header["columns"]), header["row_labels"].upper()
    labels: list[str] = []
    width = n_columns + (labelled in ("B", "E"))
    tokens = [token for _, row in lines for token in row.split()]
    n_labels = n_rows * (labelled == "L") + n_columns * bool(header["column_labels"])
    if labelled == "L":
        labels = tokens[:n_rows]
        spaced = [row for _, row in lines[:n_rows]]  # one a line, and then they may hold spaces
        n_words = sum(len(label.split()) for label in spaced)
        if len(tokens) - n_words == n_labels - n_rows + n_rows * width:
            labels, n_labels = spaced, n_labels - n_rows + n_words
    del tokens[:n_labels]
    if not tokens or len(tokens) % width:
        raise _miscounted(path, line, n_rows, n_columns, len(tokens))
    cells = np.array(tokens, dtype=object).reshape(-1, width)
    if labelled in ("B", "E"):
        labels, cells = (
            (list(cells[:, 0]), cells[:, 1:]) if labelled == "B" else (list(cells[:, -1]), cells[:, :-1])
        )
    try:
        values = cells.astype(float)
    except ValueError:
        values = np.full(cells.shape, np.inf)
    if np.isinf(values).any():
        places = np.repeat([at for at, _ in lines], [len(row.split()) for _, row in lines])[n_labels:]
        places = places.reshape(-1, width)[:, labelled == "B" :][:, :n_columns]
        values.flat[:] = [number(cell, path, at) for cell, at in zip(cells.flat, places.flat, strict=True)]
    code = number(header["code"], path, line) if header["code"] else None
    return Matrix(values, labels, line, n_rows, int(header["dims"]) if header["dims"] else None, code)


def read(text: str, path: Path, options: ReadOptions) -> list[Record]:
    matrix = read_matrix(text, path)
    values, n_columns = matrix.values, matrix.values.shape[1]
    stated = matrix.dims or options.dims
    if not stated and n_columns == 2 and (values == values.round()).all():
        raise NotCoordinates.of(path, "links")
    if len(values) != matrix.declared_rows:
        raise _miscounted(path, matrix.line, matrix.declared_rows, n_columns, values.size)
    fitting = [n_dims for n_dims in ([stated] if stated else [2, 3]) if n_columns % n_dims == 0]
    if len(fitting) != 1:
        remedy = "correct the header" if stated or not fitting else f"pass {option('dims', 2, 3)}"
        raise refusal(path, matrix.line, f"{n_columns} columns do not tell 2D from 3D points; {remedy}")
    if matrix.missing is not None:
        values[values == matrix.missing] = np.nan
    one_shape = n_columns == fitting[0]  # then a row is a point
    shapes = values[None] if one_shape else values.reshape(len(values), -1, fitting[0])
    mark_missing(shapes, options.missing)
    scheme, frame = Scheme.numbered(shapes.shape[1]), Frame(y_up=True)
    ids = matrix.labels if matrix.labels and not one_shape else [""] * len(shapes)
    return [Record(points, scheme, frame, path, id=name) for points, name in zip(shapes, ids, strict=True)]


def _miscounted(path: Path, line: int, n_rows: int, n_columns: int, found: int) -> InputError:
    problem = f"{n_rows} rows of {n_columns} values are declared but {found} values follow"
    return refusal(path, line, f"{problem}; correct the header, or copy the whole file again")
