"""Array types shared by every layer."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_Array = TypeVar("_Array", bound=NDArray[Any])


def unplaced(points: Floats) -> Bools:
    """(..., n_points) Which of (..., n_points, n_dims) `points` lack a coordinate."""
    return np.asarray(np.isnan(points).any(axis=-1))


def frozen(array: _Array) -> _Array:
    """Make `array` read-only in place, so that a value which holds it cannot be changed by accident."""
    array.setflags(write=False)
    return array


def chunks(array: NDArray[Any], size: int = 1 << 16) -> list[slice]:
    """Runs of rows of about `size` numbers, whose temporary copies stay in the processor's cache."""
    step = max(1, size * len(array) // max(1, array.size))
    return [slice(start, start + step) for start in range(0, len(array), step)]
