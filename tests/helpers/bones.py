"""Synthetic sets whose truth is known."""

import numpy as np
from scipy.stats import special_ortho_group

import napari_shapemodel as sm


def bones(count, n_points=16, n_dims=2, seed=0, noise=0.3, turned=False):
    """Lopsided closed outlines about 100 units across, with three true modes."""
    rng = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    waves = np.array([np.cos(2 * angle), np.sin(2 * angle), np.cos(3 * angle)])
    radius = 1 + 0.2 * np.sin(3 * angle + 1) + 0.15 * np.cos(2 * angle + 2)
    radius = radius + (rng.normal(size=(count, 3)) * [0.06, 0.045, 0.03]) @ waves
    base = np.column_stack([50 * np.cos(angle), 30 * np.sin(angle), 20 * np.sin(2 * angle + 0.5)])
    points = radius[..., None] * base[:, :n_dims] + rng.normal(0, noise, (count, n_points, n_dims))
    if turned:
        points = points @ special_ortho_group.rvs(n_dims, size=count, random_state=rng)
    points = points * rng.uniform(0.95, 1.05, (count, 1, 1)) + rng.uniform(100, 200, (count, 1, n_dims))
    return sm.Landmarks(points, sm.Scheme.outline(n_points))


def annotated(shapes, observers, noise=0.5, seed=0):
    """Every shape once for each of `observers`, with fresh error; a repeated name is a further sitting."""
    rows = np.tile(np.arange(len(shapes)), len(observers))
    repeats = shapes.select(rows)
    sittings = [observers[: at + 1].count(name) for at, name in enumerate(observers)]
    who = {"observer": np.repeat(list(observers), len(shapes)), "sitting": np.repeat(sittings, len(shapes))}
    errors = np.random.default_rng(seed).normal(size=repeats.points.shape) * noise
    return repeats.replace(points=repeats.points + errors, covariates={**repeats.covariates, **who})
