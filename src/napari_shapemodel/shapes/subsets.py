"""Changing some of the points of every shape, and keeping the others."""

from collections.abc import Callable

from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.optional import without_optional


def on_required_points(shapes: Landmarks, change: Callable[[Landmarks], Landmarks]) -> Landmarks:
    """`change` the shapes as a model takes them. Their optional points stay as they are."""
    return shapes.with_points_of(change(without_optional(shapes)))


def put_back(shapes: Landmarks, conformed: Landmarks) -> Landmarks:
    """Keep the points that a model lacks, unless its own were matched by position and have other names."""
    return (
        shapes.with_points_of(conformed) if {*conformed.scheme.names} <= {*shapes.scheme.names} else conformed
    )
