"""From expressions to a list of steps, with every name, argument and unit checked.

A step that several measurements share, such as the circle of a femoral head, is listed once.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.measurements import curves, geometry
from napari_shapemodel.measurements.functions import (
    ANGLE,
    AREA,
    CIRCLE,
    CONTOUR,
    FUNCTIONS,
    LENGTH,
    LEVEL,
    LINE,
    POINT,
    Function,
)
from napari_shapemodel.shapes.contours.curves import anchors
from napari_shapemodel.shapes.expressions import OF_NUMBERS, ExpressionError, Names, Node, parse, quoted
from napari_shapemodel.shapes.scheme import Contour, Measurement, Scheme

NUMBER = "number"
MAX_STEPS = 20_000
MAX_PAIRS = 4_000_000
"""Of vertices, when two contours are compared."""
_MOST_WORK = 1_000_000
"""How many points of contours and names are gone through, in all."""

_AXES = {"horizontal": 1 + 0j, "vertical": 1j}
_SPELLINGS = {"center": "centre"}
_SPECIAL = {
    "other": "other(point)",
    "stretch": "stretch(point, point)",
    "alpha": "alpha(circle, point, contour)",
}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": lambda *terms: np.subtract(*terms) if len(terms) == 2 else -terms[0],
    "*": np.multiply,
    "/": lambda above, below: above / np.where(below == 0, np.nan, below),
    "abs": np.abs,
    "min": lambda *terms: reduce(np.minimum, terms),
    "max": lambda *terms: reduce(np.maximum, terms),
}


class Unit(NamedTuple):
    """The powers of a length and of an angle."""

    length: int = 0
    angle: int = 0

    def text(self, length_unit: str) -> str:
        """Such as "mm²" or "°/mm"."""
        above, below = (
            "·".join(
                name + {1: "", 2: "²", 3: "³"}.get(sign * power, f"^{sign * power}")
                for name, power in zip((length_unit, "°"), self, strict=True)
                if sign * power > 0
            )
            for sign in (1, -1)
        )
        return f"{above or 1}/{below}" if below else above


_UNITS = {LENGTH: Unit(length=1), AREA: Unit(length=2), ANGLE: Unit(angle=1), LEVEL: Unit()}


class Term(NamedTuple):
    """A checked part of an expression. A plain number has no `unit`, and takes that of a sum it is in."""

    step: int
    kind: str
    unit: Unit | None = None
    discrete: bool = False


@dataclass(frozen=True)
class Operation:
    """`compute` takes the results of the steps `arguments` or, without any, the `Operands`."""

    compute: Callable[..., Any]
    arguments: tuple[int, ...] = ()
    fails: str = "it is not defined for this shape"
    draw: Callable[..., Any] | None = None
    opposite: bool = False


class Operands(NamedTuple):
    """What the steps start from, for some shapes.

    `points` has one entry for each of `Program.points`. `to_own` holds the factors on x and y that bring a
    point of the other side into a shape's own frame, as one complex number; NaN without another side.
    """

    points: Any
    to_own: Any
    n_shapes: int


@dataclass(eq=False)
class Program:
    """The steps that give some measurements.

    Attributes
    ----------
    points
        The index of each point that is read, and whether it is read on the image's other side.
    results
        One a measurement.
    refusals
        Why a measurement could not be understood, by its place in `names`. Its values are empty.
    width
        About how many numbers the largest step needs for one shape.
    """

    names: tuple[str, ...]
    steps: list[Operation] = field(default_factory=list)
    points: list[tuple[int, bool]] = field(default_factory=list)
    results: list[Term] = field(default_factory=list)
    refusals: dict[int, InputError] = field(default_factory=dict)
    width: int = 1
    _needs: dict[int, list[int]] = field(default_factory=dict)

    def run(self, inputs: Operands) -> list[Any]:
        """The result of every step."""
        values: list[Any] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                values.append(step.compute(*[values[at] for at in step.arguments] or (inputs,)))
        return values

    def needs(self, column: int) -> list[int]:
        """The steps that a measurement rests on, in order."""
        if column not in self._needs:
            found, waiting = set(), {self.results[column].step}
            while waiting:
                found |= waiting
                waiting = {at for step in waiting for at in self.steps[step].arguments} - found
            self._needs[column] = sorted(found)
        return self._needs[column]

    def drawn(self, column: int) -> list[int]:
        """Those that have a drawing. What is found on the other side is in another frame, and has none."""
        return [at for at in self.needs(column) if self.steps[at].draw and not self.steps[at].opposite]


@dataclass(frozen=True)
class Read:
    """The step that takes one of `Program.points`."""

    slot: int

    def __call__(self, inputs: Operands) -> Any:
        return inputs.points[self.slot]


@lru_cache(maxsize=16)
def compiled(scheme: Scheme, measurements: tuple[Measurement, ...], n_dims: int = 2) -> Program:
    """The program of some measurements, which may also name the scheme's own."""
    compiler = _Compiler(scheme, n_dims, Program(tuple(each.name for each in measurements)))
    if measurements != scheme.measurements:
        compiler.borrowed = scheme.measurements
    for column, measurement in enumerate(measurements):
        try:
            term = compiler.define(measurement)
        except InputError as error:
            compiler.program.refusals[column] = error
            term = Term(compiler.add(column, Operation(partial(_constant, np.nan), fails=str(error))), NUMBER)
        compiler.program.results.append(term)
    return compiler.program


class _Compiler:
    def __init__(self, scheme: Scheme, n_dims: int, program: Program) -> None:
        self.scheme, self.n_dims, self.program = scheme, n_dims, program
        self.steps: dict[Hashable, int] = {}
        self.points, self.contours = Names(scheme.names), Names([each.name for each in scheme.contours])
        self.work = 0
        self.sizes: dict[int, int] = {}
        self.defined: dict[str, Term] = {}
        self.derivations = {rule.point: rule for rule in scheme.derivations}
        self.borrowed: Sequence[Measurement] = ()
        self.current = Measurement("?", "")

    def define(self, measurement: Measurement) -> Term:
        self.current = measurement
        try:
            tree = parse(measurement.expression)
        except ExpressionError as error:
            raise ExpressionError(error.problem, error.text, error.place, measurement.name) from None
        self._borrow(tree)
        self.current = measurement
        self.defined[measurement.name] = term = self._number(tree)
        return term

    def add(self, key: Hashable, step: Operation) -> int:
        if key not in self.steps:
            steps = self.program.steps
            if step.compute is not _brought_over and any(steps[at].opposite for at in step.arguments):
                step = replace(step, opposite=True)
            self.steps[key] = len(steps)
            steps.append(step)
        return self.steps[key]

    def _borrow(self, tree: Node) -> None:
        """Define those of the scheme's own measurements that `tree` rests on."""
        wanted = {node.text.casefold() for node in tree.walk() if node.kind == "measurement"}
        needed = []
        for each in reversed(self.borrowed if wanted else ()):
            if each.name.casefold() in wanted and each.name not in self.defined:
                needed.append((each, parse(each.expression)))
                wanted |= {
                    node.text.casefold() for node in needed[-1][1].walk() if node.kind == "measurement"
                }
        for self.current, own in reversed(needed):
            self.defined[self.current.name] = self._number(own)

    def _refuse(self, node: Node, problem: str) -> ExpressionError:
        return ExpressionError(problem, self.current.expression, node.start, self.current.name)

    def _number(self, node: Node) -> Term:
        term = self._term(node, opposite=False)
        if term.kind != NUMBER:
            use = {POINT: "distance", LINE: "angle", CIRCLE: "radius", CONTOUR: "length"}[term.kind]
            raise self._refuse(node, f"this is a {term.kind}, not a number; measure it, such as with {use}()")
        return term

    def _term(self, node: Node, opposite: bool) -> Term:
        if len(self.steps) > MAX_STEPS or self.work > _MOST_WORK:
            raise self._refuse(node, f"the measurements take more than {MAX_STEPS:,} steps; use fewer")
        if node.kind == NUMBER:
            return Term(self.add(node.text, Operation(partial(_constant, float(node.text)))), NUMBER)
        if node.kind == "measurement":
            return self._earlier(node)
        if node.kind == "figure":
            return self._figure(node, opposite)
        if node.kind == "operator" or node.text in OF_NUMBERS:
            return self._arithmetic(node)
        return self._call(node, opposite)

    def _earlier(self, node: Node) -> Term:
        if node.text in self.defined:
            return self.defined[node.text]
        names = list(self.defined)
        self.work += len(names)
        if (index := Names(names).index(node.text)) is not None:
            return self.defined[names[index]]
        if self.points.index(node.text) is not None:
            raise self._refuse(node, "this is a point, not a number; measure it, such as with distance()")
        raise self._refuse(node, f"no earlier measurement is named {node.text[:40]!r}; {_hint(node, names)}")

    def _figure(self, node: Node, opposite: bool) -> Term:
        if (index := self.points.index(node.text)) is not None:
            return self._point(index, opposite)
        if node.text and (index := self.contours.index(node.text)) is not None:
            contour = self.scheme.contours[index]
            return self._curve(contour, range(len(contour.points)), contour.closed, opposite)
        if (name := node.text.lower()) in _AXES and self.n_dims == 2:
            return Term(self.add(name, Operation(partial(_axis, _AXES[name]))), LINE)
        known = [*self.scheme.names[:1000], *filter(None, self.contours.known[:1000]), *_AXES]
        raise self._refuse(node, f"no point or contour is named {node.text[:40]!r}; {_hint(node, known)}")

    def _point(self, index: int, opposite: bool) -> Term:
        if (key := (POINT, index, opposite)) in self.steps:
            return Term(self.steps[key], POINT)
        if rule := self.derivations.get(index):
            parents = tuple(self._point(parent, opposite).step for parent in rule.parents)
            return Term(self.add(key, Operation(partial(_weighted, rule.weights), parents)), POINT)
        fails = f"the point {self.scheme.names[index]!r}{' of the other side' * opposite} is not placed"
        self.program.points.append((index, opposite))
        return Term(
            self.add(key, Operation(Read(len(self.program.points) - 1), fails=fails, opposite=opposite)),
            POINT,
        )

    def _curve(self, contour: Contour, positions: Sequence[int], closed: bool, opposite: bool) -> Term:
        self.work += len(contour.points)
        knots = tuple(self._point(contour.points[at], opposite).step for at in positions)
        sharp = set(anchors(contour, self.scheme))
        corners = tuple(place for place, at in enumerate(positions) if at in sharp)
        step = self.add((knots, closed), Operation(partial(_joined, closed, corners), knots))
        self.sizes[step] = len(knots) * curves.steps_a_segment(len(knots))
        self.program.width = max(self.program.width, 4 * self.sizes[step])
        return Term(step, CONTOUR)

    def _stretch(self, node: Node, opposite: bool) -> Term:
        start, end = (self.points.index(part.text) for part in node.parts)
        for contour in self.scheme.contours:
            if start != end and start in contour.points and end in contour.points:
                first, last, count = (
                    contour.points.index(start),
                    contour.points.index(end),
                    len(contour.points),
                )
                last += count * (contour.closed and last < first)
                way = 1 if first < last else -1
                return self._curve(
                    contour, [at % count for at in range(first, last + way, way)], False, opposite
                )
        raise self._refuse(
            node, "no contour runs from the one point to the other; name two points of one contour"
        )

    def _other(self, node: Node, opposite: bool) -> Term:
        """A point is found in the other side's own frame, so that signs mean the same there."""
        if opposite:
            raise self._refuse(node, "this is already on the other side; use other() only once")
        factors = self.add("to_own", Operation(_to_own, fails="the image's other side is not annotated"))
        point = self._term(node.parts[0], opposite=True).step
        return Term(self.add(("other", point), Operation(_brought_over, (factors, point))), POINT)

    def _call(self, node: Node, opposite: bool) -> Term:
        name = _SPELLINGS.get(node.text, node.text)
        if name not in FUNCTIONS and name not in _SPECIAL:
            known = sorted([*FUNCTIONS, *_SPECIAL, *OF_NUMBERS])
            raise self._refuse(node, f"there is no function {name[:40]!r}; {_hint(node, known)}")
        terms = [self._term(part, opposite) for part in node.parts]
        kinds = [term.kind for term in terms]
        function = next((each for each in FUNCTIONS.get(name, ()) if each.accepts(kinds)), None)
        given = f"{name}({', '.join(kinds)})"
        named = name != "stretch" or all(part.kind == "figure" for part in node.parts)
        if function is None and not (given == _SPECIAL.get(name) and named):
            forms = _SPECIAL.get(name) or " or ".join(map(str, FUNCTIONS[name]))
            forms += ", with the upper and lower endplate of each vertebra" * name.startswith("cobb")
            raise self._refuse(node, f"this is {given[:80]}; write {forms}{', by their names' * (not named)}")
        if self.n_dims != 2 and not (function and function.spatial):
            raise self._refuse(node, f"{given[:80]} needs 2D points; in 3D, use distances and angles")
        if function is None and name == "alpha":
            circle, neck, outline = terms
            leaving, centre = self._named("departure", outline, circle), self._named("centre", circle)
            return self._named("angle", neck, centre, leaving)
        if function is None:
            return self._stretch(node, opposite) if name == "stretch" else self._other(node, opposite)
        if function.compute is geometry.transverse:
            terms.append(self._other(node, opposite))
        if function.compute is curves.narrowest:
            pairs = self.sizes[terms[0].step] * self.sizes[terms[1].step]
            if pairs > MAX_PAIRS:
                raise self._refuse(node, "these contours are too long to compare; use 2,000 points of each")
            self.program.width = max(self.program.width, pairs)
        self.program.width = max(self.program.width, len(terms) ** 2 // 8 * name.startswith("cobb"))
        return self._applied(function, terms)

    def _named(self, name: str, *terms: Term) -> Term:
        return self._applied(FUNCTIONS[name][0], terms)

    def _applied(self, function: Function, terms: Sequence[Term]) -> Term:
        arguments = tuple(term.step for term in terms)
        step = self.add(
            (function.compute, arguments),
            Operation(function.compute, arguments, function.fails, function.draw),
        )
        if function.then:
            step = self.add((function.then, step), Operation(function.then, (step,)))
        if function.gives in _UNITS:
            return Term(step, NUMBER, _UNITS[function.gives], function.gives == LEVEL)
        return Term(step, function.gives)

    def _arithmetic(self, node: Node) -> Term:
        if node.kind == "call" and (len(node.parts) != 1 if node.text == "abs" else len(node.parts) < 2):
            raise self._refuse(
                node, "write abs(number), min(number, number, ...) or max(number, number, ...)"
            )
        terms = [self._number(part) for part in node.parts]
        units = [term.unit for term in terms if term.unit is not None]
        unit = units[0] if units else None
        if units and node.text in ("*", "/"):
            left, right = (term.unit or Unit() for term in terms)
            sign = 1 if node.text == "*" else -1
            unit = Unit(left.length + sign * right.length, left.angle + sign * right.angle)
        elif odd := [at for at, term in enumerate(terms) if term.unit not in (None, unit)]:
            ours, theirs = ((each or Unit()).text("mm") or "no unit" for each in (unit, terms[odd[0]].unit))
            problem = f"this has {theirs} and what comes before has {ours}; combine only like with like"
            raise self._refuse(node.parts[odd[0]], problem)
        arguments = tuple(term.step for term in terms)
        fails = "it divides by zero" if node.text == "/" else "it is too large"
        step = self.add((node.text, arguments), Operation(_ARITHMETIC[node.text], arguments, fails))
        return Term(step, NUMBER, unit, any(term.discrete for term in terms))


def _hint(node: Node, known: Sequence[str]) -> str:
    if close := get_close_matches(node.text[:100], [name for name in known[:1000] if len(name) < 100], n=1):
        return f"did you mean {quoted(close[0])}"
    shown = ", ".join(map(quoted, known[:8])) + ", ..." * (len(known) > 8)
    return f"choose among {shown}" if known else "define it first"


def _constant(value: float, inputs: Operands) -> Any:
    return np.full(inputs.n_shapes, value)


def _axis(direction: complex, inputs: Operands) -> geometry.Line:
    return geometry.Line(
        np.zeros(inputs.n_shapes, complex), np.full(inputs.n_shapes, direction), np.zeros(inputs.n_shapes)
    )


def _weighted(weights: Sequence[float], *parents: Any) -> Any:
    return np.tensordot(weights, parents, axes=1)


def _joined(closed: bool, corners: tuple[int, ...], *knots: Any) -> curves.Stretch:
    return curves.Stretch(np.array(knots), closed, corners)


def _to_own(inputs: Operands) -> Any:
    return inputs.to_own


def _brought_over(factors: Any, point: Any) -> Any:
    return factors.real * point.real + 1j * factors.imag * point.imag
