"""How a model's training shapes were slid, so that new shapes can be treated alike.

Landmark files do not say whether their points were slid. So it is read from the shapes themselves: those
that were slid by some criterion do not move when it is applied again.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import quietly
from napari_shapemodel.shapes.contours.curves import Spline
from napari_shapemodel.shapes.contours.resampling import resample
from napari_shapemodel.shapes.contours.sliding import (
    Sliders,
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
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.shapes.vectors import lengths

_MOST_CONSULTED = 200
_AT_REST = 0.1  # the movement in one more pass, as a share of the points' distance from the mean
_IN_PLACE = 3e-4  # the same for most points of one shape, as a share of its radius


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
    given, movements = shapes.configurations(), {}
    free = _sliding_scheme(shapes).slides
    for criterion in [outlined] if outlined else ["normal", "even", "bending"]:
        # A criterion that refuses these shapes is not the one that they were slid by.
        with suppress(InputError), quietly():
            sliding = Sliding(criterion, _target(shapes, criterion, mean))
            moved = _one_more_pass(shapes, criterion, sliding.target)
            movements[sliding] = np.median(lengths(moved - given)[:, free].mean(axis=1))
    best = min(movements, key=movements.__getitem__, default=None)
    deviation = np.median(lengths(similarity(mean, given)(mean) - given)[:, free].mean(axis=1))
    return best if best is not None and (outlined or movements[best] < _AT_REST * deviation) else None


def conformed(shapes: Landmarks, criterion: str, target: Target) -> Landmarks:
    """Slide `shapes` to a `target` whose axes point as theirs do. Outlines are also matched to it."""
    if criterion == "even":
        return resample(shapes)
    # Sliding again would follow a curve through the slid points, which is not quite the one that they are on.
    given = shapes.configurations()
    movements = lengths(_one_more_pass(shapes, criterion, target) - given)[:, _sliding_scheme(shapes).slides]
    radii = np.sqrt(given.var(axis=1).sum(axis=1))
    if not len(rows := np.flatnonzero(np.quantile(movements, 0.75, axis=1) > _IN_PLACE * radii)):
        return shapes
    move = _outlined_again if outline_criterion(shapes.scheme) else slide_to
    return shapes.with_rows(rows, move(shapes.select(rows), criterion, target))


def _outlined_again(shapes: Landmarks, criterion: str, target: Target) -> Landmarks:
    """Outlines that were matched among themselves have their own starts, order and usual side."""
    upright = np.array([1, -1 if shapes.frame.y_up else 1])
    factors = (shapes.corrections() * upright)[:, None]
    parts = (shapes.points * factors).reshape(len(shapes), len(shapes.scheme.contours), -1, 2)
    outlines = Spline.through(parts, closed=True).dense(steps=8)[..., :-1, :]
    target = Target(target.mean * upright, target.shared_force * upright)
    points, other_side = points_on_outlines(list(outlines), parts.shape[2], criterion, target)
    return shapes.replace(points=points / factors, mirrored=shapes.mirrored ^ other_side)


def _sliding_scheme(shapes: Landmarks) -> Scheme:
    """That of the independent points. Those from masks slide, even where they count as landmarks."""
    scheme = shapes.scheme
    return scheme.with_anchors(()) if outline_criterion(scheme) else scheme.without_derived


def _sliders(shapes: Landmarks, mean: Floats) -> tuple[Floats, Sequence[Sliders]]:
    return sliders_of(Landmarks(shapes.configurations(), _sliding_scheme(shapes), ids=shapes.ids), mean)


def _target(shapes: Landmarks, criterion: str, mean: Floats) -> Target:
    """What `shapes` were slid to, if it was by `criterion`."""
    scheme, no_force = _sliding_scheme(shapes), np.zeros(mean.shape)
    if criterion == "normal":
        return Target(centred_on_normals(shapes.configurations(), mean, scheme), no_force)
    points, sliders = _sliders(shapes, mean)
    bent = criterion == "bending" and sliders
    return Target(mean, shared_force(points, sliders, mean, scheme) if bent else no_force)


def _one_more_pass(shapes: Landmarks, criterion: str, target: Target) -> Floats:
    if criterion == "even":
        return resample(shapes).configurations()
    points, sliders = _sliders(shapes, target.mean)
    scheme = _sliding_scheme(shapes)
    return iterate_sliding(points, sliders, scheme, criterion, target, most_passes=1) if sliders else points
