"""From a set of shapes to a model."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import report
from napari_shapemodel.models.maf import qmaf, rmaf
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.noise import measurement_noise
from napari_shapemodel.models.pca import Components, count_for_share, flip, principal_components
from napari_shapemodel.models.series import ordered_series
from napari_shapemodel.models.settings import METHODS, FitSettings, ModelOptions
from napari_shapemodel.models.weighted import weighted_components
from napari_shapemodel.shapes.alignment import superimpose
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.tangent import TangentSpace

MAX_SIDE = 10_000
"""The most that the smaller of n_shapes and n_points * n_dims may be; time grows with its cube."""


def fit_model(shapes: Landmarks, settings: FitSettings, repeats: Landmarks | None = None) -> ShapeModel:
    """Align `shapes`, each taken as a specimen, and find their modes. `repeats` show the noise."""
    _check_size(shapes)
    aligned = superimpose(shapes, **settings.alignment)
    # This alignment is ours alone, so its points become the data without a copy.
    space, coordinates = aligned.space, aligned.space.flatten(aligned.placed.points, aligned.placed.heights)
    offset, data = _centred(coordinates, space)
    report("Finding the modes", 0, 1)
    noise_source, count = None, settings.n_modes
    if settings.method == "weighted":
        blocks, noise_source, count = measurement_noise(shapes, repeats, space, data, settings)
        space = replace(space, noise=blocks)
        offset, data = _centred(space.coordinates(shapes.configurations())[0], space)
        parts = weighted_components(data, blocks, space.dimension)
    else:
        parts = decompose(data, shapes, settings, space.dimension)
    if settings.variance:
        count = count_for_share(parts.variances, settings.variance)
    recorded = _recorded(settings, parts.n_factors, noise_source)
    parts = _signed(_leading(parts, count), space)
    basis = parts.modes.reshape(-1, *offset.shape)
    return ShapeModel(
        method=settings.method,
        settings=recorded,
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


def decompose(data: Floats, shapes: Landmarks, settings: FitSettings, rank: int) -> Components:
    """The PCA, Q-MAF or R-MAF of centred (n_shapes, n_features) `data`, which may be overwritten."""
    pca = principal_components(
        data, rank, settings.n_modes if settings.method == "pca" else None, overwrite=True
    )
    if settings.method == "qmaf":
        return qmaf(pca, shapes.scheme.without_derived.neighbours, shapes.n_dims, rank, settings.subspace)
    if settings.method == "rmaf":
        runs = ordered_series(shapes, settings.order, settings.series)
        return rmaf(pca, runs, settings.cyclic, settings.subspace, settings.permutations, settings.seed)
    return pca


def _check_size(shapes: Landmarks) -> None:
    if len(shapes) < 3:
        raise InputError(f"Too few shapes for a model: there are {len(shapes)}; give at least 3.")
    if min(len(shapes), shapes.n_points * shapes.n_dims) > MAX_SIDE:
        raise InputError(
            f"{len(shapes):,} shapes of {shapes.n_points:,} points are over the limit; "
            f"use at most {MAX_SIDE:,} shapes or at most {MAX_SIDE // shapes.n_dims:,} points."
        )


def _centred(coordinates: Floats, space: TangentSpace) -> tuple[Floats, Floats]:
    data = coordinates.reshape(len(coordinates), -1)
    average = np.full(len(data), 1 / len(data)) @ data
    data -= average
    if np.vdot(data, data) < 1e-20 * len(data) * np.vdot(space.mean, space.mean):
        raise InputError("All the shapes are identical apart from their pose; give shapes that differ.")
    return average.reshape(space.mean.shape), data


def _recorded(settings: FitSettings, n_factors: int, noise_source: str | None) -> dict[str, Any]:
    """The options that suit the method, with what was chosen for those left open, as plain values."""
    chosen = vars(settings) | {"subspace": n_factors, "noise": noise_source}
    suited = (
        each.name for each in fields(ModelOptions) if settings.method in (each.metadata["methods"] or METHODS)
    )
    values = {name: chosen[name] for name in suited}
    return {name: np.asarray(value).item() for name, value in values.items()}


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
