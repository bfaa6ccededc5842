"""Synthetic studies with a known effect, or none, for measuring how often a test finds one.

Each design is a function of a random generator, the size of the effect and the options of the test. It
returns a p-value.
"""

from functools import partial

import numpy as np

import napari_shapemodel as sm

BASE = np.array([[0, 0], [40, -8], [85, 3], [100, 35], [60, 55], [10, 38.0]])
_MIXING = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0] / np.arange(1, 13)[:, None] ** 0.6
LOCAL = np.eye(12)[5]
"""The effect: one point moves by one unit."""


def noise(rng, count):
    """Correlated variation, whose principal components fall off as those of bones do."""
    return rng.normal(size=(count, 12)) @ _MIXING


def shapes_of(offsets, **columns):
    return sm.Landmarks(BASE + offsets.reshape(-1, 6, 2), covariates=columns)


def named(flags):
    return np.where(flags, "b", "a")


def confounder(rng, effect, **options):
    age = rng.normal(size=80)
    oa = age + rng.normal(size=80) > 0
    offsets = noise(rng, 80) + np.outer(age, np.eye(12)[2]) + np.outer(effect * oa, LOCAL)
    return sm.anova(shapes_of(offsets, oa=named(oa), age=age), "oa + age", **options)["oa"].p


def trial(rng, effect, treated=20, count=40, kept=1.0, spread=1.0):
    """Five visits, of which a share is `kept`. Every subject changes at a rate of its own."""
    subject, year = np.divmod(np.flatnonzero(rng.random(5 * count) < kept), 5)
    arm = np.arange(count) < treated
    slopes = 0.3 * noise(rng, count) * np.where(arm, spread, 1)[:, None] + np.outer(0.4 * effect * arm, LOCAL)
    offsets = noise(rng, count)[subject] + year[:, None] * slopes[subject] + 0.3 * noise(rng, len(year))
    return shapes_of(offsets, subject=subject, year=year, arm=named(arm[subject]))


def random_slopes(rng, effect, design=None, **options):
    return sm.anova(trial(rng, effect, **design or {}), "arm * year", **options)["arm:year"].p


def mean_slopes(rng, effect, **options):
    return sm.change(trial(rng, effect, 16, 56, 0.8, 1.5), "year", by="arm", **options).p


def sides(rng, by_sex=0.0, by_side=0.0, own=0.5, replicates=1, count=30):
    subject, side = np.divmod(np.arange(2 * count), 2)
    offsets = noise(rng, count)[subject] + own * noise(rng, 2 * count)
    offsets += np.outer(by_sex * (subject % 2) + by_side * side, LOCAL)
    rows = np.repeat(np.arange(2 * count), replicates)
    offsets = offsets[rows] + 0.2 * noise(rng, len(rows))
    return shapes_of(offsets, subject=subject[rows], side=named(side[rows]), sex=named(subject[rows] % 2))


def sex_over_subjects(rng, effect, **options):
    return sm.anova(sides(rng, by_sex=1.5 * effect), "sex + subject + side", **options)["sex"].p


def side_with_replicates(rng, effect, **options):
    shapes = sides(rng, by_side=0.4 * effect, replicates=3, count=20)
    return sm.anova(shapes, "group(subject) * side", **options)["side"].p


def fluctuating(rng, effect, **options):
    shapes = sides(rng, by_side=1, own=0.1 * effect, replicates=2, count=15)
    return sm.asymmetry(shapes, **options).anova["subject:side"].p


def unequal_films(rng, effect, **options):
    case = np.arange(60) < 25
    subject = np.repeat(np.arange(60), np.where(case, rng.integers(3, 7, 60), rng.integers(1, 3, 60)))
    age = rng.normal(60, 8, 60)[subject] + rng.uniform(0, 6, len(subject))
    offsets = (noise(rng, 60) + np.outer(effect * case, LOCAL))[subject] + 0.4 * noise(rng, len(subject))
    offsets += np.outer(0.05 * (age - 60), np.eye(12)[2])
    shapes = shapes_of(offsets, subject=subject, age=age, group=named(case[subject]))
    return sm.anova(shapes, "age + group", **options)["group"].p


def unequal_spread(rng, effect, counts=(20, 80), sds=(1.5, 1), **options):
    group = np.repeat(np.arange(len(counts)), counts)
    offsets = noise(rng, len(group)) * np.take(sds, group)[:, None] + np.outer(effect * (group == 0), LOCAL)
    return sm.anova(shapes_of(offsets, group=group), "group(group)", **options)["group(group)"].p


def other_covariance(rng, effect, **options):
    case = np.arange(100) < 20
    offsets = noise(rng, 100) + np.outer(case * rng.normal(0, 2, 100), np.eye(12)[2])
    offsets += np.outer(1.5 * effect * case, LOCAL)
    return sm.anova(shapes_of(offsets, case=named(case)), "case", **options)["case"].p


def two_hips(rng, effect, column="patient_no", **options):
    subject = np.repeat(np.arange(50), 2)
    oa = subject % 2
    offsets = noise(rng, 50)[subject] + 0.6 * noise(rng, 100) + np.outer(effect * oa, LOCAL)
    return sm.anova(shapes_of(offsets, oa=named(oa), **{column: subject + 4100}), "oa", **options)["oa"].p


def hips_differ(rng, effect, **options):
    subject = np.repeat(np.arange(60), rng.integers(1, 3, 60))
    age = rng.normal(size=60)[subject]
    oa = age + rng.normal(size=60)[subject] + rng.normal(size=len(age)) > 0.5
    offsets = noise(rng, 60)[subject] + 0.6 * noise(rng, len(age)) + np.outer(age, np.eye(12)[2])
    shapes = shapes_of(offsets + np.outer(0.7 * effect * oa, LOCAL), MRN=subject, age=age, oa=named(oa))
    return sm.anova(shapes, "oa + age", **options)["oa"].p


def fanning_trend(rng, effect, **options):
    dose = rng.gamma(3, size=80) / 3
    offsets = noise(rng, 80) * (0.5 + dose[:, None] / 2) + np.outer(effect * dose, LOCAL)
    return sm.anova(shapes_of(offsets, dose=dose), "dose", **options)["dose"].p


def uneven_cells(rng, effect, **options):
    a, b = np.divmod(np.repeat(np.arange(4), [40, 12, 15, 30]), 2)
    offsets = noise(rng, len(a)) * (1 + 0.5 * b * (1 - a))[:, None] + np.outer(a - 2 * b, np.eye(12)[2])
    shapes = shapes_of(offsets + np.outer(2 * effect * a * b, LOCAL), a=named(a), b=named(b))
    return sm.anova(shapes, "a * b", **options)["a:b"].p


def estimated_points(rng, effect, **options):
    case = np.arange(80) < 30
    shapes = shapes_of(noise(rng, 80) + np.outer(effect * case, LOCAL), case=named(case))
    gaps = np.outer(rng.random(80) < np.where(case, 0.5, 0.2), np.arange(6) == 2)
    shapes = shapes.replace(points=np.where(gaps[..., None], BASE, shapes.points), estimated=gaps)
    return sm.anova(shapes, "case", **options)["case"].p


def pair(rng, effect, column="p", **options):
    """The first two of three groups. The third has another mean and twice the spread."""
    group = np.repeat([0, 1, 2], [15, 30, 20])
    sds = np.array([1 + 0.4 * effect * (column != "p"), 1, 2])
    offsets = noise(rng, 65) * sds[group, None] + np.outer(np.array([1.5 * effect, 0, 3])[group], LOCAL)
    return sm.compare_groups(shapes_of(offsets, group=group), "group", **options).table[column][0]


def subjects_differ(rng, effect, **options):
    subject = np.repeat(np.arange(30), rng.integers(1, 5, 30))
    offsets = noise(rng, len(subject)) + 0.3 * effect * noise(rng, 30)[subject] + np.outer(subject % 2, LOCAL)
    return (
        sm.anova(shapes_of(offsets, subject=subject, sex=named(subject % 2)), "sex / subject", **options)
        .rows[1]
        .p
    )


def one_structure(rng, effect, **options):
    """Symmetric shapes that differ much, annotated twice; the effect is each one's own asymmetry."""
    half = np.array([[30, 0], [45, 40], [20, 70]]) + rng.normal(0, 3, (15, 3, 2))
    points = (
        np.concatenate([half, half * [-1, 1]], axis=1).reshape(15, 12) + LOCAL + 0.6 * effect * noise(rng, 15)
    )
    points = (points.repeat(2, axis=0) + noise(rng, 30)).reshape(30, 6, 2)
    shapes = sm.Landmarks(points, covariates={"subject": np.arange(30) // 2})
    return sm.asymmetry(shapes, pairs="1-3=4-6", **options).anova["subject:side"].p


DESIGNS = {
    "`oa + age`, age a confounder": confounder,
    "`arm * year`, 40 subjects x 5 visits, own rates": random_slopes,
    "`sex + subject + side`: sex": sex_over_subjects,
    "`group(subject) * side`, 3 replicates: side": side_with_replicates,
    "`age + group`, 3-6 films against 1-2": unequal_films,
    "20 cases with 1.5 times the SD of 80 controls": unequal_spread,
    "Two hips each, column `patient_no`": two_hips,
    "One or two hips, `oa` by hip, age a confounder": hips_differ,
    "`arm * year`, 12 against 36, 30% of visits missed, rates 1.5 times as varied": partial(
        random_slopes, design={"treated": 12, "count": 48, "kept": 0.7, "spread": 1.5}
    ),
    "15 cases with 0.6 times the SD of 85 controls": partial(unequal_spread, counts=(15, 85), sds=(0.6, 1)),
    "Groups of 10, 20 and 50 with SD 2, 1.5 and 1": partial(
        unequal_spread, counts=(10, 20, 50), sds=(2, 1.5, 1)
    ),
    "6 against 6": partial(unequal_spread, counts=(6, 6), sds=(1, 1)),
    "20 cases that vary in a further direction, 80 controls": other_covariance,
    "A skewed trend along which the spread grows": fanning_trend,
    "`a * b` in cells of 12 to 40: the interaction": uneven_cells,
    "Estimated points in 50% of cases and 20% of controls": estimated_points,
    "`compare_groups`: a pair's means, beside a wider group": pair,
    "`compare_groups`: that pair's spread": partial(pair, column="p_spread"),
    "`asymmetry`: fluctuating, 2 replicates": fluctuating,
    "`change`: 16 against 40, 20% of visits missed": mean_slopes,
    "`sex / subject`, 1-4 shapes each: whether subjects differ": subjects_differ,
    "`asymmetry` within one structure: fluctuating": one_structure,
}


def rate(design, effect, n_sets, permutations=99, seed=0):
    """The share of `n_sets` studies in which p is 0.05 or less."""
    rng = np.random.default_rng(seed)
    return np.mean(
        [design(rng, effect, permutations=permutations, seed=each) <= 0.05 for each in range(n_sets)]
    )
