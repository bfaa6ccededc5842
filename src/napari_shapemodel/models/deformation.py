"""A model's modes, carried onto one specimen."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import MirroredError
from napari_shapemodel.models.model import ChiSquared, ShapeModel
from napari_shapemodel.shapes.landmarks import Landmarks


class Deformation:
    """Instances of `model` in the pose and the numbers of the specimen at `index`, which may be incomplete.

    Attributes
    ----------
    points : (n_points, n_dims)
        The specimen, with the model's points, none missing, and slid as the model's were.
    """

    def __init__(self, model: ShapeModel, shapes: Landmarks, index: int) -> None:
        specimen = shapes.select([index])
        self.model = model
        self._specimen = specimen.with_scheme(model.scheme).replace(points=model.complete(specimen))
        with suppress(MirroredError):  # it can still be shown
            self._specimen = model.conform(self._specimen)
        self.points = self._specimen.points[0]
        self.pose = model.pose(self._specimen)[0]

    @cached_property
    def own_sds(self) -> Floats:
        """(n_modes,) The specimen's scores, in standard deviations."""
        return np.asarray(self.model.project(self._specimen)[0] / self.model.std)

    @cached_property
    def chi_squared(self) -> ChiSquared:
        """The specimen's misfit, as a set of one."""
        return self.model.chi_squared(self._specimen)

    def shape(self, sds: Floats, from_specimen: bool = False) -> Floats:
        """The (..., n_points, n_dims) shapes that lie (..., n_modes) `sds` from the mean or the specimen."""
        if from_specimen:
            return self.shape(self.own_sds + sds) + self._unexplained
        return self.pose(self.model.instance(self.model.std * sds))

    def along(self, mode: int, sds: ArrayLike, from_specimen: bool = False) -> Floats:
        """(n, n_points, n_dims) The shapes at each of (n,) `sds` along one mode."""
        return self.shape(np.outer(np.asarray(sds), np.arange(self.model.n_modes) == mode), from_specimen)

    @cached_property
    def _unexplained(self) -> Floats:
        return np.asarray(self.points - self.shape(self.own_sds))


def mean_specimen(model: ShapeModel) -> Landmarks:
    """The mean as a set of one, to show a model on when there are no data."""
    frame = replace(model.frame, unit="", scale_unit=model.size_unit)
    return Landmarks([model.mean], model.scheme, ids=["mean"], frame=frame, scales=[1.0])


def swing(phases: ArrayLike, sds: float) -> Floats:
    """Where a mode that is played between -`sds` and +`sds` stands at each phase, in cycles."""
    return np.asarray(sds * np.sin(2 * np.pi * np.asarray(phases, dtype=float)))


def score_points(model: ShapeModel, scores: Floats, x_mode: int | None, y_mode: int) -> Floats:
    """(n_shapes, 2) Scores in SD. Without an `x_mode`, x is each specimen's position in the set."""
    across = np.arange(1.0, len(scores) + 1) if x_mode is None else scores[:, x_mode] / model.std[x_mode]
    return np.stack([across, scores[:, y_mode] / model.std[y_mode]], axis=1)
