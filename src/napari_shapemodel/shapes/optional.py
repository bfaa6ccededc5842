"""Points that may stay unplaced."""

from itertools import compress

from napari_shapemodel.shapes.landmarks import Landmarks


def without_optional(shapes: Landmarks) -> Landmarks:
    """The shapes as a model takes them: without optional points, and the measurements that rest on those."""
    scheme = shapes.scheme
    return shapes.select_points(list(compress(scheme.names, scheme.required))) if scheme.optional else shapes
