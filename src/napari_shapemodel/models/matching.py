"""Matching new shapes to the points that a model was fitted on."""

from typing import Any

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.shapes.screening import require_one_unit


def matched(points: Any, scheme: Scheme, frame: Frame, n_dims: int, size_unit: str | None) -> Landmarks:
    """`points` as a set that follows `scheme`. Named points are matched by name, others by position.

    A bare array is taken to be in `frame`. With a `size_unit`, a set in another unit is refused.
    """
    if isinstance(points, Landmarks):
        shapes = points.with_scheme(scheme)
        if size_unit is not None:
            _require_unit(shapes, size_unit)
    else:
        single = np.iterable(points) and np.ndim(next(iter(points), 0)) == 1
        shapes = Landmarks(np.asarray([points]) if single else points, frame=frame)
    if not len(shapes):
        raise InputError("There are no shapes to score; give at least one.")
    if (shapes.n_points, shapes.n_dims) != (scheme.n_points, n_dims):
        raise InputError(
            f"The shapes have {shapes.n_points} points in {shapes.n_dims}D and the model has "
            f"{scheme.n_points} in {n_dims}D; use shapes that follow the model's scheme."
        )
    return shapes if shapes.scheme is scheme else shapes.replace(scheme=scheme)


def _require_unit(shapes: Landmarks, unit: str) -> None:
    require_one_unit(shapes)
    if shapes.size_unit != unit and {shapes.size_unit, unit} != {"", "px"}:
        raise InputError(
            f"The model keeps size, in {unit or 'an unstated unit'}, and the shapes are in "
            f"{shapes.size_unit or 'an unstated unit'}; calibrate both alike."
        )
