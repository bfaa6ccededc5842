"""Result tables, and numbers and tables as text."""

from collections.abc import Mapping
from math import isnan
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


def data_frame(columns: Mapping[str, Any]) -> "DataFrame":
    """A result table. pandas is slow to load, so that waits until one is wanted."""
    from pandas import DataFrame

    return DataFrame(columns)


def cell_text(value: object) -> str:
    """A value for people to read.

    >>> [cell_text(value) for value in (0.012345, 1234.5, float("nan"), 12, "a")]
    ['0.0123', '1234', '', '12', 'a']
    """
    if not isinstance(value, float):
        return str(value)
    return "" if isnan(value) else f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def text_table(table: "DataFrame") -> str:
    """Columns under their names, lined up for a terminal."""
    cells = [[str(name), *map(cell_text, values)] for name, values in table.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "mode"), counted(2000, "mode")
    ('1 mode', '2,000 modes')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def comma_separated(text: str) -> list[str]:
    """The names in a typed list.

    >>> comma_separated("right, left;")
    ['right', 'left']
    """
    return [name for part in text.replace(";", ",").split(",") if (name := part.strip())]
