"""Points that move over their specimens' own surfaces.

A surface is known only by its points, so each slides on a curved patch through itself and its neighbours.
"""

from dataclasses import dataclass

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.vectors import dot, lengths, unit

_NEIGHBOURS = 8


@dataclass(eq=False)
class SurfaceSliders:
    """Where each surface point is on its patch.

    Attributes
    ----------
    moving : (k,)
        The indices in the shape of the points.
    origins : (n_shapes, k, 3)
        Where they began.
    terms : (n_shapes, k, 5, 3)
        The patch's offset from there is `(a, b, a^2, ab, b^2) @ terms`.
    places : (n_shapes, k, 2)
        The present (a, b).
    reach : (n_shapes, k)
        How far a point may go: the patch is trusted only among the points that it was fitted to.
    """

    moving: Ints
    origins: Floats
    terms: Floats
    places: Floats
    reach: Floats

    @staticmethod
    def fitted(points: Floats, moving: Ints, mean: Floats, normals: Floats, pose: Affine) -> "SurfaceSliders":
        """Fit the patches of (n_shapes, n_points, 3) shapes, given their mean, normals and poses."""
        origins = points[:, moving]
        offsets = points[:, _neighbours(mean, moving, normals[moving])] - origins[:, :, None]
        normals = unit(normals[moving] @ pose.matrix)
        radius = np.maximum(lengths(offsets).mean(axis=-1), 1e-300)[..., None, None]
        first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=-1)]))
        axes = np.stack([first, np.cross(normals, first), normals], axis=-2)
        local = offsets @ axes.swapaxes(-1, -2) / radius
        design = _monomials(local[..., :2])
        weighted = (design / (0.25 + dot(local, local))[..., None] ** 2).swapaxes(-1, -2)
        # The slight ridge keeps a patch flat in the ways that its neighbours leave open, as at a rim.
        ridge = 1e-3 * np.diag([1e-3, 1e-3, 1, 0.5, 1])
        heights = np.linalg.solve(weighted @ design + ridge, weighted @ local[..., 2:])
        terms = heights * normals[:, :, None]
        terms[:, :, :2] += axes[:, :, :2]
        terms[:, :, 2:] /= radius
        reach = np.sort(lengths(offsets), axis=-1)[..., :4].mean(axis=-1) * 0.75
        return SurfaceSliders(moving, origins, terms, np.zeros((*origins.shape[:2], 2)), reach)

    def points(self) -> Floats:
        """(n_shapes, k, 3)"""
        return np.asarray(self.origins + np.einsum("skt,sktd->skd", _monomials(self.places), self.terms))

    def directions(self) -> Floats:
        """(n_shapes, k, 2, 3) The derivatives by a and b, which span the tangent plane."""
        a, b = self.places[..., :1], self.places[..., 1:]
        by_a, by_b, aa, ab, bb = np.moveaxis(self.terms, -2, 0)
        return np.stack([by_a + 2 * a * aa + b * ab, by_b + a * ab + 2 * b * bb], axis=-2)

    def move(self, distances: Floats) -> None:
        """Slide by (n_shapes, k, 2) multiples of `directions`."""
        self.places = self.places + distances
        gone = np.maximum(lengths(self.points() - self.origins), 1e-300)
        self.places *= np.minimum(1, self.reach / gone)[..., None]

    def project(self, targets: Floats, tangents: Floats) -> None:
        """Move towards (n_shapes, k, 3) targets. Repeated, this ends on the normals that they lie on."""
        directions = self.directions()
        wanted = (targets - self.points())[:, :, None]
        self.move(dot(directions, wanted) / np.maximum(dot(directions, directions), 1))


def _neighbours(mean: Floats, moving: Ints, normals: Floats) -> Ints:
    """(k, m) The nearest points, passing over those on the far side of a thin plate."""
    from scipy.spatial import KDTree

    distances, near = KDTree(mean).query(mean[moving], k=range(2, min(3 * _NEIGHBOURS, len(mean)) + 1))
    heights = dot(mean[near] - mean[moving, None], normals[:, None])
    return np.take_along_axis(near, np.hypot(distances, 3 * heights).argsort(axis=1)[:, :_NEIGHBOURS], axis=1)


def _monomials(places: Floats) -> Floats:
    a, b = places[..., 0], places[..., 1]
    return np.stack([a, b, a * a, a * b, b * b], axis=-1)
