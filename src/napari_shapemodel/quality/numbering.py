"""Contours that start at another point than a reference's do, or run the other way.

A set cannot show this by itself if it is small, or if all of it is numbered alike.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_shapemodel.base.arrays import Floats, chunks
from napari_shapemodel.base.progress import quietly
from napari_shapemodel.models.posterior import ShapePrior, learn_prior
from napari_shapemodel.quality.check import Quality
from napari_shapemodel.quality.diagnosis import fits_by_start, renumbering_finding, renumberings
from napari_shapemodel.quality.repairs import Finding, Mistake
from napari_shapemodel.quality.robust_gaussian import robust_reference
from napari_shapemodel.quality.thresholds import CURES, FEWEST_SPECIMENS
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Contour

_RENUMBERED = (Mistake.SHIFTED, Mistake.REVERSED)


def with_numbering(quality: Quality, prior: ShapePrior | None = None) -> Quality:
    """Judge the numbering of the contours by a model's `prior`, or by the majority of a small set."""
    shapes = quality.shapes
    if prior is None:
        usable = shapes.complete & ~quality.flagged
        if not 3 <= usable.sum() < FEWEST_SPECIMENS or shapes.n_points < 4:
            return quality
        points = shapes.configurations()[usable]
        with quietly():
            prior = learn_prior(points[robust_reference(points)[1]])
    others = [found for found in quality.findings if found.mistake not in _RENUMBERED]
    return replace(quality, findings=(*_misnumbered(shapes, prior), *others))


def _misnumbered(shapes: Landmarks, prior: ShapePrior) -> Iterator[Finding]:
    scheme, rows = shapes.scheme, np.flatnonzero(shapes.complete)
    if len(prior.mean) > len(scheme.independent):
        kept = scheme.independent
        prior = ShapePrior(prior.mean[kept], prior.basis[:, kept], prior.noise[kept])
    points, mean = shapes.configurations()[rows], prior.mean - prior.mean.mean(axis=0)
    # Many files hold one outline and do not say so.
    for contour in scheme.without_derived.contours or [Contour(tuple(range(len(mean))), closed=True)]:
        for part in chunks(points):
            for at in np.flatnonzero(_is_suspect(points[part], mean, contour)):
                own = points[part][at]
                trials = list(renumberings(own, mean, contour))
                now, *then = prior.condition([own, *(own[order] for _, order in trials)]).chi_squared
                if min(then) < CURES * now:
                    mistake, order = trials[np.argmin(then)]
                    yield renumbering_finding(int(rows[part][at]), scheme, mistake, order, contour)


def _is_suspect(points: Floats, mean: Floats, contour: Contour) -> Floats:
    """Whether another start or direction brings each shape nearer to `mean`."""
    forwards, backwards = (fits_by_start(points, mean, contour, reverse) for reverse in (False, True))
    return np.asarray(np.maximum(forwards.max(axis=1), backwards.max(axis=1)) > forwards[:, 0] * (1 + 1e-9))
