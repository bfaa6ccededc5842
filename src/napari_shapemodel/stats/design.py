"""The right-hand side of a linear model, such as "log(size) + species * site"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Bools, Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.landmarks import Landmarks

SIZE_NAMES = ("size", "csize", "centroid size")
MAX_COLUMNS = 2_000

Term = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Variable:
    """One value a shape: text for groups, floats for a trend. `column` is the covariate behind it."""

    column: str
    values: NDArray[Any]

    @property
    def is_trend(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def known(self) -> Bools:
        return np.asarray(np.isfinite(self.values) if self.is_trend else self.values != "")


def parse(formula: str | Sequence[str], columns: Sequence[str] = ()) -> list[Term]:
    """The terms in the order of testing: as written, main effects first.

    `a:b` is an interaction, and `a * b` stands for `a + b + a:b`. The name of one of `columns` is
    taken whole, whatever signs it holds.

    >>> parse("a * b + c")
    [('a',), ('b',), ('c',), ('a', 'b')]
    """
    names = {name.casefold() for name in columns}

    def split(text: str, sign: str) -> list[str]:
        parts = [text] if text.strip().casefold() in names else text.split(sign)
        return [part.strip() for part in parts]

    terms: dict[frozenset[str], Term] = {}
    for text in [formula] if isinstance(formula, str) else formula:
        for summand in split(split(text, "~")[-1], "+"):
            crossed = [split(part, ":") for part in split(summand, "*")]
            if len(crossed) > 6 or not all(map(all, crossed)):
                raise InputError(f"The model {text!r} cannot be read; write it like 'age + sex * group'.")
            for count in range(1, len(crossed) + 1):
                for chosen in combinations(crossed, count):
                    term = tuple(dict.fromkeys(name for part in chosen for name in part))
                    terms.setdefault(frozenset(term), term)
    if not terms:
        raise InputError("There is nothing to test shape against; name a column, or 'size'.")
    return sorted(terms.values(), key=len)


def evaluate(name: str, shapes: Landmarks, sizes: Floats) -> Variable:
    """A covariate, the centroid size, or `log(...)` or `group(...)` of one."""
    is_column = name.casefold() in {column.casefold() for column in shapes.covariates}
    if not is_column and name.casefold() in SIZE_NAMES:
        return Variable("", sizes)
    call = re.fullmatch(r"(log|group|factor)\s*\((.+)\)", name, flags=re.IGNORECASE)
    if is_column or call is None:
        return Variable(name, shapes.covariate(name))
    inner = evaluate(call[2].strip(), shapes, sizes)
    if call[1].casefold() != "log":
        if not inner.is_trend:
            return inner
        return Variable(inner.column, np.where(inner.known, np.char.mod("%.15g", inner.values), ""))
    if not inner.is_trend or (inner.values <= 0).any():
        raise InputError(f"{name!r} needs positive numbers throughout; use {call[2]!r} itself.")
    return Variable(inner.column, np.log(inner.values))


def design_columns(term: Term, values: dict[str, NDArray[Any]]) -> Floats:
    """(n_rows, n_columns) What a term adds to the design. Columns that earlier terms span do no harm."""
    block = np.ones((len(values[term[0]]), 1))
    for name in term:
        if values[name].dtype.kind == "f":
            # Centring keeps a date or a year from being mistaken for a constant.
            coded = (values[name] - (values[name].mean() if len(term) == 1 else 0))[:, None]
        else:
            levels, codes = np.unique(values[name], return_inverse=True)
            if len(levels) * block.shape[1] > MAX_COLUMNS:
                raise InputError(f"{':'.join(term)!r} has over {MAX_COLUMNS:,} groups; merge some of them.")
            coded = np.eye(len(levels))[codes]
        block = (block[:, :, None] * coded[:, None, :]).reshape(len(block), -1)
    return block
