"""Figures as a paper prints them."""

import numpy as np

from napari_shapemodel.base.arrays import Floats


def decimals_for(values: Floats, unit: str) -> int:
    """How many decimals a measurement is given with: one, or more for ratios and for small lengths."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return 1 if unit in ("°", "mm", "px") or largest >= 10 else 2 if largest >= 1 else 3


def labelled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def with_limits(estimate: float, lower: float, upper: float, decimals: int = 2) -> str:
    """An estimate and its limits for people to read; "" if there is none.

    >>> with_limits(0.624, 0.494, 0.717)
    '0.62 (0.49 to 0.72)'
    """
    return (
        ""
        if np.isnan(estimate)
        else "{:z.{n}f} ({:z.{n}f} to {:z.{n}f})".format(estimate, lower, upper, n=decimals)
    )


def p_text(p: float, equals: str = "") -> str:
    """A p-value as journals print it.

    >>> p_text(0.0432), p_text(0.00001), p_text(0.5, "= ")
    ('0.043', '< 0.001', '= 0.500')
    """
    return "" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{equals}{p:.3f}"
