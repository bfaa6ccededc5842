"""How a model's training shapes were slid, so that new shapes can be treated alike.

Landmark files do not say whether their points were slid. So it is read from the shapes themselves: those
that were slid by some criterion do not move when it is applied again.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import quietly
from napari_shapemodel.shapes.contours.curves import Spline
from napari_shapemodel.shapes.contours.resampling import resample
from napari_shapemodel.shapes.contours.sliding import (
    Target,
    centred_on_normals,
    iterate_sliding,
    shared_force,
    slide_to,
    sliders_of,
)
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.outlines import outline_criterion, points_on_outlines
from napari_shapemodel.shapes.procrustes import similarity
from napari_shapemodel.shapes.vectors import lengths

_MOST_CONSULTED = 200
_AT_REST = 0.1  # the movement in one more pass, as a share of the points' distance from the mean


@dataclass(frozen=True, eq=False)
class Sliding:
    """A `criterion` ("normal", "bending" or "even"), and what the shapes were slid to."""

    criterion: str
    target: Target


def learn_sliding(shapes: Landmarks, mean: Floats) -> Sliding | None:
    """How `shapes`, whose Procrustes mean is `mean`, were slid; None if they were not."""
    outlined = outline_criterion(shapes.scheme)
    if not (outlined or shapes.scheme.has_pseudo_landmarks):
        return None
    shapes = shapes.select(slice(None, None, 1 + len(shapes) // _MOST_CONSULTED))
    if outlined:
        shapes = shapes.replace(scheme=shapes.scheme.with_anchors(()))
    given, movements = shapes.configurations(), {}
    free = shapes.scheme.without_derived.slides
    for criterion in [outlined] if outlined else ["normal", "even", "bending"]:
        # A criterion that refuses these shapes is not the one that they were slid by.
        with suppress(InputError), quietly():
            sliding, moved = _one_more_pass(shapes, mean, criterion)
            movements[sliding] = np.median(lengths(moved - given)[:, free].mean(axis=1))
    best = min(movements, key=movements.__getitem__, default=None)
    deviation = np.median(lengths(similarity(mean, given)(mean) - given)[:, free].mean(axis=1))
    return best if best is not None and (outlined or movements[best] < _AT_REST * deviation) else None


def conformed(shapes: Landmarks, criterion: str, target: Target) -> Landmarks:
    """Slide `shapes` to a `target` whose axes point as theirs do. Outlines are also matched to it."""
    if criterion == "even":
        return resample(shapes)
    if not outline_criterion(shapes.scheme):
        return slide_to(shapes, criterion, target)
    # Outlines that were matched among themselves have their own starts, order and idea of the usual side.
    upright = np.array([1, -1 if shapes.frame.y_up else 1])
    factors = (shapes.corrections() * upright)[:, None]
    parts = (shapes.points * factors).reshape(len(shapes), len(shapes.scheme.contours), -1, 2)
    outlines = Spline.through(parts, closed=True).dense(steps=8)[..., :-1, :]
    target = Target(target.mean * upright, target.shared_force * upright)
    points, other_side = points_on_outlines(list(outlines), parts.shape[2], criterion, target)
    return shapes.replace(points=points / factors, mirrored=shapes.mirrored ^ other_side)


def _one_more_pass(shapes: Landmarks, mean: Floats, criterion: str) -> tuple[Sliding, Floats]:
    target, scheme = Target(mean, np.zeros(mean.shape)), shapes.scheme.without_derived
    if criterion == "even":
        return Sliding(criterion, target), resample(shapes).configurations()
    points, sliders = sliders_of(shapes, mean)
    if sliders:
        if criterion == "bending":
            target = target._replace(shared_force=shared_force(points, sliders, mean, scheme))
        else:
            target = target._replace(mean=centred_on_normals(points, mean, scheme))
        points = iterate_sliding(points, sliders, scheme, criterion, target, most_passes=1)
    return Sliding(criterion, target), points
