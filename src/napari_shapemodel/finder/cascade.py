"""Cascaded regression: from coarse to fine, each point is asked where it should go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.finder.examples import Example, normal
from napari_shapemodel.finder.experts import Experts, train_experts
from napari_shapemodel.finder.features import Field, View
from napari_shapemodel.finder.kernels import Complexes
from napari_shapemodel.finder.prior import NormalisedPrior, outer, spread_out, turned
from napari_shapemodel.finder.pyramid import as_complex, as_pairs

# The size of the errors that a stage corrects, in radii, and the feature levels that it sees.
_STAGES = ((0.2, (3, 4)), (0.1, (2, 3)), (0.05, (1, 2)), (0.025, (0, 1)), (0.012, (0, 1)))
_MOST_EXPERTS = 128
_SATURATION = 1.5
_STARTS = 0.7 * np.append(0, np.exp(2j * np.pi * np.arange(6) / 6))
_HOPS = 2
_PASSES = 2
_OWN_ERROR = 0.3
_DISAGREEMENT = 4.5
_SPACING = 1.5


class Iterate(NamedTuple):
    """The shape after one iteration, and how little the image holds each point, from 0 to about 1."""

    points: Complexes
    dispersion: Floats


@dataclass(frozen=True, eq=False)
class Cascade:
    """One set of experts a stage, and the size of the errors that each has learnt to correct."""

    stages: Sequence[Experts]
    reaches: Floats

    def steps(
        self, view: View, prior: NormalisedPrior, shape: Complexes, pins: Complexes, stages: slice
    ) -> Iterator[Iterate]:
        """Improve `shape` through some of the stages."""
        for experts, reach in zip(self.stages[stages], self.reaches[stages], strict=True):
            for _ in range(_PASSES):
                axes = prior.axes(shape)[experts.points]
                guesses = shape[experts.points, None] + axes[:, None] * reach * _STARTS
                for _ in range(_HOPS):
                    guesses = guesses + axes[:, None] * as_complex(
                        experts.ask(view, prior, shape, guesses, axes)
                    )
                # Where the image holds the point, guesses from different starts end together.
                scatter = outer(guesses - guesses.mean(axis=1, keepdims=True)).mean(axis=1)
                seen, covariances = np.full(len(shape), np.nan, complex), np.zeros((len(shape), 2, 2))
                seen[experts.points] = guesses.mean(axis=1)
                covariances[experts.points] = (
                    _OWN_ERROR * turned(experts.covariances, axes) + _DISAGREEMENT * scatter
                )
                shape = prior.map_estimate(seen, covariances, pins)
                dispersion = guesses.std(axis=1) / np.abs(axes * reach * _STARTS.std())
                yield Iterate(shape, dispersion[prior.nearest(experts.points)])


def train_cascades(
    examples: Sequence[Example], fields: Sequence[Sequence[Field]], prior: NormalisedPrior
) -> list[Cascade]:
    """One cascade without each fold, and last the one from every example."""
    stages = [
        train_experts(
            examples,
            fields,
            # Points much closer than the errors see the same thing, so one expert speaks for them.
            spread_out(prior.mean, _SPACING * reach, _MOST_EXPERTS),
            levels,
            partial(_displace, reach),
            partial(_way_back, reach),
            f"Learning stage {number} of {len(_STAGES)}",
        )
        for number, (reach, levels) in enumerate(_STAGES, 1)
    ]
    return [Cascade(own, np.array([reach for reach, _ in _STAGES])) for own in zip(*stages, strict=True)]


def _displace(reach: float, rng: np.random.Generator, shape: tuple[int, int]) -> Complexes:
    return reach * normal(rng, shape)


def _way_back(reach: float, offsets: Complexes) -> Floats:
    """Long ways are shortened: a linear expert that strains for them is worse close by."""
    return as_pairs(offsets / np.hypot(1, np.abs(offsets) / (_SATURATION * reach)))
