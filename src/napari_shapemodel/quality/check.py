"""Quality control: which specimens and points fit worst, and why."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Bools, Floats, Ints, chunks
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.quality.outliers import FEWEST, OutlierScan, Thresholds
from napari_shapemodel.quality.repairs import Finding, Mistake
from napari_shapemodel.shapes.identity import subject_numbers
from napari_shapemodel.shapes.landmarks import OBSERVER, SITTING, Landmarks, as_landmarks
from napari_shapemodel.shapes.procrustes import centre
from napari_shapemodel.shapes.screening import is_collapsed

_THOROUGH = Thresholds(n_training=1000, n_folds=10, n_explained=2000, shape_limit=5.0, point_ratio=30.0)
_FAST = Thresholds(n_training=120, n_folds=2, n_explained=25, shape_limit=7.0, point_ratio=80.0)


@dataclass(frozen=True, eq=False, repr=False)
class Quality:
    """The result of `check_quality`.

    Attributes
    ----------
    misfit : (n_shapes,)
        The Mahalanobis distance under a model made without the specimen, as a multiple of the usual one.
        NaN for a specimen with too few points to check.
    point_misfit : (n_shapes, n_points)
        The same for each point, given the specimen's other points.
    findings
        Worst specimen first. One specimen's findings are in the order of their repair.
    """

    shapes: Landmarks
    misfit: Floats
    point_misfit: Floats
    findings: tuple[Finding, ...]

    @property
    def ranking(self) -> Ints:
        """The indices of the specimens, worst fit first."""
        return np.argsort(-self.misfit, kind="stable")

    @property
    def flagged(self) -> Bools:
        """(n_shapes,) Which specimens have a finding."""
        return np.isin(np.arange(len(self.shapes)), [finding.index for finding in self.findings])

    @cached_property
    def worst_points(self) -> Ints:
        """(n_shapes,) The index of each specimen's worst point."""
        return np.asarray(np.nan_to_num(self.point_misfit).argmax(axis=1))

    @property
    def extremes(self) -> Floats:
        """(n_shapes, 2) Each specimen's misfit and that of its worst point; at least 0.1, for a log scale."""
        worst = self.point_misfit[np.arange(len(self.shapes)), self.worst_points]
        return np.column_stack([self.misfit, worst]).clip(0.1)

    @cached_property
    def by_specimen(self) -> dict[int, list[Finding]]:
        """Every specimen's findings, by index: those that have some first, then the rest by misfit."""
        found: dict[int, list[Finding]] = {}
        for finding in self.findings:
            found.setdefault(finding.index, []).append(finding)
        return found | {index: [] for index in self.ranking.tolist() if index not in found}

    @property
    def obvious(self) -> list[Finding]:
        """The findings that have a remedy, in specimens whose mistakes can be read in one way only."""
        unsure = {finding.index for finding in self.findings if finding.alternative}
        return [finding for finding in self.findings if finding.remedy and finding.index not in unsure]

    def describe(self, index: int) -> str:
        """A line on one specimen."""
        who = [f"{name} {self.shapes.covariates[name][index]}".removesuffix(".0") for name in self._who]
        name = self.shapes.ids[index] + (f" ({', '.join(who)})" if who else "")
        if found := self.by_specimen[index]:
            return f"{name}: {'; '.join(finding.description for finding in found)}"
        if np.isnan(self.misfit[index]):
            return f"{name}: too few points to check"
        worst = self.shapes.scheme.names[self.worst_points[index]]
        return f"{name}: misfit {self.misfit[index]:.1f}, worst at point {worst!r}"

    @property
    def _who(self) -> list[str]:
        return [name for name in (OBSERVER, SITTING) if name in self.shapes.covariates]

    @property
    def summary(self) -> str:
        """One sentence on the findings; "" when there are none."""
        if not self.findings:
            return ""
        names = [self.shapes.ids[index] for index in dict.fromkeys(found.index for found in self.findings)]
        kinds = Counter(found.mistake.value for found in self.findings).most_common()
        counts = ", ".join(f"{kind}: {count}" for kind, count in kinds)
        return f"{len(names)} of {len(self.shapes)} specimens may hold a mistake ({counts}): {listed(names)}."

    def table(self) -> dict[str, list[Any]]:
        """A row a specimen, in the order of `by_specimen`."""
        rows, found = list(self.by_specimen), self.by_specimen.values()
        worst = self.worst_points[rows]
        return {
            "specimen": [self.shapes.ids[row] for row in rows],
            **{name: self.shapes.covariates[name][rows].tolist() for name in self._who},
            "misfit": self.misfit[rows].tolist(),
            "worst_point": [self.shapes.scheme.names[point] for point in worst],
            "point_misfit": self.point_misfit[rows, worst].tolist(),
            "mistake": ["; ".join(each.mistake.value for each in own) for own in found],
            "finding": ["; ".join(each.description for each in own) for own in found],
        }


def check_quality(
    shapes: Landmarks | ArrayLike, *, fast: bool = False, subject: str | None = None
) -> Quality:
    """Score every specimen against a model made without its subject, and name likely mistakes.

    Parameters
    ----------
    fast
        Look for gross mistakes only, in time that grows linearly, and skip incomplete specimens. A set that
        is too small to check then gives no findings, where it would otherwise be refused.
    subject
        The column that says whose each shape is; see `subject_numbers`.
    """
    shapes = as_landmarks(shapes)
    thresholds = _FAST if fast else _THOROUGH
    points = shapes.scheme.drop_derived(shapes.corrected())
    with np.errstate(invalid="ignore", over="ignore"):
        sizes = np.concatenate([_sizes(points[rows]) for rows in chunks(points)] or [np.zeros(0)])
    if not fast and not shapes.complete.all():
        sizes[_checkable_in_part(points)] = 1.0
    rows = np.flatnonzero((sizes > 0) & (sizes < np.inf))
    subjects = np.unique(subject_numbers(shapes, subject)[rows], return_inverse=True)[1]
    misfit, point_misfit = np.full(len(shapes), np.nan), np.full(shapes.points.shape[:2], np.nan)
    findings = [
        Finding(row, Mistake.COLLAPSED, "all its points coincide", remedy="Leave it out")
        for row in np.flatnonzero(sizes == 0).tolist()
    ]
    if len(rows) >= FEWEST and points.shape[1] >= 3:
        check = OutlierScan(shapes, points, rows, subjects, thresholds)
        misfit[rows] = np.sqrt(check.totals / check.limits.usual)
        point_misfit[np.ix_(rows, shapes.scheme.independent)] = np.sqrt(check.per_point / check.limits.points)
        findings += check.misshapen()
        findings += [*check.miscalibrated({found.index for found in findings}), *check.duplicates(not fast)]
    elif not fast:
        raise InputError(
            f"Too few usable shapes to tell what is unusual: {len(rows)}; give at least {FEWEST}."
        )
    findings.sort(key=lambda found: (-np.nan_to_num(misfit[found.index], nan=np.inf), found.index))
    return Quality(shapes, misfit, point_misfit, tuple(findings))


def _sizes(points: Floats) -> Floats:
    """Centroid sizes; NaN for an incomplete shape, and exactly 0 for one whose points coincide."""
    _, centroids, sizes = centre(points)
    return np.where(is_collapsed(centroids, sizes), 0.0, sizes)


def _checkable_in_part(points: Floats) -> Bools:
    """Which shapes lack points, but have most of them."""
    counts = np.isfinite(points).all(axis=2).sum(axis=1)
    spread = np.fmax.reduce(points, axis=1) > np.fmin.reduce(points, axis=1)
    enough = (counts >= max(4, points.shape[1] / 2)) & spread.any(axis=1) & ~np.isinf(points).any(axis=(1, 2))
    return np.asarray(enough & (counts < points.shape[1]))
