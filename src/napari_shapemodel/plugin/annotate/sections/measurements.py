"""The values of the measurements on the image on show."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView

from napari_shapemodel.plugin.annotate.live_measurements import LiveMeasurements
from napari_shapemodel.plugin.annotate.sections.base import AnnotateSection
from napari_shapemodel.plugin.annotate.sections.defining import MeasurementEditor
from napari_shapemodel.plugin.widgets.table import ResultTable
from napari_shapemodel.shapes.scheme import Measurement
from napari_shapemodel.stats.rounding import decimals_for


class MeasurementsSection(AnnotateSection):
    title = "Measurements"

    def build(self) -> None:
        self.live = LiveMeasurements(self.session.canvas, self.annotator.state, self.annotator.view)
        self._listed: tuple[Measurement, ...] = ()
        tip = (
            "Click a row to highlight it on the radiograph, and again to stop. A value from proposed points "
            "has ± its standard error."
        )
        self.table = self.append(self.control(ResultTable(), tip))
        self.table.horizontalHeader().hide()
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.cellClicked.connect(self._on_click)
        self.about = self.note()
        self.lines = self.option(
            "All lines",
            "Draw every measurement, not only the highlighted one.",
            self._set_lines,
            checked=True,
        )
        self.editor = MeasurementEditor(self, self.live, self.lines)
        self.live.changed.connect(self._show_values)

    def refresh(self) -> None:
        state = self.annotator.state
        measurements = state.study.scheme.measurements if state.is_open else ()
        names = [each.name for each in measurements]
        if measurements != self._listed:
            self._listed = measurements
            self.table.show_columns({"Name": names, "Value": [""] * len(names)})
            self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        if self.live.highlighted in names:
            row = names.index(self.live.highlighted)
            if [item.row() for item in self.table.selectedItems()][:1] != [row]:  # selecting scrolls the list
                self.table.selectRow(row)
        else:
            self.live.highlighted = None
            self.table.clearSelection()
        self.editor.refresh()
        self._show_values()

    def _show_values(self) -> None:
        live = self.live
        measured = live.measured if self.annotator.state.active else None
        if measured is not None and tuple(measured.names) != tuple(each.name for each in self._listed):
            measured = None  # the list follows in a moment
        for row in range(self.table.rowCount()):
            if (item := self.table.item(row, 1)) is not None:
                item.setText("" if measured is None else self._text(row))
        sentences = []
        for row, each in enumerate(self._listed):
            if each.name == live.highlighted and measured is not None:
                remarks = (measured.reasons[0, row], measured.notes[0, row])
                sentences += [
                    each.description,
                    *(f"{text[0].upper()}{text[1:]}." for text in remarks if text),
                ]
        self.about.say(" ".join(filter(None, sentences)))

    def _text(self, row: int) -> str:
        live = self.live
        assert live.measured is not None
        value, unit = live.measured.values[0, row], live.measured.units[row]
        if np.isnan(value):
            return "–"
        decimals, suffix = decimals_for(np.array([value]), unit), unit if unit in ("°", "") else f" {unit}"
        text = f"{value:z.{decimals}f}{suffix}"
        if row >= len(live.proposed) or not live.proposed[row]:
            return text
        error = live.errors[row]
        return f"{text} ± {error:.{decimals}f}" if np.isfinite(error) else f"{text} (proposed)"

    def _on_click(self, row: int, _column: int) -> None:
        name = self._listed[row].name
        self.live.highlighted = None if name == self.live.highlighted else name
        self.annotator.state.show()

    def _set_lines(self, show: bool) -> None:
        self.live.show_all = show
        self.annotator.view.draw()
