"""How often the limits of agreement cover the planted truth, and groups are falsely found to differ."""

import numpy as np
from timing import row, table

from napari_shapemodel.stats.bland_altman import pairs_within, summarise
from napari_shapemodel.stats.icc import Ratings, icc_between, icc_within
from napari_shapemodel.stats.measurement_groups import compare_groups

N_SETS = 2000
DESIGNS = {
    "2 observers x 2 sittings, 30 images": {},
    "The same, 10 images": {"images": 10},
    "The same, 150 images": {"images": 150},
    "Sittings differ as much as observers": {"reading": 0.3, "error": 0.5},
    "A third of the annotations missing": {"images": 40, "missing": 1 / 3},
    "Only one observer repeats, on 10 of 40 images": {"images": 40, "repeated": 10},
    "4 observers x 3 sittings, half missing": {"observers": 4, "sittings": 3, "missing": 0.5},
    "Two sides a subject, correlated 0.8": {"images": 60, "sides": 0.8},
    "Observers 0.5 SD apart": {"bias": 0.5, "reading": 0.6},
    "Second sittings 0.1 SD higher": {"drift": 0.1},
}


def coverage(
    n_sets,
    images=30,
    observers=2,
    sittings=2,
    reading=0.7,
    error=0.1,
    missing=0,
    repeated=0,
    sides=0,
    bias=0,
    drift=0,
):
    """The true ICC, its mean estimate and the limits' coverage, between and within; and that of the bias."""
    rng = np.random.default_rng(0)
    image, observer, sitting = np.indices((images, observers, sittings)).reshape(3, -1)
    subject = image // 2 if sides else image

    def effect(*columns):
        """Of unit variance, and correlated between a subject's sides."""
        own, shared = rng.normal(size=(2, images, observers, sittings, n_sets))
        where = (*columns, 0, 0)[:2]
        return np.sqrt(1 - sides) * own[image, *where] + np.sqrt(sides) * shared[subject, *where]

    values = effect() + reading * effect(observer) + error * rng.normal(size=(len(image), n_sets))
    values += (bias * observer + drift * sitting)[:, None]
    kept = rng.random(len(image)) >= missing
    if repeated:
        kept &= (sitting == 0) | ((observer == 0) & (image < repeated))
    ratings = Ratings(values, image, subject, observer, sitting).select(kept)
    of_sittings = error**2 + drift**2 / 2
    truths = (
        1 / (1 + reading**2 + bias**2 / 2 + of_sittings),
        (1 + reading**2) / (1 + reading**2 + of_sittings),
    )
    figures = []
    for truth, found in zip(truths, (icc_between(ratings), icc_within(ratings)), strict=True):
        figures += [truth, found.icc.mean(), np.mean((found.lower <= truth) & (truth <= found.upper))]
    first, second = pairs_within(ratings.targets)
    chosen = (ratings.observers[first] == 0) & (ratings.observers[second] == 1)
    first, second = first[chosen], second[chosen]
    found = summarise(ratings.values[second] - ratings.values[first], ratings.subjects[first])
    return [*figures, np.mean((found.bias_lower <= bias) & (bias <= found.bias_upper))]


GROUPS = {
    "20 and 20 subjects": {"sizes": (20, 20)},
    "15 with 1.7 times the SD of 85": {"sizes": (15, 85), "spread": 1.7},
    "Two hips each, correlated 0.8": {"sizes": (20, 30), "rows": (2, 2)},
    "Cases with 5 films, controls with 1": {"sizes": (15, 40), "rows": (5, 1)},
    "Left against right, 20 subjects": {"sizes": (20, 20), "shared": 20},
    "10 subjects in both groups, 10 and 30 in one": {"sizes": (20, 40), "shared": 10},
    "Three groups, the smallest with 1.7 times the SD": {"sizes": (12, 30, 50), "spread": 1.7},
    "Three groups, two hips each": {"sizes": (15, 20, 25), "rows": (2, 2, 2)},
    "Three visits of 20 subjects": {"sizes": (20, 20, 20), "shared": 20},
    "Three grades, 10 subjects in all of them": {"sizes": (15, 20, 30), "shared": 10},
}


def rejections(n_sets, sizes, rows=(1, 1, 1), spread=1.0, shared=0, shift=0.0):
    """The share of p-values under 0.05, and of limits that cover; the first group is moved by `shift` SD."""
    rng = np.random.default_rng(0)
    owners = [np.r_[:shared, 100 * (at + 1) : 100 * (at + 1) + n - shared] for at, n in enumerate(sizes)]
    subjects = np.concatenate([np.repeat(own, count) for own, count in zip(owners, rows, strict=False)])
    groups = np.repeat(range(len(sizes)), np.multiply(sizes, rows[: len(sizes)]))
    values = np.sqrt(0.8) * rng.normal(size=(500, n_sets))[subjects]
    values += np.sqrt(0.2) * rng.normal(size=values.shape)
    values[groups == 0] = spread * values[groups == 0] - shift
    *_, p, differences = compare_groups(values, groups, subjects, len(sizes), seed=0)
    _, lower, upper, _ = differences[0].T
    return np.mean(p <= 0.05), np.mean((lower < shift) & (shift < upper))


def main():
    columns = ("ICC between", "Estimate", "Covered", "ICC within", "Estimate", "Covered", "Bias covered")
    table(f"95% limits of agreement figures, {N_SETS:,} simulated studies each", "Design", *columns)
    for name, design in DESIGNS.items():
        row(name, *(f"{figure:.3f}" for figure in coverage(N_SETS, **design)))
    columns = ("False results", "Limits covered", "Power at 0.6 SD")
    table("Measurements by group, 1,000 simulated studies each; 200 for power", "Design", *columns)
    for name, design in GROUPS.items():
        figures = (*rejections(1000, **design), rejections(200, **design, shift=0.6)[0])
        row(name, *(f"{figure:.3f}" for figure in figures))


if __name__ == "__main__":
    main()
