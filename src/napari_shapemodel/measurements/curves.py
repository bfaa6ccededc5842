"""Measuring on contours, in the terms of `geometry`. A contour is the smooth curve that is drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Bools, Floats, Ints
from napari_shapemodel.measurements.geometry import Circle, Line, Point, Points, along, offset
from napari_shapemodel.shapes.contours.curves import Spline

LEFT_THE_CIRCLE = 1.04
"""The radii from the head's centre at which an outline counts as having left it (Boel et al., PMC7616415)."""
_RUN_UP, _FURTHEST_BACK = 7.0, 10.0  # degrees about the circle's centre
_REFINEMENTS, _RIDGE = 3, 0.2


def steps_a_segment(n_points: int) -> int:
    """Into how many straight pieces the curve is cut between two of a contour's points."""
    return 4 if n_points <= 200 else 1


@dataclass(frozen=True, eq=False)
class Stretch:
    """A contour or a stretch of one: its (n_points, n_shapes) `knots`, and where it may bend sharply."""

    knots: Points
    closed: bool
    corners: tuple[int, ...]

    @cached_property
    def line(self) -> Points:
        """(n_vertices, n_shapes) A fine polyline. A closed one ends where it starts."""
        pairs = np.ascontiguousarray(self.knots.T)[..., None].view(float)
        dense = Spline.through(pairs, self.closed, self.corners).dense(steps_a_segment(len(self.knots)))
        return np.ascontiguousarray(dense).view(complex)[..., 0].T


class Gap(NamedTuple):
    """Where two curves come closest."""

    start: Point
    end: Point


def length(vertices: Points) -> Floats:
    return np.asarray(np.abs(np.diff(vertices, axis=0)).sum(axis=0))


def area(vertices: Points) -> Floats:
    """By the shoelace formula, with a straight line back to the start."""
    spokes = vertices - vertices[0]
    return np.asarray(np.abs((spokes[:-1].conj() * spokes[1:]).imag.sum(axis=0)) / 2)


def extreme(curve: Stretch, axis: Line) -> Point:
    """The point that lies furthest in the line's direction."""
    places = along(curve.line, axis)
    return np.asarray(_pick(curve.line, places.argmax(axis=0)) + 0 * places.sum(axis=0))


def extent(curve: Stretch, axis: Line) -> Floats:
    return np.asarray(np.ptp(along(curve.line, axis), axis=0))


def crossings(curve: Stretch, axis: Line) -> Gap:
    """The first and the last place at which the line crosses the curve."""
    sides, places = offset(curve.line, axis), along(curve.line, axis)
    crosses = (sides[:-1] < 0) != (sides[1:] < 0)
    at = np.where(
        crosses, places[:-1] - sides[:-1] * np.diff(places, axis=0) / np.diff(sides, axis=0), np.nan
    )
    valid = np.where(crosses.sum(axis=0) > 1, 0 * sides.sum(axis=0), np.nan)
    return Gap(
        *(axis.origin + (end.reduce(at, axis=0) + valid) * axis.direction for end in (np.fmin, np.fmax))
    )


def narrowest(first: Stretch, second: Stretch) -> Gap:
    """The shortest line from one curve to the other. It has no length where they cross."""
    forth, straddles = _nearest(first.line, second.line)
    back, straddled = _nearest(second.line, first.line)
    shorter = np.abs(forth.end - forth.start) <= np.abs(back.end - back.start)
    start, end = np.where(shorter, forth.start, back.end), np.where(shorter, forth.end, back.start)
    crossed = (straddles & straddled.swapaxes(0, 1)).any(axis=(0, 1))
    missing = 0 * (first.knots.sum(axis=0) + second.knots.sum(axis=0))
    return Gap(start + missing, np.where(crossed, start, end) + missing)


def nearest(point: Point, curve: Stretch) -> Point:
    return np.asarray(_nearest(point[None], curve.line)[0].end + 0 * (point + curve.knots.sum(axis=0)))


def departure(curve: Stretch, circle: Circle) -> Point:
    """Where an outline that starts on a circle leaves it for good: the alpha point of a femur.

    It has left once it stays beyond `LEFT_THE_CIRCLE`, and the point is its crossing of the circle itself.
    There the two run so close that tracing error would decide the crossing, and always put it too early.
    So the outline is followed back to the circle in the direction in which it is leaving.

    A circle that was fitted elsewhere on the head can miss this side by as much as the margin. So it is first
    refined on the part of the outline that has not left it.
    """
    spokes = (curve.knots - circle.centre) / circle.radius
    turns = np.angle(spokes[1:] * spokes[:-1].conj(), deg=True)
    way = np.sign(turns.sum(axis=0))
    # Degrees about the centre from the outline's start, and heights above the circle in margins.
    angles = np.concatenate([0 * turns[:1], (way * turns).cumsum(axis=0)])
    heights = given = (np.abs(spokes) - 1) / (LEFT_THE_CIRCLE - 1)
    for _ in range(_REFINEMENTS):
        # Weights fade, so that a dragged point moves the result smoothly.
        before = ((_passing(angles, heights, 1) - angles) / _RUN_UP - 1).clip(0, 1)
        close = (2 - np.abs(heights)).clip(0, 1)
        heights = given - _circle_error(spokes / np.abs(spokes), given, before * close)

    left, further = _passing(angles, heights, 1), _passing(angles, heights, 1.5)
    # A bump that rises and then runs level would be followed back too far.
    onset = np.maximum(left - np.minimum(2 * (further - left), _FURTHEST_BACK), 0)
    spoke = spokes[0] / np.abs(spokes[0]) * np.exp(1j * way * np.radians(onset))
    leaves = (heights[-1] >= 1) & (heights.min(axis=0) < 1)
    return np.where(leaves, circle.centre + circle.radius * spoke, np.nan)


def _passing(angles: Floats, heights: Floats, level: float) -> Floats:
    """The angle at which an outline rises past a height for good. Where it wavers, each part below counts."""
    low, high = np.minimum(heights[:-1], heights[1:]), np.maximum(heights[:-1], heights[1:])
    before = np.arange(len(low))[:, None] < _last(heights < 0.5)
    below = np.nan_to_num((level - low) / (high - low)).clip(0, 1)
    return np.asarray((np.diff(angles, axis=0) * np.where(before, 1, below)).sum(axis=0))


def _circle_error(outwards: Points, heights: Floats, weights: Floats) -> Floats:
    """The part of `heights` that a small change of the circle's radius and centre explains."""
    design = np.stack([np.ones(outwards.shape), outwards.real, outwards.imag]).T
    weighted = (design * weights.T[..., None]).swapaxes(1, 2)
    # The ridge keeps the given circle where a short outline says little about it.
    change = np.linalg.solve(weighted @ design + _RIDGE * np.eye(3), weighted @ heights.T[..., None])
    return np.asarray((design @ change)[..., 0].T)


def _nearest(vertices: Points, polyline: Points) -> tuple[Gap, Bools]:
    """The shortest line from a vertex to `polyline`, and which steps straddle each of its segments' lines."""
    segments = np.diff(polyline, axis=0)
    segments[segments == 0] = 1e-100  # two points that coincide
    local = (vertices[:, None] - polyline[:-1]) * (1 / segments)
    fractions = local.real.clip(0, 1)
    squares = ((local.real - fractions) ** 2 + local.imag**2) * np.abs(segments) ** 2
    vertex, segment = np.divmod(squares.reshape(-1, squares.shape[-1]).argmin(axis=0), len(segments))
    fraction = fractions[vertex, segment, np.arange(len(vertex))]
    left = local.imag > 0
    gap = Gap(_pick(vertices, vertex), _pick(polyline, segment) + fraction * _pick(segments, segment))
    return gap, left[1:] != left[:-1]


def _pick(points: Points, indices: Ints) -> Point:
    return np.asarray(points[indices, np.arange(len(indices))])


def _last(flags: Bools) -> Ints:
    """The index of each shape's last true flag; -1 without one."""
    return np.asarray((flags * np.arange(1, len(flags) + 1)[:, None]).max(axis=0) - 1)
