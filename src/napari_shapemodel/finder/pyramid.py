"""An image as the finder reads it: with square pixels, on the usual side, and at any resolution."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.finder import kernels
from napari_shapemodel.finder.kernels import Complexes, Singles
from napari_shapemodel.io.radiograph import Header, Radiograph, as_radiograph

ImageSource = str | PathLike[str] | Radiograph | ArrayLike
MIN_SIDE = 16


def as_complex(points: Floats) -> Complexes:
    """(..., 2) to (...,)."""
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def as_pairs(points: Complexes) -> Floats:
    """(...,) to (..., 2)."""
    return np.stack([points.real, points.imag], axis=-1)


def stretch_of(header: Header, mirrored: bool) -> Floats:
    """(2,) The factors from an image's pixels to the coordinates of its pyramid."""
    return np.array([-1 if mirrored else 1, header.aspect], float)


def corners_of(shape: tuple[int, ...], stretch: Floats) -> Complexes:
    """(4,) The corners of an image of (rows, columns), in the coordinates of its pyramid."""
    height, width = shape
    return as_complex((np.array([[0, 0], [width, 0], [0, height], [width, height]]) - 0.5) * stretch)


@dataclass(frozen=True, eq=False)
class Pyramid:
    """An image and its halvings. Its coordinates are the image's (x, y) times `stretch`.

    Attributes
    ----------
    halvings
        The pixels, by how many times they have been halved.
    stretch : (2,)
        x is negated for the other side; y makes the pixels square.
    """

    halvings: list[Singles]
    stretch: Floats

    @staticmethod
    def of(image: ImageSource, mirrored: bool = False) -> "Pyramid":
        """Read a file, or take a radiograph or a (rows, columns) array."""
        radiograph = as_radiograph(image)
        if min(radiograph.shape) < MIN_SIDE:
            name = image if isinstance(image, str | PathLike) else "An image"
            raise InputError(f"{name} is too small to search; give at least {MIN_SIDE} pixels a side.")
        pixels = _from_zero_to_one(radiograph.pixels)
        halvings = [pixels]
        while min(pixels.shape) >= 8:
            pixels = pixels[:-1:2] + pixels[1::2]
            pixels = (pixels[:, :-1:2] + pixels[:, 1::2]) / np.float32(4)
            halvings.append(pixels)
        return Pyramid(halvings, stretch_of(radiograph, mirrored))

    @property
    def mirrored(self) -> bool:
        return bool(self.stretch[0] < 0)

    @property
    def corners(self) -> Complexes:
        return corners_of(self.halvings[0].shape, self.stretch)

    @property
    def extent(self) -> float:
        """The side of a square of the image's area."""
        return float(np.sqrt(self.halvings[0].size * self.stretch[1]))

    def sided(self, mirrored: bool) -> "Pyramid":
        """The same image, taken to show the usual side or the other."""
        return Pyramid(self.halvings, np.array([-1 if mirrored else 1, self.stretch[1]]))

    def from_pixels(self, points: Floats) -> Complexes:
        return as_complex(points * self.stretch)

    def to_pixels(self, points: Complexes) -> Floats:
        return as_pairs(points) / self.stretch

    def patch(self, origin: complex, step: complex, shape: tuple[int, int]) -> Singles:
        """The (rows, columns) values at origin + step (column + i row); NaN outside the image."""
        level = self._level(abs(step))
        x, y = self.stretch * 2**level
        start, across, down = (complex(z.real / x, z.imag / y) for z in (origin, step, 1j * step))
        out = np.empty(shape, np.float32)
        kernels.resample(self.halvings[level], start + (0.5 + 0.5j) * (0.5**level - 1), across, down, out)
        return out

    def values(self, points: Complexes, step: float) -> Singles:
        """The values at `points`, smoothed for samples `step` apart; the nearest edge's outside the image."""
        from scipy.ndimage import map_coordinates

        level = self._level(step)
        x, y = np.moveaxis((self.to_pixels(points) + 0.5) / 2**level - 0.5, -1, 0)
        return np.asarray(map_coordinates(self.halvings[level], [y, x], order=1, mode="nearest"))

    def _level(self, step: float) -> int:
        return min(int(np.log2(max(step, 1))), len(self.halvings) - 1)


def _from_zero_to_one(values: Floats) -> Singles:
    low, high = float(values.min()), float(values.max())
    pixels = np.subtract(values, low, dtype=np.result_type(values, np.float32), order="C")
    pixels /= high - low or 1
    return pixels.astype(np.float32, copy=False)
