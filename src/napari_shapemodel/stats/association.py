"""Each mode or measurement against an outcome, adjusted for covariates and clustered by subject."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.progress import track
from napari_shapemodel.base.text import counted, data_frame
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.shapes.alignment import Alignment
from napari_shapemodel.stats.cases import COLLINEAR, FEWEST_SUBJECTS, Cases, Groups, OnCases, grouped, varying
from napari_shapemodel.stats.multiplicity import adjusted_p
from napari_shapemodel.stats.procrustes_anova import Effect
from napari_shapemodel.stats.trends import shape_trends

if TYPE_CHECKING:
    from pandas import DataFrame

    from napari_shapemodel.stats.regression import Coefficient

BINARY, ORDINAL, CONTINUOUS = ("binary", "ordinal", "continuous")
ALPHA = 0.05
RISK = "risk"
_MOST_GRADES, _MOST_UNSTATED_GRADES = 20, 7
_REGRESSIONS = {BINARY: "logistic", ORDINAL: "proportional-odds", CONTINUOUS: "linear"}


class Predictor(NamedTuple):
    """One value a specimen. `sd` is a model's own; a predictor that is not `required` may go untested."""

    name: str
    values: Floats
    sd: float | None = None
    required: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Association(OnCases):
    """The result of `associate`.

    Attributes
    ----------
    table : DataFrame
        A row a predictor. `estimate` is the odds ratio or the slope for one `sd`, `lower` and `upper` are its
        95% limits, `q` is `p` adjusted for the other rows, and `n` counts the specimens.
    outcome : str
        The column.
    kind : {"binary", "ordinal", "continuous"}
        What it was taken for.
    levels : tuple of str
        Its values, the baseline first; empty for a continuous one.
    effects : Mapping[str, Effect]
        The shapes at 2 SD of lower and higher risk: along each predictor, and under "risk" along those with
        q < 0.05 together, or along all if there are none.
    model : ShapeModel, optional
        Whose modes were tested.
    cases : Cases
        The specimens that have the outcome and every covariate.
    small_sample : bool
        Whether robust standard errors were corrected for the number of subjects.
    notes : tuple of str
        Why any row is empty.
    """

    table: "DataFrame"
    outcome: str
    kind: str
    levels: tuple[str, ...]
    effects: Mapping[str, Effect]
    model: ShapeModel | None
    cases: Cases
    small_sample: bool
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Association: {self.outcome} against {counted(len(self.table), 'predictor')}>"

    @property
    def tables(self) -> "dict[str, DataFrame]":
        """What there is to save, by the stem of its file."""
        return {"outcome": self.table}

    @property
    def regression(self) -> str:
        """Which regression was fitted: "logistic", "proportional-odds" or "linear"."""
        return _REGRESSIONS[self.kind]

    @property
    def is_robust(self) -> bool:
        """Whether the standard errors are sandwich estimates, and not those of the likelihood."""
        return self.kind == CONTINUOUS or self.cases.n_subjects < len(self.cases)

    @property
    def meaning(self) -> str:
        """What `estimate` is, in words."""
        if self.kind == CONTINUOUS:
            return f"Change in {self.outcome} for one SD"
        if self.kind == BINARY:
            return f"Odds ratio of {self.outcome} = {self.levels[1]} (against {self.levels[0]}) for one SD"
        return f"Odds ratio of a higher {self.outcome} ({' < '.join(self.levels)}) for one SD"

    @property
    def summary(self) -> str:
        """What was tested and found, in words."""
        adjusted = f", adjusted for {', '.join(self.cases.adjusted_for)}" if self.cases.terms else ""
        found = self.table.predictor[self.table.q < ALPHA].tolist()
        sentences = [
            f"{self.meaning}, by {self.regression} regression on {self.cases.describe()}{adjusted}.",
            f"q < {ALPHA}: {', '.join(found) or 'none'}.",
            self.cases.describe_left_out(),
            *self.notes,
        ]
        return " ".join(filter(None, sentences))


class _Outcome(NamedTuple):
    """`values` has one for every specimen: a number, or an index into `levels`."""

    name: str
    kind: str
    levels: tuple[str, ...]
    values: Floats | Ints


def find_associations(
    cases: Cases,
    outcome: str,
    predictors: Sequence[Predictor],
    aligned: tuple[Alignment, Ints] | None,
    model: ShapeModel | None,
    kind: str | None,
    levels: Sequence[str],
    small_sample: bool,
) -> Association:
    """Regress `outcome` on each predictor. `aligned` has the shapes to draw, and which specimens they are."""
    cases, coded = _coded(cases, outcome, kind, levels)
    _require_estimable(cases, coded)
    rows, notes = [], []
    for predictor in track(predictors, "Testing the outcome"):
        try:
            rows.append(_row(cases, coded, predictor, small_sample))
        except InputError as error:
            if predictor.required:
                raise
            rows.append({"predictor": predictor.name, "n": 0})
            notes.append(f"{predictor.name} was not tested. {error}")
    if len(notes) == len(rows):
        raise InputError(notes[0])
    names = ("predictor", "estimate", "lower", "upper", "p", "q", "sd", "n")
    columns = {name: np.array([row.get(name, nan) for row in rows]) for name in names}
    columns["q"] = adjusted_p(columns["p"], "fdr_bh")
    slopes = np.array([row.get("slope", nan) for row in rows])
    effects = {} if aligned is None else _effects(cases, coded, predictors, slopes, columns["q"], *aligned)
    table = data_frame(columns)
    return Association(
        table, outcome, coded.kind, coded.levels, effects, model, cases, small_sample, (*notes,)
    )


def _coded(cases: Cases, name: str, kind: str | None, levels: Sequence[str]) -> tuple[Cases, _Outcome]:
    variable, found = cases.variables[name], np.unique(cases.values(name))
    if kind is None:
        whole = variable.is_trend and (found == found.round()).all()
        graded = levels or not variable.is_trend or (whole and len(found) <= _MOST_UNSTATED_GRADES)
        kind = BINARY if len(levels or found) == 2 else ORDINAL if graded else CONTINUOUS
    if kind == CONTINUOUS:
        if levels:
            raise InputError("A continuous outcome has no levels; drop them, or change the kind.")
        return cases, _Outcome(name, kind, (), cases.number(name))
    if not (levels or variable.is_trend or len(found) == 2):
        raise InputError(
            f"{name!r} has {len(found)} groups ({listed(found.tolist())}) in no known order; give their "
            "levels from low to high, or use classify for groups that have none."
        )
    if len(levels or found) > (most := 2 if kind == BINARY else _MOST_GRADES):
        raise InputError(
            f"{name!r} has {len(levels or found):,} values, and a {kind} outcome at most {most}; "
            "merge some, or change the kind."
        )
    cases, groups = grouped(cases, name, levels)
    values = np.zeros(len(cases.specimens), dtype=int)
    values[cases.rows] = groups.codes
    return cases, _Outcome(name, BINARY if len(groups.labels) == 2 else kind, groups.labels, values)


def _require_estimable(cases: Cases, outcome: _Outcome) -> None:
    """Refuse too few cases, and name the first covariate that leaves nothing of the outcome to explain."""
    cases.require_subjects(1)
    values = varying(outcome.name, outcome.values[cases.rows])
    if outcome.kind != CONTINUOUS:
        # Grades are as informative as their most even split into low and high.
        below = np.cumsum(np.bincount(values))
        cut = int(np.abs(below[:-1] - len(values) / 2).argmin()) + 1
        labels = (" or ".join(outcome.levels[:cut]), " or ".join(outcome.levels[cut:]))
        needed = max(FEWEST_SUBJECTS, cases.covariates.shape[1] + 2)
        Groups(labels, (values >= cut) * 1).require_subjects(outcome.name, cases.subjects, needed)
    if cases.terms and _fitted(cases, outcome, cases.covariates) is None:
        ends = np.cumsum([block.shape[1] for block in cases.blocks.values()])
        for name, end in zip(cases.blocks, ends, strict=True):
            if _fitted(cases, outcome, cases.covariates[:, :end]) is None:
                raise InputError(
                    f"Perfect separation: the covariate {name!r} tells {outcome.name!r} without error, "
                    "in all specimens or in one of its groups; drop it, or merge that group with another."
                )


def _fitted(
    cases: Cases, outcome: _Outcome, columns: Floats, corrected: bool = False
) -> "Coefficient | None":
    """The last column's coefficient, or None under perfect separation."""
    from napari_shapemodel.stats.regression import Separated, regress

    values = outcome.values[cases.rows]
    if outcome.kind != CONTINUOUS:  # a grade may have gone with the specimens that lack a measurement
        values = np.unique(values, return_inverse=True)[1]
    try:
        return regress(values, columns, cases.subjects, corrected)
    except Separated:
        return None


def _row(everyone: Cases, outcome: _Outcome, predictor: Predictor, small_sample: bool) -> dict[str, Any]:
    from scipy.special import stdtr, stdtrit

    name = predictor.name
    cases = everyone.having(np.isfinite(predictor.values), f"no value of {name}")
    if cases is not everyone:
        _require_estimable(cases, outcome)
    values = varying(name, predictor.values[cases.rows])
    sd = predictor.sd or float(values.std(ddof=1))
    # What the covariates leave has the same coefficient, and keeps the design well conditioned.
    own = cases.adjusted(values)
    if own.std() < COLLINEAR * values.std():
        raise InputError(f"{name!r} is collinear with {listed(cases.adjusted_for)}; adjust for less.")
    fitted = _fitted(cases, outcome, np.column_stack([cases.covariates, own / own.std()]), small_sample)
    if fitted is None:
        helped = ", with the covariates," if cases.terms else ""
        raise InputError(
            f"Perfect separation: {name!r}{helped} tells {outcome.name!r} without error, so its effect "
            "has no finite estimate; name the other predictors, or use classify."
        )
    reach = stdtrit(fitted.freedom, 1 - ALPHA / 2) * fitted.error
    slopes = (fitted.value + np.array([0, -reach, reach])) * sd / own.std()
    estimate, lower, upper = slopes if outcome.kind == CONTINUOUS else np.exp(slopes.clip(-700, 700))
    p = 2 * stdtr(fitted.freedom, -abs(fitted.value) / fitted.error)
    limits = {"estimate": estimate, "lower": lower, "upper": upper}
    return {"predictor": name, **limits, "p": p, "sd": sd, "n": len(cases), "slope": slopes[0] / sd}


def _effects(
    cases: Cases,
    outcome: _Outcome,
    predictors: Sequence[Predictor],
    slopes: Floats,
    q: Floats,
    aligned: Alignment,
    aligned_rows: Ints,
) -> dict[str, Effect]:
    """The shapes that go with a low and a high sum of slope times predictor."""
    parts = np.column_stack([predictor.values for predictor in predictors]) * slopes
    names = np.array([predictor.name for predictor in predictors])
    tested, found = ~np.isnan(q), q < ALPHA
    title = ", ".join(names[found]) if found.any() else f"All predictors; none has q < {ALPHA}"
    risks = np.column_stack([parts[:, found if found.any() else tested].sum(axis=1), parts[:, tested]])
    labels = (
        ("lower risk", "higher risk")
        if outcome.kind == BINARY
        else (f"lower {outcome.name}", f"higher {outcome.name}")
    )
    trends = shape_trends(cases, aligned, aligned_rows, [title, *names[tested].tolist()], risks, labels)
    return dict(zip([RISK, *names[tested].tolist()], trends, strict=True))
