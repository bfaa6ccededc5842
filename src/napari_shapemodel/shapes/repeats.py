"""One shape a structure, from its repeated annotations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Bools, Floats, Ints, unplaced
from napari_shapemodel.base.groups import first_rows, group_means, numbered
from napari_shapemodel.shapes.identity import as_texts
from napari_shapemodel.shapes.landmarks import ORIGINS, Landmarks
from napari_shapemodel.shapes.procrustes import similarity

# Annotations lie in different poses, as on two exposures, if superimposing them removes most of their
# squared distance, and that distance is more than observers differ by. Both values are our own.
REPOSED_RATIO = 5.0
_REPOSED_SHARE_OF_SIZE = 0.05


def repeat_groups(shapes: Landmarks, apart: Sequence[str] = ()) -> Ints:
    """(n_shapes,) Which annotations to average: those of one structure that agree in the columns `apart`."""
    if not (apart and shapes.identity.has_repeats):
        return shapes.identity.structures
    columns = (as_texts(shapes.covariate(name)) for name in apart)
    return numbered(zip(shapes.identity.structures.tolist(), *columns, strict=True))


def representatives(shapes: Landmarks, groups: Ints) -> Ints:
    """(n_groups,) The first of each group's annotations that has the most placed points."""
    return first_rows(groups, (unplaced(shapes.points) | shapes.estimated).sum(axis=1))


def average_groups(shapes: Landmarks, groups: Ints) -> Landmarks:
    """One shape for each group, on the image of its representative.

    If a group has annotations that were placed whole, only those are used. Otherwise each point is the
    average of those that have it, and an estimate counts only where nobody placed the point.
    """
    if groups.max(initial=-1) + 1 == len(shapes):
        return shapes
    present = ~unplaced(shapes.points)
    placed = present & ~shapes.estimated
    whole = shapes.placed_whole
    used = (whole | ~_any(whole, groups)[groups])[:, None] & present
    used &= placed | ~_any(used & placed, groups)[groups]
    first = representatives(shapes, groups)
    points = np.where(used[..., None], _on_first(shapes, first[groups]), 0.0)
    with np.errstate(invalid="ignore"):
        means = group_means(points, groups) / group_means(used * 1.0, groups)[..., None]
    return shapes.select(first).replace(
        points=means,
        covariates=_shared_covariates(shapes, groups),
        **{name: _any(getattr(shapes, name) & used, groups) for name in ORIGINS},
    )


def _any(flags: Bools, groups: Ints) -> Bools:
    return np.asarray(group_means(flags * 1.0, groups) > 0)


def _on_first(shapes: Landmarks, first: Ints) -> Floats:
    """Each annotation in the numbers and the pose of the one at `first`."""
    factors = shapes.in_one_unit().corrections()[:, None]
    points = shapes.points * factors
    own, target = (shapes.scheme.drop_derived(each) for each in (points, points[first]))
    rows = np.flatnonzero(np.isfinite(own + target).all(axis=2).sum(axis=1) > shapes.n_dims)
    own, target = own[rows], target[rows]
    with np.errstate(invalid="ignore", divide="ignore"):
        pose = similarity(own, target, scale=not shapes.calibrated.all())
        before, after = (np.nansum((each - target) ** 2, axis=(1, 2)) for each in (own, pose(own)))
        spread = np.ma.masked_invalid(target).var(axis=1).sum(axis=1).filled(0) * target.shape[1]
        reposed = (before > REPOSED_RATIO * after) & (before > _REPOSED_SHARE_OF_SIZE**2 * spread)
    points[rows[reposed]] = pose(points[rows])[reposed]
    return np.asarray(points / factors[first])


def _shared_covariates(shapes: Landmarks, groups: Ints) -> dict[str, NDArray[Any]]:
    """Each group's value of each column; none where its annotations disagree."""
    columns = {}
    for name, values in shapes.covariates.items():
        texts = as_texts(values)
        codes, given = numbered(texts), np.array(texts) != ""
        chosen = first_rows(groups, ~given)
        differs = _any(given & (codes != codes[chosen][groups]), groups)
        about_annotations = differs.any() and (differs.all() or name in shapes.identity.annotation_columns)
        if not about_annotations:
            columns[name] = np.where(differs, np.nan if values.dtype.kind == "f" else "", values[chosen])
    return columns
