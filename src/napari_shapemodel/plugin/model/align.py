"""Alignment: the cloud and its mean."""

from dataclasses import replace
from typing import TYPE_CHECKING

from magicgui.widgets import CheckBox

from napari_shapemodel.plugin.widgets.plot import Plot
from napari_shapemodel.plugin.widgets.remedies import RemedyButtons
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.shapes.alignment import Alignment
from napari_shapemodel.workflow.analyses import align
from napari_shapemodel.workflow.captions import describe_alignment

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ALIGNING = "Aligning"


class AlignSection(Section):
    title = "Align"

    def build(self) -> None:
        tip = "Remove position, size and rotation, and show what is left. Fit does this by itself too."
        self.align = self.button("Align", tip, self.start, self.needs_shapes)
        tip = (
            "Remove position and rotation only, so that size is part of the model. Meant for calibrated data."
        )
        self.keep_size = self.control(CheckBox(text="Keep size"), tip)
        self.keep_size.changed.connect(self.guarded(self._on_keep_size))
        self.add(self.align, self.keep_size)
        self.remedies = self.append(RemedyButtons(self.session))
        self.summary = self.note()
        self.plot = self.append(
            Plot(self, "Alignment", "Every specimen's aligned points, and their mean.", 220)
        )

    def start(self) -> None:
        dataset, options = self.session.dataset, self.session.options
        self.remedies.forget()
        self.session.run(
            _ALIGNING,
            lambda: align(dataset, **options.alignment),
            self._take,
            on_error=lambda error: self.remedies.offer(error, self.start),
        )

    def forget(self) -> None:
        self.session.jobs.cancel(_ALIGNING)
        self.summary.say("")
        self.plot.clear()

    def _on_keep_size(self) -> None:
        self.session.options = replace(self.session.options, keep_size=self.keep_size.value)
        self.session.results.alignment = None
        self.forget()

    def _take(self, aligned: Alignment) -> None:
        def figure() -> "Figure":
            from napari_shapemodel.figures.modes import alignment_figure

            return alignment_figure(aligned)

        self.session.results.alignment = aligned
        self.summary.say(describe_alignment(aligned))
        self.plot.show_figure(figure)
        self.wanted.emit()
