"""How much the image under a placed shape looks as it did under the training shapes."""

from collections.abc import Sequence

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.finder.examples import Example, normal
from napari_shapemodel.finder.experts import Experts, train_experts
from napari_shapemodel.finder.features import Field, View
from napari_shapemodel.finder.kernels import Complexes
from napari_shapemodel.finder.prior import NormalisedPrior, spread_out

_LEVELS = (1, 3)
_MOST_EXPERTS = 48
_NEAR, _FAR, _TOLERANCE = 0.015, 0.2, 0.05  # radii


def train_scorers(
    examples: Sequence[Example], fields: Sequence[Sequence[Field]], prior: NormalisedPrior
) -> list[Experts]:
    """Experts that answer 1 on their point and 0 away from it: without each fold, and last with all."""
    points = spread_out(prior.mean, _TOLERANCE, _MOST_EXPERTS)
    return train_experts(examples, fields, points, _LEVELS, _displace, _closeness, "Learning what a match is")


def match_scores(scorer: Experts, view: View, prior: NormalisedPrior, shape: Complexes) -> Floats:
    """(n_points,) From 0 to 1; a point with no expert takes its nearest neighbour's."""
    answers = scorer.ask(view, prior, shape, shape[scorer.points, None], prior.axes(shape)[scorer.points])
    return np.asarray(np.clip(answers[:, 0, 0], 0, 1)[prior.nearest(scorer.points)], float)


def _displace(rng: np.random.Generator, shape: tuple[int, int]) -> Complexes:
    return normal(rng, shape) * np.where(np.arange(shape[1]) % 4, _FAR, _NEAR)


def _closeness(offsets: Complexes) -> Floats:
    return np.asarray(np.exp(-0.5 * np.abs(offsets[:, None] / _TOLERANCE) ** 2))
