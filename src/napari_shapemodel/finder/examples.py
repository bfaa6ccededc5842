"""Annotated images, and the displaced frames in which they are looked at to learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_shapemodel.base.arrays import Bools, Ints
from napari_shapemodel.finder.kernels import Complexes
from napari_shapemodel.finder.prior import NormalisedPrior

_TURN = 0.07
_SCALE = 0.07
_SHEAR = 0.05


@dataclass(frozen=True, eq=False)
class Example:
    """One training shape, in the coordinates of its pyramid.

    Attributes
    ----------
    points, placed, axes : (n_points,)
        The points, completed where they were not `placed`, and each one's x axis.
    axis
        The whole shape's x axis.
    fold
        The part of the cross-validation that leaves it out. Examples are kept sorted by it.
    """

    points: Complexes
    placed: Bools
    axes: Complexes
    axis: complex
    fold: int

    @staticmethod
    def of(points: Complexes, placed: Bools, fold: int, prior: NormalisedPrior) -> "Example":
        return Example(points, placed, prior.axes(points), prior.axis(points), int(fold))


def normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Complexes:
    """Offsets with a standard deviation of 1 along each axis."""
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def jittered(centres: Complexes, axes: Complexes | complex, rng: np.random.Generator) -> Complexes:
    """(..., 3) Frames that are a little turned, scaled and sheared, as another specimen's would be."""
    noise, shear = normal(rng, centres.shape), _SHEAR * normal(rng, centres.shape)
    axes = axes * np.exp(_SCALE * noise.real + 1j * _TURN * noise.imag)
    return np.stack([centres, axes * (1 + shear), 1j * axes * (1 - shear)], axis=-1)


def in_frames(points: Complexes, frames: Complexes) -> Complexes:
    """The coordinates of each point in its frame."""
    offset, across, down = points - frames[..., 0], frames[..., 1], frames[..., 2]
    area = (across.conj() * down).imag
    return np.asarray(((offset.conj() * down).imag + 1j * (across.conj() * offset).imag) / area)


def fold_bounds(examples: Sequence[Example], n_folds: int, rows_each: int) -> Ints:
    """The row at which each fold starts, and the number of rows."""
    return np.searchsorted([example.fold for example in examples], np.arange(n_folds + 1)) * rows_each
