"""Tables whose cells hold printed points: a whole list in one cell, or "(x, y)" in a column a point."""

import ast
import json
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from napari_shapemodel.io.formats.nested import Named, points_of
from napari_shapemodel.io.radiograph import SUFFIXES
from napari_shapemodel.io.tables.columns import named_roles
from napari_shapemodel.io.tables.grid import HEAD, Grid
from napari_shapemodel.io.text import ABSENT, refusal

_PRINTED = re.compile(r"(array|tensor)?[\[({]\D*+\d.*[\])}]", re.DOTALL)
_WRAPPERS = re.compile(r"\b(np\.\w+|array|tensor)(?=\()|,\s*dtype=[\w.]+")
_SPACED = re.compile(r"(?<=[\d.\]e])\s+(?=[-\d\[N])")
_MOST_CHARACTERS = 5_000_000


def with_printed_points_spread(grid: Grid) -> Grid:
    """The table with a row a point, if its cells hold printed points; otherwise the table as it is."""
    head = grid.cells[:HEAD]
    brackets = (
        np.strings.endswith(head, "]") | np.strings.endswith(head, ")") | np.strings.endswith(head, "}")
    )
    lists, pairs = [], []
    for column in np.flatnonzero(brackets.any(axis=0)).tolist():
        cell = next(filter(_PRINTED.fullmatch, head[::-1, column].tolist()), "")
        value = _parsed(cell)
        if _named(value) or "..." in cell:
            lists.append(column)
        elif value and _named([value, value]):
            pairs.append(column)
    if not lists and len(pairs) < 3:
        return grid
    columns = lists or pairs
    first = next(
        row for row, cells in enumerate(head[:, columns].tolist()) if any(map(_PRINTED.fullmatch, cells))
    )
    header = head[first - 1].tolist() if first else [""] * head.shape[1]
    body = grid.below(first - 1)
    found = [
        _points(cells, [header[column] for column in columns], bool(lists), body, line)
        for cells, line in zip(body.cells[:, columns].tolist(), body.lines.tolist(), strict=True)
    ]
    if len({points.shape[1] for _, points in found if points.size}) > 1:
        raise refusal(grid.path, None, "the lists mix 2D and 3D points; give all the same coordinates")
    coordinates = np.concatenate([points for _, points in found if points.size])
    rows = np.repeat(np.arange(len(found)), [len(points) for _, points in found])
    others = [column for column in range(len(header)) if column not in columns]
    names = [header[column] for column in others]
    if others and not {"specimen", "image"} & named_roles(names).keys():
        first_cells = body.cells[:, others[0]].tolist()
        names[0] = "image" if first_cells[0].lower().endswith(SUFFIXES) else "specimen"
    labels = np.array([name for own, _ in found for name in own], dtype="T")
    cells = np.column_stack([body.cells[:, others][rows], labels, coordinates.astype("T")])
    top = np.array([[*names, "landmark", *"xyz"[: coordinates.shape[1]]]], dtype="T")
    return replace(grid, cells=np.vstack([top, cells]), lines=np.append(0, body.lines[rows]), separator="")


def _points(cells: list[str], headers: list[str], are_lists: bool, body: Grid, line: int) -> Named:
    """One row's points. Those from several lists are named after their columns."""
    values = list(map(_parsed, cells))
    if are_lists:
        parts = [
            _named(value) if cell else ((), np.empty((0, 2)))
            for cell, value in zip(cells, values, strict=True)
        ]
    else:
        unreadable = any(
            v is None and cell.lower() not in ABSENT for cell, v in zip(cells, values, strict=True)
        )
        whole = None if unreadable else _named(values)
        parts = [whole and (tuple(headers) if len(set(headers) - {""}) == len(headers) else (), whole[1])]
    names: list[str] = []
    for header, part in zip(headers, parts, strict=False):
        if part is None:
            problem = "this cell is not a whole list of points"
            raise refusal(body.path, line, f"{problem}; save the list in full, or a column a coordinate")
        prefix = f"{header}-" if parts[1:] else ""
        names += [prefix + name for name in part[0] or map(str, range(1, len(part[1]) + 1))]
    filled = [part[1] for part in parts if part and part[1].size]
    if len({points.shape[1] for points in filled}) > 1:
        raise refusal(body.path, line, "the lists mix 2D and 3D points; give all the same coordinates")
    return tuple(names), np.concatenate(filled) if filled else np.empty((0, 2))


def _named(value: Any) -> Named | None:
    try:
        return points_of(value)
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        return None


def _parsed(cell: str) -> Any:
    """What JSON, Python or NumPy printed, or None. Nothing is evaluated."""
    if len(cell) > _MOST_CHARACTERS or "\\" in cell:
        return None
    text = re.sub(r"\b(nan|NaN|null)\b", "None", _WRAPPERS.sub("", cell))
    if not re.search("['\"]", text):  # NumPy prints no commas
        text = _SPACED.sub(",", text)
    for parse, source in ((json.loads, cell), (ast.literal_eval, text)):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return parse(source)
    return None
