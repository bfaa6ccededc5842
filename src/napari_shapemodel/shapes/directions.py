"""The directions in which each point is measured.

Thacker and Ragheb, *Measurement covariance structure for pseudo landmarks*, 2011.
"""

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.shapes.scheme import Kind, Scheme
from napari_shapemodel.shapes.vectors import unit

_SURFACE_NEIGHBOURS = 8


def tangents(points: Floats, scheme: Scheme) -> Floats:
    """(..., n_points, n_dims) Unit chords between each point's neighbours on its first contour.

    They are zero for a point on no contour, and where the neighbours coincide.
    """
    before, after = np.arange(scheme.n_points), np.arange(scheme.n_points)
    for contour in reversed(scheme.contours):
        run = [index for index in contour.points if scheme.kinds[index] is not Kind.DERIVED]
        before[run] = (run[-1:] if contour.closed else run[:1]) + run[:-1]
        after[run] = run[1:] + (run[:1] if contour.closed else run[-1:])
    return unit(points[..., after, :] - points[..., before, :])


def surface_normals(shape: Floats, scheme: Scheme) -> Floats:
    """(n_points, 3) Unit normals of the plane through each point's mesh neighbours, or its nearest points."""
    from scipy.spatial import KDTree

    if shape.shape[1] != 3:
        raise InputError("Surface points need 3D data; mark them as contour points or landmarks.")
    known = shape[scheme.independent]
    patches = known[KDTree(known).query(shape, k=min(_SURFACE_NEIGHBOURS + 1, len(known)))[1]]
    patches -= patches.mean(axis=1, keepdims=True)
    scatter = patches.swapaxes(1, 2) @ patches
    ends = scheme.neighbours[np.isin(scheme.neighbours, scheme.independent).all(axis=1)]
    own, other = np.concatenate([ends, ends[:, ::-1]]).T
    spokes = shape[other] - shape[own]
    sums, products = np.zeros(shape.shape), np.zeros(scatter.shape)
    np.add.at(sums, own, spokes)
    np.add.at(products, own, _outer(spokes))
    degree = np.bincount(own, minlength=len(shape))[:, None, None]
    scatter = np.where(degree >= 3, products - _outer(sums) / (degree + 1), scatter)
    return np.linalg.eigh(scatter)[1][..., 0]


def construction_lines(points: Floats, scheme: Scheme) -> Floats:
    """(..., n_points, n_dims) The unit direction of each constructed point's line; zero for other points."""
    lines = np.zeros(points.shape)
    for rule in scheme.constructions:
        line = points[..., rule.end, :] - points[..., rule.start, :]
        if rule.fraction is not None:
            if points.shape[-1] != 2:
                raise InputError(
                    f"Point {scheme.names[rule.point]!r} is built on a perpendicular, which 3D leaves "
                    "undefined; build it on the line through two landmarks."
                )
            line = line[..., ::-1] * (-1, 1)
        lines[..., rule.point, :] = line
    return unit(lines)


def measured_directions(mean: Floats, scheme: Scheme) -> Floats:
    """(n_points, n_dims, n_dims) For each point, the projector onto the directions that it measures."""
    n_dims = mean.shape[1]
    projectors = np.tile(np.eye(n_dims), (len(mean), 1, 1))
    on_contour, constructed = scheme.is_kind(Kind.CONTOUR), scheme.is_kind(Kind.CONSTRUCTED)
    along = np.where(constructed[:, None], construction_lines(mean, scheme), tangents(mean, scheme))
    if len(undefined := np.flatnonzero((on_contour | constructed) & ~along.any(axis=1))):
        raise InputError(
            f"Point {listed([scheme.names[index] for index in undefined])} has no direction, because the "
            "points that set it coincide; add points to its contour, or make it a landmark."
        )
    projectors[on_contour] -= _outer(along[on_contour])
    projectors[constructed] = _outer(along[constructed])
    if (on_surface := scheme.is_kind(Kind.SURFACE)).any():
        projectors[on_surface] = _outer(surface_normals(mean, scheme)[on_surface])
    projectors[scheme.is_kind(Kind.DERIVED)] = 0
    return projectors


def per_point(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply each point of (n_shapes, n_points, n_dims) `vectors` by its own symmetric matrix."""
    result = np.empty(vectors.shape)
    np.matmul(vectors.swapaxes(0, 1), matrices, out=result.swapaxes(0, 1))
    return result


def block_power(blocks: Floats, power: float) -> Floats:
    """A power of symmetric (..., n_dims, n_dims) blocks, in which directions without variance stay zero."""
    values, axes = np.linalg.eigh(blocks)
    kept = values > 1e-12 * values[..., -1:]
    powers = np.where(kept, values, 1.0) ** power * kept
    return np.asarray((axes * powers[..., None, :]) @ axes.swapaxes(-1, -2))


def _outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]
