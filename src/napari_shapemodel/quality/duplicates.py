"""Shapes that are copies of each other, or far more alike than different specimens ever are."""

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.progress import track
from napari_shapemodel.quality.thresholds import CHANCE, LEAST_NEIGHBOUR_RATIO, SAME_SHAPE

_BATCH = 256


def copies(fingerprints: Floats) -> dict[int, int]:
    """For each row that equals an earlier one, the first such row. Takes n log n time.

    `fingerprints` is (n_shapes, k): a few random projections of the aligned shapes.
    """
    order = np.argsort(fingerprints[:, 0], kind="stable")
    ranked, first = fingerprints[order], order.copy()
    # In a large set, other shapes can fall between two copies on the first projection.
    for gap in (1, 2, 3):
        for at in np.flatnonzero(np.abs(ranked[gap:] - ranked[:-gap]).max(axis=1) < SAME_SHAPE):
            first[[at, at + gap]] = min(first[at], first[at + gap])
    return {int(order[at]): int(first[at]) for at in np.flatnonzero(first != order)}


def near_duplicates(rows: Floats, subjects: Ints, share: float) -> dict[int, int]:
    """Pairs (later, earlier) of different subjects that lie much closer than their next neighbours.

    Among points that fill k dimensions, the nearest neighbour is r times as far as the second nearest,
    or closer, with probability r^k (Facco et al. 2017). So few points, or few true modes, raise the bar.
    A pair must also be closer than `share` of the usual distance to the nearest neighbour.
    """
    rows = rows - np.median(rows, axis=0)
    rows = (rows / np.abs(rows).max()).astype(np.float32)
    squares = (rows**2).sum(axis=1)
    nearest, distances = np.empty(len(rows), dtype=int), np.empty((len(rows), 2))
    for start in track(range(0, len(rows), _BATCH), "Looking for duplicates"):
        part = slice(start, start + _BATCH)
        between = (-2 * rows[part]) @ rows.T
        between += squares
        between[subjects[part, None] == subjects] = np.inf
        nearest[part] = between.argmin(axis=1)
        closest = np.arange(len(between)), nearest[part]
        distances[part, 0], between[closest] = between[closest], np.inf
        distances[part, 1] = between.min(axis=1)
    distances = np.sqrt((distances + squares[:, None]).clip(1e-6 * np.median(squares) + 1e-30, 1e30))
    ratios = np.log(distances[:, 1] / distances[:, 0])
    typical = np.median(ratios)
    close = ratios * np.log(2) > -np.log(CHANCE) * typical
    close &= (ratios > np.log(LEAST_NEIGHBOUR_RATIO)) & (distances[:, 0] < share * np.median(distances[:, 0]))
    return {
        int(row): int(nearest[row]) for row in np.flatnonzero(close & close[nearest]) if nearest[row] < row
    }
