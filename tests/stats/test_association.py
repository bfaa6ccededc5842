from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest
from helpers.bones import bones
from helpers.cohorts import UNBALANCED, cohort
from helpers.references import reference, with_columns
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import napari_shapemodel as sm
from napari_shapemodel.base.progress import Cancelled, watching
from napari_shapemodel.shapes.scheme import Measurement
from napari_shapemodel.stats.sandwich import sandwich
from napari_shapemodel.workflow.outcomes import associate

NUMBERS = ["estimate", "lower", "upper", "p"]


@pytest.fixture(scope="module")
def hips():
    return cohort(np.random.default_rng(0), [2] * 60, 0.8, confounding=0.5)


def test_logistic_regression_agrees_with_r(shared):
    shapes, table = reference(shared, "schizophrenia_outcome")
    result, theirs = associate(shapes, "case", n_modes=5), table("logistic")
    ours, signs = result.table, np.sign(result.model.scores[0])
    assert_allclose(ours.estimate**signs, theirs.odds_ratio, rtol=2e-3)
    limits = np.sort(ours[["lower", "upper"]].to_numpy() ** signs[:, None])
    assert_allclose(limits, theirs[["lower", "upper"]], rtol=2e-3)
    assert_allclose(ours[["p", "q"]], theirs[["p", "q"]], rtol=5e-3)
    scores = table("scores_sd").drop(columns="specimen")
    exact = associate(with_columns(shapes, **scores), "case", predictors=list(scores)).table
    assert_allclose(exact[[*NUMBERS, "q"]], theirs[["odds_ratio", "lower", "upper", "p", "q"]], rtol=1e-7)


@pytest.mark.parametrize("outcome", ["binary", "continuous"])
def test_clustered_regression_agrees_with_geepack(shared, outcome):
    folder = shared / "reference" / "synthetic_two_hips"
    table, theirs = pd.read_csv(folder / "table.csv"), pd.read_csv(folder / "gee.csv")
    theirs = theirs[
        (theirs.outcome == outcome) & (theirs.correlation == "independence") & (theirs.model == theirs.term)
    ]
    shapes = bones(len(table)).replace(covariates=table.to_dict("list"))
    plain, corrected = (
        associate(shapes, outcome, adjust="age + sex", predictors=list(theirs.term), small_sample=small).table
        for small in (False, True)
    )
    scale = np.log if outcome == "binary" else np.asarray
    assert_allclose(scale(plain[NUMBERS[:3]]) / plain[["sd"]].to_numpy(), theirs[NUMBERS[:3]], rtol=1e-7)
    assert_allclose(plain.p, theirs.p, rtol=1e-6)
    assert_allclose(corrected.estimate, plain.estimate)
    widening = (scale(corrected.upper) - scale(corrected.lower)) / (scale(plain.upper) - scale(plain.lower))
    assert (widening > 1).all() and (widening < 1.05).all()


def test_ordinal_regression_agrees_with_statsmodels():
    shapes = cohort(np.random.default_rng(1), [1] * 80, 0.6, "ordinal", confounding=0.5)
    result = associate(shapes, "y", adjust="age", predictors="trait")
    columns = stats.zscore(np.column_stack([shapes.covariate("trait"), shapes.covariate("age")]), ddof=1)
    theirs = OrderedModel(shapes.covariate("y"), columns, distr="logit").fit(method="newton", disp=False)
    assert result.kind == "ordinal" and "0 < 1 < 2 < 3" in result.summary
    assert_allclose(np.log(result.table.estimate), theirs.params[0], rtol=1e-5)
    # Theirs is the observed information, and ours the expected.
    assert_allclose(np.log(result.table[["lower", "upper"]])[:1], theirs.conf_int()[:1], atol=0.02)


@given(st.lists(st.integers(1, 6), min_size=6, max_size=12), st.integers(0, 99), st.floats(0, 0.9))
def test_the_sandwich_is_bell_and_mccaffreys_by_its_definition(sizes, seed, correlation):
    rng = np.random.default_rng(seed)
    subjects = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    design = np.insert(rng.normal(size=(len(subjects), 2)), 0, 1, axis=1)
    rest = np.eye(len(design)) - design @ np.linalg.pinv(design)
    errors, weights = rest @ rng.normal(size=len(design)), np.linalg.pinv(design)[-1]
    own = subjects == np.arange(len(sizes))[:, None]
    if min(np.linalg.eigvalsh(rest[rows][:, rows])[0] for rows in own) > 1e-6:
        each = np.array(
            [weights[rows] @ linalg.inv(linalg.sqrtm(rest[rows][:, rows])) @ rest[rows] for rows in own]
        )
        values = np.linalg.eigvalsh(
            each @ ((1 - correlation) * np.eye(len(design)) + correlation * (own.T @ own)) @ each.T
        )
        expected = np.linalg.norm(each @ errors), values.sum() ** 2 / (values @ values)
        assert_allclose(
            sandwich(design, errors, subjects, np.ones(len(design)), correlation), expected, rtol=1e-6
        )


@pytest.mark.parametrize(
    ("sizes", "design"),
    [
        ([2] * 40, {"confounding": 0.8}),
        (UNBALANCED, {"kind": "ordinal"}),
        (UNBALANCED, {"kind": "continuous", "spread": 0.4}),
    ],
    ids=["confounded", "ordinal", "unequal spread"],
)
def test_false_results_are_about_one_in_twenty(sizes, design):
    rng = np.random.default_rng(2)
    p = [associate(cohort(rng, sizes, **design), "y", adjust="age", n_modes=3).table.p for _ in range(100)]
    assert 0.02 <= np.mean(np.array(p) < 0.05) <= 0.085


def test_the_planted_cam_is_found(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools" / "synthetic")
    import pelvis

    planted = pelvis.cohort(200, seed=1)
    result = associate(planted.shapes, "oa", adjust="age + sex", n_modes=10)
    likeness = np.corrcoef(planted.cam, result.model.scores.T)[0, 1:]
    cam = np.abs(likeness).argmax()
    assert result.table.q[cam] < 1e-3 and np.sign(np.log(result.table.estimate[cam])) == np.sign(
        likeness[cam]
    )
    low, high = result.model.project(result.effects["risk"].shapes)
    assert np.corrcoef(planted.cam, result.model.scores @ ((high - low) / result.model.std**2))[0, 1] > 0.8


def test_a_saved_model_gives_its_own_modes_and_sd(hips, tmp_path):
    sm.fit(cohort(np.random.default_rng(5), [1] * 50)).save(tmp_path / "model.npz")
    model = sm.load_model(tmp_path / "model.npz")
    ours = associate(hips, "y", model=model, n_modes=2).table
    first = associate(with_columns(hips, first=model.project(hips)[:, 0]), "y", predictors="first").table
    assert list(ours.predictor) == ["mode 1", "mode 2"]
    assert_allclose(ours.estimate[0] ** (first.sd[0] / model.std[0]), first.estimate[0])
    assert_allclose(ours.p[0], first.p[0])


def test_words_give_the_direction_that_they_mean(hips):
    y, expected = hips.covariate("y"), associate(hips, "y", predictors="trait").table[NUMBERS]
    for case, control in (("case", "control"), ("Fracture", "no fracture"), ("yes", "no"), ("b", "a")):
        worded = with_columns(hips, y=np.where(y, case, control))
        assert_allclose(associate(worded, "Y", predictors="trait").table[NUMBERS], expected)
    turned = associate(hips, "y", predictors="trait", levels=[1, 0])
    assert_allclose(turned.table.estimate, 1 / expected.estimate)
    graded = cohort(np.random.default_rng(1), [2] * 40, 0.6, "ordinal")
    words = np.array(["none", "mild", "moderate", "severe"])
    worded = with_columns(graded, y=words[graded.covariate("y").astype(int)])
    assert_allclose(
        associate(worded, "y", levels="None, mild, moderate, severe").table.p, associate(graded, "y").table.p
    )


def test_each_predictor_uses_the_specimens_that_have_it(hips):
    rows, points = np.arange(len(hips)), hips.points.copy()
    points[50, 2] = np.nan
    gaps = {
        "y": np.where(rows == 0, np.nan, hips.covariate("y")),
        "some": np.where(rows < 9, np.nan, hips.covariate("trait")),
    }
    result = associate(
        with_columns(hips, **gaps).replace(points=points),
        "y",
        adjust="age, sex",
        predictors=["trait", "some", "log(size)"],
    )
    assert list(result.table.n) == [119, 111, 118] and result.left_out == {"1": "no value of y"}
    expected = associate(hips.without(range(9)), "y", adjust="age + sex", predictors="trait").table
    assert_allclose(result.table[NUMBERS][1:2], expected[NUMBERS])


def test_estimated_points_are_left_out_and_a_refusal_names_the_given_rows(hips):
    points = hips.points.copy()
    points[3, 2] = np.nan
    filled = sm.fill_missing(hips.replace(points=points))
    result = associate(filled, "y")
    assert result.left_out == {"4": "estimated points"}
    assert_allclose(result.table.p, associate(hips.without([3]), "y").table.p)
    with pytest.raises(sm.MirroredError) as refusal:
        associate(filled.mirror([10]), "y")
    assert refusal.value.indices == (10,)


def test_a_schemes_measurements_are_predictors(hips):
    scheme = sm.Scheme(
        tuple("abcdefgh"),
        measurements=(
            Measurement("long", "distance(a, e) / distance(c, g)"),
            Measurement("one", "distance(a, e) / distance(a, e)"),
        ),
    )
    result = associate(hips.replace(scheme=scheme), "y", predictors="measurements + mode 2")
    table = result.table.set_index("predictor")
    assert list(table.index) == ["mode 2", "long", "one"] and table.lower["long"] > 1
    assert np.isnan(table.q["one"]) and "one was not tested. 'one' is constant" in result.summary


@pytest.mark.parametrize(
    ("outcome", "options", "message"),
    [
        ("rare", {}, "Too few cases: 'rare' is '1' in 2 subjects"),
        ("y", {"adjust": "group(subject)"}, "Too few cases: 60 subjects"),
        ("same", {}, "'same' is constant"),
        ("y", {"adjust": "same"}, "'same' is constant"),
        ("y", {"predictors": "same"}, "'same' is constant"),
        ("y", {"adjust": "age + months"}, "'months' is collinear with 'age'"),
        ("y", {"adjust": "age", "predictors": "months"}, "'months' is collinear with 'age'"),
        ("high", {"predictors": "trait"}, "Perfect separation: 'trait' tells 'high'"),
        ("grade", {"predictors": "trait"}, "Perfect separation: 'trait' tells 'grade'"),
        ("age", {"predictors": "months"}, "Perfect separation: 'months' tells 'age'"),
        ("y", {"adjust": "age + site + sex"}, "Perfect separation: the covariate 'site'"),
        ("y", {"adjust": "age + y"}, "'y' is what is predicted"),
        ("y", {"adjust": "censored"}, "'>89'"),
        ("censored", {}, "'>89'"),
        ("site", {}, "in no known order"),
        ("site", {"levels": "a, z"}, "never 'z'"),
        ("age", {"kind": "binary"}, "at most 2"),
        ("sex", {"kind": "continuous"}, "holds text"),
        ("y", {"kind": "count"}, "no kind of outcome"),
        ("y", {"predictors": "sex"}, "holds text"),
        ("y", {"predictors": "mode 99"}, "no mode 99"),
        ("y", {"predictors": "measurements"}, "no measurements"),
        ("y", {"predictors": "trait", "n_modes": 3}, "'n_modes' is for the modes"),
        ("empty", {}, "No specimen is left"),
    ],
)
def test_a_refusal_names_its_cause(hips, outcome, options, message):
    rows, age, trait = np.arange(len(hips)), hips.covariate("age"), hips.covariate("trait")
    shapes = with_columns(
        hips,
        rare=(rows < 4) * 1,
        same=rows * 0 + 0.1,
        months=12 * age,
        high=(trait > 0) * 1,
        grade=np.digitize(trait, [-0.5, 0.5]),
        site=np.where((rows < 30) & (hips.covariate("y") == 0), "a", np.where(rows % 2, "b", "c")),
        censored=np.where(rows == 5, ">89", age.round().astype(str)),
        empty=rows * np.nan,
    )
    with pytest.raises(sm.InputError, match=message):
        associate(shapes, outcome, **options)


@pytest.mark.parametrize("kind", ["binary", "ordinal"])
def test_a_strong_effect_is_not_taken_for_separation(kind):
    rng = np.random.default_rng(6)
    for _ in range(20):
        shapes = cohort(rng, [2] * 60, 3.0, kind, confounding=1.0)
        assert associate(shapes, "y", adjust="age + sex", predictors="trait").table.lower[0] > 3


def test_progress_and_cancel(hips):
    seen, cancel = [], Event()

    def listen(label, done, total):
        if label == "Testing the outcome":
            seen.append((done, total))
            if done == 2:
                cancel.set()

    with watching(listen, cancel), pytest.raises(Cancelled):
        associate(hips, "y", n_modes=5)
    assert seen == [(0, 5), (1, 5), (2, 5)]
