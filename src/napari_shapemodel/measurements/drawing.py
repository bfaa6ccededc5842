"""The lines, arcs and circles that show how one shape was measured.

Each function takes a step's result and then its arguments, with plain complex numbers for points.
"""

import cmath
from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_shapemodel.measurements import geometry

Polylines = list[Any]

_ARC = np.linspace(0, 1, 17)
_CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 73))
_ARC_SHARE = 0.3
"""An arc's radius, as a share of its angle's shorter arm."""


def polyline(_: object, *points: complex) -> Polylines:
    return [points]


def polygon(_: object, *points: complex) -> Polylines:
    return [(*points, points[0])]


def contour(_: object, vertices: Sequence[complex]) -> Polylines:
    return [vertices]


def gap(ends: Sequence[complex], *_: object) -> Polylines:
    return [ends]


def circle(result: Any, *_: object) -> Polylines:
    return [result.centre + result.radius * _CIRCLE]


def radius(_: object, around: Any) -> Polylines:
    return [(around.centre, around.centre + around.radius)]


def angle_at(_: object, first: complex, vertex: complex, second: complex) -> Polylines:
    arms = first - vertex, second - vertex
    return [(first, vertex, second), _arc(vertex, *arms, _ARC_SHARE * min(map(abs, arms)))]


def angle_of_lines(_: object, first: Any, second: Any, *towards: object) -> Polylines:
    """Both lines up to their crossing. If that is far away, a parallel brings the angle to one of them."""
    size = max(first.span, second.span) or abs(first.origin - second.origin)
    sine = (first.direction * second.direction.conjugate()).imag
    travel = ((second.origin - first.origin) * second.direction.conjugate()).imag / (sine or 1e-100)
    meet = abs(travel) < 2 * size and (first.span or second.span) and _is_anchored(first, second)
    vertex = first.origin + travel * first.direction if meet else (second if second.span else first).origin
    reach = _ARC_SHARE * (min(first.span or size, second.span or size))
    lines: Polylines = [_arc(vertex, first.direction, second.direction, reach)]
    for line in (first, second):
        arm = vertex, vertex + 1.5 * reach * line.direction
        lines += [_covering(line, *arm)] if meet else [arm, _covering(line)] if line.span else [arm]
    return lines


def to_line(_: object, point: complex, line: Any) -> Polylines:
    foot = _foot(point, line)
    return [(point, foot), _covering(line, foot)]


def crossing(point: complex, first: Any, second: Any) -> Polylines:
    return [_covering(first, point), _covering(second, point)]


def extent(_: object, vertices: Any, line: Any) -> Polylines:
    """A calliper: its bar runs from one extreme, and its jaw reaches the other."""
    places = (vertices * line.direction.conjugate()).real
    start, end = vertices[places.argmin()], vertices[places.argmax()]
    return [(start, start + np.ptp(places) * line.direction, end)]


def cobb(ends: Sequence[float], *endplates: Any) -> Polylines:
    """Both endplates, and the perpendiculars between them, whose angle is the same."""
    upper, lower = endplates[2 * int(ends[1]) - 2], endplates[2 * int(ends[2]) - 1]
    top, bottom = (line.origin + line.span / 2 * line.direction for line in (upper, lower))
    reach, lines = abs(bottom - top), []
    for line, middle, other in ((upper, top, bottom), (lower, bottom, top)):
        normal = 1j * line.direction * np.sign(((other - middle) / line.direction).imag)
        wide = line.span * line.direction
        lines += [(middle - wide, middle + wide), (middle, middle + 0.7 * reach * normal)]
    return lines


def _is_anchored(*lines: Any) -> bool:
    """The image's axes pass through its corner, which says nothing about where to draw them."""
    return all(line.span or line.origin for line in lines)


def _foot(point: complex, line: geometry.Line) -> Any:
    return line.origin + ((point - line.origin) * line.direction.conjugate()).real * line.direction


def _covering(line: Any, *points: complex) -> tuple[complex, complex]:
    """The line's own stretch, lengthened to reach some points that lie on it."""
    places = [((point - line.origin) * line.direction.conjugate()).real for point in points]
    places += [0, line.span] if _is_anchored(line) else []
    return line.origin + min(places) * line.direction, line.origin + max(places) * line.direction


def _arc(vertex: complex, first: complex, second: complex, radius: float) -> Any:
    return vertex + radius * first / abs(first) * np.exp(1j * cmath.phase(second / first) * _ARC)
