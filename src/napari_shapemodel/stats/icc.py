"""Intraclass correlations for single ratings (Shrout and Fleiss 1979; McGraw and Wong 1996)."""

from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.groups import group_means, observer_effects


class IntraclassCorrelation(NamedTuple):
    """The repeatability of some measures.

    Attributes
    ----------
    icc : ndarray, (n_measures,)
        Absolute agreement, ICC(2,1): the share of the variance that is due to the structures.
    lower, upper : ndarray, (n_measures,)
        The 95% confidence limits of `icc`.
    consistency : ndarray, (n_measures,)
        ICC(3,1): the same once each rater's constant bias is removed.
    """

    icc: Floats
    lower: Floats
    upper: Floats
    consistency: Floats


def icc(values: Floats, targets: Ints, raters: Ints) -> IntraclassCorrelation:
    """The repeatability of (n_ratings, n_measures) `values`. Not every rater need rate every target."""
    squares = _mean_squares(values, targets, raters)
    k, n = squares.raters_a_target, squares.targets_a_rater
    # ICC(2,1) = (BMS - EMS) / (BMS + (k - 1) EMS + k (JMS - EMS) / n)
    unwanted = (k - 1) * squares.error + k * (squares.raters - squares.error) / n

    def agreement(of_targets: Floats) -> Floats:
        return np.asarray((of_targets - squares.error) / (of_targets + unwanted))

    estimate = agreement(squares.targets)
    # The limits are the same expression, with BMS divided and multiplied by a quantile of F.
    mixed_df = _satterthwaite_df(squares, estimate.clip(0, 1 - 1e-12))
    lower = agreement(squares.targets / _upper_f(squares.target_df, mixed_df))
    upper = agreement(squares.targets * _upper_f(mixed_df, squares.target_df))
    # ICC(3,1) = (BMS - EMS) / (BMS + (k - 1) EMS)
    consistency = (squares.targets - squares.error) / (squares.targets + (k - 1) * squares.error)
    return IntraclassCorrelation(estimate, lower, upper, consistency)


class _MeanSquares(NamedTuple):
    """Shrout and Fleiss's BMS, JMS and EMS, their degrees of freedom, and their k and n."""

    targets: Floats
    raters: Floats
    error: Floats
    target_df: int
    rater_df: int
    error_df: int
    raters_a_target: float
    targets_a_rater: float


def _mean_squares(values: Floats, targets: Ints, raters: Ints) -> _MeanSquares:
    """The two-way table. Each factor is adjusted for the other, which matters only if cells are empty."""
    count, n_targets, n_raters = len(values), int(targets.max()) + 1, int(raters.max()) + 1
    _, residuals, error_df = observer_effects(values, targets, raters)
    residual_sum = (residuals**2).sum(axis=0)
    error = residual_sum / error_df + 1e-30 * values.var(axis=0) + 1e-150  # never zero

    def added_to(other: Ints) -> Floats:
        """The sum of squares that one factor explains beyond the `other`."""
        return np.asarray(((values - group_means(values, other)[other]) ** 2).sum(axis=0) - residual_sum)

    target_df, rater_df = n_targets - 1, max(n_raters - 1, 1)
    of_raters = (added_to(targets) / rater_df).clip(0) if n_raters > 1 else error
    # The multiples of each variance in the expected mean squares; in a complete design, the plain counts.
    k, n = (count - n_raters) / target_df, (count - n_targets) / rater_df
    return _MeanSquares(added_to(raters) / target_df, of_raters, error, target_df, rater_df, error_df, k, n)


def _satterthwaite_df(squares: _MeanSquares, rho: Floats) -> Floats:
    """The degrees of freedom of a JMS + b EMS, with McGraw and Wong's a and b times (1 - rho)."""
    k, n = squares.raters_a_target, squares.targets_a_rater
    bias_part = k * rho / n * squares.raters
    error_part = (1 - rho + k * rho * (n - 1) / n) * squares.error
    spread = bias_part**2 / squares.rater_df + error_part**2 / squares.error_df
    return np.asarray((bias_part + error_part) ** 2 / spread)


def _upper_f(numerator_df: Floats | int, denominator_df: Floats | int) -> Floats:
    from scipy.special import fdtri

    return np.asarray(fdtri(numerator_df, denominator_df, 0.975))
