"""Points, lines and circles of many shapes at once.

A point of the plane is a complex (n_shapes,) array with y up, so that anticlockwise on the image is positive.
A point in space is a real (3, n_shapes) array. Whatever has no answer is NaN.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats

Point = NDArray[Any]
Points = NDArray[Any]
"""Several points a shape, along the first axis."""

PARALLEL = 1e-9
"""The sine below which two directions are the same but for rounding."""
_CIRCLE_ITERATIONS, _CIRCLE_TOLERANCE = 200, 1e-10
_FEWEST_VERTEBRAE, _RIVAL_ERRORS, _TREND_ENDPLATES = 6, 4.0, 2.0
_WIDEST_TIE = 4.0  # degrees
_NORMAL_QUARTILE = 0.6745


class Line(NamedTuple):
    """A directed line. `direction` has length 1, and `span` is how much of it to draw; 0 if that is open."""

    origin: Point
    direction: Point
    span: Floats


class Circle(NamedTuple):
    centre: Point
    radius: Floats


def dot(first: Point, second: Point) -> Floats:
    product: Floats = (first.conj() * second).real
    return product if first.dtype.kind == "c" else np.asarray(product.sum(axis=0))


def norm(vector: Point) -> Floats:
    return np.abs(vector) if vector.dtype.kind == "c" else np.sqrt(dot(vector, vector))


def midpoint(*points: Point) -> Point:
    return sum(points[1:], points[0]) * (1 / len(points))


def distance(first: Point, second: Point) -> Floats:
    return norm(second - first)


def line(start: Point, end: Point) -> Line:
    span = norm(step := end - start)
    return Line(start, step * (1 / span), span)


def along(point: Point, axis: Line) -> Floats:
    return dot(point - axis.origin, axis.direction)


def foot(point: Point, axis: Line) -> Point:
    return np.asarray(axis.origin + along(point, axis) * axis.direction)


def distance_to_line(point: Point, axis: Line) -> Floats:
    return distance(point, foot(point, axis))


def offset(point: Point, axis: Line) -> Floats:
    return np.asarray(((point - axis.origin) * axis.direction.conj()).imag)


def angle_between(first: Point, second: Point) -> Floats:
    """From 0 to 180 degrees. Unlike the arc cosine, this keeps its digits near both ends."""
    if first.dtype.kind == "c":
        product = first.conj() * second
        sine, cosine = np.abs(product.imag), product.real
    else:
        sine, cosine = norm(np.cross(first, second, axis=0)), dot(first, second)
    angles: Floats = np.arctan2(sine, cosine) * (180 / np.pi)
    angles[(sine == 0) & (cosine == 0)] = np.nan
    return angles


def angle_at(first: Point, vertex: Point, second: Point) -> Floats:
    return angle_between(first - vertex, second - vertex)


def angle_of_lines(first: Line, second: Line) -> Floats:
    return angle_between(first.direction, second.direction)


def turn(first: Line, second: Line, towards: Line | None = None) -> Floats:
    """From -180 to 180 degrees: positive anticlockwise, or to the side that `towards` points to."""
    angles = np.asarray(np.angle(second.direction * first.direction.conj(), deg=True))
    return angles if towards is None else angles * _sign((towards.direction * first.direction.conj()).imag)


def directed(axis: Line, like: Line) -> Line:
    sign = _sign(dot(axis.direction, like.direction))
    return Line(axis.origin + (sign < 0) * axis.span * axis.direction, sign * axis.direction, axis.span)


def parallel(axis: Line, point: Point) -> Line:
    return Line(point, axis.direction, 0 * axis.span)


def perpendicular(axis: Line, point: Point) -> Line:
    return Line(point, 1j * axis.direction, 0 * axis.span)


def transverse(point: Point, opposite: Point) -> Line:
    """The line to the other side's point or, where there is none, the horizontal."""
    joining, alone = line(point, opposite), np.isnan(opposite)
    return Line(point, np.where(alone, 1, joining.direction), np.where(alone, 0, joining.span))


def intersection(first: Line, second: Line) -> Point:
    sine = (first.direction * second.direction.conj()).imag
    travel = -offset(first.origin, second) / np.where(np.abs(sine) > PARALLEL, sine, np.nan)
    return np.asarray(first.origin + travel * first.direction)


def bisector(first: Line, second: Line) -> Line:
    """Between the two directions, and equally far from both lines; so parallel lines give their midline."""
    total = first.direction + second.direction
    width = np.where(np.abs(total) > PARALLEL, np.abs(total), np.nan)
    direction, middle = total * (1 / width), midpoint(first.origin, second.origin)
    origin = middle - 1j * direction * (offset(middle, first) + offset(middle, second)) / width
    return Line(origin, direction, (first.span + second.span) / 2)


def fit_line(points: Points) -> Line:
    """Least squares at right angles to the line, which points from the first point towards the last."""
    centred = points - (centre := points.mean(axis=0))
    moment, scatter = (centred**2).sum(axis=0), (np.abs(centred) ** 2).sum(axis=0)
    direction = np.sqrt(moment / np.where(np.abs(moment) > PARALLEL * scatter, np.abs(moment), np.nan))
    direction *= np.where(dot(direction, points[-1] - points[0]) < 0, -1, 1)
    places = (centred * direction.conj()).real
    return Line(centre + places.min(axis=0) * direction, direction, np.ptp(places, axis=0))


def fit_circle(points: Points) -> Circle:
    """Least squares of the distances from the circle: Gauss-Newton steps from the algebraic fit."""
    count = len(points)
    centred = points - (mean := points.sum(axis=0) / count)
    centre = _regress(centred, np.abs(centred) ** 2 / 2)
    for _ in range(_CIRCLE_ITERATIONS):
        radii = np.abs(spokes := centred - centre)
        radius, outwards = radii.sum(axis=0) / count, spokes * (1 / radii)
        step = _regress(outwards - outwards.sum(axis=0) / count, radii - radius)
        centre = centre + step
        if not (moving := np.abs(step) > _CIRCLE_TOLERANCE * radius).any():
            break
    centre[moving] = np.nan
    return Circle(mean + centre, np.abs(centred - centre).sum(axis=0) / count)


def cobb_ends(*endplates: Line) -> tuple[Floats, Floats, Floats]:
    """The largest angle between an upper endplate and a lower one further down, and their vertebrae from 1.

    `endplates` are the upper and the lower one of each vertebra in turn. Their directions do not matter.
    The largest of many angles is partly the largest tracing error. So of the pairs that come within that
    error of it, the one at which the spine as a whole is most tilted is taken, and its own angle is given.
    """
    directions = np.array([endplate.direction for endplate in endplates])
    # Squaring forgets a line's direction, and adding up the steps allows a curve of more than 90 degrees.
    steps = np.angle((directions[1:] * directions[:-1].conj()) ** 2, deg=True) / 2
    tilts = np.concatenate([0 * steps[:1], steps.cumsum(axis=0)])
    count = len(endplates) // 2
    upper, lower = np.triu_indices(count, k=int(count > 1))
    angles = np.abs(tilts[2 * upper] - tilts[2 * lower + 1])
    trend = _trend(tilts)
    # Real wedging also looks like error, so the tie is kept narrow.
    tie = np.minimum(_RIVAL_ERRORS * _tilt_error(tilts), _WIDEST_TIE)
    rivals = angles >= angles.max(axis=0) - tie - PARALLEL
    scores = np.where(rivals, np.abs(trend[2 * upper] - trend[2 * lower + 1]), -1)
    # Of pairs that are equal but for rounding, the first is taken in every pose.
    pair = (scores >= scores.max(axis=0) - PARALLEL).argmax(axis=0)
    missing = 0 * tilts[-1]
    angle = angles[pair, np.arange(len(pair))]
    return angle + missing, upper[pair] + 1 + missing, lower[pair] + 1 + missing


def _tilt_error(tilts: Floats) -> Floats:
    """The SD of an endplate's tilt, from how unevenly the wedging changes from one vertebra to the next."""
    if len(tilts) < 2 * _FEWEST_VERTEBRAE:
        return np.zeros(tilts.shape[1])
    changes = np.diff(tilts[1::2] - tilts[::2], axis=0)
    # Four tilts make a change. The median passes over a single collapsed vertebra.
    return np.asarray(np.median(np.abs(changes), axis=0) / (2 * _NORMAL_QUARTILE))


def _trend(tilts: Floats) -> Floats:
    """Each endplate's tilt, averaged with those of its neighbours."""
    places = np.arange(len(tilts))
    weights = np.exp(-0.5 * ((places[:, None] - places) / _TREND_ENDPLATES) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ tilts)


def _regress(vectors: Points, targets: Floats) -> Point:
    """The vector whose scalar products with `vectors` come closest to `targets`; NaN if they are parallel."""
    scatter, moment = (np.abs(vectors) ** 2).sum(axis=0), (vectors * vectors).sum(axis=0)
    pull, determinant = (vectors * targets).sum(axis=0), scatter**2 - np.abs(moment) ** 2
    determinant[determinant <= 1e-13 * scatter**2] = np.nan
    return np.asarray((scatter * pull - moment * pull.conj()) * (2 / determinant))


def _sign(cosines: Floats) -> Floats:
    return np.where(np.abs(cosines) > PARALLEL, np.sign(cosines), np.nan)
