"""The outlines of the regions of a mask or label image."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.outlines import area

_MOST_REGIONS = 5000
_DUST = 1e-3


def trace_mask(mask: ArrayLike, name: str = "The mask") -> list[Floats]:
    """Trace the outer edge of each connected region of one value.

    Holes are ignored, as are regions a thousandth the size of the largest. A mask with soft edges,
    such as a JPEG or a map of probabilities, is cut at half its range. The background is the value in all
    four corners, or else the lowest.

    Parameters
    ----------
    mask : array_like, (rows, columns)
        The image.
    name : str
        What to call it in an error.

    Returns
    -------
    list of ndarray
        (k, 2) polygons of (x, y), largest first.

    Examples
    --------
    >>> mask = np.zeros((9, 9))
    >>> mask[2:5, 1:8] = 1
    >>> (outline,) = trace_mask(mask)
    >>> outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
    ([0.5, 1.5], [7.5, 4.5])
    """
    from scipy.ndimage import find_objects
    from skimage.measure import find_contours, label

    labels = _labels(np.asarray(mask), name)
    corners = labels[[0, 0, -1, -1], [0, -1, 0, -1]]
    background = corners[0] if (corners == corners[0]).all() else labels.min()
    regions = label(labels, background=int(background), connectivity=2)
    sizes = np.bincount(regions[regions > 0])
    boxes = find_objects(regions)
    outlines = []
    for region in np.argsort(-sizes, kind="stable")[: min(len(boxes), _MOST_REGIONS)]:
        if sizes[region] < _DUST * sizes.max():
            break
        rows, columns = boxes[region - 1]
        edges = find_contours(np.pad(regions[rows, columns] == region, 1), 0.5, fully_connected="high")
        outer = max(edges, key=lambda edge: abs(area(edge)))
        outlines.append(_without_stairs(outer[:-1, ::-1]) + np.array([columns.start - 1, rows.start - 1]))
    return outlines


def _labels(mask: NDArray[Any], name: str) -> NDArray[Any]:
    """The mask as whole numbers, one a structure."""
    if mask.ndim != 2 or not mask.size or mask.dtype.kind not in "buif":
        raise InputError(f"{name} has shape {mask.shape}; give a mask as (rows, columns) of numbers.")
    if mask.dtype.kind == "b":
        return mask.astype(np.uint8)
    mask = np.nan_to_num(mask) if mask.dtype.kind == "f" else mask
    low, high = float(mask.min()), float(mask.max())
    between = (mask > low) & (mask < high)
    if count := np.count_nonzero(between):
        # Labels between the lowest and the highest fill regions. Soft edges and noise do not.
        flat = between[1:, 1:] & (mask[1:, 1:] == mask[:-1, 1:]) & (mask[1:, 1:] == mask[1:, :-1])
        if np.count_nonzero(flat) > 0.6 * count:
            return mask if mask.dtype.kind != "f" else np.unique(mask, return_inverse=True)[1]
        if np.mean(np.abs(mask - (low + high) / 2) < 0.3 * (high - low)) > 0.25:
            raise InputError(f"{name} is a picture of many greys, not a mask; choose the segmentations.")
    return (mask > (low + high) / 2).astype(np.uint8)


def _without_stairs(outline: Floats) -> Floats:
    """Even out the pixels' steps, which would lengthen slanting edges and tilt their normals."""
    return (np.roll(outline, 1, axis=0) + 2 * outline + np.roll(outline, -1, axis=0)) / 4
