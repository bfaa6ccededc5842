"""Real sets, and known mistakes to plant in them."""

import numpy as np
from timing import outside_data

import napari_shapemodel as sm
from napari_shapemodel.quality.repairs import Mistake

UNLISTED_DUPLICATES = ("201", "280", "282", "299")
"""The same radiographs as 103, 056, 080 and 126, at another brightness."""


def cephalograms(name="landmarks.csv", unlisted=UNLISTED_DUPLICATES):
    """The cephalograms' landmarks, calibrated, without the images that repeat another."""
    folder = outside_data() / "data" / "cephalograms"
    shapes = sm.read(folder / name)
    listed = np.loadtxt(folder / "duplicates.csv", dtype=str, delimiter=",", skiprows=1)[:, 0]
    shapes = shapes.without(np.isin(shapes.ids, [*listed, *unlisted]))
    return shapes.replace(scales=np.full(len(shapes), 0.2))


def vertebrae():
    shapes = sm.read(outside_data() / "reference" / "shapes_mice_outlines" / "input.csv")
    return shapes.replace(scheme=sm.Scheme.outline(shapes.n_points))


def plant(shapes, share, rng):
    """`shapes` with mistakes in a `share` of them, and {index: mistake}.

    Any two points are swapped, neighbours included. A stray point moves by 15% to 50% of the shape's RMS
    radius. A calibration is off by a factor of 1.5, 2, 10 or 25.4 either way. A duplicate is exact, or
    moved, turned and rounded.
    """
    kinds = [Mistake.SWAPPED, Mistake.MIRRORED, Mistake.STRAY, Mistake.CALIBRATION, Mistake.DUPLICATE]
    if shapes.scheme.contours:
        kinds += [Mistake.REVERSED, Mistake.SHIFTED]
    points, planted = shapes.points.copy(), {}
    chosen = rng.choice(np.arange(2, len(shapes)), round(share * len(shapes)), replace=False)
    for index, kind in zip(chosen.tolist(), np.resize(rng.permutation(len(kinds)), len(chosen)), strict=True):
        shape, planted[index] = points[index], kinds[kind]
        middle, angle = shape.mean(axis=0), rng.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        first, second = rng.choice(shapes.n_points, 2, replace=False)
        match planted[index]:
            case Mistake.SWAPPED:
                shape[[first, second]] = shape[[second, first]]
            case Mistake.MIRRORED:
                shape[:, 0] = 2 * middle[0] - shape[:, 0]
            case Mistake.STRAY:
                radius = np.sqrt(((shape - middle) ** 2).sum(axis=1).mean())
                shape[first] += rng.uniform(0.15, 0.5) * radius * turn[0]
            case Mistake.CALIBRATION:
                shape *= rng.choice([1.5, 2, 10, 25.4]) ** rng.choice([-1, 1])
            case Mistake.DUPLICATE:
                original = points[rng.choice(np.setdiff1d(np.arange(index), chosen))]
                shape[:] = original if rng.random() < 0.5 else (original @ turn + 40).round(1)
            case Mistake.REVERSED:
                shape[:] = np.roll(shape[::-1], rng.integers(2), axis=0)
            case Mistake.SHIFTED:
                shape[:] = np.roll(shape, rng.integers(1, shapes.n_points), axis=0)
    return shapes.replace(points=points), planted
