"""Follow an edge of the radiograph from one click to the next.

The least-cost path of Mortensen and Barrett's intelligent scissors, found on a reduced crop, so that its
time does not depend on the size of the image.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from skimage.graph import route_through_array

from napari_shapemodel.base.arrays import Floats

_MOST_CELLS = 200
_LEAST_MARGIN = 16
_SAMPLES_A_CELL = 3


@dataclass(frozen=True, eq=False)
class LiveWire:
    """Paths along the edges of a (rows, columns) image."""

    pixels: NDArray[Any]

    def path(self, start: ArrayLike, end: ArrayLike) -> Floats:
        """(k, 2) The (x, y) pixels along the edge from `start` to `end`, which are its first and last rows.

        Where there is no edge, or a click is off the image, the path is straight.
        """
        clicks = np.array([start, end], dtype=float)
        size = np.array(self.pixels.shape[1::-1])
        if not ((clicks >= -0.5) & (clicks <= size - 0.5)).all():
            return clicks
        margin = max(0.6 * float(np.linalg.norm(clicks[1] - clicks[0])), _LEAST_MARGIN)
        low = np.maximum(clicks.min(axis=0) - margin, 0).astype(int)
        high = np.minimum(clicks.max(axis=0) + margin + 1, size).astype(int)
        cells, cell_size, centre = _reduced(self.pixels[low[1] : high[1], low[0] : high[0]])
        if cells.size == 0 or cells.min() == cells.max():
            return clicks
        ends = np.rint((clicks - low - centre) / cell_size)[:, ::-1].astype(int)
        first, last = map(tuple, np.clip(ends, 0, np.array(cells.shape) - 1))
        route, _ = route_through_array(_cost(cells, first, last), first, last)
        smooth = ndimage.gaussian_filter1d(np.array(route, dtype=float), 1.5, axis=0, mode="nearest")
        return np.vstack([clicks[0], smooth[2:-2, ::-1] * cell_size + low + centre, clicks[1]])


def _reduced(crop: NDArray[Any]) -> tuple[Floats, int, float]:
    """Block sums of the crop, the pixels a block, and the first block's centre."""
    wanted = -(-max(crop.shape) // _MOST_CELLS)
    stride = -(-wanted // _SAMPLES_A_CELL)
    block = -(-wanted // stride)
    samples = np.nan_to_num(crop[::stride, ::stride].astype(np.float32))
    rows, columns = samples.shape[0] // block, samples.shape[1] // block
    cells = np.zeros((rows, columns))
    for row, column in np.ndindex(block, block):
        cells += samples[row::block, column::block][:rows, :columns]
    return cells, stride * block, stride * (block - 1) / 2


def _cost(cells: Floats, first: tuple[int, ...], last: tuple[int, ...]) -> Floats:
    gradient = ndimage.gaussian_gradient_magnitude(cells, 1.2, mode="nearest")
    crest = ndimage.maximum_filter(gradient, 7)
    # An edge stronger than the one clicked on is no cheaper, so that a nearby implant does not draw the path.
    clicked = max(min(crest[first], crest[last]), 1e-3 * crest.max())
    return np.asarray((0.1 + gradient / np.maximum(crest, clicked)) ** -2)
