"""Modes under a block-diagonal measurement covariance, and that covariance estimated from residuals.

Thacker and Ragheb, *Measurement covariance structure for pseudo landmarks*, 2011. The coordinates are
mean + modes @ scores + pose + noise, with pose a free effect. No matrix over all coordinates is inverted.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.progress import report
from napari_shapemodel.models.pca import Components, principal_components
from napari_shapemodel.shapes.directions import block_power, per_point
from napari_shapemodel.shapes.pose import row_space
from napari_shapemodel.shapes.tangent import TangentSpace

PRIOR_SHAPES = 1.0
"""Each block is drawn to the pooled isotropic value as if by this many shapes, so that none collapses."""

_MAX_CYCLES = 100
_LONGEST_LEAP = 16.0  # SQUAREM's step length, in EM steps
_LARGEST_LOG_CHANGE = 3.0  # of a variance, in one leap
_SPARE_AXES = 8  # carried beyond those needed, so that the subspace iteration converges in one pass
_LEANING = 0.3  # the weight of `_lean_to_the_point`; chosen on synthetic sets with planted noise
_MOST_ABSORBED = 0.9  # keeps that term finite for a point that a mode explains wholly


def weighted_components(data: Floats, noise: Floats, dimension: int) -> Components:
    """The principal components of centred (n_shapes, n_features) `data` once its noise is made white."""
    whitener = block_power(noise, -0.5)
    white = principal_components(_each_point(whitener, data), dimension, overwrite=True)
    modes = _each_point(block_power(noise, 0.5), white.modes)
    lengths = np.linalg.norm(modes, axis=1)
    filters = _each_point(whitener, white.modes) * lengths[:, None]
    return Components(modes / lengths[:, None], filters, white.scores * lengths, white.variances * lengths**2)


def shrunk(blocks: Floats, freedom: float, projectors: Floats) -> Floats:
    """Draw covariance `blocks` with `freedom` degrees of freedom weakly towards their pooled value."""
    pooled = np.einsum("nii->", blocks) / np.einsum("nii->", projectors)
    return np.asarray((freedom * blocks + PRIOR_SHAPES * pooled * projectors) / (freedom + PRIOR_SHAPES))


def point_covariances(rows: Floats, n_dims: int) -> Floats:
    """(n_points, n_dims, n_dims) The diagonal blocks of `rows.T @ rows`, for (n_rows, n_features) `rows`."""
    by_point = rows.reshape(len(rows), rows.shape[1] // n_dims, n_dims).swapaxes(0, 1)
    return by_point.swapaxes(1, 2) @ by_point


class _Whitened(NamedTuple):
    """The likeliest modes for a given noise, where that noise is white.

    There the model is probabilistic PCA with unit noise (Tipping and Bishop, 1999), so the modes are the
    principal `axes` of the `data`, with their `variances`, once the `pose` directions are taken out.
    """

    whitener: Floats
    pose: Floats
    axes: Floats
    variances: Floats
    data: Floats


@dataclass
class NoiseFit:
    """Maximum likelihood for the noise and the modes of centred (n_shapes, n_features) data."""

    space: TangentSpace
    root: Floats
    """Few rows whose cross product is the data's covariance."""
    freedom: float
    noise: Floats
    search: Floats
    """The leading whitened axes, carried from step to step so that each needs only a few products."""

    @staticmethod
    def start(space: TangentSpace, data: Floats, freedom: float, noise: Floats | None = None) -> "NoiseFit":
        root = data
        if len(data) > data.shape[1]:
            values, vectors = np.linalg.eigh(data.T @ data)
            root = np.ascontiguousarray((vectors * np.sqrt(np.maximum(values, 0))).T)
        root = root / np.sqrt(freedom)
        if noise is None:
            noise = shrunk(point_covariances(root, space.mean.shape[1]), freedom, space.projectors)
        return NoiseFit(space, root, freedom, noise, root[:0])

    def estimate(self, n_modes: int, tolerance: float = 2e-5) -> Floats:
        """Run EM from the current noise, extrapolating each pair of steps (Varadhan and Roland's SQUAREM)."""
        projectors = self.space.projectors
        floor = 1e-12 * np.vdot(self.root, self.root) / self.root.shape[1] * projectors
        for cycle in range(_MAX_CYCLES):
            report("Estimating the noise", cycle, _MAX_CYCLES)
            once = self._em_step(self.noise, n_modes) + floor
            twice = self._em_step(once, n_modes) + floor
            # Extrapolating logarithms keeps every block positive.
            start, middle, end = _through(np.log, np.array([self.noise, once, twice]) + self._filler())
            change, bend = middle - start, end - 2 * middle + start
            leap = np.clip(np.linalg.norm(change) / (np.linalg.norm(bend) + 1e-300), 1, _LONGEST_LEAP)
            jump = 2 * leap * change + leap**2 * bend
            jump /= max(1.0, np.abs(jump).max() / _LARGEST_LOG_CHANGE)
            guess = projectors @ _through(np.exp, start + jump) @ projectors
            self.noise = self._em_step(guess, n_modes) + floor
            if np.sqrt(np.mean(jump**2)) < tolerance:
                break
        return self.noise

    def deviance(self, data: Floats, n_modes: int, free_scale: bool) -> float:
        """Minus twice the log-likelihood of held-out (n_shapes, n_features) `data`, up to a constant.

        With `free_scale`, the noise is multiplied by whatever the modes leave over.
        """
        fit, dimension = self._whiten(self.noise, n_modes), self.space.dimension
        rest = 1.0
        if free_scale:
            rest = max((np.vdot(fit.data, fit.data) - fit.variances.sum()) / (dimension - n_modes), 1e-12)
        variances = np.maximum(fit.variances, rest)
        white = _without(_each_point(fit.whitener, data), fit.pose)
        scores = white @ fit.axes.T
        misfit = np.vdot(white, white) / rest + (scores**2 @ (1 / variances - 1 / rest)).sum()
        pose = per_point(fit.whitener, self.space.measured_pose).reshape(len(fit.pose), -1)
        unmeasured = np.eye(self.noise.shape[1]) - self.space.projectors
        volume = np.linalg.slogdet(self.noise + unmeasured)[1].sum() + np.linalg.slogdet(pose @ pose.T)[1]
        return float(
            misfit + len(data) * (volume + np.log(variances / rest).sum() + dimension * np.log(rest))
        )

    def _filler(self) -> Floats:
        """Fills the unmeasured directions, at each block's own scale so that rounding leaves none behind."""
        unmeasured = np.eye(self.noise.shape[1]) - self.space.projectors
        return np.asarray(unmeasured * np.einsum("nii->n", self.noise)[:, None, None])

    def _whiten(self, noise: Floats, n_modes: int) -> _Whitened:
        whitener = block_power(noise, -0.5)
        pose = row_space(per_point(whitener, self.space.measured_pose))
        data = _without(_each_point(whitener, self.root), pose)
        if not n_modes:
            return _Whitened(whitener, pose, data[:0], np.zeros(0), data)
        if len(self.search) < min(n_modes + _SPARE_AXES // 2, *data.shape):
            self.search = np.linalg.svd(data, full_matrices=False)[2][: n_modes + _SPARE_AXES]
        left = np.linalg.qr(data @ self.search.T)[0]
        _, lengths, self.search = np.linalg.svd(left.T @ data, full_matrices=False)
        return _Whitened(whitener, pose, self.search[:n_modes], lengths[:n_modes] ** 2, data)

    def _em_step(self, noise: Floats, n_modes: int) -> Floats:
        """The next estimate of each point's noise block: E[e e'] of its error e, given the data.

        That is the square of the residual, plus the posterior covariance of what was fitted.
        """
        fit, n_dims = self._whiten(noise, n_modes), noise.shape[1]

        # E step, in whitened coordinates. A score's posterior mean is its projection times 1 - 1 / variance,
        # and its posterior variance is that same factor. Pose has no prior, so its factor is 1.
        shrinkage = 1 - 1 / np.maximum(fit.variances, 1)
        fitted_axes = fit.axes * np.sqrt(shrinkage)[:, None]
        # Each mode also takes up one shape's worth of noise in fitting its own direction.
        residuals = _without(fit.data, fitted_axes) * np.sqrt(self.freedom / max(self.freedom - n_modes, 1))
        absorbed = point_covariances(fitted_axes, n_dims)
        expected = point_covariances(np.concatenate([residuals, fit.pose]), n_dims)
        expected += absorbed + _lean_to_the_point(absorbed)

        # M step: undo the whitening, and apply the prior.
        root_of_noise = noise @ fit.whitener
        blocks = root_of_noise @ expected @ root_of_noise.swapaxes(1, 2)
        return shrunk(blocks, self.freedom, self.space.projectors)


def _lean_to_the_point(absorbed: Floats) -> Floats:
    """Our addition to the E step, since pure likelihood lets one point's noise become a mode.

    A point's spread given all the other points is the same either way, so leaning towards that spread keeps
    the noise with the point.
    """
    identity = np.eye(absorbed.shape[1])
    given_the_rest = np.linalg.inv(identity - _MOST_ABSORBED * absorbed)
    return np.asarray(_LEANING * (given_the_rest - identity))


def _each_point(blocks: Floats, rows: Floats) -> Floats:
    return per_point(blocks, rows.reshape(len(rows), *blocks.shape[:2])).reshape(rows.shape)


def _without(rows: Floats, axes: Floats) -> Floats:
    return rows - (rows @ axes.T) @ axes


def _through(function: np.ufunc, blocks: Floats) -> Floats:
    values, axes = np.linalg.eigh(blocks)
    return np.asarray((axes * function(values)[..., None, :]) @ axes.swapaxes(-1, -2))
