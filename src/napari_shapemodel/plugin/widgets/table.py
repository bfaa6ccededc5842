"""A small read-only table of results."""

from collections.abc import Mapping, Sequence
from typing import Any

from qtpy.QtWidgets import QAbstractItemView, QTableWidget, QTableWidgetItem

from napari_shapemodel.base.text import cell_text

MOST_ROWS = 300
_ROW_HEIGHT = 20
_ROWS_IN_VIEW = 7


class ResultTable(QTableWidget):
    """Shows the first `MOST_ROWS` rows, and takes no room while it is empty."""

    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setMinimumSectionSize(20)
        self.horizontalHeader().setStretchLastSection(True)
        self.hide()

    def show_columns(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """Replace the contents; no columns hide the table."""
        count = min(max(map(len, columns.values()), default=0), MOST_ROWS)
        self.setRowCount(0)
        self.setRowCount(count)
        self.setColumnCount(len(columns))
        self.setHorizontalHeaderLabels(list(columns))
        for column, values in enumerate(columns.values()):
            for row, value in enumerate(values[:count]):
                self.setItem(row, column, QTableWidgetItem(cell_text(value)))
        self.resizeColumnsToContents()
        bars = self.horizontalHeader().sizeHint().height() + self.horizontalScrollBar().sizeHint().height()
        self.setFixedHeight(self.verticalHeader().defaultSectionSize() * min(count, _ROWS_IN_VIEW) + bars + 6)
        self.setVisible(bool(count))
