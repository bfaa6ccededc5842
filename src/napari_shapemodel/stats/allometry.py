"""How shape follows size or another number, and shapes with that taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, SpecimenError, listed
from napari_shapemodel.base.text import cell_text, data_frame
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.screening import named
from napari_shapemodel.stats.design import Term, has_value
from napari_shapemodel.stats.linear_model import LinearModel
from napari_shapemodel.stats.permutation import Shuffles
from napari_shapemodel.stats.procrustes_anova import Anova, Effect, Sample, anova_of, effect_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Allometry:
    """The result of `allometry`.

    Attributes
    ----------
    anova : Anova
        The test of the trend and, with groups, of whether their slopes differ.
    effect : Effect
        The fitted shapes at the lowest and the highest value.
    slope : ndarray, (n_points, n_dims)
        The change in tangent coordinates for one unit, common to the groups.
    ids : tuple of str
        The specimens.
    values, scores : ndarray, (n_shapes,)
        Their log sizes or other numbers, and their regression scores: their shapes along `slope`.
    by : str
        The groups' column, or "".
    groups : ndarray of str, (n_shapes,)
        Each specimen's group, or "".
    """

    anova: Anova
    effect: Effect
    slope: Floats
    ids: tuple[str, ...]
    values: Floats
    scores: Floats
    by: str
    groups: NDArray[Any]

    @property
    def table(self) -> "DataFrame":
        """A row a specimen, with its group, its value and its regression score."""
        groups = {self.by: self.groups} if self.by else {}
        return data_frame(
            {"specimen": self.ids, **groups, self.effect.name: self.values, "regression_score": self.scores}
        )

    @property
    def tables(self) -> "dict[str, DataFrame]":
        """Every table, by the stem of its file."""
        return {"allometry_anova": self.anova.table, "allometry": self.table}

    @property
    def summary(self) -> str:
        """What was found, in words."""
        name, row = self.effect.name, self.anova[self.effect.name]
        text = f"{name} accounts for {row.r_squared:.1%} of the variation in shape, p = {cell_text(row.p)}."
        if self.by:
            text += f" Whether the groups' slopes differ: p = {cell_text(self.anova[f'{name}:{self.by}'].p)}."
        return f"{text} {self.anova.summary}"


def regress(sample: Sample, against: str, by: Term, shuffles: Shuffles) -> Allometry:
    """`allometry` describes the method."""
    grouping, values = ":".join(by), {against: sample.trend(against)}
    if against in by:
        raise InputError(f"{against!r} is both the trend and the groups; choose another column for one.")
    if by:
        values[grouping] = sample.groups(by)
    terms: list[Term] = [(name,) for name in values]
    fit = partial(LinearModel, sample.responses, values=values, subjects=sample.subjects, by_precision=False)
    common = fit(terms)
    own_slopes = fit([*terms, (against, grouping)]) if by else common
    anova = anova_of(sample, own_slopes, shuffles)
    slope = np.diff(common.adjusted(against, [0.0, 1.0]).means, axis=0)
    rows = np.flatnonzero(common.known)
    return Allometry(
        anova=anova,
        effect=effect_of(sample, common, against),
        slope=sample.points(slope)[0],
        ids=tuple(sample.shapes.ids[row] for row in rows),
        values=values[against][rows],
        scores=(common.rows - common.mean) @ slope[0] / max(float(np.linalg.norm(slope)), 1e-300),
        by=grouping,
        groups=values[grouping][rows] if by else np.full(len(rows), ""),
    )


def corrected(sample: Sample, removed: Sequence[Term], keep: Term) -> Landmarks:
    """The specimens, each in its own place, less what the `removed` terms do within the groups to `keep`."""
    shapes, space, values = sample.shapes, sample.aligned.space, sample.values(removed)
    if both := [name for name in keep if name in values]:
        raise InputError(f"{listed(both)} is both to be corrected for and to be kept; choose one.")
    kept = [(":".join(keep),)] if keep else []
    values |= {term[0]: sample.groups(keep) for term in kept}
    for name in dict.fromkeys(name for term in removed for name in term):
        if len(rows := np.flatnonzero(~has_value(values[name]))):
            raise SpecimenError(
                f"{named(shapes, rows)}: no value of {name!r} to correct for; fill it in, or leave out.", rows
            )
    # Estimated points would flatten the slope, so they are corrected but take no part in finding it.
    used = shapes.placed_whole | (2 * shapes.placed_whole.sum() < len(shapes))
    responses = np.where(used[:, None], sample.responses, np.nan)
    model = LinearModel(responses, [*removed, *kept], values, sample.subjects, by_precision=False)
    tangent = shapes.scheme.drop_derived(sample.aligned.tangent)
    change = model.explained(removed, values).reshape(tangent.shape)
    # Moving the points keeps what the tangent coordinates omit: a pseudo-landmark's place along its curve.
    moved = sample.aligned.placed.points + space.shapes(tangent - change) - space.shapes(tangent)
    points = sample.aligned.placed.to_mean.inverse()(moved) / shapes.corrections()[:, None]
    return shapes.replace(points=shapes.scheme.add_derived(points))
