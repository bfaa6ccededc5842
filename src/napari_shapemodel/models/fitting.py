"""From a set of shapes to a model."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.base.progress import report
from napari_shapemodel.models.maf import Subspace, qmaf, rmaf
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.noise import measurement_noise
from napari_shapemodel.models.pca import Components, count_for_share, flip, principal_components
from napari_shapemodel.models.series import Column, ordered_series
from napari_shapemodel.models.weighted import weighted_components
from napari_shapemodel.shapes.alignment import align
from napari_shapemodel.shapes.landmarks import Landmarks, as_landmarks
from napari_shapemodel.shapes.tangent import TangentSpace

METHODS = {"pca": "PCA", "qmaf": "Q-MAF", "rmaf": "R-MAF", "weighted": "Weighted"}
"""Each method's name in the API and in print."""

MAX_SIDE = 10_000
"""The most that the smaller of n_shapes and n_points * n_dims may be; time grows with its cube."""


def fit(
    shapes: Landmarks | ArrayLike,
    method: str = "pca",
    *,
    n_modes: int | None = None,
    variance: float | None = None,
    subspace: Subspace = None,
    cyclic: bool = False,
    order: Column = None,
    series: Column = None,
    permutations: int | None = None,
    noise: str | None = None,
    repeats: Landmarks | None = None,
    keep_size: bool = False,
    tangent: str = "partial",
    allow_mirrored: bool = False,
    seed: int = 0,
) -> ShapeModel:
    """Align `shapes` and find their modes of variation.

    Parameters
    ----------
    method
        "pca", "qmaf" (smooth along contours), "rmaf" (smooth along a series) or "weighted" (by each
        point's measurement covariance). Options that belong to another method are ignored.
    n_modes, variance
        Keep at most this many modes, or as many as hold this share of the variance. By default all are
        kept, but the weighted method chooses by cross-validation.
    subspace
        MAFs: how many principal components to find the factors in, or "full". The default holds 99% of
        the variance, capped so that the factors still depend on the data.
    cyclic, order, series
        R-MAF: whether the last shape leads to the first; what to sort by (file order by default); and
        what tells several series apart. Each of the last two is a covariate's name or one value a shape.
    permutations
        R-MAF: shuffles for the p-value; 999 by default, down to 99 for very long series. 0 skips the test.
    noise, repeats
        Weighted: "repeats" or "residuals"; by default repeats when there are any. They are sought in the
        set `repeats`, such as an observer study, or else in `shapes`.
    keep_size, tangent, allow_mirrored
        As for `align`.

    Examples
    --------
    >>> boxes = [[[0, 0], [width, 0], [width, 5], [0, 5]] for width in (8, 9, 10, 12)]
    >>> fit(boxes).modes.shape
    (1, 4, 2)
    """
    require_choice("method", method, METHODS)
    shapes = as_landmarks(shapes)
    _check_size(shapes)
    check_count(n_modes, variance)
    aligned = align(shapes, keep_size=keep_size, tangent=tangent, allow_mirrored=allow_mirrored)
    # This alignment is ours alone, so its points become the data without a copy.
    space, coordinates = aligned.space, aligned.space.flatten(aligned.placed.points, aligned.placed.heights)
    offset, data = _centred(coordinates, space)
    report("Finding the modes", 0, 1)
    options: dict[str, object] = {}
    noise_source, chosen = None, n_modes
    if method == "weighted":
        blocks, noise_source, chosen = measurement_noise(shapes, repeats, space, data, noise, n_modes, seed)
        space = replace(space, noise=blocks)
        offset, data = _centred(space.coordinates(shapes.scheme.drop_derived(shapes.corrected()))[0], space)
        parts = weighted_components(data, blocks, space.dimension)
        options = {"noise": noise_source}
    else:
        parts = principal_components(data, space.dimension, n_modes if method == "pca" else None, True)
    if method == "qmaf":
        parts = qmaf(
            parts, shapes.scheme.without_derived.neighbours, shapes.n_dims, space.dimension, subspace
        )
        options = {"subspace": parts.n_factors}
    if method == "rmaf":
        parts = rmaf(parts, ordered_series(shapes, order, series), cyclic, subspace, permutations, seed)
        options = {"subspace": parts.n_factors, "cyclic": bool(cyclic)}
        options |= {"order": _described(order), "series": _described(series)}
    parts = _signed(
        _leading(parts, count_for_share(parts.variances, variance) if variance else chosen), space
    )
    basis = parts.modes.reshape(-1, *offset.shape)
    return ShapeModel(
        method=method,
        settings={
            "n_modes": None if n_modes is None else int(n_modes),
            "variance": None if variance is None else float(variance),
            **options,
            "keep_size": bool(keep_size),
            "tangent": tangent,
            "allow_mirrored": bool(allow_mirrored),
            "seed": int(seed),
        },
        scheme=shapes.scheme,
        frame=shapes.frame,
        size_unit=shapes.size_unit,
        ids=shapes.ids,
        space=space,
        offset=offset,
        basis=basis,
        filters=basis if parts.filters is parts.modes else parts.filters.reshape(basis.shape),
        scores=parts.scores,
        variances=parts.variances,
        autocorrelation=parts.autocorrelation,
        n_factors=parts.n_factors,
        p_value=parts.p_value,
        noise_source=noise_source,
    )


def _check_size(shapes: Landmarks) -> None:
    if len(shapes) < 3:
        raise InputError(f"Too few shapes for a model: there are {len(shapes)}; give at least 3.")
    if min(len(shapes), shapes.n_points * shapes.n_dims) > MAX_SIDE:
        raise InputError(
            f"{len(shapes):,} shapes of {shapes.n_points:,} points are over the limit; "
            f"use at most {MAX_SIDE:,} shapes or at most {MAX_SIDE // shapes.n_dims:,} points."
        )


def check_count(n_modes: int | None, variance: float | None) -> None:
    """Refuse a senseless request for how many modes to keep."""
    if n_modes is not None and variance is not None:
        raise InputError("Both a number of modes and a share of variance are given; give one.")
    if n_modes is not None and not (isinstance(n_modes, int | np.integer) and n_modes >= 1):
        raise InputError(
            f"Cannot keep {n_modes!r} modes; give a whole number from 1, or a share of variance."
        )
    if variance is not None and not 0 < variance <= 1:
        raise InputError(f"{variance} is no share of the variance; give a number such as 0.98.")


def _centred(coordinates: Floats, space: TangentSpace) -> tuple[Floats, Floats]:
    data = coordinates.reshape(len(coordinates), -1)
    average = np.full(len(data), 1 / len(data)) @ data
    data -= average
    if np.vdot(data, data) < 1e-20 * len(data) * np.vdot(space.mean, space.mean):
        raise InputError("All the shapes are identical apart from their pose; give shapes that differ.")
    return average.reshape(space.mean.shape), data


def _described(column: Column) -> str | None:
    return column if column is None or isinstance(column, str) else "given values"


def _leading(parts: Components, count: int | None) -> Components:
    if count is None or count >= len(parts.modes):
        return parts
    modes = parts.modes[:count].copy()
    return parts._replace(
        modes=modes,
        filters=modes if parts.filters is parts.modes else parts.filters[:count].copy(),
        scores=parts.scores[:, :count].copy(),
        autocorrelation=None if parts.autocorrelation is None else parts.autocorrelation[:count],
        n_factors=min(parts.n_factors, count),
    )


def _signed(parts: Components, space: TangentSpace) -> Components:
    """Make each mode push outwards the point that it moves most along its radius, whatever the pose."""
    n_points, n_dims = space.mean.shape
    # Earlier points weigh a little more, which settles the ties of a symmetric shape.
    radii = space.mean * np.linspace(1.001, 1, n_points)[:, None]
    outwards = sum(parts.modes[:, axis::n_dims] * radii[:, axis] for axis in range(n_dims))
    return flip(parts, np.where(np.max(outwards, axis=1) >= -np.min(outwards, axis=1), 1.0, -1.0))
