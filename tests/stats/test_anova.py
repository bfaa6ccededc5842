from threading import Event

import numpy as np
import pandas as pd
import pytest
from helpers.bones import annotated, bones
from helpers.designs import DESIGNS, LOCAL, named, noise, rate, shapes_of, trial
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

import napari_shapemodel as sm
from napari_shapemodel.base.progress import Cancelled, watching
from napari_shapemodel.stats.anova_table import anova_rows, row_named
from napari_shapemodel.stats.design import parse
from napari_shapemodel.stats.linear_model import LinearModel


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


@pytest.mark.parametrize("name", list(DESIGNS)[:8])
def test_false_results_are_rare_and_a_planted_effect_is_found(name):
    assert rate(DESIGNS[name], 0, 50, permutations=19) <= 0.12
    assert rate(DESIGNS[name], 2, 4, permutations=19) >= 0.75


def test_the_drawn_effect_is_adjusted_and_the_order_of_terms_does_not_matter():
    rng = np.random.default_rng(0)
    age = rng.normal(size=400)
    oa = age + rng.normal(size=400) > 0
    offsets = 0.3 * noise(rng, 400) + np.outer(oa, LOCAL)
    truth = sm.anova(shapes_of(offsets, oa=named(oa)), "oa", permutations=1).effects["oa"].shapes
    shapes = shapes_of(offsets + np.outer(age, np.eye(12)[2]), oa=named(oa), age=age)
    one, other = (sm.anova(shapes, terms, permutations=1) for terms in ("oa + age", "age + oa"))
    assert one["oa"].f == pytest.approx(other["oa"].f)
    found, truth = (np.diff(each, axis=0).ravel() for each in (one.effects["oa"].shapes, truth))
    assert np.linalg.norm(found - truth) < 0.1 * np.linalg.norm(truth)


def test_a_term_is_found_by_its_plain_name_wherever_it_varies():
    shapes = trial(np.random.default_rng(0), 1)
    result = sm.anova(shapes, "arm * year + size", permutations=1)
    assert result["arm"] is result["arm (between subjects)"]
    assert result["arm:year"] is result["arm:year (within subjects)"]
    assert [row.term for row in result.rows if "size" in row.term] == [
        "size",
        "size (between subjects)",
        "size (within subjects)",
    ]
    with pytest.raises(KeyError, match="choose among"):
        result["Residuals"]


def test_a_slope_within_subjects_is_tested_over_the_subjects_own_slopes():
    rng = np.random.default_rng(0)
    subject, year = np.divmod(np.arange(60.0), 5)
    values = rng.normal(size=12).repeat(5) * year + rng.normal(size=60)
    slopes = np.polyfit(np.arange(5), values.reshape(12, 5).T, 1)[0]
    rows = anova_rows(values[:, None], [("year",)], {"year": year}, subject.astype(int))
    truth = ttest_1samp(slopes, 0)
    assert row_named(rows, "year").f == pytest.approx(truth.statistic**2)
    assert row_named(rows, "year").p == pytest.approx(truth.pvalue, abs=0.05)


def test_two_hips_agree_with_a_mixed_model(shared):
    folder = shared / "reference" / "synthetic_two_hips"
    table, theirs = pd.read_csv(folder / "table.csv"), pd.read_csv(folder / "lmer.csv")
    theirs = theirs.query("model == 'all' and method == 'REML'").set_index("term")
    values = {name: table[name].to_numpy() for name in ("score1", "score2", "score3", "age")}
    values["sex"] = table["sex"].to_numpy(str)
    terms, responses = [(name,) for name in values], table[["continuous"]].to_numpy()
    model = LinearModel(responses, terms, values, table["subject"].to_numpy())
    rows = anova_rows(responses, terms, values, table["subject"].to_numpy())
    for name in values:
        own = theirs.loc["sexM" if name == "sex" else name]
        slope = np.diff(model.adjusted(name, ["F", "M"] if name == "sex" else [0.0, 1.0]).means.ravel())[0]
        # lme4 weighs a subject with two hips more than one with a single hip.
        assert slope == pytest.approx(own.estimate, abs=0.25 * own.se)
        assert row_named(rows, name).p == pytest.approx(own.p, abs=0.02 + 0.25 * own.p)


def test_a_cell_that_spoils_a_column_of_numbers_is_named():
    shapes = with_columns(bones(12), age=["61", "70,5", ">89", "55", "", "48"])
    for terms in ("age", "log(age)"):
        with pytest.raises(sm.InputError, match=r"'age' holds numbers, but also '>89' \(specimen '3', '9'\)"):
            sm.anova(shapes, terms)
    assert sm.anova(shapes, "group(age)", permutations=1)["group(age)"].df == 4


def test_estimated_points_do_not_shrink_a_difference():
    rng = np.random.default_rng(0)
    case = np.arange(100) % 2
    whole = shapes_of(0.2 * noise(rng, 100) + np.outer(case, LOCAL), case=named(case))
    gaps = np.outer(np.arange(100) < 30, np.arange(6) == 2)[..., None]
    filled = sm.fill_missing(whole.replace(points=np.where(gaps, np.nan, whole.points)))
    results = [sm.anova(each, "case", permutations=1) for each in (whole, filled)]
    truth, found = (np.linalg.norm(np.diff(each.effects["case"].shapes, axis=0)) for each in results)
    assert found == pytest.approx(truth, rel=0.05)
    assert results[1].estimated == whole.ids[:30] and "estimated points: '1'" in results[1].summary
    with pytest.raises(sm.MirroredError) as refusal:
        sm.anova(filled.mirror([40]), "case")
    assert refusal.value.indices == (40,)


def test_a_column_that_looks_like_subjects_is_asked_about():
    shapes = with_columns(bones(24), tag=np.repeat([f"K{n}" for n in range(12)], 2), sex=list("ffmm"))
    with pytest.raises(sm.InputError, match="'tag' looks as if it names subjects"):
        sm.anova(shapes, "sex")
    assert [sm.anova(shapes, "sex", subject=name, permutations=1).n_subjects for name in ("tag", "none")] == [
        12,
        24,
    ]
    assert sm.anova(shapes, "tag", permutations=1)["tag"].df == 11


def test_subjects_may_be_written_as_nested():
    shapes = trial(np.random.default_rng(0), 1)
    nested, plain = (sm.anova(shapes, terms, permutations=1) for terms in ("arm / subject", "arm + subject"))
    assert [row.f for row in nested.rows[:2]] == [row.f for row in plain.rows[:2]]


def test_a_long_test_can_be_cancelled():
    stop = Event()
    with watching(lambda label, *_: label == "Permuting" and stop.set(), stop), pytest.raises(Cancelled):
        sm.anova(bones(30), "size", permutations=1_000_000)
