"""Synthetic outlines whose true curves are known."""

import numpy as np
from skimage.draw import polygon


def blobs(places, n_dims=2, seed=0):
    """(n_shapes, k, n_dims) Points at (n_shapes, k) shares of a lap round each shape's own smooth curve."""
    angle = 2 * np.pi * np.asarray(places)
    weights = 0.08 * np.random.default_rng(seed).normal(size=(len(angle), 5, 2, 1))
    radius = 1 + 0.2 * np.cos(3 * angle) + 0.1 * np.sin(2 * angle)
    for k, (a, b) in enumerate(weights.transpose(1, 2, 0, 3), 2):
        radius += (a * np.cos(k * angle) + b * np.sin(k * angle)) / k
    axes = [1.6 * np.cos(angle), np.sin(angle), 0.5 * np.sin(2 * angle)][:n_dims]
    return 100 * radius[..., None] * np.stack(axes, axis=-1)


def laps(n_shapes, n_points, slip=0.0, anchors=(), seed=1):
    """Evenly spaced shares of a lap, which all but the anchors have left by up to `slip` spacings."""
    slips = np.random.default_rng(seed).uniform(-slip, slip, (n_shapes, n_points))
    slips[:, list(anchors)] = 0
    return (np.arange(n_points) + slips) / n_points


def turned(points, degrees):
    angle = np.radians(degrees)
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def nearest(points, line):
    """The distance of each point from a polyline, and how far along it (in vertices) its foot is."""
    starts, chords = line[:-1], np.diff(line, axis=0)
    offsets = points[:, None] - starts
    shares = np.clip((offsets * chords).sum(-1) / np.maximum((chords**2).sum(-1), 1e-300), 0, 1)
    distances = np.linalg.norm(offsets - shares[..., None] * chords, axis=-1)
    best = distances.argmin(axis=1)
    return distances.min(axis=1), best + shares[np.arange(len(points)), best]


def filled(outlines, size):
    mask = np.zeros(size, dtype=np.uint8)
    for outline in outlines:
        mask[polygon(outline[:, 1], outline[:, 0], size)] = 255
    return mask


def dice(first, second):
    return (
        2
        * np.count_nonzero((first > 0) & (second > 0))
        / (np.count_nonzero(first) + np.count_nonzero(second))
    )
