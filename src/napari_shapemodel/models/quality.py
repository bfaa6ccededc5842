"""Quality control: which specimens and points fit worst, and why."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Bools, Floats, Ints
from napari_shapemodel.base.errors import InputError, SpecimenError, listed
from napari_shapemodel.base.progress import quietly, track
from napari_shapemodel.models.diagnosis import Diagnosis, Limits, turn_sizes
from napari_shapemodel.models.missing import fill_missing
from napari_shapemodel.models.mistakes import Finding, Mistake
from napari_shapemodel.models.subjects import deal, subject_numbers
from napari_shapemodel.models.twins import copies, near_twins
from napari_shapemodel.models.usual import Usual, plain_majority
from napari_shapemodel.shapes.landmarks import OBSERVER, SITTING, Landmarks, as_landmarks
from napari_shapemodel.shapes.procrustes import blocks, centre

FEWEST = 8
MOST_FOR_NEAR_TWINS = 10_000
_UNIT_SLIPS = (10.0, 25.4, 100.0, 1000.0, 2.0)
_MAD = 1.4826


class _Effort(NamedTuple):
    n_training: int
    n_folds: int
    n_explained: int
    shape_limit: float
    """In robust standard deviations of the logarithm of a shape's misfit."""
    point_ratio: float


_THOROUGH = _Effort(1000, 10, 2000, 5.0, 30.0)
_FAST = _Effort(120, 2, 25, 7.0, 80.0)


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

    @property
    def worst_points(self) -> Ints:
        """(n_shapes,) The index of each specimen's worst point."""
        return np.asarray(np.nan_to_num(self.point_misfit).argmax(axis=1))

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
        """A row a specimen, those with findings first, then by misfit."""
        found: dict[int, list[Finding]] = {}
        for finding in self.findings:
            found.setdefault(finding.index, []).append(finding)
        rows = list(dict.fromkeys([*found, *self.ranking.tolist()]))
        worst = self.worst_points[rows]
        return {
            "specimen": [self.shapes.ids[row] for row in rows],
            **{
                name: values[rows].tolist()
                for name, values in self.shapes.covariates.items()
                if name in (OBSERVER, SITTING)
            },
            "misfit": self.misfit[rows].tolist(),
            "worst_point": [self.shapes.scheme.names[point] for point in worst],
            "point_misfit": self.point_misfit[rows, worst].tolist(),
            "mistake": ["; ".join(each.mistake.value for each in found.get(row, ())) for row in rows],
            "finding": ["; ".join(each.description for each in found.get(row, ())) for row in rows],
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
    effort = _FAST if fast else _THOROUGH
    points = shapes.scheme.drop_derived(shapes.corrected())
    with np.errstate(invalid="ignore", over="ignore"):
        sizes = np.concatenate([_sizes(points[rows]) for rows in blocks(points)] or [np.zeros(0)])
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
        check = _Check(shapes, points, rows, subjects, effort)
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


class _Check:
    """Scores the specimens at `rows`. Its arrays have one entry for each of those."""

    def __init__(
        self, shapes: Landmarks, points: Floats, rows: Ints, subjects: Ints, effort: _Effort
    ) -> None:
        self.shapes, self.points, self.rows, self.effort = shapes, points, rows, effort
        self.subjects = subjects if subjects.max() + 1 >= FEWEST else np.arange(len(rows))
        rng = np.random.default_rng(0)
        sample = np.sort(rng.choice(len(rows), min(len(rows), effort.n_training), replace=False))
        # The fewer the shapes, the more each one matters to the model, and the cheaper a fold is.
        n_folds = effort.n_folds if len(sample) * points[0].size < 100_000 else min(effort.n_folds, 4)
        self.folds = deal(self.subjects, n_folds)
        with quietly():
            training = fill_missing(Landmarks(points[rows[sample]], shapes.scheme.without_derived)).points
        self.space, trusted = plain_majority(training)
        coordinates, poses = self.space.coordinates(training)
        for _ in track(range(2), "Learning the usual shape"):
            self.models = {
                fold: Usual.learn(self.space, coordinates[_enough(trusted, self.folds[sample] != fold)])
                for fold in range(self.folds.max() + 1)
            }
            self._score(sample)
            self.limits = self._limits(trusted, poses.matrix)
            passed = self.limits.excess(self.totals, self.per_point) <= 1
            if (passed == trusted).all() or passed.mean() < 0.4:
                break
            trusted = passed
        if len(sample) < len(rows):
            self._score(np.arange(len(rows)))

    def misshapen(self) -> Iterator[Finding]:
        excess = self.limits.excess(self.totals, self.per_point)
        suspects = np.argsort(-excess)[: np.count_nonzero(excess > 0.5)]
        for rank, at in enumerate(track(suspects, "Explaining misfits")):
            row, found = int(self.rows[at]), []
            if rank < self.effort.n_explained:
                # What is left of a shape without one point may have no pose.
                with suppress(SpecimenError):
                    found = Diagnosis(self.shapes, row, self.models[self.folds[at]], self.limits).findings()
            if not found and excess[at] > 1.5:
                worst = int(
                    self.shapes.scheme.independent[np.argmax(self.per_point[at] / self.limits.points)]
                )
                text = f"is unlike the others, most of all at point {self.shapes.scheme.names[worst]!r}"
                found = [Finding(row, Mistake.UNUSUAL, text, (worst,))]
            yield from found

    def miscalibrated(self, misshapen: set[int]) -> Iterator[Finding]:
        calibrated = self.shapes.calibrated[self.rows]
        compared = (calibrated | ~calibrated.any()) & ~np.isin(self.rows, list(misshapen))
        if compared.sum() < FEWEST:
            return
        logs = np.log(self.sizes[compared])
        logs -= np.median(logs)
        spread = _MAD * np.median(np.abs(logs))
        odd = np.abs(logs) > max(np.log(1.25), (4 + 20 / len(logs)) * spread)
        # Many uncalibrated specimens of another size come from another scanner, which does no harm.
        if not calibrated.any() and odd.mean() > 0.15:
            return
        slips = np.log(_UNIT_SLIPS)
        for row, log in zip(self.rows[compared][odd].tolist(), logs[odd].tolist(), strict=True):
            text = f"is {np.exp(log):.3g} times the usual size; check its calibration"
            near = slips[np.abs(abs(log) - slips) < min(3 * spread + 0.01, 0.4)]
            if calibrated.any() and len(near):
                factor = float(f"{np.exp(near[0]):.3g}") ** -np.sign(log)
                remedy = f"{'Divide' if log > 0 else 'Multiply'} scale by {np.exp(near[0]):.4g}"
                yield Finding(row, Mistake.CALIBRATION, text, remedy=remedy, factor=float(factor))
            else:
                yield Finding(row, Mistake.CALIBRATION, text)

    def duplicates(self, near_too: bool) -> Iterator[Finding]:
        whole = np.flatnonzero(self.shapes.complete[self.rows] if near_too else self.rows >= 0)
        twins = {later: (first, True) for later, first in copies(self.fingerprints[whole]).items()}
        distinct = np.delete(np.arange(len(whole)), list(twins))
        if near_too and FEWEST <= len(distinct) <= MOST_FOR_NEAR_TWINS:
            points = self.points[self.rows[whole[distinct]]]
            # A second annotation of one image agrees in place too. Agreement in shape alone must be closer,
            # or it may be the same patient's next visit.
            for view, share in ((points, 0.5), (self.space.coordinates(points)[0], 0.3)):
                pairs = near_twins(view.reshape(len(view), -1), self.subjects[whole[distinct]], share)
                twins |= {distinct[later]: (distinct[first], False) for later, first in pairs.items()}
        for later, (first, exact) in twins.items():
            row, twin = self.rows[whole[[later, first]]].tolist()
            text = f"{'is a copy of' if exact else 'is almost the same as'} {self.shapes.ids[twin]!r}"
            yield Finding(row, Mistake.DUPLICATE, text, remedy="Leave it out", twin=twin)

    def _score(self, chosen: Ints) -> None:
        """Score the specimens at `rows[chosen]`, each by the model that its fold had no part in."""
        self.totals, self.sizes = np.empty((2, len(chosen)))
        self.per_point = np.empty((len(chosen), self.points.shape[1]))
        self.fingerprints = np.empty((len(chosen), 4))
        probes = np.random.default_rng(0).normal(size=(self.points[0].size, 4))
        for fold, model in self.models.items():
            members = np.flatnonzero(self.folds[chosen] == fold)
            for part in track(blocks(members, (1 << 16) // self.points[0].size + 1), "Scoring the specimens"):
                at = members[part]
                centred, centroids, self.sizes[at] = centre(
                    model.complete(self.points[self.rows[chosen[at]]])
                )
                placed = self.space.place(centred, centroids, self.sizes[at])
                coordinates = self.space.flatten(placed.points, placed.heights)
                self.totals[at], self.per_point[at] = model.misfit(coordinates)
                self.fingerprints[at] = coordinates.reshape(len(at), -1) @ probes

    def _limits(self, trusted: Bools, poses: Floats) -> Limits:
        logs = np.log(self.totals[trusted] + 1e-3)
        usual, count = np.median(logs), len(logs)
        # A small set can by chance look more uniform than chi-squared allows.
        spread = max(_MAD * np.median(np.abs(logs - usual)), (2 / self.space.dimension) ** 0.5, 0.25)
        points = np.median(self.per_point[trusted], axis=0) + 1e-3
        points = (count * points + 30 * np.median(points)) / (count + 30)
        highest = np.exp(usual + self.effort.shape_limit * spread * (1 + 2 / count))
        turn = np.median(turn_sizes(poses[trusted])) + 1e-3
        return Limits(points, np.exp(usual), highest, self.effort.point_ratio * (1 + 15 / count), turn)


def _sizes(points: Floats) -> Floats:
    """Centroid sizes; NaN for an incomplete shape, and exactly 0 for one whose points coincide."""
    _, centroids, sizes = centre(points)
    return np.where(sizes <= 1e-12 * np.abs(centroids).sum(axis=1), 0.0, sizes)


def _checkable_in_part(points: Floats) -> Bools:
    """Which shapes lack points, but have most of them."""
    counts = np.isfinite(points).all(axis=2).sum(axis=1)
    spread = np.fmax.reduce(points, axis=1) > np.fmin.reduce(points, axis=1)
    enough = (counts >= max(4, points.shape[1] / 2)) & spread.any(axis=1) & ~np.isinf(points).any(axis=(1, 2))
    return np.asarray(enough & (counts < points.shape[1]))


def _enough(trusted: Bools, outside: Bools) -> Bools:
    """The trusted shapes outside a fold, or as near to that as leaves something to learn from."""
    return next(chosen for chosen in (trusted & outside, outside, outside | True) if chosen.sum() >= 3)
