"""The analysis of variance of any responses: tangent coordinates, scores or measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import InputError, listed, require_choice
from napari_shapemodel.base.text import counted, data_frame
from napari_shapemodel.stats.design import Term
from napari_shapemodel.stats.linear_model import LinearModel, Stratum
from napari_shapemodel.stats.permutation import Shuffles, added_basis
from napari_shapemodel.stats.random_effects import random_test, replicate_error

if TYPE_CHECKING:
    from pandas import DataFrame

SUMS = ("adjusted", "sequential")
BETWEEN, WITHIN = " (between subjects)", " (within subjects)"
FEWEST_FOR_SIGNS = 6
"""With fewer subjects, their signs can be changed in too few ways for p to reach 0.05."""


@dataclass(frozen=True)
class AnovaRow:
    """One line of the table.

    Attributes
    ----------
    term : str
        Its name.
    df : int
        Degrees of freedom.
    ss : float
        The sum of squares.
    r_squared : float
        Its share of the total sum of squares.
    f, p : float
        The F ratio over the term's own error, and the permutation p-value; NaN for residuals and the total.
    """

    term: str
    df: int
    ss: float
    r_squared: float
    f: float = nan
    p: float = nan

    @property
    def ms(self) -> float:
        """The mean square."""
        return self.ss / self.df


def anova_rows(
    responses: Floats,
    terms: Sequence[Term],
    values: Mapping[str, NDArray[Any]],
    subjects: Ints,
    *,
    permutations: int = 999,
    seed: int = 0,
    sums: str = "adjusted",
) -> list[AnovaRow]:
    """Test (n_rows, n_responses) `responses`, all in one unit, against `terms`, as `anova` does shapes.

    `values` has each variable's column. Rows that lack a value or a response are left out.
    """
    model = LinearModel(responses, terms, values, subjects)
    return table_rows(model, Shuffles.seeded(permutations, seed), sums)


def row_named(rows: Sequence[AnovaRow], term: str) -> AnovaRow:
    """The row with this name or, failing that, the only row of this term."""
    for row in rows:
        if row.term == term:
            return row
    if len(own := [row for row in rows if row.term in (term + BETWEEN, term + WITHIN)]) == 1:
        return own[0]
    raise KeyError(f"There is no row {term!r}; choose among {listed([row.term for row in rows], 20)}.")


def rows_table(rows: Sequence[AnovaRow]) -> "DataFrame":
    names = ("term", "df", "ss", "ms", "r_squared", "f", "p")
    return data_frame({name: [getattr(row, name) for row in rows] for name in names})


def table_rows(model: LinearModel, shuffles: Shuffles, sums: str = "adjusted") -> list[AnovaRow]:
    """Test each term where it varies: between subjects, within them, or in each and in both together."""
    require_choice("kind of sums of squares", sums, SUMS)
    total = len(model.shares) * float(model.shares @ ((model.responses - model.mean) ** 2).sum(axis=1))
    if np.ptp(model.rows, axis=0).max() <= 1e-11 * max(1.0, np.abs(model.rows).max()):
        raise InputError("The specimens all have the same shape or value, so there is nothing to test.")
    strata = {"": model.between} if model.within is None else {BETWEEN: model.between, WITHIN: model.within}
    parts = {label: _parts(model, stratum, sums) for label, stratum in strata.items()}
    whole = _parts(model, model.pooled, sums) if model.within else parts[""]
    _require_testable(model, whole, parts, sums)
    if model.random_terms:
        return _with_subject_named(model, strata, parts, shuffles)

    rows = [
        _tested(name, model.pooled, part, total, shuffles)
        for name, part in whole.items()
        if [own[name].shape[1] for own in parts.values() if name in own] != [part.shape[1]]
    ]
    for label, stratum in strata.items():
        rows += [_tested(name + label, stratum, part, total, shuffles) for name, part in parts[label].items()]
        if stratum.spare > 0:
            ss = stratum.residual_ss
            rows.append(AnovaRow("Residuals" + label, stratum.spare, ss, ss / total))
    return [*rows, AnovaRow("Total", len(model.subjects) - 1, total, 1.0)]


def _parts(model: LinearModel, stratum: Stratum, sums: str) -> dict[str, Floats]:
    """An orthonormal basis of what each term adds to those it is adjusted for, if that can be tested."""
    parts = {}
    for position, term in enumerate(model.terms if stratum.spare > 0 else ()):
        others = [other for other in model.terms if not set(term) <= set(other)]
        known = model.columns_of(model.terms[:position] if sums == "sequential" else others)
        part = added_basis(
            stratum.columns[:, model.columns_of([term])], added_basis(stratum.columns[:, known])
        )
        if part.shape[1]:
            parts[":".join(term)] = part
    return parts


def _require_testable(
    model: LinearModel, whole: Mapping[str, Floats], parts: Mapping[str, Mapping[str, Floats]], sums: str
) -> None:
    names = [":".join(term) for term in model.terms]
    if model.n_subjects < 2:
        raise InputError("These shapes are all of one subject, which is too few to test; give more subjects.")
    if model.between.spare < 1 and (lacking := [name for name in names if name not in parts.get(WITHIN, {})]):
        raise InputError(
            f"{listed(lacking)} cannot be tested: {counted(model.n_subjects, 'subject')} are too few, since "
            "the model has as many groups as subjects, or as many terms; remove a term, or merge groups."
        )
    if repeated := [name for name in names if name not in whole]:
        nested = "" if sums == "sequential" else ", or take sequential sums of squares if one is nested"
        raise InputError(
            f"{listed(repeated)} cannot be tested: other terms say the same of every specimen, as with a "
            f"repeated column or an empty combination of groups; remove a term{nested}."
        )


def _tested(name: str, stratum: Stratum, part: Floats, total: float, shuffles: Shuffles) -> AnovaRow:
    ss, df = stratum.sum_of_squares(part), part.shape[1]
    # Within subjects the studentised F is the usual one over subject-by-term variation.
    f, p = stratum.test(part, shuffles)
    if stratum.subjects is None:
        f = ss / df / max(stratum.residual_ss / stratum.spare, 1e-15 * total)
    return AnovaRow(name, df, ss, ss / total, f, p)


def _with_subject_named(
    model: LinearModel,
    strata: Mapping[str, Stratum],
    parts: Mapping[str, Mapping[str, Floats]],
    shuffles: Shuffles,
) -> list[AnovaRow]:
    """One row a term, in the model's order, with sums of squares that count every replicate."""
    total = float(((model.rows - model.rows.mean(axis=0)) ** 2).sum())
    replicates, rows = len(model.rows) / len(model.subjects), []
    for name in model.names:
        if name in model.random_terms:
            df, ss, f, p = random_test(model, model.random_terms[name], shuffles)
        elif labels := [label for label in strata if name in parts[label]]:
            row = _tested(name, strata[labels[-1]], parts[labels[-1]][name], total, shuffles)
            df, ss, f, p = row.df, row.ss * replicates, row.f, row.p
        else:
            df = 0
        if df < 1 or len(model.rows) == model.n_subjects:
            raise InputError(
                f"{name!r} cannot be tested: it repeats other terms, or the model has as many groups as "
                "subjects have shapes; remove a term, or give several shapes of each subject."
            )
        rows.append(AnovaRow(name, df, ss, ss / total, f, p))
    if (error := replicate_error(model)).df > 0:
        rows.append(AnovaRow("Residuals", error.df, error.ss, error.ss / total))
    return [*rows, AnovaRow("Total", len(model.rows) - 1, total, 1.0)]
