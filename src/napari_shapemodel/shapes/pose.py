"""Pose under a weighted or partial measurement, where no closed form gives it."""

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.shapes.frame import Affine

_MAX_STEPS = 30
_LARGEST_TURN = 0.5


def pose_directions(shape: Floats, scaled: bool = True) -> Floats:
    """(n_pose, n_points, n_dims) How the points move under a small shift, turn and, if `scaled`, growth."""
    n_points, n_dims = shape.shape
    shifts = np.broadcast_to(np.eye(n_dims)[:, None, :], (n_dims, n_points, n_dims))
    return np.concatenate([shifts, shape @ _generators(n_dims, scaled)])


def row_space(rows: Floats) -> Floats:
    """Orthonormal rows that span the (n_rows, ...) `rows`, flattened."""
    _, values, axes = np.linalg.svd(rows.reshape(len(rows), -1), full_matrices=False)
    return np.asarray(axes[values > 1e-9 * values[0]])


def solve_pose(points: Floats, mean: Floats, constraints: Floats, start: Affine, scaled: bool) -> Affine:
    """Find the similarities T for which `constraints` . (T(points) - mean) = 0, by Newton's method.

    `points` is (n_shapes, n_points, n_dims), and `constraints` is (n_pose, n_points, n_dims) or one such
    a shape. The constraints belong to the mean, so this carries the mean to the data: a fit of the data to
    the mean could lower its error by shrinking them.
    """
    n_shapes, _, n_dims = points.shape
    generators = _generators(n_dims, scaled)
    by_point = constraints.swapaxes(-3, -2)
    moments = points.swapaxes(1, 2) @ by_point.reshape(*by_point.shape[:-2], -1)
    moments = moments.reshape(n_shapes, n_dims, -1, n_dims).swapaxes(1, 2).reshape(n_shapes, -1, n_dims**2)
    sums = np.broadcast_to(constraints.sum(axis=-2), (*moments.shape[:2], n_dims))
    goal = (constraints * mean).sum(axis=(-2, -1))[..., None]
    # A pose direction that moves no point, such as the spin of a straight line, must not stall the solver.
    ridge = 1e-12 * np.abs(sums).max(axis=(1, 2), keepdims=True) * np.eye(moments.shape[1])
    matrix, shift, identity = start.matrix, start.shift, np.eye(n_dims)
    for _ in range(_MAX_STEPS):
        error = moments @ matrix.reshape(n_shapes, -1, 1) + sums @ shift[..., None] - goal
        changes = (matrix[:, None] @ generators).reshape(n_shapes, -1, n_dims**2)
        jacobian = np.concatenate([sums, moments @ changes.swapaxes(1, 2)], axis=2)
        step = -np.linalg.solve(jacobian + ridge, error)[..., 0]
        turn = np.abs(step[:, n_dims:]).max(axis=1, keepdims=True)
        step *= _LARGEST_TURN / np.maximum(turn, _LARGEST_TURN)
        half = np.tensordot(step[:, n_dims:], generators, axes=1) / 2
        growth = np.trace(half, axis1=1, axis2=2)[:, None, None] / n_dims
        half -= growth * identity
        matrix = matrix @ np.linalg.solve(identity - half, identity + half) * (1 + 2 * growth)
        shift = shift + step[:, :n_dims]
        if turn.max() < 1e-7:  # the error left is about the square of the last step
            break
    return Affine(matrix, shift)


def _generators(n_dims: int, scaled: bool) -> Floats:
    axes = np.eye(n_dims)
    planes = [np.outer(axes[i], axes[j]) for i in range(n_dims) for j in range(i)]
    return np.array([plane - plane.T for plane in planes] + [axes] * scaled)
