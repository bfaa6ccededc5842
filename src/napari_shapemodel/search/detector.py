"""The global search: a coarse template of the whole shape, tried at every position, size and rotation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_shapemodel.base.arrays import Bools, Floats, Ints
from napari_shapemodel.search.examples import Example, fold_bounds, jittered, normal
from napari_shapemodel.search.features import Field
from napari_shapemodel.search.kernels import N_CHANNELS, Complexes, Singles
from napari_shapemodel.search.layout import Layout
from napari_shapemodel.search.picture import Picture
from napari_shapemodel.search.ridge import ridge

_CELL = 0.2  # radii
_NODE_SPACING = 0.32
_CONTEXT = 1.0
_TURNS = np.exp(2j * np.pi * np.arange(32) / 32)
_TURN_SLACK = np.radians(30)
_SIZE_STEP = 1.14
_SIZES_SEEN = (1.0, 0.55, 1.6)
_ROWS = 3000
_MOST_ROWS_AN_IMAGE = 400
_PENALTY = 4.0
_PEAKS_A_SIZE = 12
_MOST_CELLS = 400  # along the side of an image
_BAND = 64


class Scene(NamedTuple):
    """What the detector learns from in one picture: its fields for shapes of the `_SIZES_SEEN`."""

    fields: Sequence[Field]
    corners: Complexes
    extent: float

    @staticmethod
    def of(picture: Picture, example: Example) -> "Scene":
        axis, centre = example.axis, example.points.mean()
        offsets = picture.corners - centre
        # Far more of a large image than this adds memory and nothing to learn.
        corners = centre + offsets * min(1, 20 * abs(axis) / np.abs(offsets).max())
        fields = [Field.covering(picture, corners, axis * size * _CELL, 3) for size in _SIZES_SEEN]
        return Scene(fields, corners, picture.extent)


class Poses(NamedTuple):
    """Places where the shape may lie, best first."""

    centres: Complexes
    axes: Complexes
    scores: Floats

    def shapes(self, layout: Layout) -> Complexes:
        return self.centres[:, None] + self.axes[:, None] * layout.mean


@dataclass(frozen=True, eq=False)
class Detector:
    """A linear template, and the poses of the shapes that it learnt from.

    Attributes
    ----------
    nodes : (n_nodes,)
        Where the template looks, in the shape's frame.
    weights : (n_nodes * 8 + 1,)
    radii, shares : (2,)
        The least and the greatest radius, in pixels and as a share of the image's extent.
    usual : (32,)
        Which rotations are near one that was seen.
    """

    nodes: Complexes
    weights: Singles
    radii: Floats
    shares: Floats
    usual: Bools

    def poses(self, picture: Picture, usual: bool = True) -> Poses:
        """The peaks of the template's response, among the usual rotations or the others."""
        turns = _TURNS[self.usual == usual]
        kernel = self._kernel(turns)
        found = []
        for radius in self._radii(picture.extent):
            field = Field.covering(picture, picture.corners, complex(radius * _CELL), 2)
            responses = _correlate(field.cells.astype(np.float32), kernel) + self.weights[-1]
            rows, columns = _peaks(responses.max(axis=2))
            best = responses[rows, columns].argmax(axis=1)
            centres = field.origin + field.step * (columns + 1j * rows)
            found.append((centres, radius * turns[best], responses[rows, columns, best]))
        centres, axes, scores = (np.concatenate(part) for part in zip(*found, strict=True))
        order = np.argsort(-scores, kind="stable")
        return Poses(centres[order], axes[order], scores[order].astype(float))

    def check(self) -> None:
        """Raise ValueError or IndexError if the arrays do not fit each other."""
        self._kernel(_TURNS[self.usual])
        if not min(*self.radii, *self.shares) > 0:
            raise ValueError("a size is not positive")

    def _radii(self, extent: float) -> Floats:
        """Sizes to try: the image may be the same view at another resolution, or another crop of it."""
        least = max(min(0.45 * self.shares[0] * extent, 0.65 * self.radii[0]), 0.25 * self.shares[0] * extent)
        most = max(1.6 * self.shares[1] * extent, min(1.5 * self.radii[1], 0.5 * extent))
        least = max(least, min(extent / (_MOST_CELLS * _CELL), 0.8 * self.shares[0] * extent))
        return np.geomspace(least, most, int(np.log(most / least) / np.log(_SIZE_STEP)) + 2)

    def _kernel(self, turns: Complexes) -> Singles:
        """(side, side, 8, n_turns) The template at each rotation, spread onto whole cells."""
        half = int(np.abs(self.nodes).max() / _CELL) + 1
        weights = self.weights[:-1].reshape(-1, N_CHANNELS)
        places, line = turns[:, None] * self.nodes / _CELL, np.arange(-half, half + 1)[:, None]
        across, down = (
            np.maximum(1 - np.abs(axis[:, None] - line), 0) for axis in (places.real, places.imag)
        )
        channels = np.arange(N_CHANNELS)
        apart = channels[:, None] - channels + np.angle(turns)[:, None, None] * N_CHANNELS / (2 * np.pi)
        steered = weights @ np.maximum(1 - np.abs((apart + 4) % N_CHANNELS - 4), 0)
        rows = across[:, None] * down[:, :, None]
        return np.asarray(np.moveaxis(rows @ steered[:, None], 0, -1), np.float32)


def train_detectors(examples: Sequence[Example], scenes: Sequence[Scene], layout: Layout) -> list[Detector]:
    """One detector without each fold, and last the one from every example."""
    line = np.arange(-12, 13) * _NODE_SPACING
    nodes = (line + 1j * line[:, None]).ravel()
    nodes = nodes[np.argsort(np.abs(nodes[:, None] - layout.mean).min(axis=1), kind="stable")[:200]]
    nodes = nodes[np.abs(nodes[:, None] - layout.mean).min(axis=1) < _CONTEXT]

    rng = np.random.default_rng(0)
    each = 5 * max(min(_MOST_ROWS_AN_IMAGE, _ROWS // len(examples)) // 5, 4)
    looks = np.empty((len(examples), 5, each // 5, len(nodes) * N_CHANNELS), np.float32)
    targets = np.empty(looks.shape[:3])
    for example, scene, own_looks, own_targets in zip(examples, scenes, looks, targets, strict=True):
        centre, shape = example.points.mean(), (each // 5,)
        first, right, below, _ = scene.corners
        # Groups of frames: on the shape, beside it, and anywhere at each size.
        groups = [(0, centre + example.axis * spread * normal(rng, shape), 1.0) for spread in (0.05, 0.4)]
        for index, size in enumerate(_SIZES_SEEN):
            anywhere = first + rng.random(shape) * (right - first) + rng.random(shape) * (below - first)
            groups.append((index, anywhere, size))
        for group, (index, centres, size) in enumerate(groups):
            axes = example.axis * size * np.exp(0.2 * min(group, 1) * normal(rng, shape))
            scene.fields[index].describe(jittered(centres, axes, rng), nodes, own_looks[group])
            distances = np.abs(centres - centre) ** 2 + np.abs(axes - example.axis) ** 2
            own_targets[group] = np.exp(-distances / (2 * abs(0.15 * example.axis) ** 2))
    weights, _ = ridge(
        looks.reshape(targets.size, -1),
        targets.reshape(-1, 1),
        fold_bounds(examples, examples[-1].fold + 1, each),
        _PENALTY / np.sqrt(len(examples)),
    )
    axes = np.array([example.axis for example in examples])
    radii, shares = np.abs(axes), np.abs(axes) / [scene.extent for scene in scenes]
    usual = np.abs(np.angle(_TURNS[:, None] / axes)).min(axis=1) <= _TURN_SLACK
    radii, shares = np.quantile([radii, shares], [0, 1], axis=1).T
    return [Detector(nodes, own[:, 0], radii, shares, usual) for own in weights]


def _correlate(cells: Singles, kernel: Singles) -> Singles:
    """(rows, columns, n_turns) One matrix product serves every row of the kernel and every rotation."""
    side, (height, width) = len(kernel), cells.shape[:2]
    padded = np.pad(cells, [(0, 0), (side // 2, side // 2), (0, 0)]).reshape(height, -1)
    windows = sliding_window_view(padded, side * N_CHANNELS, axis=1)[:, ::N_CHANNELS]
    matrices = kernel.reshape(side, side * N_CHANNELS, -1)
    total = np.zeros((height + side - 1, width, kernel.shape[3]), np.float32)
    stacked = np.concatenate(matrices, axis=1)
    for top in range(0, height, _BAND):
        band = windows[top : top + _BAND]
        parts = (band.reshape(-1, band.shape[2]) @ stacked).reshape(len(band), width, side, -1)
        for row in range(side):
            total[top + side - 1 - row :][: len(band)] += parts[:, :, row]
    return total[side // 2 :][:height]


def _peaks(response: Singles) -> tuple[Ints, Ints]:
    from scipy.ndimage import maximum_filter

    rows, columns = np.nonzero(response == maximum_filter(response, 3))
    best = np.argsort(-response[rows, columns], kind="stable")[:_PEAKS_A_SIZE]
    return rows[best], columns[best]
