"""How much the image under a placed shape looks as it did under the training shapes."""

from collections.abc import Sequence

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.search.examples import Example, normal
from napari_shapemodel.search.experts import Experts, train_experts
from napari_shapemodel.search.features import Field, View
from napari_shapemodel.search.kernels import Complexes
from napari_shapemodel.search.layout import Layout, spread_out

_LEVELS = (1, 3)
_MOST_EXPERTS = 48
_NEAR, _FAR, _TOLERANCE = 0.015, 0.2, 0.05  # radii


def train_judges(
    examples: Sequence[Example], fields: Sequence[Sequence[Field]], layout: Layout
) -> list[Experts]:
    """Experts that answer 1 on their point and 0 away from it: without each fold, and last with all."""
    points = spread_out(layout.mean, _TOLERANCE, _MOST_EXPERTS)
    return train_experts(examples, fields, points, _LEVELS, _displace, _closeness, "Learning what a match is")


def likeness(judge: Experts, view: View, layout: Layout, shape: Complexes) -> Floats:
    """(n_points,) From 0 to 1; a point with no expert takes its nearest neighbour's."""
    answers = judge.ask(view, layout, shape, shape[judge.points, None], layout.axes(shape)[judge.points])
    return np.asarray(np.clip(answers[:, 0, 0], 0, 1)[layout.nearest(judge.points)], float)


def _displace(rng: np.random.Generator, shape: tuple[int, int]) -> Complexes:
    return normal(rng, shape) * np.where(np.arange(shape[1]) % 4, _FAR, _NEAR)


def _closeness(offsets: Complexes) -> Floats:
    return np.asarray(np.exp(-0.5 * np.abs(offsets[:, None] / _TOLERANCE) ** 2))
