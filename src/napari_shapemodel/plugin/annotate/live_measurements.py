"""The scheme's measurements of the annotation on show, kept up to date while a point is dragged."""

import numpy as np
from psygnal import Signal

from napari_shapemodel.base.arrays import Bools, Floats
from napari_shapemodel.figures.palette import YELLOW
from napari_shapemodel.measurements import Measured, constructions, evaluate
from napari_shapemodel.plugin.annotate.state import AnnotationState
from napari_shapemodel.plugin.annotate.view import AnnotationView
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.plugin.layers.specimen import SPECIMEN_COLOUR
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.records import State


class LiveMeasurements:
    """Measures whenever the annotation is drawn, and draws the constructions beneath it.

    Attributes
    ----------
    measured
        Its first row is the annotation on show. None if the scheme has no measurements.
    errors, proposed
        (n_measurements,) Each value's standard error, and whether it rests on a point that is only proposed.
    highlighted, show_all
        The name of the measurement that stands out, and whether the others are drawn too.
    """

    changed = Signal()

    def __init__(self, state: AnnotationState, view: AnnotationView) -> None:
        self._state, self._view = state, view
        self.measured: Measured | None = None
        self.errors: Floats = np.empty(0)
        self.proposed = np.empty(0, dtype=bool)
        self.highlighted: str | None = None
        self.show_all = True
        view.underlays.append(self._follow)

    def _follow(self, annotation: Annotation) -> list[glyphs.Glyph]:
        if not annotation.protocol.scheme.measurements:
            self.measured = None
            return []
        shapes = self._state.shapes(annotation)
        if self._view.dragged is None:
            shapes = self._measure_with_uncertainty(shapes, annotation.has(State.PROPOSED))
        else:  # the uncertainty is slow to work out, and waits for the release
            self.measured = evaluate(shapes)
        self.changed.emit()
        return self._constructions(shapes)

    def _measure_with_uncertainty(self, shapes: Landmarks, proposed: Bools) -> Landmarks:
        offer, covariances = self._state.offer, None
        unchecked = np.zeros(shapes.points.shape[:2], dtype=bool)
        unchecked[0] = proposed
        if proposed.any() and offer is not None and offer.scheme.bare == shapes.scheme.bare:
            covariances = np.zeros((*shapes.points.shape, 2))
            covariances[0, proposed] = offer.covariances[proposed]
        shapes = shapes.replace(accepted=unchecked, estimated=None)
        self.measured = evaluate(shapes, covariances=covariances)
        self.errors, self.proposed = self.measured.errors[0], self.measured.unchecked[0]
        return shapes

    def _constructions(self, shapes: Landmarks) -> list[glyphs.Glyph]:
        if not self.show_all and self.highlighted is None:
            return []
        drawn = constructions(shapes, 0, None)
        chosen = _joined(drawn.pop(self.highlighted or "", []))
        others = _joined([line for lines in drawn.values() for line in lines] * self.show_all)
        return [
            glyphs.path(others, SPECIMEN_COLOUR + "b0", 1),
            glyphs.path(chosen, "#00000090", 4),
            glyphs.path(chosen, YELLOW, 2),
        ]


def _joined(lines: list[Floats]) -> Floats:
    """One path, with a gap after each line."""
    gap = np.full((1, 2), np.nan)
    return np.concatenate([gap, *(part for line in lines for part in (line, gap))])
