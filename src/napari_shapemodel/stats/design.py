"""The right-hand side of a linear model, such as "log(size) + species * site".

formulaic reads the formula and codes the design. It is given placeholders for the columns, which may have any
name, and only values that are already worked out, so nothing that a user types is run as Python.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Bools, Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.text import data_frame
from napari_shapemodel.shapes.identity import as_texts, column_named
from napari_shapemodel.shapes.landmarks import Landmarks

SIZE_NAMES = ("size", "csize", "centroid size")
MAX_COLUMNS = 2_000
_MOST_CHARACTERS, _MOST_CROSSINGS = 1_000, 5
_FUNCTION = r"(log|group|factor)\s*\("

Term = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Variable:
    """One value a shape: text for groups, floats for a trend. `column` is the covariate behind it, or ""."""

    column: str
    values: NDArray[Any]

    @property
    def is_trend(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def known(self) -> Bools:
        return np.asarray(np.isfinite(self.values) if self.is_trend else self.values != "")


def parse(formula: str | Sequence[str], columns: Sequence[str] = ()) -> list[Term]:
    """The terms in the order of testing: as written, main effects first. Each names its variables as typed.

    >>> parse("a * log(b) + L:R", columns=["L:R"])
    [('a',), ('log(b)',), ('L:R',), ('a', 'log(b)')]
    """
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    parts = [formula] if isinstance(formula, str) else formula
    typed = " + ".join(part if part in columns else part.rpartition("~")[2] for part in parts)
    if not typed.strip():
        raise InputError("There is nothing to test shape against; name a column, or 'size'.")
    unreadable = InputError(f"The model {typed[:80]!r} cannot be read; write it like 'age + sex * group'.")
    names = "|".join(map(re.escape, sorted(filter(None, [*columns, *SIZE_NAMES]), key=len, reverse=True)))
    name = rf"(?:(?:{names})(?=\s*(?:[-+*:/()]|$))|[^\s+*:/()-](?:[^+*:/()]*[^\s+*:/()])?)"
    variable = re.compile(
        rf"(?:{_FUNCTION}\s*){{2}}{name}\s*\)\s*\)|{_FUNCTION}\s*{name}\s*\)|{name}", re.IGNORECASE
    )
    if len(typed) > _MOST_CHARACTERS:
        raise unreadable
    spellings: dict[str, str] = {}

    def placeholder(found: re.Match[str]) -> str:
        spellings.setdefault(found[0].casefold(), found[0])
        return f"v{list(spellings).index(found[0].casefold())}"

    text = variable.sub(placeholder, typed)
    if (
        any(part.count("*") > _MOST_CROSSINGS for part in text.split("+"))
        or text.count(")") > 2 * _MOST_CROSSINGS
    ):
        raise unreadable
    variables = {f"v{number}": spelling for number, spelling in enumerate(spellings.values())}
    try:
        parsed: Any = Formula(text)
        terms = [tuple(variables[factor.expr] for factor in term.factors) for term in parsed if term.degree]
    except (FormulaicError, SyntaxError, KeyError) as error:
        raise unreadable from error
    if not terms:
        raise unreadable
    return terms


def source_column(name: str, covariates: Mapping[str, object]) -> str:
    """The covariate that a variable is made from, or "" for the centroid size."""
    if (call := _call(name, covariates)) is not None:
        return source_column(call[1], covariates)
    is_size = name.casefold() in SIZE_NAMES and name.casefold() not in map(str.casefold, covariates)
    return "" if is_size else column_named(covariates, name)


def evaluate(name: str, shapes: Landmarks, sizes: Floats) -> Variable:
    """A covariate, the centroid size, or `log(...)` or `group(...)` of one."""
    if (call := _call(name, shapes.covariates)) is None:
        column = source_column(name, shapes.covariates)
        return Variable(column, shapes.covariates[column] if column else sizes)
    function, argument = call
    inner = evaluate(argument, shapes, sizes)
    if function != "log":
        return Variable(inner.column, np.where(inner.known, as_texts(inner.values), ""))
    if not inner.is_trend or (inner.values <= 0).any():
        raise InputError(f"{name!r} needs positive numbers throughout; use {argument!r} itself.")
    return Variable(inner.column, np.log(inner.values))


def design_blocks(terms: Sequence[Term], values: Mapping[str, NDArray[Any]]) -> dict[Term, Floats]:
    """The centred (n_rows, n_columns) block that each term adds to an intercept and the terms before it."""
    from formulaic import Formula
    from pandas import Categorical

    widths = {name: 1 if column.dtype.kind == "f" else len(set(column)) for name, column in values.items()}
    for term in terms:
        if prod(widths[name] for name in term) > MAX_COLUMNS:
            raise InputError(f"{':'.join(term)!r} has over {MAX_COLUMNS:,} groups; merge some of them.")
    keys = {name: f"v{number}" for number, name in enumerate(values)}
    table = data_frame(
        {
            keys[name]: column if column.dtype.kind == "f" else Categorical(column)
            for name, column in values.items()
        }
    )
    formula: Any = Formula(
        ["1", *(":".join(keys[name] for name in term) for term in terms)], _ordering="none"
    )
    matrix = formula.get_model_matrix(table, output="numpy", context={})
    columns = np.asarray(matrix, dtype=float)
    # Centring keeps a date or a year from being mistaken for a constant.
    columns = columns - columns.mean(axis=0)
    indices = list(matrix.model_spec.term_indices.values())[1:]
    return {term: columns[:, own] for term, own in zip(terms, indices, strict=True)}


def _call(name: str, covariates: Mapping[str, object]) -> tuple[str, str] | None:
    """The function and the argument of a variable that is no column's own name."""
    call = re.fullmatch(rf"{_FUNCTION}(.+)\)", name, flags=re.IGNORECASE)
    if call is None or name.casefold() in map(str.casefold, covariates):
        return None
    return call[1].casefold(), call[2].strip()
