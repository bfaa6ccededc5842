"""The closed list of functions that an expression may call."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from napari_shapemodel.measurements import curves, drawing, geometry

POINT, LINE, CIRCLE, CONTOUR = "point", "line", "circle", "contour"
LENGTH, AREA, ANGLE, LEVEL = "length", "area", "angle", "level"
"""What a function gives if it is a number. A level counts vertebrae, so it has no standard error."""

_COINCIDE = "two of its points coincide"
_NO_LINE = "its points lie along no line"
_NO_CIRCLE = "its circle's points lie on a line"


@dataclass(frozen=True)
class Function:
    """One way to call a function.

    Attributes
    ----------
    takes
        The kinds of its arguments. With "..." at the end, there may be more of the last.
    fails
        Why it can have no answer although its arguments have one.
    then
        Takes the result out of what `compute` gave, which functions can share and `draw` is given.
    spatial
        Whether it also works in 3D.
    """

    name: str
    takes: str
    gives: str
    compute: Callable[..., Any]
    draw: Callable[..., drawing.Polylines] | None = None
    fails: str = "it is not defined for this shape"
    then: Callable[[Any], Any] | None = None
    spatial: bool = False

    def __str__(self) -> str:
        return f"{self.name}({self.takes.replace(' ', ', ')})"

    def accepts(self, kinds: Sequence[str]) -> bool:
        if self.compute is geometry.cobb_ends and len(kinds) % 2:
            return False
        return bool(re.fullmatch(re.sub(r"(\w+) \.\.\.", r"\1( \1)*", self.takes), " ".join(kinds)))


def _of_points(compute: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda *points: compute(np.array(points))


def _of_knots(compute: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda curve: compute(curve.knots)


def _of_curve(compute: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda curve: compute(curve.line)


def _width(gap: curves.Gap) -> Any:
    return geometry.distance(*gap)


_F, _g, _d = Function, geometry, drawing
_ALL = (
    _F("midpoint", "point point ...", POINT, _g.midpoint, spatial=True),
    _F("foot", "point line", POINT, _g.foot, _d.to_line, spatial=True),
    _F("intersection", "line line", POINT, _g.intersection, _d.crossing, "its lines are parallel"),
    _F("centre", "circle", POINT, itemgetter(0)),
    _F("extreme", "contour line", POINT, curves.extreme),
    _F("nearest", "point contour", POINT, curves.nearest),
    _F("waist", "contour contour", POINT, curves.narrowest, _d.gap, then=lambda gap: _g.midpoint(*gap)),
    _F("departure", "contour circle", POINT, curves.departure, fails="its outline does not leave the circle"),
    _F("line", "point point", LINE, _g.line, fails=_COINCIDE, spatial=True),
    _F("fit_line", "point point ...", LINE, _of_points(_g.fit_line), fails=_NO_LINE),
    _F("fit_line", "contour", LINE, _of_knots(_g.fit_line), fails=_NO_LINE),
    _F("perpendicular", "line point", LINE, _g.perpendicular),
    _F("parallel", "line point", LINE, _g.parallel, spatial=True),
    _F("bisector", "line line", LINE, _g.bisector, fails="its lines point in opposite directions"),
    _F("directed", "line line", LINE, _g.directed, fails="its lines are at right angles", spatial=True),
    _F("transverse", "point", LINE, _g.transverse, fails="the points of both sides coincide"),
    _F("circle", "point point point ...", CIRCLE, _of_points(_g.fit_circle), _d.circle, _NO_CIRCLE),
    _F("circle", "contour", CIRCLE, _of_knots(_g.fit_circle), _d.circle, _NO_CIRCLE),
    _F("distance", "point point", LENGTH, _g.distance, _d.polyline, spatial=True),
    _F("distance", "point line", LENGTH, _g.distance_to_line, _d.to_line, spatial=True),
    _F("offset", "point line", LENGTH, _g.offset, _d.to_line),
    _F("along", "point line", LENGTH, _g.along, _d.to_line, spatial=True),
    _F("radius", "circle", LENGTH, itemgetter(1), _d.radius),
    _F("length", "contour", LENGTH, _of_curve(curves.length), _d.contour),
    _F("length", "point point ...", LENGTH, _of_points(curves.length), _d.polyline),
    _F("min_width", "contour contour", LENGTH, curves.narrowest, _d.gap, then=_width),
    _F("extent", "contour line", LENGTH, curves.extent, _d.extent),
    _F("chord", "contour line", LENGTH, curves.crossings, _d.gap, "its line misses the contour", _width),
    _F("area", "contour", AREA, _of_curve(curves.area), _d.contour),
    _F("area", "point point point ...", AREA, _of_points(curves.area), _d.polygon),
    _F("angle", "point point point", ANGLE, _g.angle_at, _d.angle_at, _COINCIDE, spatial=True),
    _F("angle", "line line", ANGLE, _g.angle_of_lines, _d.angle_of_lines, spatial=True),
    _F("turn", "line line", ANGLE, _g.turn, _d.angle_of_lines),
    _F("turn", "line line line", ANGLE, _g.turn, _d.angle_of_lines, "its first and last lines are parallel"),
    _F("cobb", "line line ...", ANGLE, _g.cobb_ends, _d.cobb, then=itemgetter(0)),
    _F("cobb_upper", "line line ...", LEVEL, _g.cobb_ends, _d.cobb, then=itemgetter(1)),
    _F("cobb_lower", "line line ...", LEVEL, _g.cobb_ends, _d.cobb, then=itemgetter(2)),
)
FUNCTIONS = {name: [each for each in _ALL if each.name == name] for name in {each.name for each in _ALL}}
