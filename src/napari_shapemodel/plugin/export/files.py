"""Saving the model and its results."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.plugin.widgets.plot import export_figure
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.workflow.analyses import align, score
from napari_shapemodel.workflow.dataset import Dataset
from napari_shapemodel.workflow.exports import export_aligned, export_chi_squared, export_scores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABLES = "Tables (*.csv *.tsv)"


class ExportSection(Section):
    title = "Save"

    def build(self) -> None:
        need = self.needs_model
        self.model = self.button(
            "Model…", "Save the model, to load later or to score others.", self._model, need
        )
        tip = "Save each specimen's scores, with its ID and covariates."
        self.scores = self.button("Scores…", tip, lambda: self._table("scores", _write_scores), need)
        tip = "Save the aligned coordinates, with centroid sizes and Procrustes distances."
        self.aligned = self.button("Aligned…", tip, self._aligned, self.needs_shapes)
        tip = "Save the chi-squared of each specimen and point: how far it lies from the model's fit."
        self.misfit = self.button("χ²…", tip, lambda: self._table("chi_squared", export_chi_squared), need)
        self.add(self.model, self.scores, self.aligned, self.misfit)
        self.modes = self.button("All modes…", "Save a figure of all modes.", self._modes, need)
        tip = "Save a figure of the mode in bold, on this specimen's radiograph."
        self.overlay = self.button("This mode…", tip, self._overlay, need)
        self.animation = self.button("GIF…", "Save the mode in bold as an animation.", self._animation, need)
        self.add(self.modes, self.overlay, self.animation)

    def _current(self) -> tuple[ShapeModel, Landmarks, int]:
        assert self.session.model is not None and self.session.shapes is not None
        return self.session.model, self.session.shapes, self.session.index

    def _model(self) -> None:
        self.save("Save the model", "model.npz", "Models (*.npz)", self._current()[0].save)

    def _table(self, name: str, export: Callable[[Path, ShapeModel, Dataset], None]) -> None:
        model, dataset = self._current()[0], self.session.dataset
        self.save("Save the table", f"{name}.csv", _TABLES, lambda path: export(path, model, dataset))

    def _aligned(self) -> None:
        dataset, options = self.session.dataset, self.session.options
        self.save(
            "Save the table",
            "aligned.csv",
            _TABLES,
            lambda path: export_aligned(path, align(dataset, **options.alignment)),
        )

    def _modes(self) -> None:
        model, reach = self._current()[0], self.session.view.reach

        def figure() -> "Figure":
            from napari_shapemodel.figures.modes import modes_figure

            return modes_figure(model, reach)

        export_figure(self, "Modes", figure)

    def _overlay(self) -> None:
        current, mode, reach = self._current(), self.session.view.mode, self.session.view.reach

        def figure() -> "Figure":
            from napari_shapemodel.figures.overlay import overlay_figure

            return overlay_figure(*current, [mode], reach)

        export_figure(self, f"Mode {mode + 1}", figure)

    def _animation(self) -> None:
        current, mode, reach = self._current(), self.session.view.mode, self.session.view.reach

        def write(path: Path) -> None:
            from napari_shapemodel.figures.overlay import save_animation

            save_animation(path, *current, mode, reach)

        self.save("Save the animation", f"mode_{mode + 1}.gif", "Animations (*.gif)", write)


def _write_scores(path: Path, model: ShapeModel, dataset: Dataset) -> None:
    export_scores(path, score(model, dataset))
