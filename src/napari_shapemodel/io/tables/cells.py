"""Numbers and covariates from a table's cells."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.options import option
from napari_shapemodel.io.tables.grid import Cells, Grid, unguarded
from napari_shapemodel.io.text import ABSENT, number, refusal

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,．\s]*([eE][-+]?\d+)?")
_GROUPED = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


class AmbiguousMark(InputError):
    """A number such as 12,500 could be read two ways."""


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_numeric(column: Cells) -> bool:
    """Whether most of the first filled cells are numbers. A slip of the keyboard is reported later."""
    filled = [cell for cell in column[:200].tolist() if cell.lower() not in ABSENT]
    return 2 * sum(map(is_number, filled)) >= len(filled)


def factorised(column: Cells) -> tuple[list[str], Ints]:
    """The distinct cells in order of appearance, and each row's place among them."""
    starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    if len(starts) < len(column) // 2:  # most columns of a long table come in runs
        values, codes = factorised(column[starts])
        return values, np.repeat(codes, np.diff(starts, append=len(column)))
    cells = column.tolist()
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def numbers(grid: Grid, columns: list[int], decimal: str | None = None) -> Floats:
    """(n_rows, len(columns)) Finite numbers, with NaN for empty cells and words such as NA."""
    values = np.empty((len(grid.cells), len(columns)))
    decimal = decimal or _decimal_mark(grid, columns)
    for place, column in enumerate(columns):
        cells = grid.cells[:, column]
        try:
            if decimal == "," and (np.strings.find(cells, ".") >= 0).any():
                raise ValueError
            values[:, place] = np.strings.replace(cells, ",", ".") if decimal == "," else cells
            plain = not np.isinf(values[:, place]).any()
        except ValueError:
            plain = False
        if not plain:
            rows = zip(cells.tolist(), grid.lines.tolist(), strict=True)
            values[:, place] = [_irregular(cell, decimal, grid, line) for cell, line in rows]
    return values


def covariate(grid: Grid, column: int, decimal: str | None = None) -> NDArray[Any]:
    """A column as floats if it holds only numbers, none of them a code such as 007; otherwise as text."""
    cells = set(grid.cells[:, column].tolist())
    filled = [cell for cell in cells if cell.lower() not in ABSENT]
    if all(is_number(cell) and not re.fullmatch(r"0\d+|\d{16,}", cell) for cell in filled):
        try:
            return numbers(grid, [column], decimal or _covariate_mark(grid, column, filled))[:, 0]
        except AmbiguousMark:
            raise
        except InputError:
            pass  # dates such as 1.2.2024
    return np.array(texts(grid.cells[:, column]))


def _covariate_mark(grid: Grid, column: int, filled: list[str]) -> str:
    """A column's decimal mark. If its own few numbers leave doubt, the rest of the table may settle it."""
    marked = [cell for cell in filled if "," in cell or "." in cell]
    if marked and all(_either_way(cell) for cell in marked):
        others = grid.cells[:50, :200].ravel().tolist()
        plain = (re.fullmatch(r"-?\d+([.,])\d+", cell) for cell in others if not _either_way(cell))
        if len(marks := {match[1] for match in plain if match}) == 1:
            return marks.pop()
        if "," in marked[0] and grid.separator != ";":
            raise _ambiguous(grid, [column], min(marked))
    return _decimal_mark(grid, [column])


def _either_way(cell: str) -> bool:
    return re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", cell) is not None


def texts(column: Cells) -> list[str]:
    return [unguarded(cell) for cell in column.tolist()]


def _irregular(cell: str, decimal: str, grid: Grid, line: int) -> float:
    grouping = "." if decimal == "," else ","
    whole = cell.partition(decimal)[0]
    if grouping in cell and is_number(cell):
        if not _GROUPED[grouping].fullmatch(whole):
            problem = f"{cell[:20]!r} has another decimal mark than the rest"
            raise refusal(grid.path, line, f"{problem}; use one mark throughout")
        cell = cell.replace(grouping, "")
    return number(re.sub(r"(?<=\d)\s(?=\d{3}(\D|$))", "", cell), grid.path, line)


def _decimal_mark(grid: Grid, columns: list[int]) -> str:
    """Tell 1,234 from 1.234 by numbers that can be read only one way."""
    step = max(1, len(grid.cells) * len(columns) // 2000)
    sample = [cell for cell in grid.cells[::step][:, columns].ravel().tolist() if is_number(cell)]
    # The last mark in each number, and whether it could be grouping thousands.
    marked = {mark: [c for c in sample if c.rfind(mark) > c.rfind(other)] for mark, other in (".,", ",.")}
    certain = [mark for mark in ".," if not all(map(_GROUPED[mark].fullmatch, marked[mark]))]
    mark = max(".,", key=lambda mark: len(marked[mark]))
    whole = [cell for cell in sample if cell.lstrip("-").isdigit() and cell.strip("-0")]
    if len(certain) == 1 and (certain[0] == mark or any("." in cell and "," in cell for cell in sample)):
        return certain[0]
    if not marked[mark] or len(certain) == 2 or (mark == "." and grid.separator != ";" and not marked[","]):
        return mark
    if not whole and not (marked["."] and marked[","]):
        return mark
    raise _ambiguous(grid, columns, marked[mark][0])


def _ambiguous(grid: Grid, columns: list[int], cell: str) -> AmbiguousMark:
    row = int((grid.cells[:, columns] == cell).any(axis=1).argmax())
    problem = f"the mark in {cell!r} may be for decimals or for thousands"
    remedy = f"pass {option('decimal', '.', ',')}, or save the table without marks for thousands"
    return AmbiguousMark(str(refusal(grid.path, grid.lines[row], f"{problem}; {remedy}")))
