"""The map between shapes in any pose and flat coordinates around a mean. Derived points play no part here."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats, chunks
from napari_shapemodel.shapes.directions import block_power, per_point
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.pose import pose_directions, row_space, solve_pose
from napari_shapemodel.shapes.procrustes import (
    best_rotations,
    centre,
    cross_products,
    transform_in_place,
)

PROJECTIONS = ("partial", "full")
SIZE_AND_SHAPE = "size"

# A pose direction counts as measured when the measured directions see this share of its movement,
# or landmarks see this much of one point's worth.
_MEASURED_SHARE = 0.02
_LANDMARK_WORTH = 0.1


class Placed(NamedTuple):
    """Shapes superimposed on the mean."""

    points: Floats
    """(n_shapes, n_points, n_dims), of unit size unless size is kept."""
    heights: Floats
    """(n_shapes,) The multiple of the mean that each shape holds: the cosine of its distance."""
    to_mean: Affine
    """The maps that brought the shapes here."""
    cosines: Floats
    """(2, n_shapes) The cosine of the plain Procrustes distance, for each shape and for its mirror image."""


@dataclass(frozen=True, eq=False)
class TangentSpace:
    """Flat coordinates around `mean`, (n_points, n_dims), which is centred.

    Attributes
    ----------
    projection
        "partial" for z - (z.m) m, "full" for that times z.m, or "size" for x - m with size kept.
    measured : (n_points, n_dims, n_dims), optional
        Projectors onto each point's measured directions; all directions by default.
    noise : (n_points, n_dims, n_dims), optional
        Measurement covariances. With them, pose is fitted by generalised least squares.
    """

    mean: Floats
    projection: str = "partial"
    measured: Floats | None = None
    noise: Floats | None = None

    @property
    def keeps_size(self) -> bool:
        return self.projection == SIZE_AND_SHAPE

    @cached_property
    def projectors(self) -> Floats:
        """`measured`, or identities where every direction is."""
        n_points, n_dims = self.mean.shape
        return np.tile(np.eye(n_dims), (n_points, 1, 1)) if self.measured is None else self.measured

    @cached_property
    def dimension(self) -> int:
        """How many coordinates are left once pose is removed."""
        n_dims = self.mean.shape[1]
        if self.measured is None:
            return int(self.mean.size - n_dims * (n_dims + 1) // 2 - (not self.keeps_size))
        return round(float(np.einsum("nii->", self.measured))) - len(self.measured_pose)

    @property
    def measured_pose(self) -> Floats:
        """(n_pose, n_points, n_dims) The changes of pose that the measured directions can detect."""
        return self._pose_split[0]

    def coordinates(self, points: Floats) -> tuple[Floats, Affine]:
        """Coordinates for (n_shapes, n_points, n_dims) points, and maps from the mean's frame to them."""
        placed = self.place(*centre(points))
        return self.flatten(placed.points, placed.heights), placed.to_mean.inverse()

    def shapes(self, coordinates: Floats) -> Floats:
        """Invert `coordinates`: the (..., n_points, n_dims) shapes in the frame of the mean."""
        if self.keeps_size:
            return self.mean + coordinates
        squared = (coordinates**2).sum(axis=(-2, -1), keepdims=True)
        # Beyond this length no shape has these coordinates, so the farthest one that exists is given.
        limit = 0.9999 if self.projection == "partial" else 0.25
        coordinates = coordinates * np.sqrt(limit / np.maximum(squared, limit))
        squared = np.minimum(squared, limit)
        if self.projection == "partial":
            return np.asarray(np.sqrt(1 - squared) * self.mean + coordinates)
        height = np.sqrt((1 + np.sqrt(1 - 4 * squared)) / 2)
        return np.asarray(height * self.mean + coordinates / height)

    def place(self, centred: Floats, centroids: Floats, sizes: Floats) -> Placed:
        """Superimpose what `centre` returned on the mean. `centred` is overwritten."""
        matrices, *fits = best_rotations(cross_products(centred, self.mean))
        cosines = np.minimum(np.array(fits) / (sizes * np.vdot(self.mean, self.mean) ** 0.5), 1.0)
        heights = np.ones(len(sizes)) if self.keeps_size else cosines[0]
        if not self.keeps_size:
            matrices /= sizes[:, None, None]
        if self.measured is None and self.noise is None:
            transform_in_place(centred, matrices)
            return Placed(centred, heights, Affine(matrices, -_times(centroids, matrices)), cosines)
        start = Affine(matrices, np.zeros(centroids.shape))
        pose = solve_pose(centred, self.mean, self._constraints, start, not self.keeps_size)
        transform_in_place(centred, pose.matrix)
        centred += pose.shift[:, None, :]
        if not self.keeps_size:
            residuals = (per_point(self.projectors, centred[rows] - self.mean) for rows in chunks(centred))
            heights = (1 + np.concatenate([(part**2).sum(axis=(1, 2)) for part in residuals])) ** -0.5
            centred *= heights[:, None, None]
        shifts = (pose.shift - _times(centroids, pose.matrix)) * heights[:, None]
        return Placed(centred, heights, Affine(pose.matrix * heights[:, None, None], shifts), cosines)

    def flatten(self, placed: Floats, heights: Floats) -> Floats:
        """Turn `placed` points into their coordinates, in place."""
        for rows in chunks(placed):
            placed[rows] -= heights[rows, None, None] * self.mean
            if self.measured is not None:
                placed[rows] = per_point(self.measured, placed[rows])
        if self.projection == "full":
            placed *= heights[:, None, None]
        return placed

    @cached_property
    def _pose_split(self) -> tuple[Floats, Floats]:
        n_points, n_dims = self.mean.shape
        pose = row_space(pose_directions(self.mean, not self.keeps_size))
        seen = per_point(self.projectors, pose.reshape(-1, n_points, n_dims)).reshape(pose.shape)
        shares, turn = np.linalg.eigh(seen @ seen.T)
        directions = (turn.T @ pose).reshape(-1, n_points, n_dims)
        landmarks = np.einsum("nii->n", self.projectors) > n_dims - 0.5
        worth = n_points * (directions[:, landmarks] ** 2).sum(axis=(1, 2))
        detected = (shares >= _MEASURED_SHARE) | (worth >= _LANDMARK_WORTH)
        return directions[detected], directions[~detected]

    @cached_property
    def _constraints(self) -> Floats:
        detected, undetected = self._pose_split
        weights = self.projectors if self.noise is None else block_power(self.noise, -1)
        n_pose = len(pose_directions(self.mean, not self.keeps_size))
        # Normals cannot see a circle turn. Such a pose is left where all the coordinates put it.
        rows = row_space(per_point(weights, detected)).reshape(-1, *self.mean.shape)
        unused = np.zeros((n_pose - len(rows) - len(undetected), *self.mean.shape))
        return np.concatenate([rows, undetected, unused])


def _times(vectors: Floats, matrices: Floats) -> Floats:
    return np.asarray(np.einsum("sj,sjk->sk", vectors, matrices))
