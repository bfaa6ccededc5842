"""The groups in a column of text that was typed by hand."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NO_VALUE = ("?", ".")
_DASHES = ("-", "--", "–", "—")
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")


def unified(values: NDArray[Any]) -> NDArray[Any]:
    """A column in which each group has its commonest spelling, and "" stands for every sign of no value.

    Letter case does tell genotypes apart, and a dash is a value beside a plus.

    >>> unified(np.array(["Male", "male ", "Male", "-"])).tolist()
    ['Male', 'Male', 'Male', '']
    >>> unified(np.array(["Aa", "aa", "+", "-"])).tolist()
    ['Aa', 'aa', '+', '-']
    """
    if values.dtype.kind == "f":
        return values
    found, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    cells = [" ".join(cell.split()) for cell in found.tolist()]
    keys = [cell if _GENOTYPE.fullmatch(cell.casefold()) else cell.casefold() for cell in cells]
    usual = dict.fromkeys(
        _NO_VALUE if any(cell.startswith("+") for cell in cells) else _NO_VALUE + _DASHES, ""
    )
    for at in np.argsort(-counts, kind="stable").tolist():
        usual.setdefault(keys[at], cells[at])
    return np.array([usual[key] for key in keys], dtype=str)[codes]
