"""Groups, allometry, asymmetry and change over time."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers.bones import annotated, bones
from helpers.designs import BASE, LOCAL, named, noise, shapes_of, sides, trial
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import napari_shapemodel as sm
from napari_shapemodel.shapes.procrustes import similarity
from napari_shapemodel.shapes.symmetry import partners_of

QUICK = {"permutations": 99}


def read(folder):
    path = folder / "specimens.csv"
    columns = pd.read_csv(path).iloc[:, 2:].to_dict("list") if path.exists() else {}
    return sm.read(folder / "input.csv").replace(covariates=columns)


def stack(path, n_points):
    table = pd.read_csv(path)
    points = table[[axis for axis in "xyz" if axis in table]].to_numpy()
    return points.reshape(-1, n_points, points.shape[1])


def assert_same_shapes(ours, theirs, atol):
    assert_allclose(similarity(ours, theirs)(ours), theirs, atol=atol)


def test_type_two_table_means_and_spread_agree_with_geomorph(shared):
    folder, shapes = shared / "reference/plethodon_type2", read(shared / "reference/geomorph_plethodon")
    table = sm.anova(shapes, "log(size) + species * site").table
    theirs = pd.read_csv(folder / "anova_type2.csv")
    assert_allclose(table[["df", "ss", "f"]], theirs[["Df", "SS", "F"]], rtol=2e-4)
    assert_allclose(table["p"], theirs.P, atol=0.035)

    result = sm.compare_groups(shapes, "species:site", adjust="log(size)")
    disparity = pd.read_csv(folder / "disparity.csv")
    order = [result.effect.labels.index(name.replace(".", ":")) for name in disparity.group]
    assert_same_shapes(result.effect.shapes[order], stack(folder / "ls_means.csv", 12), 2e-4)
    assert_allclose(result.groups.variance[order], disparity.about_full_model, rtol=2e-4)
    plain = sm.compare_groups(shapes, "species:site", **QUICK)
    assert_allclose(plain.groups.variance[order], disparity.about_group_mean, rtol=2e-4)
    pairs = pd.read_csv(folder / "pairwise.csv")
    assert_allclose(np.sort(result.table.distance), np.sort(pairs.distance), rtol=2e-4)
    assert_allclose(np.sort(plain.table.distance), np.sort(pairs.distance_unadjusted), rtol=2e-4)


@pytest.mark.parametrize(("name", "by"), [("simple", None), ("pooled", "species:site")])
def test_allometry_agrees_with_geomorph(shared, name, by):
    folder, shapes = shared / "reference/plethodon_type2", read(shared / "reference/geomorph_plethodon")
    result, theirs = sm.allometry(shapes, by=by, **QUICK), pd.read_csv(folder / "regression_scores.csv")
    assert_allclose(result.values, theirs.log_size)
    assert_allclose(result.scores, theirs[f"score_{name}"], atol=2e-5)
    assert_same_shapes(
        sm.correct_for(shapes, keep=by).points, stack(folder / f"size_adjusted_{name}.csv", 12), 1e-3
    )


def test_distances_between_apes_agree_with_mass(shared):
    folder = shared / "reference/apes_groups"
    result, theirs = (
        sm.compare_groups(read(folder), "group", **QUICK),
        pd.read_csv(folder / "distances_all.csv"),
    )
    assert result.table[["first", "second"]].to_numpy().tolist() == theirs.iloc[:, :2].to_numpy().tolist()
    assert_allclose(
        result.table[["distance", "mahalanobis"]], theirs[["procrustes", "mahalanobis"]], rtol=2e-4
    )
    summary = json.loads((folder / "summary.json").read_text())
    assert result.wilks == pytest.approx(summary["all"]["wilks"], rel=1e-3)
    for species in ("gorilla", "chimpanzee"):
        own = sm.compare_groups(
            read(folder).select(read(folder).covariate("species") == species), "sex", **QUICK
        )
        assert own.wilks == pytest.approx(summary[species]["wilks"], rel=1e-3)


def test_matching_symmetry_agrees_with_geomorph(shared):
    folder, shapes = (
        shared / "reference/mosquito_symmetry",
        read(shared / "reference/geomorph_mosquito_anova"),
    )
    result, theirs = sm.asymmetry(shapes), pd.read_csv(folder / "anova.csv")
    for table in (result.anova.table, sm.anova(shapes, "group(individual) * side").table):
        assert_allclose(table[["df", "ss", "f"]], theirs[["Df", "SS", "F"]], rtol=2e-4)
        assert_allclose(table["p"][1:], theirs.P[1:], atol=0.15)
    columns = ["total", "fluctuating"]
    assert_allclose(
        result.table[["overall", "fluctuating"]],
        pd.read_csv(folder / "asymmetry_index.csv")[columns],
        rtol=3e-4,
    )
    assert_same_shapes(result.symmetric, stack(folder / "symmetric.csv", shapes.n_points), 5e-4)


def test_object_symmetry_agrees_with_geomorph(shared):
    folder, shapes = shared / "reference/scallops_symmetry", read(shared / "reference/geomorph_scallops")
    result = sm.asymmetry(shapes, pairs=pd.read_csv(folder / "pairs.csv").to_numpy() - 1)
    theirs = pd.read_csv(folder / "anova.csv")
    assert_allclose(result.anova.table[["df", "ss", "f"]], theirs[["Df", "SS", "F"]], rtol=1e-3)
    columns = ["total", "fluctuating"]
    assert_allclose(
        result.table[["overall", "fluctuating"]],
        pd.read_csv(folder / "asymmetry_index.csv")[columns],
        rtol=1e-3,
    )
    assert result.directional == pytest.approx(0.151888, rel=1e-3)
    assert "5 subjects are too few" in result.summary


def test_sides_are_found_from_mirroring_and_a_subject_with_one_is_left_out():
    shapes = sides(np.random.default_rng(0), by_side=1, count=12)
    left = shapes.covariate("side") == "a"
    films = shapes.replace(
        points=np.where(left[:, None, None], shapes.points * [-1, 1], shapes.points),
        mirrored=left,
        images=[f"{row // 2}.png" for row in range(24)],
        covariates={},
    ).without([0])
    result = sm.asymmetry(films, **QUICK)
    assert_allclose(result.table.overall, sm.asymmetry(shapes.without([0]), **QUICK).table.overall)
    assert (result.anova.left_out, result.anova["side"].p <= 0.02) == (("2",), True)


def test_a_symmetric_structure_has_only_the_planted_asymmetry():
    rng = np.random.default_rng(0)
    half = np.array([[30, 0], [45, 40], [20, 70]]) + rng.normal(0, 3, (12, 3, 2))
    points = np.concatenate([half, half * [-1, 1], np.tile([0.0, 90], (12, 1, 1))], axis=1)
    points[:6, 1, 1] += rng.normal(0, 4, 6)
    once = sm.asymmetry(points, pairs="1-3=4-6", **QUICK)
    assert (once.table.overall[6:] < 1e-8).all() and (once.table.overall[:6] > 1e-3).all()
    twice = sm.asymmetry(annotated(sm.Landmarks(points), "AB", 0.1), pairs="1=4, 2=5, 3=6", **QUICK)
    assert twice.anova["subject:side"].p == 0.01
    with pytest.raises(sm.InputError, match="far from its own reflection"):
        sm.asymmetry(points, pairs="1=4")


@given(st.text("1234=,;- ", max_size=10))
def test_any_pairs_are_read_or_refused(text):
    try:
        partners = partners_of(text, sm.Scheme.numbered(4))
    except sm.InputError as error:
        assert "pair" in str(error) or "does not name points" in str(error)
    else:
        assert partners[partners].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("keep_size", [False, True])
def test_corrected_shapes_stay_in_place_and_lose_the_trend(keep_size):
    rng = np.random.default_rng(0)
    age, plain = rng.normal(size=30), bones(30, turned=True)
    points = plain.points + np.multiply.outer(age, np.eye(16)[4])[..., None] * plain.points[:, [4]] / 40
    shapes = plain.replace(points=points * [-1, 0.5], mirrored=np.ones(30), aspects=np.full(30, 2.0))
    shapes = shapes.replace(scheme=shapes.scheme.with_anchors([0, 4, 8]), covariates={"age": age})
    after = sm.correct_for(shapes, "age", keep_size=keep_size)
    assert sm.anova(after, "age", keep_size=keep_size, permutations=1)["age"].r_squared < 1e-4
    assert np.abs(after.points - shapes.points).max() < 10
    with pytest.raises(sm.SpecimenError, match="'1': no value of 'age'"):
        sm.correct_for(shapes.replace(covariates={"age": [np.nan, *age[1:]]}), "age")


def test_each_subjects_slope_is_recovered_whatever_its_visits_and_sides():
    rng = np.random.default_rng(0)
    subject, side = np.repeat(np.arange(12), 6), np.tile([0, 0, 0, 1, 1, 1], 12)
    year, rates = rng.uniform(0, 5, 72) + 3 * side, np.arange(12) * 0.02
    offsets = 0.3 * noise(rng, 24).repeat(3, axis=0) + np.outer(rates[subject] * year, LOCAL)
    shapes = shapes_of(offsets, subject=subject, side=named(side), year=year, arm=named(subject > 5))
    result = sm.change(shapes.without([0, 1]), "year", by="arm", **QUICK)
    one_unit = sm.align([BASE, BASE + LOCAL.reshape(6, 2)]).distances.sum()
    assert_allclose(result.table.rate, rates * one_unit, rtol=0.03, atol=1e-9)
    assert_allclose(result.groups.rate, rates.reshape(2, 6).mean(axis=1) * one_unit, rtol=0.03)
    assert (result.left_out, result.p <= 0.02, result.table.visits[1]) == (("3",), True, 6)


@pytest.mark.parametrize(
    ("analyse", "message"),
    [
        (lambda shapes: sm.compare_groups(shapes, "rare"), "'rare' is 'b' in one subject"),
        (lambda shapes: sm.compare_groups(shapes, "site"), "'site' does not differ"),
        (lambda shapes: sm.compare_groups(shapes, "arm", adjust="copy"), "'arm', 'copy' cannot be tested"),
        (lambda shapes: sm.compare_groups(shapes, "subject"), "names the subjects"),
        (lambda shapes: sm.compare_groups(shapes, "size"), "at most 50 groups"),
        (lambda shapes: sm.compare_groups(shapes, "arm + year"), "several variables"),
        (lambda shapes: sm.allometry(shapes, "arm"), "'arm' holds text"),
        (lambda shapes: sm.allometry(shapes.select([0, 5]), "size"), "2 subjects are too few"),
        (lambda shapes: sm.allometry(shapes, "empty"), "no value for any"),
        (lambda shapes: sm.correct_for(shapes, "copy", keep="arm"), "'copy' cannot be estimated"),
        (lambda shapes: sm.asymmetry(shapes), "all of one side"),
        (lambda shapes: sm.asymmetry(shapes, "year"), "two sides"),
        (lambda shapes: sm.asymmetry(shapes, "arm"), "Too few subjects have both sides"),
        (lambda shapes: sm.change(shapes, "copy"), "No subject has shapes at two values"),
        (lambda shapes: sm.change(shapes, "empty"), "No subject has shapes at two values"),
        (lambda shapes: sm.change(shapes, "year", by="year"), "changes between the visits"),
        (lambda shapes: sm.change(shapes, "year", by="rare"), "'b' has one subject"),
    ],
)
def test_a_refusal_names_its_cause(analyse, message):
    shapes = trial(np.random.default_rng(0), 0, 6, 12)
    more = {"rare": named(np.arange(60) < 5), "site": ["x"] * 60, "empty": np.full(60, np.nan)}
    shapes = shapes.replace(covariates={**shapes.covariates, **more, "copy": 1.0 * (np.arange(60) < 30)})
    with pytest.raises(sm.InputError, match=message):
        analyse(shapes)
