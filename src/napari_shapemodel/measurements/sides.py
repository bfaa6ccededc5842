"""Which shapes are the two sides of one image."""

import numpy as np

from napari_shapemodel.base.arrays import Ints
from napari_shapemodel.base.groups import numbered
from napari_shapemodel.shapes.identity import SOURCE_IMAGE, as_texts
from napari_shapemodel.shapes.landmarks import Landmarks


def other_sides(shapes: Landmarks) -> Ints:
    """(n_shapes,) The row of each shape's other side; -1 if it has none, or if that is in doubt.

    It has the same image, observer and sitting. Shapes that name no image go by their subject.
    """
    sides = shapes.mirrored.astype(np.intp)
    if shapes.mirrored.all() or not sides.any():
        return np.full(len(shapes), -1)
    identity = shapes.identity
    blank = [""] * len(shapes)
    sources, subjects = (
        as_texts(shapes.covariates[column]) if column in shapes.covariates else blank
        for column in (SOURCE_IMAGE, identity.columns.get("subject", SOURCE_IMAGE))
    )
    films = (
        image or source or (subject, "subject") if image or source or subject else row
        for row, (image, source, subject) in enumerate(zip(shapes.images, sources, subjects, strict=True))
    )
    groups = numbered(zip(films, identity.observers, identity.sittings, strict=True))
    counts, rows = np.zeros((2, groups.max() + 1, 2), dtype=np.intp)
    np.add.at(counts, (groups, sides), 1)
    rows[groups, sides] = np.arange(len(shapes))
    return np.where((counts[groups] == 1).all(axis=1), rows[groups, 1 - sides], -1)
