"""Validating the methods, side by side."""

from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, ComboBox

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.results import write_table
from napari_shapemodel.models.fitting import METHODS
from napari_shapemodel.plugin.widgets.controls import offer_covariates
from napari_shapemodel.plugin.widgets.plot import Plot, export_figure
from napari_shapemodel.plugin.widgets.remedies import Remedies
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.stats.validation import MOST_SUBJECTS, Validation, joined_table, leave_one_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUBJECT_TIP = (
    "The column that says whose each specimen is. Automatic takes one named subject, patient, individual or "
    "participant. Repeated annotations of an image always count as one."
)
BOXES, CURVES = "Errors", "Compactness and specificity"
_ALL_MODES = {"n_modes": None, "variance": None}


class ValidationSection(Section):
    title = "Validation"

    def build(self) -> None:
        self.results: list[Validation] = []
        self.methods = {
            name: self.control(CheckBox(text=label), f"Validate {label}, with the Fit section's options.")
            for name, label in METHODS.items()
        }
        self.add(*self.methods.values())
        self.subject = self.control(ComboBox(), SUBJECT_TIP)
        self.add(self.subject, label="Subject")
        tip = (
            f"What to leave out in turn. Folds are quicker; over {MOST_SUBJECTS:,} subjects always get them."
        )
        self.folds = self.control(
            ComboBox(choices=[("Each subject", 0), ("10 folds", 10), ("5 folds", 5)]), tip
        )
        self.add(self.folds, label="Leave out")
        tip = "Refit alignment and model without each subject, and measure how well they reconstruct it."
        self.validate = self.button("Validate", tip, self.start, self.needs_shapes, self._needs_method)
        tip = "Save the errors, compactness and specificity of each model size as a table."
        self.export = self.button("Save…", tip, self._save, self._needs_result)
        tip = "Save a figure of all modes of these methods, side by side at ±5 SD."
        self.modes = self.button("All modes…", tip, self._save_modes, self._needs_result)
        self.add(self.validate, self.export, self.modes)
        self.remedies = self.append(Remedies(self.session))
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
        offer_covariates(self.subject, shapes, "Automatic")
        has_contour = shapes is not None and len(shapes.scheme.neighbours) > 0
        if has_contour != self._has_contour:
            self._has_contour = has_contour
            self.methods["pca"].value, self.methods["qmaf"].value = True, has_contour
        self._take([])

    def start(self) -> None:
        shapes, read_everyone = self.session.shapes, self.session.read_everyone
        assert shapes is not None
        choices: dict[str, Any] = {"subject": self.subject.value or None, "folds": self.folds.value or None}
        # The curves should reach past the size chosen in Fit; only the weighted fit depends on that size.
        runs: list[dict[str, Any]] = [
            self.session.fit_options | choices | {"method": name} | ({} if name == "weighted" else _ALL_MODES)
            for name, box in self.methods.items()
            if box.value
        ]

        def work() -> list[Validation]:
            everyone = read_everyone()
            results = [leave_one_out(shapes, repeats=everyone, **options) for options in runs]
            joined_table(results)  # computes the curves here, where there is a progress bar
            return results

        def fail(error: InputError) -> None:
            self.remedies.offer(error, self.start)

        self.remedies.forget()
        self._take([])
        self.session.run("Validating", work, self._take, on_error=fail)

    def _take(self, results: list[Validation]) -> None:
        self.results = results
        self.summary.say("\n".join(result.summary for result in results))
        self.view.native.setVisible(bool(results))
        self._plot()

    def _plot(self) -> None:
        results, view = self.results, self.view.value

        def figure() -> "Figure":
            from napari_shapemodel.figures.validation import error_boxes, quality_curves

            return error_boxes(results) if view == BOXES else quality_curves(results, stacked=True)

        if not results:
            self.plot.clear()
            return
        self.plot.setMinimumHeight(400 if view == CURVES else 220)
        self.plot.show_figure(figure)

    def _save_modes(self) -> None:
        models = [result.model for result in self.results]

        def figure() -> "Figure":
            from napari_shapemodel.figures.modes import modes_figure

            return modes_figure(models, sds=5)

        export_figure(self, "All modes", figure)

    def _save(self) -> None:
        table = joined_table(self.results)
        self.save(
            "Save the validation", "validation.csv", "CSV (*.csv)", lambda path: write_table(path, table)
        )

    def _needs_method(self) -> str | None:
        return None if any(box.value for box in self.methods.values()) else "Tick a method first."

    def _needs_result(self) -> str | None:
        return None if self.results else "Press Validate first."
