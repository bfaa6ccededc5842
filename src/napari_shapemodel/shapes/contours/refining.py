"""What an editor of pseudo-landmarks needs besides sliding: kinds, normals and how far points moved."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.alignment import superimpose
from napari_shapemodel.shapes.directions import construction_lines
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.optional import without_optional
from napari_shapemodel.shapes.scheme import Construction, Derivation, Kind
from napari_shapemodel.shapes.vectors import lengths

_NORMAL_LENGTH = 0.07  # to each side, as a share of the shape's radius


def with_kind(
    shapes: Landmarks,
    points: Sequence[int],
    kind: Kind,
    parents: Sequence[int] = (),
    fraction: float | None = None,
) -> Landmarks:
    """Give some points another kind. Only a derived point moves.

    Parameters
    ----------
    parents
        For a constructed point, the two that set its line; for a derived point, those that it is the mean of.
    fraction
        For a constructed point, how far along that line its perpendicular stands. For a derived point of
        two parents, how far from the first to the second it lies.
    """
    scheme, chosen = shapes.scheme, set(points)
    if not chosen:
        raise InputError("No point is chosen; type their numbers or names, such as 1, 5-9.")
    if kind is Kind.SURFACE and shapes.n_dims != 3:
        raise InputError("Surface points need 3D data; mark them as contour points or landmarks.")
    constructions = [rule for rule in scheme.constructions if rule.point not in chosen]
    derivations = [rule for rule in scheme.derivations if rule.point not in chosen]
    if kind is Kind.CONSTRUCTED:
        if len(parents) != 2:
            raise InputError("A constructed point lies on a line; give the two landmarks that set it.")
        constructions += [Construction(point, parents[0], parents[1], fraction) for point in sorted(chosen)]
    if kind is Kind.DERIVED:
        if len(chosen) > 1 or len(parents) < 2 or (fraction is not None and len(parents) > 2):
            raise InputError("Derive one point at a time: from two parents, or as the mean of more.")
        weights = () if fraction is None else (1 - fraction, fraction)
        derivations.append(Derivation(points[0], tuple(parents), weights))
    kinds = tuple(kind if index in chosen else old for index, old in enumerate(scheme.kinds))
    scheme = replace(scheme, kinds=kinds, constructions=tuple(constructions), derivations=tuple(derivations))
    construction_lines(shapes.points[:1], scheme)  # refuses a perpendicular in 3D
    return shapes.replace(scheme=scheme)


def where_complete(shapes: Landmarks, refine: Callable[[Landmarks], Landmarks]) -> Landmarks:
    """`refine` the complete specimens, and keep the others as they are."""
    complete = without_optional(shapes).complete
    if complete.all() or not complete.any():
        return refine(shapes)
    return shapes.with_rows(np.flatnonzero(complete), refine(shapes.select(complete)))


def movement(before: Landmarks, after: Landmarks) -> str:
    """A sentence on how far the points of a set have moved."""
    distances = np.nan_to_num(lengths(after.points - before.points))
    moved = distances[distances > 0]
    if not moved.size:
        return "No point moved."
    unit = before.frame.unit if before.frame.unit in ("px", "mm") else "units"
    text = (
        f"Moved {moved.size:,} points by a median {np.median(moved):.3g} {unit}, at most {moved.max():.3g}."
    )
    incomplete = np.count_nonzero(~without_optional(before).complete)
    return f"{text} Incomplete specimens ({incomplete}) were left as they are." if incomplete else text


def measured_bars(shapes: Landmarks) -> Floats:
    """(n_shapes, n_points, n_dims, n_dims) The mean's normals, in each shape's own numbers.

    They are given as covariances, whose ellipses are bars, or rings round a 3D curve. Other points, and
    incomplete specimens, have zeros.
    """
    required = without_optional(shapes)
    complete, scheme = required.complete, required.scheme
    columns = np.array([shapes.scheme.index(name) for name in scheme.without_derived.names])
    aligned = superimpose(required.select(complete), allow_mirrored=True)
    pose = aligned.placed.to_mean.inverse().then(Affine.scaling(1 / aligned.shapes.corrections()))
    bars = np.zeros((*shapes.points.shape, shapes.n_dims))
    squared_length = _NORMAL_LENGTH**2 / len(scheme.independent)
    bars[np.ix_(complete, columns)] = pose.covariances(squared_length * aligned.space.projectors)
    bars[:, shapes.scheme.is_kind(Kind.LANDMARK)] = 0
    return bars
