"""Change over time: each subject is reduced to its own slope, and the slopes are compared."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.groups import first_rows, group_means, numbered
from napari_shapemodel.base.text import cell_text, counted, data_frame
from napari_shapemodel.shapes.identity import STRUCTURE
from napari_shapemodel.stats.anova_table import row_named, table_rows
from napari_shapemodel.stats.asymmetry import side_column
from napari_shapemodel.stats.design import Term
from napari_shapemodel.stats.linear_model import LinearModel
from napari_shapemodel.stats.permutation import Shuffles, studentised_test
from napari_shapemodel.stats.procrustes_anova import Effect, Sample, cautions

if TYPE_CHECKING:
    from pandas import DataFrame

_FEWEST_SUBJECTS = 2


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """The result of `change`.

    Attributes
    ----------
    time, by : str
        The column of times, and that of the groups or "".
    table : DataFrame
        A row a subject: its `group`, its `visits` and their `span`, the length of its slope as `rate`, and
        the part of that which lies `along_mean`, the direction in which all change on average.
    slopes : ndarray, (n_rows, n_points, n_dims)
        For each row of `table`, the change in tangent coordinates in one unit of time.
    groups : DataFrame
        A row a group: its `subjects`, its mean slope's `rate` and `along_mean`, and the `p` of no change.
    mean_slopes : ndarray, (n_groups, n_points, n_dims)
        In which all subjects weigh equally.
    p : float
        Of the groups' mean slopes being the same; NaN without groups.
    effect : Effect
        The mean shape, and that after the median span of each group's change.
    courses : DataFrame
        A row a visit of a structure: its `series` and `group`, and the `time` and the change `along_mean`
        since the first visit.
    permutations : int
        How many shuffles gave the p-values.
    left_out, estimated : tuple of str
        The ids of the shapes that lack a value or a second time, and of those with estimated points.
    """

    time: str
    by: str
    table: "DataFrame"
    slopes: Floats
    groups: "DataFrame"
    mean_slopes: Floats
    p: float
    effect: Effect
    courses: "DataFrame"
    permutations: int
    left_out: tuple[str, ...]
    estimated: tuple[str, ...]

    @property
    def tables(self) -> "dict[str, DataFrame]":
        """Every table, by the stem of its file."""
        return {"change_groups": self.groups, "change": self.table}

    @property
    def summary(self) -> str:
        """What was found, in words."""
        text = f"{counted(len(self.table), 'slope')} of shape against {self.time}. "
        if self.by:
            text += f"Whether the mean slope differs by {self.by}: p = {cell_text(self.p)}."
        else:
            rate, p = (cell_text(float(self.groups[name][0])) for name in ("rate", "p"))
            text += f"Mean change {rate} a unit, p = {p}."
        fewest = int(self.groups["subjects"].min())
        return text + cautions(fewest, {"lack of a value or a second time": self.left_out}, self.estimated)


def change_over_time(sample: Sample, time: str, by: Term, shuffles: Shuffles) -> Change:
    """`change` describes the method."""
    shapes, name, times = sample.shapes, ":".join(by), sample.trend(time)
    groups = sample.groups(by) if by else np.full(len(shapes), "all")
    columns = (side_column(shapes), STRUCTURE if STRUCTURE in shapes.covariates else None)
    structures = numbered(
        zip(
            sample.subjects.tolist(),
            shapes.mirrored.tolist(),
            *map(shapes.identity.texts, columns),
            strict=True,
        )
    )
    rows = np.flatnonzero(np.isfinite(times) & (groups != ""))
    own = numbered(structures[rows].tolist())
    if len(switched := rows[groups[rows] != groups[rows][first_rows(own)][own]] if len(rows) else rows):
        raise InputError(
            f"{name!r} changes between the visits of {listed(sample.ids(switched))}; give each structure one "
            "group, such as that of its first visit."
        )
    if len(rows):
        rows = rows[np.isin(own, own[times[rows] != times[rows][first_rows(own)][own]])]
    if not len(rows):
        raise InputError(
            f"No subject has shapes at two values of {time!r}; name the column that says whose each shape "
            "is, or choose another column of times."
        )
    left_out = sample.ids(np.setdiff1d(np.arange(len(shapes)), rows))

    # One shape a visit of a structure. A subject's structures share a slope, each from its own start.
    visits = numbered(zip(structures[rows].tolist(), times[rows].tolist(), strict=True))
    responses, rows = group_means(sample.responses[rows], visits), rows[first_rows(visits)]
    times, groups, series = times[rows], groups[rows], numbered(structures[rows].tolist())
    units = numbered(zip(sample.subjects[rows].tolist(), groups.tolist(), strict=True))
    centred = (times - group_means(times, series)[series])[:, None]
    slopes = group_means(centred * responses, units) / group_means(centred**2, units)

    first = first_rows(units, times)
    levels, codes = np.unique(groups[first], return_inverse=True)
    if len(few := levels[np.bincount(codes) < _FEWEST_SUBJECTS]):
        which = f"The group {listed(few.tolist())} has" if by else "The data have"
        raise InputError(f"{which} one subject with two times, which is too few; give more subjects.")
    means, p = group_means(slopes, codes), float("nan")
    if by:
        model = LinearModel(slopes, [(name,)], {name: levels[codes]}, sample.subjects[rows[first]])
        p = row_named(table_rows(model, shuffles), name).p

    direction = slopes.mean(axis=0) / max(float(np.linalg.norm(slopes.mean(axis=0))), 1e-300)
    spans, start = times[first_rows(units, -times)] - times[first], first_rows(series, times)[series]
    table = {
        "subject": sample.subject_names(rows[first]),
        "group": levels[codes],
        "visits": np.bincount(np.unique(np.column_stack([units, times]), axis=0)[:, 0].astype(int)),
        "span": spans,
        "rate": np.linalg.norm(slopes, axis=1),
        "along_mean": slopes @ direction,
    }
    by_group = {
        "group": levels,
        "subjects": np.bincount(codes),
        "rate": np.linalg.norm(means, axis=1),
        "along_mean": means @ direction,
        "p": [_p_of_no_change(slopes[codes == code], shuffles) for code in range(len(levels))],
    }
    courses = {
        "series": series,
        "group": groups,
        "time": times - times[start],
        "along_mean": (responses - responses[start]) @ direction,
    }
    span = float(np.median(spans))
    changed = np.vstack([span * means, np.zeros(len(direction))])
    labels = [*(levels.tolist() if by else ["changed"]), "mean shape"]
    return Change(
        time=time,
        by=name,
        table=data_frame(table),
        slopes=sample.points(slopes),
        groups=data_frame(by_group),
        mean_slopes=sample.points(means),
        p=p,
        effect=sample.effect(f"Change as {time} rises by {span:.3g}", False, labels, changed),
        courses=data_frame(courses).sort_values(["series", "time"], ignore_index=True),
        permutations=shuffles.count,
        left_out=left_out,
        estimated=sample.estimated,
    )


def _p_of_no_change(slopes: Floats, shuffles: Shuffles) -> float:
    mean = np.full((len(slopes), 1), len(slopes) ** -0.5)
    return studentised_test(slopes, mean, mean, np.arange(len(slopes)), shuffles)[1]
