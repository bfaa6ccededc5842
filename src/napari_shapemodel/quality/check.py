"""Quality control: which specimens and points fit worst, and why."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from napari_shapemodel.base.arrays import Bools, Floats, Ints, chunks
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.text import data_frame
from napari_shapemodel.quality.outliers import OutlierScan
from napari_shapemodel.quality.repairs import Finding, Mistake
from napari_shapemodel.quality.thresholds import (
    FAST,
    FEWEST_POINTS,
    FEWEST_SPECIMENS,
    LEAST_SHARE_OF_POINTS,
    THOROUGH,
)
from napari_shapemodel.shapes.derived import with_recognised_derivations
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.optional import without_optional
from napari_shapemodel.shapes.procrustes import centre
from napari_shapemodel.shapes.screening import is_collapsed

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Quality:
    """The result of `check_quality`.

    Attributes
    ----------
    shapes : Landmarks
        The annotations that were checked.
    misfit : ndarray, (n_shapes,)
        The Mahalanobis distance under a model made without the specimen, as a multiple of the usual one.
        NaN for a specimen with too few points to check.
    point_misfit : ndarray, (n_shapes, n_points)
        The same for each point, given the specimen's other points.
    findings : tuple of Finding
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
        """Say how one annotation fared.

        Parameters
        ----------
        index : int
            Which of the `shapes`, from 0.

        Returns
        -------
        str
            A line of text.
        """
        name = self.shapes.identity.labels[index]
        if found := self.by_specimen[index]:
            return f"{name}: {'; '.join(finding.description for finding in found)}"
        if np.isnan(self.misfit[index]):
            return f"{name}: too few points to check"
        worst = self.shapes.scheme.names[self.worst_points[index]]
        return f"{name}: misfit {self.misfit[index]:.1f}, worst at point {worst!r}"

    @property
    def summary(self) -> str:
        """One sentence on the findings; "" when there are none."""
        if not self.findings:
            return ""
        names = [
            self.shapes.identity.labels[index]
            for index in dict.fromkeys(found.index for found in self.findings)
        ]
        kinds = Counter(found.mistake.value for found in self.findings).most_common()
        counts = ", ".join(f"{kind}: {count}" for kind, count in kinds)
        return f"{self.verdict[:-1]} ({counts}): {listed(names)}."

    @property
    def verdict(self) -> str:
        """How many of the shapes have a finding, as a sentence."""
        noun = "annotations" if self.shapes.identity.has_repeats else "specimens"
        if not self.findings:
            return f"No mistake found in {len(self.shapes)} {noun}."
        return f"{self.flagged.sum()} of {len(self.shapes)} {noun} may hold a mistake."

    @property
    def table(self) -> "DataFrame":
        """A row a shape, in the order of `by_specimen`."""
        rows, found = list(self.by_specimen), self.by_specimen.values()
        worst, identity = self.worst_points[rows], self.shapes.identity
        return data_frame(
            {
                "specimen": [self.shapes.ids[row] for row in rows],
                **{
                    name: self.shapes.covariates[name][rows]
                    for name in identity.annotation_columns * identity.has_repeats
                },
                "misfit": self.misfit[rows],
                "worst_point": [self.shapes.scheme.names[point] for point in worst],
                "point_misfit": self.point_misfit[rows, worst],
                "mistake": ["; ".join(each.mistake.value for each in own) for own in found],
                "finding": ["; ".join(each.description for each in own) for own in found],
            }
        )


def find_mistakes(
    shapes: Landmarks, subjects: Ints, fast: bool = False, chosen: Landmarks | None = None
) -> Quality:
    """Score every shape against a model made without its subject, and name likely mistakes.

    `chosen` are the same shapes with only the points to check. Findings number the points as `shapes` do.
    """
    modelled = without_optional(with_recognised_derivations(shapes if chosen is None else chosen))
    quality = _find_mistakes(modelled, subjects, fast)
    columns = [shapes.scheme.index(name) for name in modelled.scheme.names]
    point_misfit = np.full(shapes.points.shape[:2], np.nan)
    point_misfit[:, columns] = quality.point_misfit
    findings = tuple(_in_columns(finding, columns) for finding in quality.findings)
    return Quality(shapes, quality.misfit, point_misfit, findings)


def _in_columns(finding: Finding, columns: list[int]) -> Finding:
    return replace(
        finding,
        points=tuple(columns[point] for point in finding.points),
        moves=tuple((columns[point], columns[source]) for point, source in finding.moves),
        alternative=finding.alternative and _in_columns(finding.alternative, columns),
    )


def _find_mistakes(shapes: Landmarks, subjects: Ints, fast: bool) -> Quality:
    thresholds = FAST if fast else THOROUGH
    points = shapes.configurations()
    with np.errstate(invalid="ignore", over="ignore"):
        sizes = np.concatenate([_sizes(points[rows]) for rows in chunks(points)] or [np.zeros(0)])
    if not fast and not shapes.complete.all():
        sizes[_checkable_in_part(points)] = 1.0
    rows = np.flatnonzero((sizes > 0) & (sizes < np.inf))
    subjects = np.unique(subjects[rows], return_inverse=True)[1]
    misfit, point_misfit = np.full(len(shapes), np.nan), np.full(shapes.points.shape[:2], np.nan)
    findings = [
        Finding(row, Mistake.COLLAPSED, "all its points coincide", remedy="Leave it out")
        for row in np.flatnonzero(sizes == 0).tolist()
    ]
    if len(rows) >= FEWEST_SPECIMENS and points.shape[1] >= 3:
        check = OutlierScan(shapes, points, rows, subjects, thresholds)
        misfit[rows] = np.sqrt(check.totals / check.limits.usual)
        point_misfit[np.ix_(rows, shapes.scheme.independent)] = np.sqrt(check.per_point / check.limits.points)
        findings += check.misshapen()
        findings += [*check.miscalibrated({found.index for found in findings}), *check.duplicates(not fast)]
    elif not fast:
        raise InputError(
            f"Too few usable shapes to tell what is unusual: {len(rows)}; give at least {FEWEST_SPECIMENS}."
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
    enough = (
        (counts >= max(FEWEST_POINTS, LEAST_SHARE_OF_POINTS * points.shape[1]))
        & spread.any(axis=1)
        & ~np.isinf(points).any(axis=(1, 2))
    )
    return np.asarray(enough & (counts < points.shape[1]))
