"""Which method's leading modes keep more true variation, and less annotation error?

Models are fitted to one set and applied to new shapes, of which two versions are known: an annotation and
the planted truth, or two doctors' annotations. What the versions share is true variation, and how they
differ is error.
"""

import numpy as np
from planting import cephalograms
from timing import outside_data, row, table

import napari_shapemodel as sm
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.shapes.directions import tangents

N_POINTS, N_TRUE, N_SEEDS = 50, 4, 10
SCHEME = sm.Scheme.outline(N_POINTS)
ANGLE = np.linspace(0, 2 * np.pi, N_POINTS, endpoint=False)
MEAN = (1 + 0.2 * np.cos(3 * ANGLE))[:, None] * np.column_stack([40 * np.cos(ANGLE), 20 * np.sin(ANGLE)])
ALONG = tangents(MEAN, SCHEME)
ACROSS = ALONG[:, ::-1] * [1, -1]


def true_shapes(count, rng):
    waves = np.array([np.cos(2 * ANGLE), np.sin(2 * ANGLE), np.cos(3 * ANGLE), np.sin(3 * ANGLE)])
    return MEAN + ((rng.normal(size=(count, N_TRUE)) * [1.5, 1.1, 0.8, 0.6]) @ waves)[..., None] * ACROSS


def jitter(count, rng):
    return rng.normal(size=(count, N_POINTS, 2))


def drift(count, rng):
    """Smooth error across the outline, as when a whole stretch of a faint edge is misjudged."""
    kernel = np.exp(50 * (np.cos(ANGLE[:, None] - ANGLE) - 1))
    return (rng.normal(size=(count, N_POINTS)) @ (kernel / np.linalg.norm(kernel[0])))[..., None] * ACROSS


AT_ONE_END = np.where(np.cos(ANGLE) > 0.8, 1.0, 0.1)[:, None]
ERRORS = {
    "light, even": lambda *draw: 0.2 * jitter(*draw),
    "heavy, even": lambda *draw: jitter(*draw),
    "heavy at one end": lambda *draw: 2 * AT_ONE_END * jitter(*draw),
    "slip along the contour": lambda *draw: 1.5 * jitter(*draw)[..., :1] * ALONG + 0.2 * jitter(*draw),
    "smooth drift at one end": lambda *draw: 2 * AT_ONE_END * drift(*draw) + 0.2 * jitter(*draw),
}


def kept(model, n_modes, first, second):
    """The shares of true variation and of error that the fit keeps, and its RMS distance from `second`."""
    fits = [model.reconstruct(points, n_modes) for points in (first, second)]
    aligned = sm.align(np.concatenate([first, second, *fits]))
    versions = aligned.tangent.reshape(4, len(first), -1) * aligned.sizes.mean()
    # Centring each version leaves out the observers' constant biases.
    one, other, one_fit, other_fit = versions - versions.mean(axis=1, keepdims=True)
    return (
        1 - np.vdot(one - one_fit, other - other_fit) / np.vdot(one, other),
        ((one_fit - other_fit) ** 2).sum() / ((one - other) ** 2).sum(),
        np.sqrt(((one_fit - other) ** 2).sum() / first[..., 0].size),
    )


def planted(error, n_shapes, method, seed):
    rng = np.random.default_rng(seed)
    training = true_shapes(n_shapes, rng) + error(n_shapes, rng)
    model = sm.fit(sm.Landmarks(training, SCHEME), method, n_modes=N_TRUE)
    truth = true_shapes(200, rng)
    return kept(model, N_TRUE, truth + error(200, rng), truth)


def cells(results):
    true, error, distance = np.mean(results, axis=0)
    return f"{true:.1%} / {error:.1%} / {distance:.2f}"


def main():
    methods = ("pca", "qmaf", "weighted")
    title = f"Planted truth, {N_TRUE} modes: true variation kept / error kept / RMS distance from the truth"
    table(f"{title} (synthetic, mean of {N_SEEDS} sets)", "Error", "Shapes", *(METHODS[m] for m in methods))
    for name, error in ERRORS.items():
        for count in (24, 200):
            results = [[planted(error, count, method, seed) for seed in range(N_SEEDS)] for method in methods]
            row(name, count, *map(cells, results))
    if outside_data() is None:
        return
    both = cephalograms("two_observers.csv")
    junior = both.covariates["observer"] == "junior"
    first, second = (both.select(chosen).corrected() for chosen in (junior, ~junior))
    folds = both.repeats % 5
    title = (
        "Cephalograms, 5 folds: true variation kept / error kept / RMS distance from the other doctor (mm)"
    )
    table(title, "Fitted to", "Modes", "PCA", "Weighted")
    for name, chosen in {
        "junior doctor": junior,
        "senior doctor": ~junior,
        "both (repeats)": folds >= 0,
    }.items():
        for count in (4, 8, 16) if name == "both (repeats)" else (4, 8):
            results = {"pca": [], "weighted": []}
            for method, fold in ((method, fold) for method in results for fold in range(5)):
                model = sm.fit(both.select(chosen & (folds != fold)), method, n_modes=count)
                held = folds[junior] == fold
                pair = first[held], second[held]
                results[method] += [kept(model, count, *pair), kept(model, count, *pair[::-1])]
            row(name, count, *map(cells, results.values()))


if __name__ == "__main__":
    main()
