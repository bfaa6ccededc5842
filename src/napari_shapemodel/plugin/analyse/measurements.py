"""The table of measurements, and what the sections about them share."""

from collections.abc import Mapping, Sequence
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from magicgui.widgets import ComboBox
from qtpy.QtWidgets import QLineEdit

from napari_shapemodel.base.errors import listed
from napari_shapemodel.base.text import counted
from napari_shapemodel.io.results import write_table
from napari_shapemodel.measurements import with_measurement
from napari_shapemodel.plugin.analyse.templates import TemplateMatcher
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.plugin.widgets.table import MOST_ROWS, ResultTable
from napari_shapemodel.stats.rounding import decimals_for, labelled
from napari_shapemodel.workflow.dataset import Dataset
from napari_shapemodel.workflow.measurement_tables import measurement_table
from napari_shapemodel.workflow.measuring import measure

if TYPE_CHECKING:
    from pandas import DataFrame

_LEAST_NAME_WIDTH = 64


class MeasuringSection(Section):
    def needs_measurements(self) -> str | None:
        if (unmet := self.needs_shapes()) or self.session.dataset.everything.scheme.measurements:
            return unmet
        return "Lay a template over the data first, or define measurements in the Annotate tab."

    def show_by_measurement(self, table: ResultTable, columns: Mapping[str, Sequence[str]]) -> None:
        """Fill a table and select its first row. Long names give way, so that the figures stay in sight."""
        table.horizontalHeader().setStretchLastSection(False)
        table.setWordWrap(False)
        table.show_columns(columns)
        room = self.width() - table.verticalScrollBar().sizeHint().width() - 2 * table.frameWidth()
        table.setColumnWidth(
            0, max(room - sum(map(table.columnWidth, range(1, len(columns)))), _LEAST_NAME_WIDTH)
        )
        for row in range(table.rowCount()):
            if (item := table.item(row, 0)) is not None:
                item.setToolTip(f"<qt>{escape(item.text())}</qt>")
        table.selectRow(0)

    def go_to_specimen(self, name: str) -> None:
        if (shapes := self.session.shapes) is not None and name in shapes.ids:
            self.session.go_to(shapes.ids.index(name))


class MeasurementTableSection(MeasuringSection):
    title = "Measurements"

    def build(self) -> None:
        self.templates = TemplateMatcher(self)
        tip = "Add a measurement, or change the one of that name. Press Enter."
        self.typed = self.append(self.control(QLineEdit(), tip, self.needs_shapes))
        self.typed.setPlaceholderText("Or type one: SNA = angle(S, N, A)")
        self.typed.returnPressed.connect(self.guarded(self._define))
        tip = "Measure every specimen. Repeated annotations are averaged."
        self.run = self.button("Measure", tip, self.start, self.needs_measurements)
        rows = [("Specimens", "structure"), ("Subjects", "subject")]
        tip = "What a row of the saved table is. In a subject's row, each side has its own columns."
        self.per = self.control(ComboBox(choices=rows), tip, self.needs_measurements)
        tip = "Save the values with the covariates, for SPSS, R or Excel."
        self.export = self.button("Save…", tip, self._save, self.needs_measurements)
        self.add(self.run, self.per, self.export)
        self.summary = self.note()
        self.table = self.append(self.control(ResultTable(), "Click a row to see its specimen."))
        self.table.cellClicked.connect(self._on_click)
        self.forget()

    def forget(self) -> None:
        self.templates.forget()
        shapes = self.session.shapes
        names = [each.name for each in shapes.scheme.measurements] if shapes else []
        self.summary.say(f"{counted(len(names), 'measurement')}: {listed(names, 6)}." * bool(names))
        self.table.show_columns({})

    def start(self) -> None:
        self.session.run("Measuring", partial(measure, self.session.dataset, keep_skipped=True), self._take)

    def _take(self, table: "DataFrame") -> None:
        columns = {"Specimen": table.index[:MOST_ROWS].tolist()}
        for name, unit in table.attrs["units"].items():
            values = table[name].to_numpy()
            places = decimals_for(values, unit)
            columns[labelled(name, unit)] = [f"{x:z.{places}f}" * bool(x == x) for x in values[:MOST_ROWS]]
        self.table.show_columns(columns)
        shown = f"; the first {MOST_ROWS} are shown" * (len(table) > MOST_ROWS)
        self.summary.say(f"{counted(len(table), 'specimen')}{shown}.")

    def _on_click(self, row: int, _column: int) -> None:
        if (item := self.table.item(row, 0)) is not None:
            self.go_to_specimen(item.text())

    def _save(self) -> None:
        dataset, per = Dataset.of(self.session.dataset, keep_skipped=True), self.per.value
        self.save(
            "Save the table",
            "measurements.csv",
            "CSV (*.csv)",
            lambda path: write_table(path, measurement_table(dataset, per=per)),
        )

    def _define(self) -> None:
        if (shapes := self.session.shapes) is not None and (text := self.typed.text().strip()):
            scheme = with_measurement(shapes.scheme, text, shapes.n_dims)
            self.session.edit(shapes.replace(scheme=scheme), "Define a measurement")
            self.typed.clear()
