"""The area under the ROC curve of cross-validated scores, and its limits."""

from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Bools, Floats, Ints

_TAIL = 0.025
# Of the jackknife bound in `Instability`. Our own value: simulations without an effect needed 0.36 to 0.65.
_SHARE_OF_BOUND = 0.4


class Area(NamedTuple):
    """An AUC, and each subject's part of its error. The variance is the sum of the parts' squares."""

    value: float
    influences: Floats


def area(scores: Floats, groups: Ints, subjects: Ints) -> Area:
    """The average AUC of each group against the rest, from (n_groups, n_rows) `scores` that favour it."""
    which = [1] if len(scores) == 2 else range(len(scores))
    values, influences = zip(*(_area(scores[group], groups == group) for group in which), strict=True)
    return Area(sum(values) / len(which), np.bincount(subjects, sum(influences)) / len(which))


def _area(scores: Floats, positive: Bools) -> tuple[float, Floats]:
    """DeLong's placement values. Summed by subject they give Obuchowski's (1997) clustered variance."""
    ranks = np.unique(scores, return_inverse=True)[1]
    cases, everyone = np.bincount(ranks, positive), np.bincount(ranks)
    controls = everyone - cases
    n_cases, n_controls = cases.sum(), controls.sum()
    controls_below = (np.cumsum(controls) - controls / 2) / n_controls
    cases_above = 1 - (np.cumsum(cases) - cases / 2) / n_cases
    value = float(cases @ controls_below / n_cases)
    of_cases = (controls_below - value) / np.sqrt(n_cases * (n_cases - 1))
    of_controls = (cases_above - value) / np.sqrt(n_controls * (n_controls - 1))
    return value, np.where(positive, of_cases[ranks], of_controls[ranks])


class Instability:
    """The variance that cross-validation adds to an AUC's, because the folds train each other's rules.

    Two folds' errors covary by the product of what each changes in the other's rule. The sum of those
    products is at most the jackknife variance of the influences, taken over the folds' rules. It vanishes for
    a rule that the data settle, and matches the plain variance for one that is fitted to noise.
    """

    def __init__(self) -> None:
        self._count, self._squares = 0, 0.0
        self._sum: Floats = np.zeros(1)

    def add(self, influences: Floats) -> None:
        """Take the influences of all subjects under one fold's rule."""
        self._count, self._sum = self._count + 1, self._sum + influences
        self._squares += float(influences @ influences)

    @property
    def variance(self) -> float:
        scatter = max(self._squares - float(self._sum @ self._sum) / self._count, 0.0)
        return _SHARE_OF_BOUND * scatter * (self._count - 1) / self._count


def limits(value: float, variance: float, counts: Ints) -> tuple[float, float]:
    """95% limits of an AUC, on the logit scale. `counts` are the subjects of each group."""
    from scipy.special import expit, logit

    if not 1e-12 < value < 1 - 1e-12:
        # With no pair out of order the variance is 0. This many independent pairs give the binomial bound.
        bound = _TAIL ** (1 / int(counts.min()))
        return (bound, 1.0) if value > 0.5 else (0.0, 1 - bound)
    reach = half_width(variance, counts) / (value * (1 - value))
    return float(expit(logit(value) - reach)), float(expit(logit(value) + reach))


def half_width(variance: float, counts: Ints) -> float:
    """Of 95% limits, with Welch's degrees of freedom for groups of `counts` subjects."""
    from scipy.special import stdtrit

    freedom = (1 / counts).sum() ** 2 / (1 / counts**2 / (counts - 1)).sum()
    return float(stdtrit(freedom, 1 - _TAIL) * np.sqrt(variance))
