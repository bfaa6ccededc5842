"""Synthetic shapes with known truth, and plain helpers that do not go through the code under test."""

import numpy as np
import pandas as pd
from scipy.stats import special_ortho_group


def bone(n_points, n_dims=2):
    """A lopsided closed curve, centred and of unit size."""
    angle = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    radius = 1 + 0.2 * np.cos(3 * angle) + 0.1 * np.sin(2 * angle)
    axes = [2 * radius * np.cos(angle), radius * np.sin(angle), 0.6 * np.sin(2 * angle + 1)]
    points = np.stack(axes[:n_dims], axis=1)
    points -= points.mean(axis=0)
    return points / np.linalg.norm(points)


def smooth_modes(mean, n_modes, rng):
    """Orthonormal smooth deformations that hold no change of pose."""
    n_points, n_dims = mean.shape
    angle = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    waves = np.array([wave(k * angle) for k in range(1, 4) for wave in (np.cos, np.sin)])
    raw = np.einsum("mwd,wn->mnd", rng.normal(size=(n_modes, len(waves), n_dims)), waves)
    eye = np.eye(n_dims)
    turns = [mean @ (np.outer(a, b) - np.outer(b, a)) for i, a in enumerate(eye) for b in eye[:i]]
    pose = [mean, *turns, *(np.tile(axis, (n_points, 1)) for axis in eye)]
    basis = np.linalg.qr(np.array([*pose, *raw]).reshape(-1, mean.size).T)[0].T
    return basis[len(pose) :].reshape(n_modes, n_points, n_dims)


def posed(points, rng, scale=True):
    """Each shape turned, scaled and shifted at random."""
    n_shapes, _, n_dims = points.shape
    turns = special_ortho_group.rvs(n_dims, size=n_shapes, random_state=rng)
    sizes = rng.uniform(300, 600, (n_shapes, 1, 1)) if scale else 1
    return points @ (turns * sizes) + rng.uniform(-500, 500, (n_shapes, 1, n_dims))


def population(n_shapes=30, n_points=20, n_dims=2, noise=0.001, seed=0):
    """Shapes with three modes and white noise, in random poses."""
    rng = np.random.default_rng(seed)
    mean = bone(n_points, n_dims)
    scores = rng.normal(size=(n_shapes, 3)) * [0.05, 0.03, 0.02]
    shapes = mean + np.tensordot(scores, smooth_modes(mean, 3, rng), axes=1)
    return posed(shapes + noise * rng.normal(size=shapes.shape), rng)


def long_table(path):
    """(n_shapes, n_points, n_dims) from a tidy table in specimen and landmark order."""
    table = pd.read_csv(path)
    axes = [axis for axis in "xyz" if axis in table]
    return table[axes].to_numpy(float).reshape(-1, table["landmark"].nunique(), len(axes))


def rms(differences):
    return np.sqrt((differences**2).sum(axis=-1).mean())


def planted_noise(n_shapes=200, n_dims=2, seed=0, repeats=1):
    """Noise-free shapes with three modes, their noisy annotations, and each point's noise covariance."""
    rng = np.random.default_rng(seed)
    mean = bone(20, n_dims)
    scores = rng.normal(size=(n_shapes, 3)) * [0.04, 0.025, 0.015]
    clean = np.repeat(mean + np.tensordot(scores, smooth_modes(mean, 3, rng), axes=1), repeats, axis=0)
    axes = np.exp(rng.uniform(np.log(0.0008), np.log(0.008), (20, 1, n_dims)))
    roots = np.linalg.qr(rng.normal(size=(20, n_dims, n_dims)))[0] * axes
    noisy = clean + np.einsum("njk,snk->snj", roots, rng.normal(size=clean.shape))
    return clean, noisy, roots @ roots.swapaxes(1, 2)


def axis_errors(found, true):
    return abs(np.sqrt(np.linalg.eigvalsh(found) / np.linalg.eigvalsh(true)) - 1)


def long_axis_angles(found, true):
    cosines = np.vecdot(np.linalg.eigh(found)[1][..., -1], np.linalg.eigh(true)[1][..., -1])
    return np.degrees(np.arccos(np.minimum(abs(cosines), 1)))
