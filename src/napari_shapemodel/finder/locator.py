"""One search of one image: many poses are tried roughly, and the best is refined."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.finder.asm import ActiveShape
from napari_shapemodel.finder.cascade import Cascade, Iterate
from napari_shapemodel.finder.detector import Detector, Poses
from napari_shapemodel.finder.experts import Experts
from napari_shapemodel.finder.features import View
from napari_shapemodel.finder.kernels import Complexes
from napari_shapemodel.finder.match_score import match_scores
from napari_shapemodel.finder.overlap import are_free
from napari_shapemodel.finder.place import Place, slid
from napari_shapemodel.finder.prior import NormalisedPrior
from napari_shapemodel.finder.pyramid import Pyramid

LOST = 0.1
"""A shape whose points are on average this many radii from the true ones is lost."""
_MOST_TRIED, _MOST_RETRIED = 16, 4
_SURVIVORS = (7, 4, 1)  # after each of the first stages
_SHARE_OF_BEST = 0.6  # a pose that scores less is not tried
_DISTINCT = 0.2  # radii between two poses
_POSE_WEIGHT = 0.4
_START_ERROR = 0.3
_GROSS = 0.25
_FINE = 2  # the first stage that cannot pull a shape over to a look-alike
_PLACE_WEIGHT = 0.025  # of match, for a unit of `Place.oddness`


@dataclass(frozen=True, eq=False)
class Locator:
    """All that is learnt from one set of examples. It has a `place` only if that was seen to help."""

    prior: NormalisedPrior
    detector: Detector
    refiner: Cascade | ActiveShape
    scorer: Experts
    place: Place | None = None


class Fit(NamedTuple):
    """A placed shape and, for each point, how well the image bears it out."""

    points: Complexes
    match_scores: Floats
    dispersion: Floats
    free: bool = True  # False if it lies on a shape that is taken
    lead: float = np.inf  # in match, over the best rival that lies elsewhere

    @property
    def match(self) -> float:
        """Near 1 where the image looks right and holds every point still, near 0 on a blank one."""
        return float(self.match_scores.mean() + 1 - self.dispersion.mean()) / 2 if self.free else -1.0


class SearchRun:
    """The search of one image. The work that does not depend on pins is done once."""

    def __init__(self, locator: Locator, pyramid: Pyramid, usual_rotations: bool = True) -> None:
        self.pyramid = pyramid
        self._locator, self._prior = locator, locator.prior
        self._view = View(pyramid)
        self._usual_rotations = usual_rotations
        self._no_pins = np.full(len(locator.prior.mean), np.nan, complex)
        self._taken: Sequence[Complexes] = ()

    def avoiding(self, taken: Sequence[Complexes]) -> "SearchRun":
        """This search, kept off the `taken` shapes unless pins lead there. It shares the work so far."""
        other = copy(self)
        other._taken, other._view = taken, self._view.copy()
        if "unaided" in vars(other) and not are_free(other.unaided.points[None], taken).all():
            del other.unaided
        return other

    @cached_property
    def unaided(self) -> Fit:
        """The result without pins."""
        starts, scores = self._starts()
        return self._among_rivals(self._best(self._view, starts, _POSE_WEIGHT * scores, self._no_pins))

    def looked_again(self) -> "SearchRun":
        """This search, with the best poses also refined without the coarse stages, which clutter misleads."""
        starts = [self.unaided.points, *self._starts()[0][:_MOST_RETRIED]]
        other = copy(self)
        other._view = self._view.copy()
        fits = (self._refined(other._view, start, self._no_pins, self._taken) for start in starts)
        other.unaided = max([self.unaided, *fits], key=lambda fit: fit.match)
        return other

    def _starts(self) -> tuple[Complexes, Floats]:
        """The best poses that are free and distinct, and their scores."""
        free = are_free(self._poses.shapes, self._taken)
        free[0] |= not free.any()
        starts, radii, scores = self._poses.shapes[free], self._poses.radii[free], self._poses.scores[free]
        tried: list[int] = []
        for index in np.flatnonzero(scores >= scores[0] - (1 - _SHARE_OF_BEST) * abs(scores[0])):
            apart = np.abs(starts[tried] - starts[index]).mean(axis=1)
            if len(tried) < _MOST_TRIED and (apart > _DISTINCT * radii[index]).all():
                tried.append(int(index))
        return starts[tried], scores[tried]

    def _among_rivals(self, best: Fit) -> Fit:
        """Refine starts nearby as well, and let the place in the frame have a say."""
        place, corners = self._locator.place, self.pyramid.corners
        if place is None or not place.applies(best.points, corners):
            return best
        usual = place.usual(corners)
        starts = [usual.mean() + self._prior.axis(usual) * self._prior.mean, *slid(best.points)]
        fits = [best, *(self._refined(self._view, start, self._no_pins, self._taken) for start in starts)]
        fits = [fit for fit in fits if fit.free] or [best]
        scores = np.array([fit.match - _PLACE_WEIGHT * place.oddness(fit.points, corners) for fit in fits])
        best = fits[scores.argmax()]
        elsewhere = [np.abs(fit.points - best.points).mean() > LOST * best.points.std() for fit in fits]
        return best._replace(lead=float(scores.max() - scores[elsewhere].max(initial=-np.inf)))

    def _refined(self, view: View, start: Complexes, pins: Complexes, taken: Sequence[Complexes] = ()) -> Fit:
        return self._scored(list(self._steps(view, start, pins, slice(_FINE, None))), view, taken)

    def fit(self, pins: Complexes) -> Fit:
        """The result with (n_points,) `pins`, NaN where free. It does not depend on earlier calls."""
        pinned = ~np.isnan(pins)
        shape = self.unaided.points
        if not pinned.any():
            return self.unaided
        starts = [self._onto(shape, pins)]
        miss = np.abs(shape - pins)[pinned].mean() / abs(self._prior.axis(shape))
        if (
            self._locator.place and miss < 2 * _GROSS
        ):  # the coarse stages would pull it back to the look-alike
            return self._refined(self._view.copy(), starts[0], pins)
        if miss < _GROSS:
            return self._best(self._view.copy(), starts, np.zeros(1), pins, first=1)
        # The search went astray, so the pins choose among the other poses.
        poses, radii, scores = self._poses
        misses = np.abs(poses - pins)[:, pinned].mean(axis=1) / radii
        starts.append(self._onto(poses[np.argmin(misses - scores)], pins))
        if len(set(pins[pinned])) > 1:
            starts.append(self._prior.completed(pins))
        return self._best(self._view.copy(), starts, np.zeros(len(starts)), pins)

    def fits(self, start: Complexes, pins: Complexes) -> list[Fit]:
        """Every iteration from a given start, which may be incomplete, with no global search."""
        view, shape = View(self.pyramid), self._onto(self._prior.completed(start), pins)
        steps = list(self._steps(view, shape, pins, slice(None)))
        return [self._scored(steps[: count + 1], view) for count in range(len(steps))]

    def _scored(self, steps: Sequence[Iterate], view: View, taken: Sequence[Complexes] = ()) -> Fit:
        points = steps[-1].points
        alike = match_scores(self._locator.scorer, view, self._prior, points)
        dispersion = np.mean([step.dispersion for step in steps[-6:]], axis=0)
        return Fit(points, alike, dispersion, bool(are_free(points[None], taken)[0]))

    @cached_property
    def _poses(self) -> Poses:
        return self._locator.detector.poses(self.pyramid, self._usual_rotations)

    def _steps(self, view: View, shape: Complexes, pins: Complexes, stages: slice) -> Iterator[Iterate]:
        return self._locator.refiner.steps(view, self._prior, shape, pins, stages)

    def _best(
        self,
        view: View,
        starts: Sequence[Complexes] | Complexes,
        bonus: Floats,
        pins: Complexes,
        first: int = 0,
    ) -> Fit:
        """Race the `starts` through the stages, dropping those that fall behind."""
        taken = self._taken if np.isnan(pins).all() else ()
        runs = [[Iterate(start, np.ones(len(start)))] for start in starts]
        for stage, survivors in list(enumerate(_SURVIVORS))[first:]:
            for run in runs:
                run += self._steps(view, run[-1].points, pins, slice(stage, stage + 1))
            if len(runs) > survivors:
                scores = [self._scored(run[-2:], view, taken).match for run in runs] + bonus
                kept = np.argsort(-scores, kind="stable")[:survivors]
                runs, bonus = [runs[index] for index in kept], bonus[kept]
        rest = self._steps(view, runs[0][-1].points, pins, slice(len(_SURVIVORS), None))
        return self._scored([*runs[0], *rest], view, taken)

    def _onto(self, shape: Complexes, pins: Complexes) -> Complexes:
        """`shape`, moved and bent no more than it takes to meet the pins."""
        if np.isnan(pins).all():
            return shape
        pinned = ~np.isnan(pins)
        shape = shape + (pins - shape)[pinned].mean()
        variance = (_START_ERROR * abs(self._prior.axis(shape))) ** 2 * len(shape) / 20
        return self._prior.map_estimate(shape, np.tile(variance * np.eye(2), (len(shape), 1, 1)), pins)
