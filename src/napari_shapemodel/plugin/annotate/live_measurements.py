"""The scheme's measurements of the annotation on show, kept up to date while a point is dragged."""

import numpy as np
from psygnal import Signal

from napari_shapemodel.base.arrays import Bools, Floats
from napari_shapemodel.figures.palette import YELLOW
from napari_shapemodel.measurements import Measured, constructions, evaluate
from napari_shapemodel.plugin.annotate.state import AnnotationState
from napari_shapemodel.plugin.annotate.view import AnnotationView
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.plugin.layers.canvas import Canvas
from napari_shapemodel.plugin.layers.specimen import SPECIMEN_COLOUR
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.records import State

_MARGIN = 3  # screen pixels, for the width of a line
_ENDS = slice(-1), slice(1, None)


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

    def __init__(self, canvas: Canvas, state: AnnotationState, view: AnnotationView) -> None:
        self._canvas, self._state, self._view = canvas, state, view
        self.measured: Measured | None = None
        self.errors: Floats = np.empty(0)
        self.proposed = np.empty(0, dtype=bool)
        self.highlighted: str | None = None
        self.show_all = True
        self._at_rest: Landmarks | None = None
        view.underlays.append(self._follow)

    def _follow(self, annotation: Annotation) -> list[glyphs.Glyph]:
        if not annotation.protocol.scheme.measurements:
            self.measured = self._at_rest = None
            return []
        if self._view.dragged is None or self._at_rest is None:
            shapes = self._at_rest = self._state.shapes(annotation)
            shapes = self._measure_with_uncertainty(shapes, annotation.has(State.PROPOSED))
        else:  # the uncertainty is slow to work out, and waits for the release
            points = np.concatenate([annotation.shown[None], self._at_rest.points[1:]])
            shapes = self._at_rest.replace(points=points)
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
        chosen = _strokes(drawn.pop(self.highlighted or "", []))
        distinct = {id(line): line for lines in drawn.values() for line in lines}  # many share a circle
        others = _strokes(list(distinct.values()) * self.show_all)
        if (radiograph := self._canvas.radiograph) is not None:
            # A line moving beyond the image changes the scene's extent, and napari then redoes each layer.
            low = _MARGIN * self._canvas.screen_pixel
            high = np.array(radiograph.shape[::-1]) - 1 - low
            others = clipped(others, low, high)
            if self._view.dragged is not None and len(chosen):
                chosen = clipped(chosen, low, high)
        return [
            glyphs.Glyph(others, SPECIMEN_COLOUR + "b0", 1),
            glyphs.Glyph(chosen, "#00000090", 4),
            glyphs.Glyph(chosen, YELLOW, 2),
        ]


def clipped(strokes: Floats, low: Floats, high: Floats) -> Floats:
    """The parts of (n, 2, 2) `strokes` that lie in the box between two corners; NaN for one outside it.

    >>> clipped(np.array([[[-2.0, 1], [2, 3]], [[5, 5], [5, 9]]]), np.zeros(2), np.full(2, 4.0)).tolist()
    [[[0.0, 2.0], [2.0, 3.0]], [[nan, nan], [nan, nan]]]
    """
    start, step = strokes[:, 0], strokes[:, 1] - strokes[:, 0]
    with np.errstate(all="ignore"):
        at_low, at_high = (low - start) / step, (high - start) / step
        enters = np.fmin(at_low, at_high).max(axis=1, initial=0)
        leaves = np.fmax(at_low, at_high).min(axis=1, initial=1)
        shares = np.where(enters <= leaves, [enters, leaves], np.nan).T
    return np.asarray(start[:, None] + shares[..., None] * step[:, None])


def _strokes(lines: list[Floats]) -> Floats:
    """(n, 2, 2) The segments of some polylines."""
    starts, ends = (np.concatenate([np.empty((0, 2)), *(line[part] for line in lines)]) for part in _ENDS)
    return np.stack([starts, ends], axis=1)
