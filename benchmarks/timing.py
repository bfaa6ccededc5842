"""Measuring and printing, shared by the benchmarks."""

import os
import time
from pathlib import Path

import numpy as np


def best_seconds(work, repeats=5, budget=3.0):
    """The shortest wall time of `work` over `repeats` runs, or as many as fit in `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells):
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def outside_data():
    """The folder that SHAPEMODEL_TEST_DATA names, or None."""
    folder = os.environ.get("SHAPEMODEL_TEST_DATA")
    return Path(folder) if folder else None


def outlines(n_shapes, n_points, n_dims=2, seed=0):
    """Noisy synthetic closed outlines in random poses, (n_shapes, n_points, n_dims)."""
    from scipy.stats import special_ortho_group

    rng = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    waves = np.array([wave(k * angle) / k for k in range(2, 7) for wave in (np.cos, np.sin)])
    radius = 1 + 0.2 * np.cos(3 * angle) + 0.08 * rng.normal(size=(n_shapes, len(waves))) @ waves
    base = np.stack([2 * np.cos(angle), np.sin(angle), 0.5 * np.sin(2 * angle)][:n_dims], axis=1)
    points = radius[..., None] * base + 0.003 * rng.normal(size=(n_shapes, n_points, n_dims))
    turns = special_ortho_group.rvs(n_dims, size=n_shapes, random_state=rng)
    points = points @ (turns * rng.uniform(80, 120, (n_shapes, 1, 1)))
    return points + rng.uniform(300, 700, (n_shapes, 1, n_dims))
