"""Synthetic articulated outlines whose pose and shape vary widely, for testing the finder."""

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter
from skimage.draw import polygon

SIZE = 400
KNUCKLES = np.array([-0.52 + 0.3j, -0.39 - 0.42j, -0.13 - 0.5j, 0.13 - 0.48j, 0.39 - 0.38j])
DIRECTIONS = np.radians([-62, -17, -2, 13, 33])
LENGTHS = np.array([0.7, 0.95, 1.05, 0.95, 0.72])


def hand(rng):
    """(49,) Complex points round a hand with swinging fingers, turned up to 60 degrees, sized 1 to 1.8."""
    spread = rng.uniform(0.6, 1.5)
    swings = DIRECTIONS * spread + np.radians([12, 4, 3, 3, 6]) * rng.uniform(-1, 1, 5)
    along = np.array([0.08, 0.35, 0.65, 0.92, 1, 0.92, 0.65, 0.35, 0.08])
    across = np.array([-1, -1, -0.95, -0.75, 0, 0.75, 0.95, 1, 1]) * rng.uniform(0.085, 0.115)
    points = [[-0.33 + 1.0j, -0.38 + 0.7j]]
    for knuckle, swing, length in zip(KNUCKLES, swings, LENGTHS * rng.uniform(0.85, 1.15), strict=True):
        bend = rng.normal(0, 0.08) * along**2
        points.append(
            knuckle + np.exp(1j * swing) * (across + bend - 1j * along * length * rng.normal(1, 0.04))
        )
    pose = rng.uniform(55, 100) * np.exp(1j * np.radians(rng.uniform(-60, 60)))
    return pose * np.concatenate([*points, [0.5 + 0.35j, 0.33 + 1.0j]])


def limb(rng):
    """(32,) Complex points round three segments at any rotation, each joint bent up to 57 degrees."""
    angles = np.cumsum(rng.uniform(-1, 1, 3) * [np.pi, 1, 1])
    steps = np.repeat(np.exp(1j * angles) * [1, 0.8, 0.6] * rng.uniform(0.85, 1.15, 3), 5) / 5
    midline = np.append(0, np.cumsum(steps))
    widths = np.linspace(0.2, 0.09, 16) * (1 + 0.25 * np.cos(np.arange(16) * 2 * np.pi / 5))
    across = 1j * np.exp(1j * np.angle(np.gradient(midline))) * widths * rng.uniform(0.85, 1.15)
    return np.append(midline + across, (midline - across)[::-1]) * rng.uniform(70, 120)


def pictures(outline, count, seed):
    """Cluttered, noisy images with one `outline` anywhere in each, and its (count, n_points, 2) points."""
    rng = np.random.default_rng(seed)
    images, shapes = [], []
    for _ in range(count):
        points = outline(rng)
        points = np.column_stack([points.real, points.imag])
        points += rng.uniform(8 - points.min(axis=0), SIZE - 8 - points.max(axis=0))
        inside = np.zeros((SIZE, SIZE), bool)
        inside[polygon(points[:, 1], points[:, 0], inside.shape)] = True
        clutter = gaussian_filter(rng.normal(size=inside.shape), 8)
        image = np.sqrt(np.minimum(distance_transform_edt(inside), 12) / 12) * rng.uniform(0.4, 1)
        images.append(
            gaussian_filter(image, 1) + 0.1 * clutter / clutter.std() + rng.normal(0, 0.05, inside.shape)
        )
        shapes.append(points)
    return images, np.array(shapes)
