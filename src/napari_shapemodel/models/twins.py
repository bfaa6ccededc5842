"""Shapes that are copies of each other, or far more alike than different specimens ever are."""

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.progress import track

SAME = 1e-6
"""Shapes of unit size that are closer than this are copies."""
CHANCE = 1e-3
"""How rarely a neighbour that counts as a twin comes so close by chance."""


def copies(fingerprints: Floats) -> dict[int, int]:
    """For each row that equals an earlier one, the first such row. Takes n log n time.

    `fingerprints` is (n_shapes, k): a few random projections of the aligned shapes.
    """
    order = np.argsort(fingerprints[:, 0], kind="stable")
    ranked, found = fingerprints[order], {}
    first = order.copy()
    # In a large set, other shapes can fall between two copies on the first projection.
    for gap in (1, 2, 3):
        for at in np.flatnonzero(np.abs(ranked[gap:] - ranked[:-gap]).max(axis=1) < SAME):
            first[[at, at + gap]] = min(first[at], first[at + gap])
            found[at] = found[at + gap] = True
    return {int(order[at]): int(first[at]) for at in found if first[at] != order[at]}


def near_twins(rows: Floats, subjects: Ints, share: float) -> dict[int, int]:
    """Pairs (later, earlier) of different subjects that lie much closer than their next neighbours.

    Among points that fill k dimensions, the nearest neighbour is r times as far as the second nearest,
    or closer, with probability r^k (Facco et al. 2017). So few points, or few true modes, raise the bar.
    A pair must also be closer than `share` of the usual distance to the nearest neighbour.
    """
    rows = rows - np.median(rows, axis=0)
    squares = (rows**2).sum(axis=1)
    nearest, distances = np.empty(len(rows), dtype=int), np.empty((len(rows), 2))
    for start in track(range(0, len(rows), 500), "Looking for duplicates"):
        part = slice(start, start + 500)
        between = squares[part, None] + squares - 2 * rows[part] @ rows.T
        between[subjects[part, None] == subjects] = np.inf
        nearest[part] = between.argmin(axis=1)
        distances[part] = np.sqrt(np.partition(between, 1, axis=1)[:, :2].clip(1e-30, 1e300))
    ratios = np.log(distances[:, 1] / distances[:, 0])
    typical = np.median(ratios)
    twin = ratios * np.log(2) > -np.log(CHANCE) * typical
    twin &= (ratios > np.log(1.6)) & (distances[:, 0] < share * np.median(distances[:, 0]))
    return {int(row): int(nearest[row]) for row in np.flatnonzero(twin & twin[nearest]) if nearest[row] < row}
