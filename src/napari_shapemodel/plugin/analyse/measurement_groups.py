"""Measurements by group."""

from functools import partial
from typing import TYPE_CHECKING

from magicgui.widgets import ComboBox

from napari_shapemodel.plugin.analyse.measurements import MeasuringSection
from napari_shapemodel.plugin.widgets.controls import Dialogs
from napari_shapemodel.plugin.widgets.folder import save_in_folder
from napari_shapemodel.plugin.widgets.plot import Plot
from napari_shapemodel.plugin.widgets.table import ResultTable
from napari_shapemodel.stats.measurement_groups import MeasurementGroups
from napari_shapemodel.workflow.measurement_groups import grouping_columns, measure_groups

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class MeasurementGroupsSection(MeasuringSection):
    title = "Measurements by group"

    def build(self) -> None:
        self.by = self.control(ComboBox(), "The column whose values are the groups.", self.needs_shapes)
        tip = "Attach a table with a row an image, and a column such as group or sex."
        self.attach = self.button("Covariates…", tip, self._attach, self.needs_shapes)
        self.add(self.by, self.attach, label="Groups")
        tip = "Each group's mean, SD and n, with tests in which the subject is the unit."
        self.compare = self.button("Compare", tip, self.start, self.needs_measurements)
        self.export = self.button(
            "Save…", "Save the tables and plots in a folder.", self._save, self._needs_result
        )
        self.add(self.compare, self.export)
        self.summary = self.note()
        tip = "Mean ± SD. The verdict above allows for testing them all. Click a row to see its differences."
        self.table = self.append(self.control(ResultTable(), tip))
        self.table.itemSelectionChanged.connect(self._show_measurement)
        tip = "The difference of two means, with 95% limits. p is adjusted for the number of pairs."
        self.pairs = self.append(self.control(ResultTable(), tip))
        self.plot = self.append(
            Plot(self, "Measurements by group", "Each specimen, and the mean ± SD.", height=200)
        )
        self.forget()

    @property
    def result(self) -> MeasurementGroups | None:
        return self.session.results.latest(MeasurementGroups)

    def forget(self) -> None:
        shapes = self.session.shapes
        columns = [] if shapes is None else grouping_columns(shapes)
        own = [] if shapes is None else shapes.identity.annotation_columns
        columns.sort(key=own.__contains__)
        if list(self.by.choices) != [*columns, ""]:
            chosen, before = self.by.value, self.by.choices
            self.by.choices = [*((name, name) for name in columns), ("No groups", "")]
            # A column that has just been attached is the one that is wanted.
            likely = [name for name in columns if name not in (*before, *own)]
            self.by.value = likely[0] if likely else chosen if chosen in columns else ""
        self.summary.say("")
        self.table.show_columns({})
        self.pairs.show_columns({})
        self.plot.clear()

    def start(self) -> None:
        work = partial(measure_groups, self.session.dataset, self.by.value)

        def described() -> tuple[MeasurementGroups, str]:
            return (result := work()), result.summary  # which loads statsmodels, too slowly for the interface

        self.session.run("Comparing the groups", described, lambda found: self._take(*found))

    def _take(self, result: MeasurementGroups, summary: str) -> None:
        self.session.results.keep(result)
        self.summary.say(summary)
        (_, names), *others = result.paper_columns.items()
        narrow = {heading.replace(" (n =", "\n(n ="): cells for heading, cells in others if heading != "q"}
        self.show_by_measurement(self.table, {"Name": names, **narrow})
        self.wanted.emit()

    def _show_measurement(self) -> None:
        if (result := self.result) is None or not self.table.selectedItems():
            return
        at = self.table.selectedItems()[0].row()

        def figure() -> "Figure":
            from napari_shapemodel.figures.measurement_groups import groups_figure

            return groups_figure(result, [at])

        columns = result.paper_pairs([at])
        self.pairs.show_columns({name: cells for name, cells in columns.items() if name != "Measurement"})
        self.plot.show_figure(figure)

    def _attach(self) -> None:
        if path := Dialogs.open_file(
            self, "A table of covariates", "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"
        ):
            self.session.change(lambda document: document.attach_covariates(path))

    def _save(self) -> None:
        if (result := self.result) is None:
            return

        def figures() -> "dict[str, Figure]":
            from napari_shapemodel.figures.measurement_groups import groups_figure

            return {"measurement_groups": groups_figure(result)}

        save_in_folder(self, lambda: result.tables, figures)

    def _needs_result(self) -> str | None:
        return "Press Compare first." if self.result is None else None
