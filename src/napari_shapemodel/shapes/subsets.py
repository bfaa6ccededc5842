"""Changing some of the points of every shape, and keeping the others."""

from collections.abc import Callable

from napari_shapemodel.shapes.landmarks import ORIGINS, Landmarks
from napari_shapemodel.shapes.optional import without_optional


def on_required_points(shapes: Landmarks, change: Callable[[Landmarks], Landmarks]) -> Landmarks:
    """`change` the shapes as a model takes them. Their optional points stay as they are."""
    return with_points_of(shapes, change(without_optional(shapes)))


def with_points_of(shapes: Landmarks, part: Landmarks) -> Landmarks:
    """Put back, by name, a changed `part` of the points. One with the same or other names is taken whole."""
    names = part.scheme.names
    if names == shapes.scheme.names or not set(names) <= set(shapes.scheme.names):
        return part
    columns = [shapes.scheme.index(name) for name in names]
    arrays = {name: getattr(shapes, name).copy() for name in ("points", *ORIGINS)}
    for name, array in arrays.items():
        array[:, columns] = getattr(part, name)
    return shapes.replace(mirrored=part.mirrored, **arrays)
