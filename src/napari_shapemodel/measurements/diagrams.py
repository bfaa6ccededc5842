"""A scheme's diagram: making one from data, and telling from it which of the data's points is which."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from napari_shapemodel.base.arrays import Bools, Floats, Ints, unplaced
from napari_shapemodel.measurements.geometry import Points
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.optional import without_optional
from napari_shapemodel.shapes.scheme import Scheme

MAX_BY_SHAPE = 500
"""The most points that are matched against a diagram."""
_MOST_SHAPES, _STARTS, _ITERATIONS = 200, 16, 8
# Our own. A misfit is the RMS distance from the diagram's points, over their RMS distance from its centre.
WORST_MISFIT = 0.3
CLEARLY = 1.5
"""How many times better a matching must fit than the points' own order, or than a rival, to be believed."""
_CLEARLY_NEAREST = 3.0
"""The same for one point's distance from its match, against that from the next."""


def with_diagram(shapes: Landmarks) -> Scheme:
    """The shapes' scheme, with their typical shape as its diagram if it has no whole one."""
    scheme = shapes.scheme
    if scheme.diagram and None not in scheme.diagram:
        return scheme
    for part in (shapes, without_optional(shapes)):
        if (typical := typical_shape(part)) is not None:
            places = dict(zip(part.scheme.names, np.round(100 * typical, 1).tolist(), strict=True))
            drawn = (places.get(name) for name in scheme.names)
            return replace(scheme, diagram=tuple(None if at is None else (at.real, at.imag) for at in drawn))
    return scheme


def diagram_of(scheme: Scheme, names: Sequence[str]) -> Points | None:
    """Where the diagram has some points, centred and at unit size; None unless it has them all."""
    places = [scheme.diagram[scheme.index(name)] for name in names] if scheme.diagram else []
    if not 3 <= len(places) <= MAX_BY_SHAPE or None in places:
        return None
    return _standard(np.array(places).view(complex)[:, 0])


def typical_shape(shapes: Landmarks) -> Points | None:
    """The median of some complete shapes, after they are brought to one pose and side."""
    if shapes.n_dims != 2 or not 3 <= shapes.n_points <= MAX_BY_SHAPE:
        return None
    rows = np.flatnonzero(~unplaced(shapes.points).any(axis=1) & np.ptp(shapes.points, axis=1).any(axis=1))
    if not len(rows):
        return None
    some = shapes.select(rows[:: 1 + len(rows) // _MOST_SHAPES])
    points = (
        some.replace(frame=replace(some.frame, unit="")).corrected(like=Frame()).copy().view(complex)[..., 0]
    )
    posed = np.array([fitted(_standard(each), _standard(points[0])) for each in points])
    return _standard(np.median(posed.real, axis=0) + 1j * np.median(posed.imag, axis=0))


def _standard(points: Points) -> Points:
    return np.asarray((points - points.mean()) / (points.std() or 1))


def _moved(points: Points, source: Points, target: Points) -> Points:
    """`points` under the similarity that takes `source` closest to `target`."""
    centred = source - source.mean()
    factor = np.vdot(centred, target) / (np.vdot(centred, centred).real or 1)
    return np.asarray((points - source.mean()) * factor + target.mean())


def fitted(points: Points, target: Points) -> Points:
    """`points`, or their mirror image, superimposed on `target`."""
    return min(
        (_moved(side, side, target) for side in (points, points.conj())),
        key=lambda fit: misfit_of(fit, target),
    )


def misfit_of(points: Points, target: Points) -> float:
    return float(np.sqrt(np.mean(np.abs(points - target) ** 2)))


def assign(diagram: Points, points: Points, pinned: Mapping[int, int]) -> tuple[Ints, Ints, Bools, float]:
    """The best assignment of `points` to the diagram's, which of its pairs are beyond doubt, and its misfit.

    From each of many poses, assigning and superimposing take turns. `pinned` pairs are known by name.
    """
    from scipy.optimize import linear_sum_assignment

    bonus = np.zeros((len(diagram), len(points)))
    bonus[list(pinned), list(pinned.values())] = 1e6
    fits: dict[bytes, tuple[float, Ints, Ints, Floats]] = {}
    for side in (points, points.conj()):
        starts = [side * np.exp(2j * np.pi * step / _STARTS) for step in range(_STARTS)]
        if len(pinned) > 1:
            starts = [_moved(side, side[list(pinned.values())], diagram[list(pinned)])]
        for posed in starts:
            for _ in range(_ITERATIONS):
                rows, columns = linear_sum_assignment(np.abs(diagram[:, None] - posed) ** 2 - bonus)
                posed = _moved(posed, posed[columns], diagram[rows])
            fit = (
                misfit_of(posed[columns], diagram[rows]) / (diagram[rows].std() or 1),
                rows,
                columns,
                np.abs(diagram[:, None] - posed),
            )
            key = rows.tobytes() + columns.tobytes()
            fits[key] = min(fit, fits.get(key, fit), key=lambda each: each[0])
    (misfit, rows, columns, distances), *rivals = sorted(fits.values(), key=lambda each: each[0])
    own = distances[rows, columns]
    distances[rows, columns] = np.inf
    nearest_other = np.minimum(distances[rows].min(axis=1), distances[:, columns].min(axis=0))
    sure = (nearest_other > _CLEARLY_NEAREST * own) & (len(diagram) == len(points))
    for rival, _, others, _ in rivals:
        sure &= (rival > CLEARLY * misfit + 1e-9) | (others == columns)
    return rows, columns, sure, misfit
