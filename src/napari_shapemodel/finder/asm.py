"""The Active Shape Model of Cootes and Taylor: grey-level profiles along the normals, coarse to fine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.finder.cascade import Iterate
from napari_shapemodel.finder.examples import Example
from napari_shapemodel.finder.features import View
from napari_shapemodel.finder.kernels import Complexes, Singles
from napari_shapemodel.finder.prior import NormalisedPrior, outer
from napari_shapemodel.finder.pyramid import Pyramid
from napari_shapemodel.shapes.scheme import Scheme

_STEPS = (0.08, 0.05, 0.03, 0.018, 0.01)  # radii between the samples of a profile, a level
_HALF = 6  # samples to each side of the point
_SEARCH = 3
_SIDEWAYS = np.array([-1.5, 0.0, 1.5])
_ITERATIONS = 4
_SHRINK = 0.2
_ACROSS, _ALONG = 0.7, 3.0  # the error of a clear match, in samples
_FINEST = 1.0  # pixels


@dataclass(frozen=True, eq=False)
class ActiveShape:
    """A Gaussian model of each contour point's profile, at each level.

    Attributes
    ----------
    links : (n, 3)
        Each point that has a normal, and its neighbours before and after.
    reaches : (n_levels,)
        The distance between samples, in radii.
    means, whitenings : (n_levels, n, length) and (n_levels, n, length, length)
    """

    links: Ints
    reaches: Floats
    means: Singles
    whitenings: Singles

    def steps(
        self, view: View, prior: NormalisedPrior, shape: Complexes, pins: Complexes, stages: slice
    ) -> Iterator[Iterate]:
        """Move each point to its best match along the normal, then fit the shape model; and again."""
        points, length = self.links[:, 0], self.means.shape[2]
        for reach, means, whitenings in zip(
            self.reaches[stages], self.means[stages], self.whitenings[stages], strict=True
        ):
            for _ in range(_ITERATIONS):
                step = reach * abs(prior.axis(shape))
                normals = _normals(shape, self.links)
                slopes = _slopes(view.pyramid, shape[points], normals, step, length // 2 + _SEARCH)
                profiles = _normalised(sliding_window_view(slopes, length, axis=2), slopes).mean(axis=1)
                costs = (((profiles - means[:, None]) @ whitenings) ** 2).sum(axis=2)
                # Weighing the candidates gives a position between samples, and its uncertainty.
                chances = np.exp((costs.min(axis=1, keepdims=True) - costs) / 2)
                chances /= chances.sum(axis=1, keepdims=True)
                offsets = np.arange(-_SEARCH, _SEARCH + 1)
                moves = chances @ offsets
                variances = np.maximum(chances @ offsets**2 - moves**2, 0)
                seen, covariances = np.full(len(shape), np.nan, complex), np.zeros((len(shape), 2, 2))
                seen[points] = shape[points] + moves * step * normals
                across = outer(normals * np.sqrt(_ACROSS**2 + 2 * variances))
                covariances[points] = step**2 * (across + outer(1j * _ALONG * normals))
                shape = prior.map_estimate(seen, covariances, pins)
                yield Iterate(shape, (np.sqrt(variances + moves**2) / offsets.std())[prior.nearest(points)])


def contour_links(scheme: Scheme) -> Ints:
    """(n, 3) Each point on a contour, and its neighbours there; an open end is its own neighbour."""
    links: dict[int, tuple[int, int, int]] = {}
    for contour in scheme.contours:
        run = contour.points
        ring = (run[-1], *run, run[0]) if contour.closed else (run[0], *run, run[-1])
        links = {point: (point, ring[at], ring[at + 2]) for at, point in enumerate(run)} | links
    if not links:
        raise InputError(
            "The Active Shape Model searches across contours, and the scheme has none; "
            "say which points form a contour, or use the cascade."
        )
    return np.array(sorted(links.values()))


def reaches_for(examples: Sequence[Example]) -> Floats:
    """The distance between samples at each level; for a small shape, not less than its pixels can show."""
    return np.array(_STEPS).clip(_FINEST / float(np.median([abs(example.axis) for example in examples])))


def profiles_of(pyramid: Pyramid, example: Example, links: Ints, reaches: Floats) -> Singles:
    """(n_levels, n, 3, length) The profiles at each point and to both sides of it."""
    points, normals = example.points[links[:, 0]], _normals(example.points, links)
    slopes = np.array(
        [_slopes(pyramid, points, normals, step * abs(example.axis), _HALF) for step in reaches]
    )
    return np.array([_normalised(level[:, :, None], level)[:, :, 0] for level in slopes])


def train_active_shapes(
    examples: Sequence[Example], profiles: Sequence[Singles], links: Ints
) -> list[ActiveShape]:
    """One model without each fold, and last the one from every example."""
    stack = np.array(profiles, float)
    placed = np.array([example.placed[links[:, 0]] for example in examples])
    folds = np.array([example.fold for example in examples])
    models = []
    for fold in range(folds[-1] + 2):
        used = placed & (folds != fold)[:, None]
        weights = np.where(used.any(axis=0), used, placed).astype(float)
        weights /= weights.sum(axis=0) * len(_SIDEWAYS)
        means = np.einsum("en,elnsk->lnk", weights, stack)
        deviations = (stack - means[:, :, None]) * np.sqrt(weights)[:, None, :, None, None]
        rows = np.moveaxis(deviations, 0, 2).reshape(*means.shape[:2], -1, means.shape[2])
        covariances = rows.swapaxes(2, 3) @ rows
        floor = _SHRINK * np.einsum("lnkk->l", covariances) / means[0].size + 1e-3
        whitenings = np.linalg.cholesky(
            np.linalg.inv(covariances + floor[:, None, None, None] * np.eye(2 * _HALF))
        )
        models.append(
            ActiveShape(links, reaches_for(examples), means.astype(np.float32), whitenings.astype(np.float32))
        )
    return models


def _normals(shape: Complexes, links: Ints) -> Complexes:
    return np.asarray(1j * np.exp(1j * np.angle(shape[links[:, 2]] - shape[links[:, 1]])))


def _slopes(pyramid: Pyramid, points: Complexes, normals: Complexes, step: float, half: int) -> Singles:
    """(n, 3, 2 half) The change of grey along each normal, on three parallel lines."""
    offsets = step * (np.arange(-half, half + 1) + 1j * _SIDEWAYS[:, None])
    return np.diff(pyramid.values(points[:, None, None] + normals[:, None, None] * offsets, step))


def _normalised(profiles: Singles, everywhere: Singles) -> Singles:
    """Free (n, 3, n_positions, length) profiles of contrast, without blowing up flat ones."""
    floor = 0.1 * np.abs(everywhere).mean() + 1e-12
    return np.asarray(profiles / (np.abs(profiles).mean(axis=-1, keepdims=True) + floor))
