"""NTSYS matrices (.nts), and the .dta of IDAV Landmark."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.options import ReadOptions, option
from napari_shapemodel.io.records import Record, mark_missing
from napari_shapemodel.io.text import NotCoordinates, number, refusal, split_lazily
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import Scheme

SIGNATURE = re.compile(
    r"^[ \t]*1[ \t]+\d+[LBE]?[ \t]+\d+L?[ \t]+[01]\b.*DIM *=", re.IGNORECASE | re.MULTILINE
)

_HEADER = re.compile(
    r"1\s+(?P<rows>\d{1,18})(?P<row_labels>[LBE]?)\s+(?P<columns>\d{1,18})(?P<column_labels>L?)"
    r"(\s+(0|1\s+(?P<code>[-+.\d]\S*|NA)|1)(\s+[-+.\d]\S*)?)?(\s+DIMS?\s*=\s*(?P<dims>[23]))?",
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
    text = re.sub(r"\n[ \t]*[\"'].*", "\n", "\n" + text)
    first, _, body = text.lstrip().partition("\n")
    line = text.count("\n", 0, len(text) - len(text.lstrip()))
    if not (header := _HEADER.fullmatch(first.strip())) or not int(header["columns"]):
        raise refusal(path, line, "this is not an NTS header; write one such as '1 20L 30 0 DIM=2'")
    n_rows, n_columns, labelled = int(header["rows"]), int(header["columns"]), header["row_labels"].upper()
    width, n_skipped = n_columns + (labelled in ("B", "E")), n_columns * bool(header["column_labels"])
    n_words = sum(1 for _ in split_lazily(body, None))
    labels, n_label_words = (
        _labels(body, n_rows, n_words - n_skipped - n_rows * width) if labelled == "L" else ([], 0)
    )
    n_values = max(n_words - n_label_words - n_skipped, 0)
    if not n_values or n_values % width:
        raise _miscounted(path, line, n_rows, n_columns, n_values)
    words = islice(split_lazily(body, None), n_label_words + n_skipped, None)
    values = np.empty((n_values // width, n_columns))
    for row in values:
        cells = list(islice(words, width))
        if width > n_columns:
            labels.append(cells.pop(0 if labelled == "B" else -1))
        try:
            row[:] = cells
        except ValueError:
            row[:] = [_irregular(cell, text, path) for cell in cells]
    code = number(header["code"], path, line) if header["code"] else None
    return Matrix(values, labels, line, n_rows, int(header["dims"]) if header["dims"] else None, code)


def _labels(body: str, n_rows: int, n_spare: int) -> tuple[list[str], int]:
    """The row labels, and how many words they are. If there is one a line, they may hold spaces."""
    lines = list(islice(filter(None, map(str.strip, split_lazily(body, "\n"))), n_rows))
    if sum(len(line.split()) for line in lines) == n_spare:
        return lines, n_spare
    return list(islice(split_lazily(body, None), n_rows)), n_rows


def _irregular(word: str, text: str, path: Path) -> float:
    try:
        return number(word, path, None)
    except InputError:
        place = re.search(rf"(?<!\S){re.escape(word)}(?!\S)", text)
        return number(word, path, text.count("\n", 0, place.start()) if place else None)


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
