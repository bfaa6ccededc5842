"""Generalised Procrustes alignment of a set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_shapemodel.base.arrays import Floats, frozen
from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.shapes.directions import measured_directions
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.procrustes import procrustes_mean
from napari_shapemodel.shapes.screening import centre_usable, find_mirrored, refuse_mirrored, require_one_unit
from napari_shapemodel.shapes.tangent import PROJECTIONS, SIZE_AND_SHAPE, Placed, TangentSpace


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """A set with position, rotation and (unless kept) size removed. Its axes point as the input's do.

    Attributes
    ----------
    shapes : Landmarks
        The specimens.
    space : TangentSpace
        The mean, and the tangent space at it.
    placed : Placed
        Each specimen's pose and tangent coordinates.
    centroid_sizes : ndarray, (n_shapes,)
        Before alignment, in `size_unit`.
    """

    shapes: Landmarks
    space: TangentSpace
    placed: Placed
    centroid_sizes: Floats

    @cached_property
    def mean(self) -> Floats:
        """(n_points, n_dims) The full Procrustes mean, of unit size unless size is kept."""
        return frozen(self.shapes.scheme.add_derived(self.space.mean))

    @cached_property
    def points(self) -> Floats:
        """(n_shapes, n_points, n_dims) The shapes superimposed on the mean."""
        return frozen(self.shapes.scheme.add_derived(self.placed.points))

    @cached_property
    def tangent(self) -> Floats:
        """(n_shapes, n_points, n_dims) Tangent coordinates, zero in the directions that are not measured."""
        coordinates = self.space.flatten(self.placed.points.copy(), self.placed.heights)
        return frozen(self.shapes.scheme.add_derived(coordinates))

    @property
    def distances(self) -> Floats:
        """(n_shapes,) Riemannian distances to the mean, in radians."""
        return np.arccos(self.placed.cosines[0] if self.space.keeps_size else self.placed.heights)

    @property
    def sizes(self) -> Floats:
        """(n_shapes,) Centroid sizes in `size_unit`; NaN for the uncalibrated shapes of a calibrated set."""
        calibrated = self.shapes.calibrated
        return np.where(calibrated | ~calibrated.any(), self.centroid_sizes, np.nan)

    @property
    def size_unit(self) -> str:
        """The unit of `sizes`; "" if the source does not say."""
        return self.shapes.size_unit


def superimpose(
    shapes: Landmarks,
    *,
    keep_size: bool = False,
    tangent: str = "partial",
    allow_mirrored: bool = False,
) -> Alignment:
    """Generalised Procrustes analysis of `shapes`, each taken as a specimen. `align` has the options."""
    require_choice("tangent projection", tangent, PROJECTIONS)
    if len(shapes) < 2:
        raise InputError(f"Too few shapes to align: there are {len(shapes)}; give at least 2.")
    if keep_size:
        require_one_unit(shapes)
    scheme = shapes.scheme.without_derived
    centred, centroids, sizes = centre_usable(shapes, shapes.configurations())
    mean = frozen(procrustes_mean(centred, sizes, keep_size))
    measured = measured_directions(mean, scheme) if scheme.has_pseudo_landmarks else None
    space = TangentSpace(mean, SIZE_AND_SHAPE if keep_size else tangent, measured)
    if space.dimension < 1:
        raise InputError("The scheme measures nothing but pose; make more of its points landmarks.")
    placed = space.place(centred, centroids, sizes)
    if not allow_mirrored:
        refuse_mirrored(shapes, find_mirrored(placed.points, placed.cosines))
    return Alignment(shapes, space, placed, sizes)
