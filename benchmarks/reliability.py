"""How often the limits of the observers' agreement cover the planted truth."""

import numpy as np
from timing import row, table

from napari_shapemodel.stats.bland_altman import pairs_within, summarise
from napari_shapemodel.stats.icc import Ratings, icc_between, icc_within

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


def main():
    columns = ("ICC between", "Estimate", "Covered", "ICC within", "Estimate", "Covered", "Bias covered")
    table(f"95% limits of agreement figures, {N_SETS:,} simulated studies each", "Design", *columns)
    for name, design in DESIGNS.items():
        row(name, *(f"{figure:.3f}" for figure in coverage(N_SETS, **design)))


if __name__ == "__main__":
    main()
