"""The area under the ROC curve of cross-validated scores, and its limits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Bools, Floats, Ints

_TAIL = 0.025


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

    It vanishes for a rule that the data settle, and matches the plain variance for one fitted to noise. Two
    folds' errors covary by the product of what each changes in the other's rule. The sum of those products
    runs low, since it misses jumps in the number of modes. Half the jackknife variance of the influences over
    the folds' rules runs high. `variance` is their average: our own choice, which the benchmarks test.
    """

    def __init__(self, subject_folds: Ints) -> None:
        self._folds, self._squares = subject_folds, 0.0
        self._sum: Floats = np.zeros(len(subject_folds))
        self._by_fold: list[NDArray[Any]] = []

    def add(self, influences: Floats) -> None:
        """Take the influences of all subjects under the next fold's rule."""
        self._sum += influences
        self._squares += float(influences @ influences)
        self._by_fold.append(np.bincount(self._folds, influences))

    @property
    def products(self) -> float:
        """The lower of the two estimates."""
        others = 1 - np.eye(count := len(self._by_fold))
        changes = (self._by_fold - (others * self._by_fold).sum(axis=0) / (count - 1)) * others
        return max(float((changes * changes.T).sum()), 0.0)

    @property
    def variance(self) -> float:
        count = len(self._by_fold)
        jackknife = max(self._squares - float(self._sum @ self._sum) / count, 0.0) * (count - 1) / count
        return (self.products + jackknife / 2) / 2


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
