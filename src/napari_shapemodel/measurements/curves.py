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
# Our own, in radii too: on the circle, beyond the reach of tracing error, and well on the neck.
_ON_THE_CIRCLE, _OFF_THE_CIRCLE, _ON_THE_NECK = 1.002, 1.025, 1.2


def steps_a_segment(n_points: int) -> int:
    """Into how many straight pieces the curve is cut between two of a contour's points."""
    return 4 if n_points <= 200 else 1


@dataclass(frozen=True, eq=False)
class Curve:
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


def extreme(curve: Curve, axis: Line) -> Point:
    """The point that lies furthest in the line's direction."""
    places = along(curve.line, axis)
    return np.asarray(_pick(curve.line, places.argmax(axis=0)) + 0 * places.sum(axis=0))


def extent(curve: Curve, axis: Line) -> Floats:
    return np.asarray(np.ptp(along(curve.line, axis), axis=0))


def crossings(curve: Curve, axis: Line) -> Gap:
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


def narrowest(first: Curve, second: Curve) -> Gap:
    """The shortest line from one curve to the other. It has no length where they cross."""
    forth, straddles = _nearest(first.line, second.line)
    back, straddled = _nearest(second.line, first.line)
    shorter = np.abs(forth.end - forth.start) <= np.abs(back.end - back.start)
    start, end = np.where(shorter, forth.start, back.end), np.where(shorter, forth.end, back.start)
    crossed = (straddles & straddled.swapaxes(0, 1)).any(axis=(0, 1))
    missing = 0 * (first.knots.sum(axis=0) + second.knots.sum(axis=0))
    return Gap(start + missing, np.where(crossed, start, end) + missing)


def nearest(point: Point, curve: Curve) -> Point:
    return np.asarray(_nearest(point[None], curve.line)[0].end + 0 * (point + curve.knots.sum(axis=0)))


def departure(curve: Curve, circle: Circle) -> Point:
    """Where an outline that starts on a circle leaves it for good: the alpha point of a femur.

    It has left once it stays beyond `LEFT_THE_CIRCLE`. The point is its crossing of the circle itself. That
    lies between two of its points, where a curve through both would round the junction off and leave too
    early; so the part outside is continued, as an arc, back to the circle.
    """
    knots = (curve.knots - circle.centre) / circle.radius
    radii, order, end = np.abs(knots), np.arange(len(knots))[:, None], len(knots) - 1
    first = np.minimum(_last(radii < _OFF_THE_CIRCLE) + 1, end)
    last = np.clip(_last(radii < _ON_THE_NECK) + 1, np.minimum(first + 2, end), end)
    earliest = np.maximum(_last((radii < _ON_THE_CIRCLE) & (order < first)), 0)
    near, middle, far = (
        _pick(knots, at) for at in (np.minimum(first, end - 1), (first + last + 1) // 2, last)
    )

    # The arc through the three: its normal at `near`, and its curvature. With two points it is straight.
    straight = middle == far
    tangent = np.where(straight, far - near, (middle - near) * (far - near) / (far - middle))
    normal = 1j * tangent / np.abs(tangent)
    curvature = 2 * (normal.conj() * (far - near)).real / np.abs(far - near) ** 2

    # It meets the unit circle where z . axis = height. If it passes by, the nearest approach is taken.
    axis = normal + curvature * near
    height = (normal.conj() * near).real + curvature * (1 + np.abs(near) ** 2) / 2
    half = np.exp(1j * np.arccos(np.clip(height / np.abs(axis), -1, 1)))
    one, other = (axis / np.abs(axis) * each for each in (half, half.conj()))
    outside = _pick(knots, first)
    met = np.where(np.abs(one - near) <= np.abs(other - near), one, other)

    # It cannot have left before its last point on the circle.
    limit = np.angle(_pick(knots, earliest) / outside)
    beyond = np.angle(met / outside) * np.sign(limit) > np.abs(limit)
    met = np.where(beyond, np.exp(1j * (np.angle(outside) + limit)), met)
    leaves = (radii[-1] >= LEFT_THE_CIRCLE) & (first > 0) & np.isfinite(radii.sum(axis=0))
    return np.where(leaves, circle.centre + circle.radius * met, np.nan)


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
