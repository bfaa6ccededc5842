"""The reliability of the measurements, with Bland-Altman plots."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from magicgui.widgets import CheckBox, ComboBox

from napari_shapemodel.plugin.analyse.measurements import MeasuringSection
from napari_shapemodel.plugin.widgets.folder import save_in_folder
from napari_shapemodel.plugin.widgets.plot import Plot
from napari_shapemodel.plugin.widgets.table import ResultTable
from napari_shapemodel.stats.reliability import Comparison, Reliability
from napari_shapemodel.workflow.reliability import reliability_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReliabilitySection(MeasuringSection):
    title = "Reliability of measurements"

    def build(self) -> None:
        tip = (
            "Also set the finder against people. It is trained five times, and searches only the images of "
            "subjects that it has not seen. This takes a while."
        )
        self.finder = self.control(CheckBox(text="Finder too"), tip, self.needs_images)
        self.finder.changed.connect(self.guarded(lambda: None))
        tip = "ICC, bias, limits of agreement and Dahlberg's error, between observers and within them."
        self.compare = self.button("Compare", tip, self.start, self.needs_measurements, self._needs_repeats)
        tip = "Save the tables and the Bland-Altman plots in a folder."
        self.export = self.button("Save…", tip, self._save, self._needs_result)
        self.add(self.finder, self.compare, self.export)
        self.summary = self.note()
        self.shown = self.append(
            self.control(ComboBox(), "Who is compared, and what is subtracted from what.")
        )
        self.shown.changed.connect(self._show_table)
        self.table = self.append(
            self.control(ResultTable(), "Limits are 95%. Click a row for its other figures and its plot.")
        )
        self.table.itemSelectionChanged.connect(self._show_plot)
        self.details = self.note()
        tip = "The bias with its limits, and the limits of agreement. Click a point to see its radiograph."
        self.plot = self.append(Plot(self, "Bland-Altman plot", tip, height=230))
        self.plot.picked.connect(self._show_specimen)
        self.forget()

    @property
    def result(self) -> Reliability | None:
        return self.session.results.latest(Reliability)

    def forget(self) -> None:
        self.summary.say("")
        self.details.say("")
        self.shown.native.hide()
        self.table.show_columns({})
        self.plot.clear()

    def start(self) -> None:
        work = partial(reliability_study, self.session.dataset, finder=self._with_finder)
        self.session.run("Rating the measurements", work, self._take)

    @property
    def _with_finder(self) -> bool:
        return bool(self.finder.value) and self.needs_images() is None

    def _take(self, result: Reliability) -> None:
        self.session.results.keep(result)
        self.summary.say(result.summary)
        with self.shown.changed.blocked():
            self.shown.choices = [(each.title, at) for at, each in enumerate(result.comparisons)]
            self.shown.value = 0
        self.shown.native.show()
        self._show_table()
        self.wanted.emit()

    def _comparison(self, result: Reliability) -> Comparison:
        return result.comparisons[int(self.shown.value)]

    def _show_table(self) -> None:
        if (result := self.result) is not None:
            columns = result.paper_columns(self._comparison(result))
            biases = [cell.partition(" ")[0] for cell in columns["Bias"]]
            shown = {"Name": columns["Measurement"], "ICC": columns["ICC"], "Bias": biases}
            self.show_by_measurement(self.table, shown | {"Dahlberg": columns["Dahlberg's error"]})

    def _show_plot(self) -> None:
        if (result := self.result) is None or not self.table.selectedItems():
            return
        comparison = self._comparison(result)
        row = self.table.selectedItems()[0].row()
        at, columns = comparison.rated[row], result.paper_columns(comparison)
        rest = ("n", "Bias", "Limits of agreement", "Smallest detectable change")
        figures = [f"{heading.lower()} {columns[heading][row]}" for heading in rest if columns[heading][row]]
        self.details.say(f"{columns['Measurement'][row]}: {'; '.join(figures)}.")

        def figure() -> "Figure":
            from napari_shapemodel.figures.reliability import bland_altman_figure

            return bland_altman_figure(result, comparison, [at])

        self.plot.show_figure(
            figure, np.column_stack([comparison.means[:, at], comparison.differences[:, at]])
        )
        self.plot.mark(None)

    def _show_specimen(self, pair: int) -> None:
        if (result := self.result) is not None:
            self.plot.mark(pair)
            self.go_to_specimen(result.structures[self._comparison(result).targets[pair]])

    def _save(self) -> None:
        if (result := self.result) is None:
            return

        def figures() -> "dict[str, Figure]":
            from napari_shapemodel.figures.reliability import bland_altman_figures

            return bland_altman_figures(result)

        save_in_folder(self, lambda: result.tables, figures)

    def _needs_repeats(self) -> str | None:
        if self._with_finder or self.session.dataset.everything.identity.has_repeats:
            return None
        return "Annotate some images again, or under another name; or tick Finder too."

    def _needs_result(self) -> str | None:
        return "Press Compare first." if self.result is None else None
