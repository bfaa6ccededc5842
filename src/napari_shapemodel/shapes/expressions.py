"""Measurements as they are written: their grammar, and the names in them. `measurements` gives them meaning.

A scheme travels between people, so an expression is only ever parsed. It is never run as Python.
"""

import ast
import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from napari_shapemodel.base.errors import InputError

MAX_CHARACTERS, MAX_DEPTH, MAX_MEASUREMENTS = 5_000, 50, 1_000
MAX_CHARACTERS_IN_ALL = 100_000
OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
OF_NUMBERS = ("abs", "min", "max")
"""The functions whose arguments are numbers. Those of any other are points, lines, circles or contours."""

_TYPOGRAPHY = str.maketrans("“”„‘’−–×÷;", '"""\'\'--*/,')
_NAMED = re.compile(r"""(?:"([^"]*)"\s*|'([^']*)'\s*|([^=]*))=(.*)""", re.DOTALL)
_SHOWN_AROUND = 30


@dataclass(frozen=True)
class Measurement:
    """A named angle, length, area or ratio.

    Attributes
    ----------
    name : str
        The heading of its column.
    expression : str
        How it follows from the points, such as ``angle(S, N, A)``.
    description : str
        For people to read.

    Examples
    --------
    >>> Measurement.parse("SNA = angle(S, N, A)").name
    'SNA'
    """

    name: str
    expression: str
    description: str = ""

    def __post_init__(self) -> None:
        for field in ("name", "expression", "description"):
            object.__setattr__(self, field, str(getattr(self, field)).strip())
        if not self.name:
            raise InputError("A measurement's name cannot be blank; type one, as in SNA = angle(S, N, A).")

    @staticmethod
    def parse(text: str) -> "Measurement":
        """Split a typed definition at its "=".

        Parameters
        ----------
        text : str
            ``name = expression``. An expression alone is its own name.

        Returns
        -------
        Measurement
            Not yet checked against any points.
        """
        _check_length(text)
        if found := _NAMED.fullmatch(" ".join(text.strip().splitlines())):
            return Measurement(found[1] or found[2] or found[3] or "", found[4])
        return Measurement(text, text)


class ExpressionError(InputError):
    """An expression has a `problem` at the character `place`, from 0."""

    def __init__(self, problem: str, text: str = "", place: int = 0, name: str = "") -> None:
        self.problem, self.text, self.place = problem, text, place
        start, end = max(0, place - _SHOWN_AROUND), place + _SHOWN_AROUND
        shown = f"{'…' * (start > 0)}{text[start:place]}▸{text[place:end]}{'…' * (end < len(text))}"
        whose = f"the measurement {name[:40]!r}" if name else "the expression"
        super().__init__(f"At character {place + 1} of {whose}, {shown} : {problem}.")


@dataclass(frozen=True)
class Node:
    """A part of an expression, at the characters from `start` to `end`.

    Its `kind` is "number", "measurement" (the name of one), "figure" (the name of a point, a contour or an
    axis), "call" or "operator"; `text` is the number, name or sign.
    """

    kind: str
    text: str
    start: int
    end: int
    parts: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """This node and all within it, from left to right."""
        yield self
        for part in self.parts:
            yield from part.walk()


@lru_cache(maxsize=MAX_MEASUREMENTS)
def parse(text: str) -> Node:
    """The tree of an expression that holds only numbers, names, calls and arithmetic."""
    _check_length(text)
    source = re.sub(r"[\s\0\ud800-\udfff]", " ", text)
    try:
        return _Reader(source).read()
    except ExpressionError:
        # Word processors curl quotes, and spreadsheets separate arguments with semicolons.
        if (plain := source.translate(_TYPOGRAPHY)) == source:
            raise
        return _Reader(plain).read()


def quoted(name: str) -> str:
    """A name as it is written in an expression.

    >>> quoted("Go"), quoted("femur 1"), quoted("3")
    ('Go', '"femur 1"', '"3"')
    """
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name):
        return name
    return f'"{name}"' if name.isprintable() and not set(name) & set('"\\') else repr(name)


class Names:
    """Looks names up, in any letter case that leaves no doubt."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known = known
        self._exact = {name: index for index, name in enumerate(known)}
        self._folded: dict[str, int | None] = {}
        for name, index in self._exact.items():
            self._folded[name.casefold()] = None if name.casefold() in self._folded else index

    def index(self, name: str) -> int | None:
        return self._exact.get(name, self._folded.get(name.casefold()))

    def used_by(self, measurement: Measurement, kind: str) -> set[str]:
        """Which of them, being of one `kind`, the expression mentions."""
        found = (self.index(node.text) for node in _names(measurement.expression, kind))
        return {self.known[index] for index in found if index is not None}


def renamed(
    measurements: Sequence[Measurement], kind: str, known: Sequence[str], new: Mapping[int, str]
) -> tuple[Measurement, ...]:
    """The measurements after some of the `known` names, which are of one `kind`, have become `new` ones."""
    changed, names = [], Names(known if measurements else ())
    for measurement in measurements:
        text = measurement.expression
        for node in reversed(_names(text, kind)):
            if (index := names.index(node.text)) is None:
                continue
            # A name in another letter case is spelt out too, lest a later point take its place.
            if (name := new.get(index, known[index])) != node.text:
                text = text[: node.start] + quoted(name) + text[node.end :]
        changed.append(replace(measurement, expression=text))
    return tuple(changed)


def surviving(
    measurements: Sequence[Measurement], before: Sequence[str], after: Sequence[str]
) -> tuple[Measurement, ...]:
    """The measurements that rest on no point or contour which is named in `before` and not in `after`."""
    if not measurements or not (lost := set(before) - set(after)):
        return tuple(measurements)
    figures, names = Names(before), Names([measurement.name for measurement in measurements])
    gone: set[str] = set()
    for each in measurements:
        if figures.used_by(each, "figure") & lost or names.used_by(each, "measurement") & gone:
            gone.add(each.name)
    return tuple(each for each in measurements if each.name not in gone)


def _names(text: str, kind: str) -> list[Node]:
    try:
        return [node for node in parse(text).walk() if node.kind == kind]
    except InputError:
        return []  # It is refused when it is evaluated, and must not stop other work on the scheme.


def _check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"An expression of {len(text):,} characters is too long; use at most {MAX_CHARACTERS:,}, "
            "and build on earlier measurements by name."
        )


class _Reader:
    """Turns Python's tree into ours, and refuses whatever is not on the closed list."""

    TOO_DEEP = f"this is nested more than {MAX_DEPTH} deep; build on earlier measurements by name"

    def __init__(self, text: str) -> None:
        self.text = text
        self.indent = len(text) - len(text.lstrip())
        self.encoded = text.lstrip().encode()

    def read(self) -> Node:
        if not self.encoded:
            raise ExpressionError("there is nothing to measure; write such as angle(S, N, A)", self.text)
        try:
            tree = ast.parse(self.encoded.decode(), mode="eval")
        except SyntaxError as error:
            place = self.indent + error.offset - 1 if error.offset else len(self.text)
            raise ExpressionError(self._advice(error.msg), self.text, min(place, len(self.text))) from None
        except (RecursionError, MemoryError):
            raise ExpressionError(self.TOO_DEEP, self.text) from None
        return self._node(tree.body, depth=0, figure=False)

    def _advice(self, message: str) -> str:
        for sign, advice in {
            "too many nested": self.TOO_DEEP,
            "never closed": "this bracket is never closed; add a )",
            "unmatched": "this bracket closes nothing; remove it",
            "unterminated": "this quote is never closed; add one after the name",
        }.items():
            if sign in message:
                return advice
        return (
            "this cannot be read; put commas between arguments, and quotes around a name with spaces "
            'or signs, as in distance("femur 1", A)'
        )

    def _node(self, tree: ast.expr, depth: int, figure: bool) -> Node:
        start, end = (
            self.indent + len(self.encoded[:offset].decode(errors="ignore"))
            for offset in (tree.col_offset, tree.end_col_offset)
        )
        if depth > MAX_DEPTH:
            raise ExpressionError(self.TOO_DEEP, self.text, start)

        def within(*trees: ast.expr, figure: bool = False) -> tuple[Node, ...]:
            return tuple(self._node(each, depth + 1, figure) for each in trees)

        named = "figure" if figure else "measurement"
        match tree:
            case ast.Name():
                return Node(named, self.text[start:end], start, end)
            case ast.Constant(value=str(name)):
                return Node(named, name, start, end)
            case ast.Constant() if figure and self.text[start:end].isalnum():
                return Node(named, self.text[start:end], start, end)  # such as a point that is named 3
            case ast.Constant(value=int(value) | float(value)) if type(value) is not bool and value < 1e100:
                return Node("number", repr(float(value)), start, end)
            case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
                return Node("operator", OPERATORS[type(sign)], start, end, within(left, right))
            case ast.UnaryOp(ast.USub(), operand):
                return Node("operator", "-", start, end, within(operand))
            case ast.UnaryOp(ast.UAdd(), operand):
                return within(operand)[0]
            case ast.Call(ast.Name(name), arguments, []):
                parts = within(*arguments, figure=name.lower() not in OF_NUMBERS)
                return Node("call", name.lower(), start, end, parts)
            case ast.Tuple():
                problem = "a comma only separates a function's arguments; write decimals with a point"
            case _:
                problem = "this is not allowed; use only names, numbers, functions such as angle, and + - * /"
        raise ExpressionError(problem, self.text, start)
