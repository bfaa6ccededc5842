"""Sums over groups of rows."""

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints


def group_means(values: Floats, groups: Ints) -> Floats:
    """(n_groups, ...) The mean of the rows of `values` in each group; groups are numbered from 0."""
    counts = np.bincount(groups)
    sums = np.add.reduceat(values[np.argsort(groups, kind="stable")], np.cumsum(counts) - counts)
    return np.asarray(sums / counts.reshape(-1, *[1] * (values.ndim - 1)))


def observer_effects(values: Floats, images: Ints, observers: Ints) -> tuple[Floats, Floats, int]:
    """Fit (n_shapes, ...) `values` as image + observer, also where not everyone annotated every image.

    Returns each observer's bias from their average, the residuals, and the residuals' degrees of freedom.
    """
    design = np.eye(observers.max() + 1)[observers]
    design -= group_means(design, images)[images]
    deviations = (values - group_means(values, images)[images]).reshape(len(values), -1)
    bias, _, rank, _ = np.linalg.lstsq(design, deviations, rcond=1e-9)
    residuals = (deviations - design @ bias).reshape(values.shape)
    return bias.reshape(-1, *values.shape[1:]), residuals, len(values) - int(images.max() + 1) - int(rank)
