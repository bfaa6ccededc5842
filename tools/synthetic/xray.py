"""Outlines, the bodies they bound, and the detector. Lengths are in mm, with y up."""

import numpy as np
from scipy import ndimage, sparse
from scipy.interpolate import splev, splprep
from scipy.sparse.linalg import spsolve
from skimage.draw import polygon2mask


def outline(corners, n_points=300):
    """Evenly spaced points on a smooth closed curve through `corners`, starting at the first."""
    spline, _ = splprep(np.array([*corners, corners[0]], dtype=float).T, s=0, per=True)
    dense = np.transpose(splev(np.linspace(0, 1, 4000), spline))
    along = np.r_[0, np.linalg.norm(np.diff(dense, axis=0), axis=1).cumsum()]
    wanted = np.linspace(0, along[-1], n_points, endpoint=False)
    return np.transpose([np.interp(wanted, along, axis) for axis in dense.T])


def rotation(degrees):
    """Turns row vectors clockwise."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def bump(position, centre, width):
    return np.exp(-0.5 * ((position - centre) / width) ** 2)


def grain(rng, shape, sigma):
    """Smooth noise of unit variance."""
    noise = ndimage.gaussian_filter(rng.normal(size=shape), sigma, mode="wrap")
    return noise / noise.std()


class Grid:
    """A raster that covers some points."""

    def __init__(self, points, step, margin=2.0):
        self.low, self.step = points.min(axis=0) - margin, step
        self.shape = tuple(((points.max(axis=0) + margin - self.low) / step).astype(int))
        self.points = self.low + step * np.moveaxis(np.indices(self.shape), 0, -1)

    def inside(self, curve):
        return polygon2mask(self.shape, (curve - self.low) / self.step)

    def sample(self, values, points):
        return ndimage.map_coordinates(values, np.moveaxis((points - self.low) / self.step, -1, 0), order=1)

    def thickness(self, mask):
        """The depth of a rounded body with this silhouette. Poisson's equation makes a strip a cylinder."""
        second = [sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n)) for n in self.shape]
        cells = np.flatnonzero(mask)
        laplacian = sparse.kronsum(second[1], second[0], format="csr")[cells][:, cells]
        height = np.zeros(self.shape)
        height[mask] = spsolve(laplacian.tocsc(), np.full(len(cells), self.step**2))
        return np.sqrt(8 * height)


def expose(rng, attenuation, photons, white):
    """An 8-bit image of line integrals of attenuation, with scatter, blur and quantum noise."""
    primary = np.exp(-attenuation)
    beam = ndimage.gaussian_filter(primary, 0.6) + 0.06 * ndimage.gaussian_filter(primary, 30)
    counted = ndimage.gaussian_filter(rng.poisson(photons * beam) / (1.06 * photons), 0.45)
    density = -np.log(counted) / white
    density += 0.35 * (density - ndimage.gaussian_filter(density, 8))  # a workstation's edge enhancement
    return (255 * np.tanh(1.6 * (density + 0.05).clip(0) ** 1.3)).round().astype(np.uint8)


def traced(rng, points, error):
    """A closed outline as someone might trace it: `error` is each point's SD, and neighbours err alike."""
    slow = grain(rng, (len(points) * 8, 2), (1.0, 0))[: len(points)]
    return points + error[:, None] * (0.6 * slow + 0.8 * rng.normal(size=points.shape))


def corners(text):
    return np.array([pair.split() for pair in text.split(",")], dtype=float)
