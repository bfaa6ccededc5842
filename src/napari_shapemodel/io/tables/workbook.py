"""Writing a table as an Excel workbook."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.atomic import replacing
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.tables.grid import guarded

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767


class _Exact(float):
    """The workbook writer formats numbers to 16 digits, one too few to read them back exactly."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self)


def write_workbook(path: Path, columns: Mapping[str, ArrayLike]) -> None:
    """Write one sheet, with numbers as numbers and text as text, never as a formula."""
    from xlsxwriter import Workbook

    cells = [[name, *np.asarray(values).tolist()] for name, values in columns.items()]
    longest = max(len(cell) for column in cells for cell in column if isinstance(cell, str))
    if len(cells) > _MOST_COLUMNS or len(cells[0]) > _MOST_ROWS or longest >= _MOST_CHARACTERS:
        raise InputError(
            f"{path.name} would be larger than Excel allows; write CSV, or choose the other layout."
        )
    with replacing(path) as file, Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("landmarks")
        sheet.freeze_panes(1, 1)
        for column, values in enumerate(track(cells, "Writing")):
            for row, value in enumerate(values):
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, str):
                    sheet.write_string(row, column, guarded(value))
                elif np.isfinite(value):
                    sheet.write_number(row, column, _Exact(value))
