"""The posterior shape: all points with their uncertainty, given some of them in an unknown pose."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Bools, Floats
from napari_shapemodel.base.errors import InputError, SpecimenError
from napari_shapemodel.models.pca import principal_components
from napari_shapemodel.shapes.alignment import align
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.pose import pose_directions, settle_pose
from napari_shapemodel.shapes.procrustes import blocks, centre, similarity
from napari_shapemodel.shapes.scheme import Scheme

MAX_MODES = 60
_BUMPS = 12
_SMOOTH_SHARE = 0.7
_TYPICAL_DISTANCE = 0.06  # between bones of one kind, in radians; assumed until there are shapes to tell


class Posterior(NamedTuple):
    """Arrays in the frame of the given points, with the same leading axes."""

    points: Floats
    """(..., n_points, n_dims) The best estimates. Points given without uncertainty are unchanged."""
    covariances: Floats
    """(..., n_points, n_dims, n_dims)"""
    fit: Floats
    """(..., n_points, n_dims) The part that pose and modes explain."""
    chi_squared: Floats
    """(...) How surprising the given points are; about their number of coordinates, less those of pose."""


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """A Gaussian over shapes: `mean`, plus `basis` times standard normal weights, plus `noise`.

    Attributes
    ----------
    mean : (n_points, n_dims)
    basis : (n_vectors, n_points, n_dims)
    noise : (n_points, n_dims, n_dims)
        The covariance of each point's own deviation; positive definite.
    scheme
        If given, its derived points are never taken as evidence, and follow their parents.
    """

    mean: Floats
    basis: Floats
    noise: Floats
    scheme: Scheme | None = None

    def condition(self, points: ArrayLike, covariances: ArrayLike | None = None) -> Posterior:
        """Infer all points from `points`, (n_points, n_dims) or a stack of such, NaN where unknown.

        `covariances`, (..., n_points, n_dims, n_dims), is the uncertainty of the given points; by default
        they are exact. It takes 2 distinct points in 2D, and 3 off one line in 3D.
        """
        given = np.asarray(points, dtype=float)
        if given.shape[-2:] != self.mean.shape:
            raise InputError(f"The points have shape {given.shape}; give them as {self.mean.shape}.")
        stack = given.reshape(-1, *self.mean.shape)
        errors = np.asarray(0.0 if covariances is None else covariances, dtype=float)
        errors = np.broadcast_to(errors, (*given.shape, given.shape[-1])).reshape(*stack.shape, -1)
        known = np.isfinite(stack).all(axis=2) & np.isfinite(errors).all(axis=(2, 3))
        if self.scheme is not None:
            known &= np.isin(np.arange(len(self.mean)), self.scheme.independent)
        _require_pose(stack, known)
        parts = [
            self._condition(stack[rows], errors[rows], known[rows])
            for rows in blocks(stack, (1 << 20) // len(self._design))
        ]
        fields = (np.concatenate(field) for field in zip(*parts, strict=True))
        return Posterior(*(field.reshape(given.shape[:-2] + field.shape[1:]) for field in fields))

    @cached_property
    def _design(self) -> Floats:
        return np.concatenate([pose_directions(self.mean), self.basis])

    @cached_property
    def _spread(self) -> Floats:
        return np.asarray((self.basis**2).sum(axis=(0, 2)) + np.einsum("nii->n", self.noise))

    def _condition(self, given: Floats, errors: Floats, known: Bools) -> Posterior:
        n_shapes, n_points, n_dims = given.shape
        n_pose = len(self._design) - len(self.basis)
        errors = np.where(known[..., None, None], errors, 0.0)
        to_mean = self._rough_pose(np.where(known[..., None], given, np.nan), errors)
        local = np.where(known[..., None], to_mean(np.where(known[..., None], given, 0.0)), 0.0)
        weights = np.linalg.inv(self.noise + to_mean.covariances(errors)) * known[..., None, None]

        design = self._design.reshape(len(self._design), -1)
        by_point = design.T.reshape(n_points, n_dims, -1)
        weighted = (weights @ by_point).reshape(n_shapes, n_points * n_dims, -1)
        # Pose is free, so only the basis weights have a prior.
        covariance = np.linalg.inv(design @ weighted + np.diag(np.arange(len(design)) >= n_pose))
        gain = covariance @ weighted.swapaxes(1, 2)
        constraints = gain[:, :n_pose].reshape(n_shapes, n_pose, n_points, n_dims)
        polish = settle_pose(local, self.mean, constraints, Affine.scaling(np.ones((n_shapes, n_dims))), True)
        deviation = polish(local) - self.mean
        explained = ((gain @ deviation.reshape(n_shapes, -1, 1))[..., 0] @ design).reshape(given.shape)

        trust = self.noise @ weights
        estimate = explained + (trust @ (deviation - explained)[..., None])[..., 0]
        shared = (design.T @ covariance).reshape(n_shapes, n_points, n_dims, -1) @ by_point.swapaxes(1, 2)
        doubt = np.eye(n_dims) - trust
        spread = doubt @ shared @ doubt.swapaxes(2, 3) + doubt @ self.noise
        back = to_mean.then(polish).inverse()
        exact = known & ~errors.any(axis=(2, 3))
        points = np.where(exact[..., None], given, back(self.mean + estimate))
        return Posterior(
            points if self.scheme is None else self.scheme.add_derived(self.scheme.drop_derived(points)),
            np.where(exact[..., None, None], 0.0, back.covariances((spread + spread.swapaxes(2, 3)) / 2)),
            back(self.mean + explained),
            np.einsum("snj,snjk,snk->s", deviation, weights, deviation - explained),
        )

    def _rough_pose(self, given: Floats, errors: Floats) -> Affine:
        scale = (similarity(self.mean, given).matrix[:, 0] ** 2).sum(axis=1, keepdims=True)
        weights = 1 / (np.einsum("snii->sn", errors) + scale * self._spread)
        return similarity(self.mean, given, weights=weights).inverse()


def learn_prior(points: ArrayLike, scheme: Scheme | None = None) -> ShapePrior:
    """A prior from one or more complete (n_shapes, n_points, n_dims) shapes of one side.

    Every point counts as a landmark, so that contour points are expected where people put them.
    """
    shapes = Landmarks(points, scheme)
    placed = shapes.scheme.drop_derived(shapes.points)
    if len(shapes) == 1:
        centred, _, size = centre(placed)
        return widened_prior(centred[0] / size, np.zeros((0, *placed.shape[1:])), 0.0, 1, shapes.scheme)
    aligned = align(Landmarks(placed, ids=shapes.ids), allow_mirrored=True)
    average = aligned.tangent.mean(axis=0)
    pca = principal_components((aligned.tangent - average).reshape(len(shapes), -1), aligned.space.dimension)
    basis = (pca.modes * np.sqrt(pca.variances)[:, None]).reshape(-1, *average.shape)
    return widened_prior(aligned.space.shapes(average), basis, 0.0, len(shapes), shapes.scheme)


def widened_prior(
    mean: Floats, basis: Floats, left_out: float, n_shapes: int, scheme: Scheme, noise: Floats | None = None
) -> ShapePrior:
    """Add to a sample's variation what a new shape is likely to show beyond it.

    The arrays cover the scheme's independent points. `basis` is orthogonal, longest first, and `left_out`
    is the variance that neither it nor `noise` holds.
    """
    variances = (basis**2).sum(axis=(1, 2))
    # The weaker half of the components that a sample can hold are a guide to those that it cannot.
    unseen = left_out + variances[MAX_MODES:].sum() + 2 * variances[(n_shapes - 1) // 2 : MAX_MODES].sum()
    size = float((mean**2).sum())
    unseen += size * _TYPICAL_DISTANCE**2 / n_shapes**4 + 1e-6 * variances.sum() + 1e-14 * size
    own = (1 - _SMOOTH_SHARE) * unseen / mean.size * np.tile(np.eye(mean.shape[1]), (len(mean), 1, 1))
    basis = np.concatenate([basis[:MAX_MODES], np.sqrt(_SMOOTH_SHARE * unseen) * _smooth_bumps(mean)])
    noise = scheme.add_derived_noise(own if noise is None else own + noise)
    return ShapePrior(scheme.add_derived(mean), scheme.add_derived(basis), noise, scheme)


def _smooth_bumps(mean: Floats) -> Floats:
    """Gentle local displacements, along each axis, with a total variance of 1."""
    n_points, n_dims = mean.shape
    distances = [((mean - mean.mean(axis=0)) ** 2).sum(axis=1)]
    width = 0.5 * distances[0].mean()
    for _ in range(min(_BUMPS, n_points)):
        farthest = np.argmax(np.min(distances[1:] or distances, axis=0))
        distances.append(((mean - mean[farthest]) ** 2).sum(axis=1))
    bumps = np.exp(-np.array(distances[1:]) / width)
    bumps /= np.sqrt(n_points * n_dims * (bumps**2).sum(axis=0) + 1e-12)
    return np.asarray((bumps[:, None, :, None] * np.eye(n_dims)[:, None, :]).reshape(-1, n_points, n_dims))


def _require_pose(points: Floats, known: Bools) -> None:
    n_dims = points.shape[2]
    first = points[np.arange(len(points)), known.argmax(axis=1)]
    with np.errstate(invalid="ignore"):
        offsets = np.where(known[..., None], points - first[:, None], 0.0)
    extents = np.linalg.eigvalsh(offsets.swapaxes(1, 2) @ offsets)
    if len(rows := np.flatnonzero(extents[:, 1] <= 1e-12 * extents[:, -1])):
        needed = "2 distinct points" if n_dims == 2 else "3 points that are not on one line"
        raise SpecimenError(f"Too few points are placed to tell the pose; place at least {needed}.", rows)
