"""Fitting a model, or loading one."""

from dataclasses import replace
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, SpinBox
from qtpy.QtWidgets import QSpinBox

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.models.deformation import Deformation, mean_specimen
from napari_shapemodel.models.model import CUSTOMARY_SHARE, ShapeModel, load_model
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.plugin.widgets.controls import Dialogs, offer_covariates
from napari_shapemodel.plugin.widgets.remedies import RemedyButtons
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.workflow.analyses import fit, gross_mistakes
from napari_shapemodel.workflow.captions import describe_model

FITTING = "Fitting"
AUTOMATIC, BY_COUNT, BY_SHARE = "Automatic", "By count", "By share of variance"
_PURPOSES = {
    "pca": "most variance first",
    "qmaf": "smooth along contours",
    "rmaf": "smooth along a series",
    "weighted": "by each point's noise",
}


class FitSection(Section):
    title = "Fit"

    def build(self) -> None:
        methods = [(f"{METHODS[name]}: {purpose}", name) for name, purpose in _PURPOSES.items()]
        tip = (
            "PCA is the usual choice. Q-MAF favours smooth bends of a contour over jitter. R-MAF finds what "
            "changes smoothly through an ordered series. Weighted trusts each point as far as it is precise."
        )
        self.method = self.control(ComboBox(choices=methods), tip)
        self.add(self.method, label="Method")
        tip = "How many modes to keep. Automatic keeps all; for the weighted method it cross-validates."
        self.rule = self.control(ComboBox(choices=[AUTOMATIC, BY_COUNT, BY_SHARE]), tip)
        self.count = self.control(SpinBox(value=5, min=1, max=9999), "The number of modes to keep.")
        self.share = self.control(
            FloatSpinBox(value=100 * CUSTOMARY_SHARE, min=1, max=100, step=0.5),
            "The share of variance to keep.",
        )
        self.share.native.setSuffix("%")
        self.share.native.setDecimals(1)
        self.add(self.rule, self.count, self.share, label="Modes").layout().setStretch(1, 2)
        tip = "How many principal components to find the factors in. Too many, and they ignore the data."
        self.subspace = self.control(QSpinBox(minimum=1, maximum=9999), tip)
        self.subspace.setSpecialValueText(AUTOMATIC)
        self._maf_row = self.add(self.subspace, label="Subspace")
        self.order = self.control(ComboBox(), "The covariate that puts the specimens in order.")
        self.cyclic = self.control(
            CheckBox(text="Cyclic"), "The last specimen leads to the first, as in a heartbeat."
        )
        self.series = self.control(
            ComboBox(), "The covariate that tells several series apart, such as subject."
        )
        self._series_rows = [
            self.add(self.order, self.cyclic, label="Order"),
            self.add(self.series, label="Series"),
        ]
        tip = "Where each point's noise is estimated from. In a study, all observers' repeats count."
        sources = [("Repeats, if there are any", ""), ("The model's residuals", "residuals")]
        self.noise = self.control(ComboBox(choices=sources), tip)
        self._noise_row = self.add(self.noise, label="Noise")
        self.fit = self.button(
            "Fit", "Align the specimens and find their modes.", self.start, self.needs_shapes
        )
        tip = "Load a saved model, to explore it or to score the specimens that are open."
        self.load = self.button("Load model…", tip, self._ask_model)
        self.add(self.fit, self.load)
        self.remedies = self.append(RemedyButtons(self.session))
        self.summary, self.mistakes = self.note(), self.note()
        for choice in (self.method, self.rule, self.count, self.share, self.order, self.cyclic, self.series):
            choice.changed.connect(self.guarded(self._on_choice))
        self.noise.changed.connect(self.guarded(self._on_choice))
        self.subspace.valueChanged.connect(self.guarded(self._on_choice))
        self.session.model_changed.connect(self._on_model)
        self._on_choice()
        self._on_model()
        self.forget()

    def forget(self) -> None:
        offer_covariates(self.order, self.session.shapes, "As in the file")
        offer_covariates(self.series, self.session.shapes, "Subjects, or one series")
        if self.session.model is None or self.session.results.model_is_loaded:
            self.mistakes.say("")

    def start(self) -> None:
        dataset, settings = self.session.dataset, self.session.options.for_method(self.session.method)

        def work() -> ShapeModel:
            model = fit(dataset, settings)
            # The overlay asks this next, and the first answer may take long.
            Deformation(model, dataset.annotations, 0).chi_squared  # noqa: B018
            return model

        def take(model: ShapeModel) -> None:
            self.session.set_model(model)
            self.wanted.emit()
            self.session.run("Looking for mistakes", lambda: gross_mistakes(dataset), warn, quiet=True)

        def warn(summary: str) -> None:
            self.mistakes.say(summary and f"{summary} The Check tab shows them.", warning=True)

        self.remedies.forget()
        if settings.method == "qmaf" and not len(dataset.shapes.scheme.neighbours):
            question = (
                "Q-MAF needs to know which points follow one another; choose their Contours under Data."
            )
            self.remedies.offer(InputError(question), self.start)
            return
        self.session.run(
            FITTING,
            work,
            take,
            on_error=lambda error: self.remedies.offer(error, self.start),
        )

    def open_model(self, path: Path) -> None:
        def take(model: ShapeModel) -> None:
            if self.session.shapes is None and self.session.study is None and not self.session.is_reading:
                self.session.open(mean_specimen(model), path.name)
            self.session.set_model(model, loaded=True)
            self.wanted.emit()

        self.session.jobs.run(FITTING, lambda: load_model(path), take)

    def _ask_model(self) -> None:
        if (path := Dialogs.open_file(self, "Load a model", "Models (*.npz)")) is not None:
            self.open_model(path)

    def _on_choice(self) -> None:
        method, rule = self.method.value, self.rule.value
        self.count.native.setVisible(rule == BY_COUNT)
        self.share.native.setVisible(rule == BY_SHARE)
        self._maf_row.setVisible(method in ("qmaf", "rmaf"))
        self._noise_row.setVisible(method == "weighted")
        for row in self._series_rows:
            row.setVisible(method == "rmaf")
        self.session.method = method
        self.session.options = replace(
            self.session.options,
            n_modes=self.count.value if rule == BY_COUNT else None,
            variance=self.share.value / 100 if rule == BY_SHARE else None,
            subspace=self.subspace.value() if self.subspace.value() > 1 else None,
            noise=self.noise.value or None,
            cyclic=self.cyclic.value,
            order=self.order.value or None,
            series=self.series.value or None,
        )

    def _on_model(self) -> None:
        model, loaded = self.session.model, self.session.results.model_is_loaded
        self.summary.say("" if model is None else f"{'Loaded: ' if loaded else ''}{describe_model(model)}")
        self.mistakes.say("")
