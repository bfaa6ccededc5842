"""Arithmetic on stacks of 2D or 3D vectors."""

import numpy as np

from napari_shapemodel.base.arrays import Floats


def dot(first: Floats, second: Floats) -> Floats:
    """The scalar product over the last axis."""
    # For two or three coordinates this is several times faster than a reduction.
    total = first[..., 0] * second[..., 0]
    for axis in range(1, first.shape[-1]):
        total += first[..., axis] * second[..., axis]
    return total


def lengths(vectors: Floats) -> Floats:
    """The length of each vector along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Each vector at length one. A zero vector stays zero."""
    length = lengths(vectors)[..., None]
    return vectors / np.where(length > 0, length, 1.0)
