"""Which way a block of bare numbers is laid out, found by testing the candidates against each other.

Only in the right layout do a specimen's position, turn and size explain how its numbers differ from the
other specimens'. Each candidate is an orthogonal split of the same numbers into the mean shape, the
positions, the poses and a residual. With one Gaussian variance a part, their deviances can be compared.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from napari_shapemodel.base.arrays import Floats

_Key = TypeVar("_Key", bound=Hashable)

FEWEST_SPECIMENS = 3
"""With fewer, the way that specimens differ says too little."""

_MOST_SPECIMENS = 300
_CLEAR_DEVIANCE = 20.0
_CLEAR_RESIDUAL = 0.5
"""A winner leaves at most this share of a rival's residual variance. Less gain can come from one mode."""
_FEW_POINTS = 5
"""With no more, a mode of the shapes easily resembles a change of pose."""
_MANY_REPEATS = 10
_INFLATION = 1.25
_OVERWHELMING = 10
_CENTRED = 0.01
_ALIKE = 0.25
"""Specimens whose residual is more than this share of their squared size do not resemble each other."""
_LONGEST_STEP = 0.8
_DIAGONAL = 0.9
_COUPLED, _LESS_COUPLED = 0.75, 0.4


@dataclass(frozen=True)
class Superimposition:
    """How well some shapes align.

    Attributes
    ----------
    deviance
        -2 log likelihood, for each number; lower is better.
    residual, position
        The variance of one number that alignment leaves, and the same for the centroids.
    unlikeness
        The residual as a share of the squared size.
    coupling
        How nearly each point's x and y vary as one number, up to 1. Two x that are paired by mistake do.
    mean : (n_points, n_dims)
        The mean shape.
    """

    deviance: float
    residual: float
    position: float
    unlikeness: float
    coupling: float
    mean: Floats

    @property
    def squared_size(self) -> float:
        """The variance of one coordinate within a shape."""
        return self.residual / self.unlikeness

    @property
    def is_diagonal(self) -> bool:
        """Whether x and y are nearly the same numbers, as when every x is paired with the next x."""
        x, y = self.mean[:, :2].T
        return bool(x @ y > _DIAGONAL * (x @ x + y @ y) / 2)

    @property
    def is_traced(self) -> bool:
        """Whether each point lies near the one before, as along an outline."""
        steps = (np.diff(self.mean, axis=0) ** 2).sum(axis=1)
        radius = (self.mean**2).sum(axis=1).mean()
        return len(steps) > 6 and bool(steps.max() < _LONGEST_STEP**2 * radius) and not self.is_diagonal


def fit(shapes: Floats) -> Superimposition | None:
    """Align (n_shapes, n_points, n_dims) to their mean. None if too few whole shapes or points are there."""
    shapes = shapes[:: 1 + len(shapes) // _MOST_SPECIMENS]
    usable = np.asarray((abs(shapes) < 1e50).all(axis=2))
    common = usable.mean(axis=0) > 0.9
    shapes = shapes[usable[:, common].all(axis=1)][:, common]
    n_shapes, n_points, n_dims = shapes.shape
    if n_shapes < 2 or n_points < 3:
        return None
    centroids = shapes.mean(axis=1, keepdims=True)
    centred = shapes - centroids
    if not (squared_size := float((centred**2).mean())) > 1e-200:
        return None
    mean = centred[np.argsort((centred**2).sum(axis=(1, 2)))[n_shapes // 2]]
    for _ in range(3):
        left, strengths, right = np.linalg.svd(centred.swapaxes(1, 2) @ mean)
        agreement = strengths.sum(axis=1)  # reflection is allowed, since a set may hold both sides
        explained = float((agreement**2).sum() / max((mean**2).sum(), 1e-300))
        mean = (centred @ left @ right).mean(axis=0)
    n_poses = 1 + n_dims * (n_dims - 1) // 2
    n_residual = (n_points - 1) * n_dims - n_poses
    floor = 1e-12 * squared_size
    residual_sum = max(float((centred**2).sum()) - explained, 0.0)
    residual = residual_sum / (n_residual * (n_shapes - 1)) + floor
    pose_sum = float(centred.var(axis=0).sum()) * n_shapes - residual_sum
    position = float(centroids.var(axis=0, ddof=1).mean()) * n_points
    parts = [
        (n_residual * (n_shapes - 1), residual),
        (n_poses * (n_shapes - 1), max(pose_sum / (n_poses * (n_shapes - 1)), residual)),
        (n_dims * (n_shapes - 1), max(position, 1e-4 * residual)),
        (n_dims * n_points, n_shapes * float(shapes.mean(axis=0).var()) + residual),
    ]
    deviance = sum(count * np.log(variance) for count, variance in parts) / shapes.size
    dx, dy = (shapes - shapes.mean(axis=0)).T[:2]
    coupling = float(2 * (dx * dy).sum() / ((dx**2 + dy**2).sum() + floor))
    return Superimposition(float(deviance), residual, position, residual / squared_size, coupling, mean)


def plausible(
    candidates: Mapping[_Key, Floats], lies_on_images: Callable[[_Key], bool] = lambda key: True
) -> list[_Key]:
    """The candidates that the numbers do not clearly speak against, in their own order.

    Parameters
    ----------
    candidates
        Each reading of the same numbers, as (n_shapes, n_points, n_dims).
    lies_on_images
        Asked only if alignment leaves doubt.
    """
    fits = {key: found for key, shapes in candidates.items() if (found := fit(shapes))}
    alike = {key: own for key, own in fits.items() if own.unlikeness < _ALIKE}
    judged = {key: own for key, own in alike.items() if len(candidates[key]) >= FEWEST_SPECIMENS}
    keys = list(candidates)
    if judged:
        n_numbers = candidates[keys[0]].size
        sound = {key: own for key, own in alike.items() if not _is_mispaired(own, judged.values())}
        judged = {key: own for key, own in judged.items() if key in sound}
        best = min(judged.values(), key=lambda own: own.deviance)
        keys = [key for key, own in sound.items() if not _beats(best, own, n_numbers)]
        traced = [
            k for k, own in alike.items() if own.is_traced and own.residual < _OVERWHELMING * best.residual
        ]
        if not set(traced) <= set(keys):  # an outline does not come out smooth by chance, so doubt remains
            return [key for key in candidates if key in keys or key in traced]
    if keys[1:]:
        keys = [key for key in keys if lies_on_images(key)] or keys
    if keys[1:] and len(traced := [key for key in keys if key in alike and alike[key].is_traced]) == 1:
        return traced
    return keys


def resemble_each_other(shapes: Floats) -> bool:
    """Whether the shapes could be specimens of one kind. Too few to tell are taken to be."""
    found = fit(shapes)
    return found is None or found.unlikeness < _ALIKE


def _is_mispaired(own: Superimposition, rivals: Iterable[Superimposition]) -> bool:
    """Coupled x and y rule a reading out, if a rival without them is also the better one."""
    return own.coupling > _COUPLED and any(
        (
            rival.deviance < own.deviance
            and len(own.mean) > _FEW_POINTS
            and rival.unlikeness < own.unlikeness
            and not _is_inflated(rival, own)
        )
        or rival.unlikeness < _CLEAR_RESIDUAL * own.unlikeness > _ALIKE / 10
        for rival in rivals
        if rival.coupling < own.coupling - _LESS_COUPLED or _OVERWHELMING * rival.unlikeness < own.unlikeness
    )


def _is_inflated(own: Superimposition, rival: Superimposition) -> bool:
    """Mixing up the axes adds the distance between them to a shape, and a mode can then pass for a turn."""
    return _INFLATION * rival.squared_size < own.squared_size and rival.unlikeness < _ALIKE / 5


def _beats(best: Superimposition, rival: Superimposition, n_numbers: int) -> bool:
    # A single mode that passes for a change of pose tends to oppose x and y, so such a winner needs more.
    suspect = len(best.mean) <= _FEW_POINTS or best.coupling < min(rival.coupling, -_LESS_COUPLED)
    share = _CLEAR_RESIDUAL**2 if suspect else _CLEAR_RESIDUAL
    better_aligned = best.residual < share * rival.residual and not _is_inflated(best, rival)
    if rival.position < _CENTRED * min(best.position, rival.residual):
        return False  # the numbers do not add up to zero by chance
    centred = best.position < _CENTRED * min(rival.position, best.residual)
    return (rival.deviance - best.deviance) * n_numbers > _CLEAR_DEVIANCE and (better_aligned or centred)


def stacked_size(points: Floats) -> int | None:
    """The number of points a specimen, if (n_rows, n_dims) clearly lists one specimen after another.

    The arcs of an outline and the vertebrae of a spine are alike too, but they do not lie on each other.
    """
    n_rows, n_dims = points.shape
    sizes = np.arange(3, min(n_rows // FEWEST_SPECIMENS, 5000) + 1)
    found = {}
    for size in sizes[n_rows % sizes == 0].tolist():
        shapes = points[: size * _MOST_SPECIMENS].reshape(-1, size, n_dims)
        shapes = shapes[(abs(shapes) < 1e50).all(axis=(1, 2))]
        if len(shapes) >= FEWEST_SPECIMENS:
            centroids = shapes.mean(axis=1, keepdims=True)
            squared_size, spread = (
                ((shapes - centroids) ** 2).mean(),
                (shapes - centroids).var(axis=0, ddof=1).mean(),
            )
            if spread < _ALIKE / 2 * squared_size and centroids.var(axis=0).mean() < squared_size:
                # A few long runs can agree well by chance.
                found[size] = spread / squared_size * (1 + _MANY_REPEATS / len(shapes) ** 1.5)
    return _least_fitting(found)


def repeated_size(points: Floats) -> int | None:
    """The size of the many like shapes, in any pose, that (n_rows, n_dims) lists, if it lists such."""
    n_rows, n_dims = points.shape
    sizes = np.arange(_FEW_POINTS + 1, min(n_rows // _MANY_REPEATS, 5000) + 1)
    steps = np.linalg.norm(np.diff(points.clip(-1e50, 1e50), axis=0), axis=1)
    found = {}
    for size in sizes[n_rows % sizes == 0].tolist():
        # The pen is lifted between specimens, and not between the arcs of an outline.
        jumps = np.median(np.nan_to_num(steps[size - 1 :: size])) > 1.5 * np.median(np.nan_to_num(steps))
        if jumps and (own := fit(points.reshape(-1, size, n_dims))) and own.unlikeness < _ALIKE / 5:
            found[size] = own.unlikeness
    return _least_fitting(found)


def _least_fitting(misfits: dict[int, float]) -> int | None:
    """Two specimens taken as one resemble the next two as well, so the least size that fits is right."""
    best = min(misfits.values(), default=0.0)
    return min((size for size, misfit in misfits.items() if misfit <= 2 * best), default=None)
