"""Synthetic images of a lopsided blob with known corners, for the finder's tests."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.draw import polygon

import napari_shapemodel as sm

CORNERS = np.array([-1.3 - 0.7j, -0.2 - 0.4j, 0.9 - 1.2j, 1.3 + 0.1j, 0.3 + 0.3j, 0.2 + 1.2j, -0.9 + 0.6j])
SIDE = 128


def blob(seed, turn=None, between=0):
    """A uint8 image and its (x, y) corners, with `between` more points along each side."""
    rng = np.random.default_rng(seed)
    corners = CORNERS + 0.06 * (rng.normal(size=7) + 1j * rng.normal(size=7))
    angle = rng.uniform(-15, 15) if turn is None else turn
    corners = corners * rng.uniform(24, 30) * np.exp(1j * np.radians(angle)) + complex(
        *rng.uniform(54, 74, 2)
    )
    fine = np.zeros((2 * SIDE, 2 * SIDE))
    fine[polygon(2 * corners.imag + 0.5, 2 * corners.real + 0.5, fine.shape)] = 1
    pixels = gaussian_filter(fine.reshape(SIDE, 2, SIDE, 2).mean(axis=(1, 3)), 0.7)
    pixels = 50 + 130 * pixels + rng.normal(0, 4, pixels.shape)
    points = np.linspace(corners, np.roll(corners, -1), between + 1, endpoint=False).T.ravel()
    return pixels.astype(np.uint8), np.column_stack([points.real, points.imag])


def blobs(seeds, **options):
    images, points = zip(*(blob(seed, **options) for seed in seeds), strict=True)
    return list(images), np.array(points)


def blob_files(folder, seeds, between=0):
    """The blobs as PNG files, and their landmarks on one closed contour."""
    folder.mkdir(exist_ok=True)
    images, points = blobs(seeds, between=between)
    paths = [folder / f"blob {seed}.png" for seed in seeds]
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image).save(path)
    ids = [path.stem for path in paths]
    return sm.Landmarks(points, sm.Scheme.outline(points.shape[1]), ids=ids, images=paths)


def error(found, truth):
    return np.linalg.norm(found - truth, axis=-1).mean()
