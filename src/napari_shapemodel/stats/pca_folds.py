"""The errors of left-out shapes under PCA, without building a model for each fold.

Alignment and decomposition are still repeated in full. The saving is that an error needs only the
components of two vectors along the modes, and never the modes themselves.
"""

from collections.abc import Iterator

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.progress import quietly, track
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.pca import NOISE_FLOOR
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.procrustes import centre, procrustes_mean
from napari_shapemodel.shapes.tangent import TangentSpace

_LARGEST = 1000  # scipy's LAPACK calls hold the interpreter's lock, and larger ones would stall the panel


def applies(model: ShapeModel, shapes: Landmarks) -> bool:
    """Whether distances between points follow from distances in the tangent space."""
    plain = not shapes.scheme.has_pseudo_landmarks
    square = not (np.ptp(np.abs(shapes.corrections()), axis=1) > 0).any()
    default = model.space.projection == "partial"
    small = min(len(shapes), model.offset.size) <= _LARGEST
    return model.method == "pca" and plain and square and default and small


def fold_errors(shapes: Landmarks, folds: Ints) -> Iterator[Floats]:
    """For each fold, (2, n_left_out, n_modes + 1) errors: in the shapes' own numbers, and calibrated."""
    centred, centroids, sizes = centre(shapes.configurations())
    radii = (
        sizes / np.array([np.abs(shapes.corrections()[:, 0]), np.ones(len(shapes))]) / centred.shape[1] ** 0.5
    )
    for fold in track(range(folds.max() + 1), "Validating PCA"):
        kept = folds != fold
        with quietly():
            space = TangentSpace(procrustes_mean(centred[kept], sizes[kept]))
        placed = space.place(centred.copy(), centroids, sizes)
        rows = space.flatten(placed.points, placed.heights).reshape(len(shapes), -1)
        offset = (kept / kept.sum()) @ rows
        rows -= offset
        components, beyond = _along_modes(rows[kept], np.vstack([offset, rows[~kept]]), space.dimension)
        scores = np.insert(components[1:], 0, 0, axis=1)
        # Summing from the far end keeps small remainders exact.
        flat = np.cumsum(np.column_stack([beyond[1:], scores[:, :0:-1] ** 2]), axis=1)[:, ::-1]
        lengths = offset @ offset + np.cumsum(scores * (scores + 2 * np.append(0, components[0])), axis=1)
        rise = np.sqrt(1 - np.minimum(lengths, 1)) - placed.heights[~kept, None]
        yield np.sqrt(flat + rise**2) * radii[:, ~kept, None]


def _along_modes(data: Floats, vectors: Floats, dimension: int) -> tuple[Floats, Floats]:
    """The components of `vectors` along the principal axes of `data`, and the squared length that is left."""
    from scipy.linalg import eigh_tridiagonal, lapack

    by_feature = len(data) > data.shape[1]
    cross, carried = (data.T @ data, vectors.T.copy()) if by_feature else (data @ data.T, data @ vectors.T)
    reflectors, diagonal, beside, factors, _ = lapack.dsytrd(cross.T, lower=1, lwork=16 * len(cross))
    carried[1:] = lapack.dormqr("L", "T", reflectors[1:, :-1], factors, carried[1:], 32 * len(vectors))[0]
    values, axes = eigh_tridiagonal(diagonal, beside, check_finite=False)
    values, components = values[::-1], (carried.T @ axes)[:, ::-1]
    rank = min(len(data) - 1, dimension, int((values > NOISE_FLOOR * values[0]).sum()))
    if by_feature:
        return components[:, :rank], (components[:, rank:] ** 2).sum(axis=1)
    components = components[:, :rank] / np.sqrt(values[:rank])
    squares = np.vecdot(vectors, vectors)
    left = squares - np.vecdot(components, components)
    return components, np.where((left > NOISE_FLOOR * squares) & (rank < dimension), left, 0.0)
