import numpy as np
import pandas as pd
import pytest
from helpers.bones import annotated, bones
from hypothesis import given
from hypothesis import strategies as st

import napari_shapemodel as sm
from napari_shapemodel.stats.design import parse


@pytest.mark.parametrize(
    ("case", "name", "terms"),
    [
        ("plethodon", "logsize", "log(size)"),
        ("plethodon", "size", "Csize"),
        ("plethodon", "species", "coords ~ Species"),
        ("plethodon", "logsize_species_site", "log(size) + species*site"),
        ("fishy_anova", "subject_replicate", ["group(subject)", "group(replicate)"]),
    ],
)
def test_sums_of_squares_and_f_agree_with_geomorph(shared, case, name, terms):
    folder = shared / "reference" / f"geomorph_{case}"
    covariates = pd.read_csv(folder / "specimens.csv").iloc[:, 2:].to_dict("list")
    table = sm.anova(
        sm.read(folder / "input.csv").replace(covariates=covariates), terms, sums="sequential"
    ).table
    theirs = pd.read_csv(folder / f"anova_{name}.csv")
    assert table["df"].tolist() == theirs.Df.tolist()
    # geomorph aligns on the partial Procrustes mean, which lies very slightly apart from the full one.
    np.testing.assert_allclose(table["ss"], theirs.SS, rtol=2e-4)
    np.testing.assert_allclose(table["f"], theirs.F, rtol=2e-4)
    # geomorph's p takes the spread to be even, but the one extreme size here also has a large residual.
    even = ~table["term"].str.contains("size")
    np.testing.assert_allclose(table["p"][even], theirs.P[even], atol=0.035)


def with_columns(shapes, **columns):
    return shapes.replace(
        covariates={name: np.resize(values, len(shapes)) for name, values in columns.items()}
    )


def test_repeats_add_no_evidence():
    shapes = with_columns(bones(20), group=["a", "b"])
    once = sm.anova(shapes, "size + group")
    thrice = sm.anova(annotated(shapes, "ABC", noise=1e-6), "size + group")
    assert thrice.table["df"].tolist() == [1, 1, 17, 19]
    assert (thrice["group"].f, thrice["group"].p) == pytest.approx(
        (once["group"].f, once["group"].p), rel=1e-4
    )


def test_p_values_are_uniform_without_an_effect_also_with_several_images_a_subject():
    values = []
    for seed in range(100):
        people = with_columns(bones(12, 6, seed=seed), subject=np.arange(12), sex=["f", "m"])
        visits = annotated(people, "ABC", seed=1000 + seed)
        columns = {name: visits.covariates[name] for name in ("subject", "sex")}
        visits = visits.replace(ids=range(36), covariates=columns | {"visit": np.repeat([1, 2, 3], 12)})
        result = sm.anova(visits, "sex + visit", permutations=99)
        values.append([result["sex (between subjects)"].p, result["visit (within subjects)"].p])
    assert (np.abs(np.mean(values, axis=0) - 0.5) < 0.09).all()
    assert (np.mean(np.less_equal(values, 0.05), axis=0) < 0.12).all()


def test_an_observers_bias_is_tested_within_images():
    repeats = annotated(bones(15), "AB", noise=0.2)
    points = repeats.points.copy()
    points[15:, 3] += 0.6
    result = sm.anova(repeats.replace(points=points), "observer")
    assert (result["observer (within subjects)"].p, result["Residuals (within subjects)"].df) == (0.001, 14)
    assert sum(row.ss for row in result.rows[:-1]) == pytest.approx(result["Total"].ss)


def test_group_means_and_trends_land_on_the_specimen():
    base = bones(1).points[0]
    stretch = np.linspace(-1, 1, 12)
    points = base + 3 * stretch[:, None, None] * (np.arange(16) == 4)[:, None]
    shapes = with_columns(sm.Landmarks(points * [-1, 1]), year=2000 + stretch, last=["no"] * 11 + ["yes"])
    shapes = shapes.replace(mirrored=np.ones(12), scales=np.tile([0.2, 0.3], (12, 1)))
    effects = sm.anova(shapes, "year + last").effects
    assert (effects["year"].labels, effects["last"].labels) == (("year = 1999", "year = 2001"), ("no", "yes"))
    np.testing.assert_allclose(effects["year"].on(shapes, 11)[1], shapes.points[11], atol=0.05)
    np.testing.assert_allclose(*effects["last"].shapes, atol=3e-4)  # the year explains it all
    alone = sm.anova(shapes, "last").effects["last"]
    np.testing.assert_allclose(alone.on(shapes, 11)[1], shapes.points[11], atol=0.05)


def test_specimens_without_a_value_are_left_out_and_named():
    shapes = with_columns(bones(12), age=[np.nan, *range(11)], sex=["f", "", *"fm" * 5])
    result = sm.anova(shapes, "age + sex")
    assert (result.left_out, result["Total"].df) == (("1", "2"), 9)
    assert "'1', '2'" in result.summary


def test_a_column_keeps_its_name_whatever_it_holds():
    shapes = with_columns(bones(12), **{"L:R ratio (a+b)": np.arange(12), "size": ["S", "L", "XL"]})
    assert sm.anova(shapes, ["l:r ratio (a+b)", "size"]).table["df"].tolist() == [1, 2, 8, 11]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("weight", "no column 'weight'"),
        ("age +", "cannot be read"),
        ("log(age)", "positive"),
        ("site", "does not differ"),
        ("group(age)", "as many groups as subjects"),
        ("sex + gender", "'gender' cannot be tested"),
    ],
)
def test_a_model_that_cannot_be_tested_is_refused(terms, message):
    shapes = with_columns(bones(8), age=np.arange(8), sex=["f", "m"], gender=[0, 1], site=["x"])
    with pytest.raises(sm.InputError, match=message):
        sm.anova(shapes, terms)


@given(st.text("ab +*:~()", max_size=12))
def test_any_formula_is_read_or_refused(text):
    try:
        terms = parse(text)
    except sm.InputError as error:
        assert "cannot be read" in str(error) or "nothing to test" in str(error)
    else:
        assert all(name and name in text for term in terms for name in term)
