"""One regression of an outcome: linear, logistic or proportional odds. Importing this loads statsmodels."""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit
from statsmodels.base.model import LikelihoodModel
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.progress import quietly, report
from napari_shapemodel.stats.sandwich import sandwich

_MOST_STEPS = 50
_LEAST_INFORMATION = 1e-5  # an SE of over 300 on the log odds for one SD: the likelihood has no top
_TINY = 1e-300


class Separated(Exception):
    """The columns tell the outcome without error, in all the cases or in some group of them."""


class Coefficient(NamedTuple):
    """A slope or a log odds ratio. `freedom` is infinite where the normal distribution applies."""

    value: float
    error: float
    freedom: float


class _Fit(NamedTuple):
    """The last coefficient, and the `design` and `residuals` as `sandwich` takes them.

    `shifts` is (n_specimens, n_rows_each): the unit vector in which a higher outcome moves a specimen's rows.
    """

    value: float
    design: Floats
    residuals: Floats
    shifts: Floats

    def by_specimen(self, rows: Floats) -> Floats:
        return np.asarray(np.vecdot(rows.reshape(self.shifts.shape), self.shifts))


def regress(outcome: Floats | Ints, columns: Floats, subjects: Ints, corrected: bool = True) -> Coefficient:
    """The coefficient of the last of the standardised `columns`. An outcome of integers is grades from 0.

    The estimate is that of GEE with an independent working correlation.
    """
    continuous = outcome.dtype.kind == "f"
    try:
        with np.errstate(all="ignore"):
            fit = (_linear if continuous else _logistic if outcome.max() == 1 else _ordinal)(outcome, columns)
    except np.linalg.LinAlgError as singular:
        raise Separated from singular
    if not continuous:
        information = fit.design.T @ fit.design
        if not (np.isfinite(information).all() and np.linalg.eigvalsh(information)[0] > _LEAST_INFORMATION):
            raise Separated
        if subjects.max() + 1 == len(subjects):  # independent grades have the variance that the model says
            return Coefficient(fit.value, float(np.sqrt(np.linalg.inv(information)[-1, -1])), inf)
    each_rows = np.repeat(subjects, fit.shifts.shape[1])
    correlation = _correlation(fit.by_specimen(fit.residuals), subjects)
    error, freedom = sandwich(
        fit.design, fit.residuals, each_rows, fit.shifts.ravel(), correlation, corrected
    )
    if corrected and not continuous:
        freedom = _with_kurtosis(freedom, fit, outcome, subjects, correlation)
    return Coefficient(fit.value, error, freedom)


def _correlation(residuals: Floats, subjects: Ints) -> float:
    """Between the residuals of two specimens of a subject."""
    sizes, totals = np.bincount(subjects), np.bincount(subjects, residuals)
    covariance = (totals @ totals - residuals @ residuals) / max(int(sizes @ (sizes - 1)), 1)
    return float(np.clip(covariance / np.mean(residuals**2), 0, 0.99))


def _with_kurtosis(freedom: float, fit: _Fit, grades: Any, subjects: Ints, correlation: float) -> float:
    """Satterthwaite's degrees of freedom for errors that are distributed as the grades are, not normally.

    An even split makes the sandwich steadier. The few subjects with a rare outcome decide it alone, but
    they still have their own degrees of freedom.
    """
    shares = np.bincount(grades) / len(grades)
    ridits = np.cumsum(shares) - shares / 2 - 0.5
    excess = shares @ ridits**4 / (shares @ ridits**2) ** 2 - 3
    weights = fit.by_specimen(fit.design @ np.linalg.inv(fit.design.T @ fit.design)[-1])
    apart, together = (
        (each**4).sum() / (each @ each) ** 2 for each in (weights, np.bincount(subjects, weights))
    )
    concentration = apart + correlation**2 * (together - apart)
    adjusted = 1 / max(float(1 / freedom + excess * concentration / 2), 1 / len(grades))
    return max(adjusted, min(freedom, len(np.unique(subjects[grades != shares.argmax()])) - 1))


def _linear(outcome: Any, columns: Floats) -> _Fit:
    design = np.insert(columns, 0, 1.0, axis=1)
    result = OLS(outcome, design, hasconst=True).fit()
    if result.resid.std() < 1e-9 * outcome.std():
        raise Separated
    return _Fit(float(result.params[-1]), design, result.resid, np.ones((len(design), 1)))


def _logistic(outcome: Any, columns: Floats) -> _Fit:
    design = np.insert(columns, 0, 1.0, axis=1)
    start = np.append(logit(outcome.mean()), np.zeros(columns.shape[1]))
    coefficients = _maximised(Logit(outcome, design, hasconst=True, check_rank=False), start)
    risks = expit(design @ coefficients)
    deviations = np.sqrt(risks * (1 - risks)).clip(1e-100)
    residuals = (outcome - risks) / deviations
    return _Fit(float(coefficients[-1]), design * deviations[:, None], residuals, np.ones((len(design), 1)))


def _ordinal(outcome: Any, columns: Floats) -> _Fit:
    thresholds = logit(np.cumsum(np.bincount(outcome))[:-1] / len(outcome))
    model = _ProportionalOdds(outcome, columns, hasconst=False)
    coefficients = _maximised(model, np.append(thresholds, np.zeros(columns.shape[1])))
    design, residuals = model.standardised(coefficients)
    shifts = -design[:, : len(thresholds)].sum(axis=1).reshape(len(outcome), -1)
    shifts /= np.linalg.norm(shifts, axis=1, keepdims=True).clip(_TINY)
    return _Fit(float(coefficients[-1]), design, residuals, shifts)


def _maximised(model: Any, start: Floats) -> Floats:
    def allow_cancelling(_: object) -> None:
        with quietly():
            report("", 0, 1)

    result = LikelihoodModel.fit(
        model, start, maxiter=_MOST_STEPS, disp=False, callback=allow_cancelling, warn_convergence=False
    )
    if not result.mle_retvals["converged"]:
        raise Separated
    return np.asarray(result.params)


class _ProportionalOdds(LikelihoodModel):  # type: ignore[misc]
    """logit P(grade <= k) = threshold k - columns @ slopes. Thresholds come first.

    This is statsmodels' `OrderedModel` with the exact derivatives, which a sandwich needs and that one lacks.
    """

    def loglike(self, params: Floats) -> float:
        shares = np.diff(self._cumulative(params), axis=1)
        return float(np.log(shares[np.arange(len(shares)), self.endog].clip(_TINY)).sum())

    def score(self, params: Floats) -> Floats:
        design, residuals = self.standardised(params)
        return np.asarray(residuals @ design)

    def hessian(self, params: Floats) -> Floats:
        """The expected one, which makes Newton's method Fisher scoring."""
        design, _ = self.standardised(params)
        return np.asarray(-design.T @ design)

    def standardised(self, params: Floats) -> tuple[Floats, Floats]:
        """A row for each specimen and grade: the probability's derivatives and residual, over its root."""
        cumulative = self._cumulative(params)
        shares, densities = np.diff(cumulative, axis=1), cumulative * (1 - cumulative)
        n_grades, roots = shares.shape[1], np.sqrt(shares.clip(1e-30))
        by_threshold = np.diff(np.eye(n_grades + 1), axis=0)[:, 1:-1] * densities[:, None, 1:-1]
        by_slope = -np.diff(densities, axis=1)[..., None] * self.exog[:, None, :]
        design = np.concatenate([by_threshold, by_slope], axis=2) / roots[..., None]
        return design.reshape(-1, len(params)), ((np.eye(n_grades)[self.endog] - shares) / roots).ravel()

    def _cumulative(self, params: Floats) -> Floats:
        thresholds, slopes = np.split(params, [-self.exog.shape[1]])
        return np.asarray(expit(np.r_[-inf, thresholds, inf] - (self.exog @ slopes)[:, None]))
