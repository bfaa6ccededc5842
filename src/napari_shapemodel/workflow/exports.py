"""A model's results as tidy tables, for the panel and the command alike."""

from collections.abc import Mapping
from typing import Any

from napari_shapemodel.io.options import Location
from napari_shapemodel.io.results import (
    long_columns,
    specimen_columns,
    write_aligned,
    write_scores,
    write_table,
)
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.shapes.alignment import Alignment, align
from napari_shapemodel.shapes.landmarks import Landmarks


def align_as(shapes: Landmarks, fit_options: Mapping[str, Any]) -> Alignment:
    """The alignment that `fit` starts from, given the same keyword arguments."""
    names = ("keep_size", "tangent", "allow_mirrored")
    return align(shapes, **{name: fit_options[name] for name in names if name in fit_options})


def export_scores(path: Location, model: ShapeModel, shapes: Landmarks) -> None:
    """One row a specimen, which need not be one that the model was fitted on."""
    write_scores(path, shapes, model.project(shapes))


def export_aligned(path: Location, shapes: Landmarks, fit_options: Mapping[str, Any]) -> None:
    """One row a point, with its specimen's centroid size and Procrustes distance."""
    aligned = align_as(shapes, fit_options)
    size = "_".join(filter(None, ("centroid_size", aligned.size_unit)))
    write_aligned(path, shapes, aligned.points, {size: aligned.sizes, "distance_rad": aligned.distances})


def export_chi_squared(path: Location, model: ShapeModel, shapes: Landmarks) -> None:
    """One row a point, with its own chi-squared and its specimen's."""
    misfit = model.chi_squared(shapes)
    totals: dict[str, Any] = {
        "specimen_chi_squared": misfit.total,
        "degrees_of_freedom": [misfit.degrees_of_freedom] * len(shapes),
    }
    per_shape = specimen_columns(shapes, [*totals, "chi_squared"]) | totals
    columns = long_columns(per_shape, model.scheme.names, misfit.per_point[..., None])
    columns["chi_squared"] = columns.pop("x")
    write_table(path, columns)
