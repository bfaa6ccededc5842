"""Validating the methods, side by side."""

from typing import TYPE_CHECKING

from magicgui.widgets import CheckBox, ComboBox

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.results import write_table
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.plugin.widgets.plot import Plot, export_figure
from napari_shapemodel.plugin.widgets.remedies import RemedyButtons
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.stats.validation import MOST_SUBJECTS, MOST_SUBJECTS_WEIGHTED, Validation, joined_table
from napari_shapemodel.workflow.analyses import leave_one_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BOXES, CURVES = "Errors", "Compactness and specificity"


class ValidationSection(Section):
    title = "Validation"

    def build(self) -> None:
        self.methods = {
            name: self.control(CheckBox(text=label), f"Validate {label}, with the Fit section's options.")
            for name, label in METHODS.items()
        }
        self.add(*self.methods.values())
        tip = (
            f"What to leave out in turn. Automatic is each subject, or 10 folds for over {MOST_SUBJECTS:,} "
            f"subjects ({MOST_SUBJECTS_WEIGHTED} for the weighted method). The subjects are set under Data."
        )
        self.folds = self.control(ComboBox(choices=[("Automatic", 0), ("10 folds", 10), ("5 folds", 5)]), tip)
        self.folds.changed.connect(lambda folds: setattr(self.session, "folds", folds or None))
        self.add(self.folds, label="Leave out")
        tip = "Refit alignment and model without each subject, and measure how well they reconstruct it."
        self.validate = self.button("Validate", tip, self.start, self.needs_shapes, self._needs_method)
        tip = "Save the errors, compactness and specificity of each model size as a table."
        self.export = self.button("Save…", tip, self._save, self._needs_result)
        tip = "Save a figure of all modes of these methods, side by side at ±5 SD."
        self.modes = self.button("All modes…", tip, self._save_modes, self._needs_result)
        self.add(self.validate, self.export, self.modes)
        self.remedies = self.append(RemedyButtons(self.session))
        self.summary = self.note()
        self.view = self.append(self.control(ComboBox(choices=[BOXES, CURVES]), "The figure to show."))
        self.plot = self.append(Plot(self, "Validation", "How the methods fare against model size."))
        self.view.changed.connect(self._plot)
        for box in self.methods.values():
            box.changed.connect(self.guarded(lambda: None))
        self._has_contour: bool | None = None
        self.forget()

    def forget(self) -> None:
        shapes = self.session.shapes
        has_contour = shapes is not None and len(shapes.scheme.neighbours) > 0
        if has_contour != self._has_contour:
            self._has_contour = has_contour
            self.methods["pca"].value, self.methods["qmaf"].value = True, has_contour
        self._take([])

    def start(self) -> None:
        dataset, folds = self.session.dataset, self.session.folds
        runs = [self.session.options.for_method(name) for name, box in self.methods.items() if box.value]

        def work() -> list[Validation]:
            results = [leave_one_out(dataset, settings, folds=folds) for settings in runs]
            joined_table(results)  # computes the curves here, where there is a progress bar
            return results

        def fail(error: InputError) -> None:
            self.remedies.offer(error, self.start)

        self.remedies.forget()
        self._take([])
        self.session.run("Validating", work, self._take, on_error=fail)

    def _take(self, results: list[Validation]) -> None:
        self.session.results.validations = results
        self.summary.say("\n".join(result.summary for result in results))
        self.view.native.setVisible(bool(results))
        self._plot()

    def _plot(self) -> None:
        results, view = self.session.results.validations, self.view.value

        def figure() -> "Figure":
            from napari_shapemodel.figures.validation import error_boxes, quality_curves

            return error_boxes(results) if view == BOXES else quality_curves(results, stacked=True)

        if not results:
            self.plot.clear()
            return
        self.plot.setMinimumHeight(400 if view == CURVES else 220)
        self.plot.show_figure(figure)

    def _save_modes(self) -> None:
        models = [result.model for result in self.session.results.validations]

        def figure() -> "Figure":
            from napari_shapemodel.figures.modes import modes_figure

            return modes_figure(models, sds=5)

        export_figure(self, "All modes", figure)

    def _save(self) -> None:
        table = joined_table(self.session.results.validations)
        self.save(
            "Save the validation", "validation.csv", "CSV (*.csv)", lambda path: write_table(path, table)
        )

    def _needs_method(self) -> str | None:
        return None if any(box.value for box in self.methods.values()) else "Tick a method first."

    def _needs_result(self) -> str | None:
        return None if self.session.results.validations else "Press Validate first."
