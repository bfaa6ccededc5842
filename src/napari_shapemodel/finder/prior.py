"""The shape that is sought: its mean, how it varies, and the frames that a placed copy gives its points."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.finder.kernels import Complexes
from napari_shapemodel.finder.pyramid import as_complex, as_pairs
from napari_shapemodel.models.posterior import ShapePrior, learn_prior

_NEIGHBOURHOOD = 0.35
_GLOBAL_SHARE = 0.02
_FLEX = 0.015
_FLEX_WIDTH = 0.25
_FLEX_BUMPS = 24
_NOISE = 0.004


@dataclass(frozen=True, eq=False)
class NormalisedPrior:
    """A prior whose mean is centred and has a radius of 1."""

    gaussian: ShapePrior

    @staticmethod
    def of(prior: ShapePrior, like: "NormalisedPrior | None" = None) -> "NormalisedPrior":
        """Bring `prior` to a radius of 1; with `like`, turn it to lie as that does."""
        mean = as_complex(prior.mean - prior.mean.mean(axis=0))
        turn = np.exp(1j * np.angle(np.vdot(mean, like.mean))) if like else 1 + 0j
        factor = turn / np.sqrt(np.mean(np.abs(mean) ** 2))
        noise = turned(prior.noise, np.array([factor])) + _NOISE**2 * np.eye(2)
        return NormalisedPrior(
            ShapePrior(as_pairs(mean * factor), as_pairs(as_complex(prior.basis) * factor), noise)
        )

    @staticmethod
    def learn(shapes: Complexes, like: "NormalisedPrior | None" = None) -> "NormalisedPrior":
        """From complete (n_shapes, n_points) shapes, with room for small local departures from them."""
        plain = NormalisedPrior.of(learn_prior(as_pairs(shapes)), like)
        bumps = closeness(
            plain.mean[spread_out(plain.mean, _FLEX_WIDTH, _FLEX_BUMPS)], plain.mean, _FLEX_WIDTH
        )
        bumps *= _FLEX / np.sqrt((bumps**2).sum(axis=0) + 1e-3)
        basis = np.concatenate([plain.gaussian.basis, as_pairs(np.concatenate([bumps, 1j * bumps]))])
        return NormalisedPrior(replace(plain.gaussian, basis=basis))

    @cached_property
    def mean(self) -> Complexes:
        return as_complex(self.gaussian.mean)

    def axis(self, points: Complexes) -> complex:
        """The x axis of a whole shape: its length is the radius, its angle the rotation."""
        return complex(np.vdot(self.mean, points)) / len(points)

    def axes(self, points: Complexes) -> Complexes:
        """(n_points,) Each point's x axis, from its neighbourhood, so that it turns with a bending part."""
        return np.asarray(self._local_fit @ points[self._anchors])

    def nearest(self, among: Ints) -> Ints:
        """(n_points,) For each point, the position in `among` of the nearest of those points."""
        return np.asarray(np.abs(self.mean[:, None] - self.mean[among]).argmin(axis=1))

    def completed(self, shape: Complexes) -> Complexes:
        """`shape` with its NaN points filled in."""
        return as_complex(self.gaussian.condition(as_pairs(shape)).points)

    def map_estimate(self, seen: Complexes, covariances: Floats, pins: Complexes) -> Complexes:
        """The most probable shape, given where points were `seen` and the exact `pins`; NaN for neither."""
        pinned = ~np.isnan(pins)
        given = as_pairs(np.where(pinned, pins, seen))
        return as_complex(
            self.gaussian.condition(given, np.where(pinned[:, None, None], 0, covariances)).points
        )

    @cached_property
    def _anchors(self) -> Ints:
        return spread_out(self.mean, 0.0, 200)

    @cached_property
    def _local_fit(self) -> Complexes:
        anchors = self.mean[self._anchors]
        weights = closeness(self.mean, anchors, _NEIGHBOURHOOD) + _GLOBAL_SHARE
        offsets = anchors - (weights @ anchors / weights.sum(axis=1))[:, None]
        return np.asarray(weights * offsets.conj() / (weights * np.abs(offsets) ** 2).sum(axis=1)[:, None])


def closeness(first: Complexes, second: Complexes, width: float) -> Floats:
    """(n_first, n_second) A Gaussian of the distance between points."""
    return np.asarray(np.exp(-0.5 * np.abs((first[:, None] - second) / width) ** 2))


def spread_out(points: Complexes, spacing: float, most: int) -> Ints:
    """The indices of up to `most` points that cover the rest, each over `spacing` from the others."""
    chosen = [int(np.abs(points - points.mean()).argmax())]
    distances = np.abs(points - points[chosen[0]])
    while len(chosen) < most and (distances.max() > spacing or len(chosen) < min(3, len(points))):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.abs(points - points[chosen[-1]]))
    return np.unique(chosen)


def turned(covariances: Floats, axes: Complexes) -> Floats:
    """Carry (n, 2, 2) covariances from frames with these x axes to the image."""
    matrix = np.stack([as_pairs(axes), as_pairs(1j * axes)], axis=-1)
    return np.asarray(matrix @ covariances @ matrix.swapaxes(-1, -2))


def outer(offsets: Complexes) -> Floats:
    """(...,) offsets to their (..., 2, 2) outer products."""
    pairs = as_pairs(offsets)
    return pairs[..., :, None] * pairs[..., None, :]
