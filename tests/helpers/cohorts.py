"""Synthetic cohorts whose outcome depends on shape by a known amount. The benchmarks use them too."""

import numpy as np

import napari_shapemodel as sm

ANGLES = np.linspace(0, 2 * np.pi, 8, endpoint=False)
OUTLINE = np.column_stack([50 * np.cos(ANGLES), 30 * np.sin(ANGLES)])
WAVES = np.array([np.cos(2 * ANGLES), np.sin(2 * ANGLES), np.cos(3 * ANGLES), np.sin(3 * ANGLES)])
WAVES *= np.array([0.09, 0.04, 0.025, 0.015])[:, None]
UNBALANCED = [1] * 30 + [2] * 15 + [4] * 8 + [10] * 4


def alike(rng, subjects, *shape, correlation=0.6):
    """Standard normal values, correlated within a subject."""
    shared = rng.normal(size=(subjects.max() + 1, *shape))[subjects]
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=shared.shape)


def outlines(rng, traits):
    """Of 8 points, with a mode for each of four traits."""
    return (1 + traits @ WAVES)[..., None] * OUTLINE + rng.normal(0, 0.15, (len(traits), 8, 2))


def cohort(rng, sizes, effect=0.0, kind="binary", share=0.4, confounding=0.0, spread=0.0, informative=False):
    """`sizes` has each subject's number of shapes. The first trait adds `effect` SD to the liability `y`.

    Age moves the first two traits and the liability by `confounding`. With `spread`, the error's SD grows
    with those traits. With `informative`, subjects who have many shapes have a high liability.
    """
    subjects = np.repeat(np.arange(len(sizes)), sizes)
    age = rng.normal(size=len(sizes))[subjects]
    traits = alike(rng, subjects, 4) + confounding * age[:, None] * [1, 1, 0, 0]
    error = alike(rng, subjects) * np.exp(spread * traits[:, :2].sum(axis=1))
    y = effect * traits[:, 0] + confounding * age + error + informative * np.log(sizes)[subjects]
    if kind != "continuous":
        cuts = [1 - share] if kind == "binary" else [0.4, 0.7, 0.9]
        y = np.searchsorted(np.quantile(y, cuts), y)
    sex = np.where(subjects % 2, "f", "m")
    columns = {"subject": subjects, "age": 60 + 8 * age, "sex": sex, "y": y, "trait": traits[:, 0]}
    return sm.Landmarks(outlines(rng, traits), covariates=columns)


def two_parts(rng, sizes, effect=0.0, confounding=0.0):
    """Points 1-8 and 9-16, whose first traits correlate by `effect`, and three columns like the second."""
    subjects = np.repeat(np.arange(len(sizes)), sizes)
    age = rng.normal(size=len(sizes))[subjects]
    first, second = alike(rng, subjects, 4), alike(rng, subjects, 4)
    second[:, 0] = effect * first[:, 0] + np.sqrt(1 - effect**2) * second[:, 0]
    first, second = (traits + confounding * age[:, None] for traits in (first, second))
    points = np.concatenate([outlines(rng, first), outlines(rng, second) + np.array([120, 40])], axis=1)
    columns = {
        "subject": subjects,
        "age": age,
        "a": second[:, 0],
        "b": np.exp(second[:, 1]),
        "c": second[:, 2],
    }
    return sm.Landmarks(points, covariates=columns)
