import numpy as np
import pytest
from helpers.bones import bones
from helpers.cohorts import cohort
from helpers.references import reference, with_columns
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

import napari_shapemodel as sm
from napari_shapemodel.stats.auc import area
from napari_shapemodel.stats.discriminant import dealing_order
from napari_shapemodel.stats.fold_scores import fold_scorer
from napari_shapemodel.workflow.outcomes import classify


@pytest.fixture(scope="module")
def hips():
    return cohort(np.random.default_rng(0), [2] * 60, 1.0, confounding=0.5)


@pytest.mark.parametrize("name", ["all", "gorilla", "chimpanzee"])
def test_discriminants_agree_with_r(shared, name):
    shapes, table = reference(shared, "apes_groups")
    shapes = shapes if name == "all" else shapes.select(shapes.covariate("species") == name)
    counts = table(f"confusion_{name}")
    for priors in ("proportional", "equal"):
        result = classify(shapes, "group", n_modes=12, folds=len(shapes), priors=priors)
        assert_array_equal(result.confusion, counts[counts.prior == priors].iloc[:, 2:])
    assert_allclose(result.predictions.iloc[:, 4:], table(f"loo_{name}").iloc[:, 3:], atol=2e-3)
    assert_allclose(result.canonical.iloc[:, 1:], table(f"cva_{name}").iloc[:, 1:4], rtol=1e-3)
    assert_allclose(
        result.variates * np.sign(result.variates[0]), table(f"cv_scores_{name}").iloc[:, 1:], atol=5e-3
    )
    assert_allclose(result.distances.mahalanobis, table(f"distances_{name}").mahalanobis, rtol=1e-3)


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        (bones(60, 8), {}),
        (bones(30, 40, turned=True), {}),
        (bones(60, 8, 3, turned=True), {"keep_size": True}),
        (bones(60, 16).replace(scheme=sm.Scheme.outline(16, anchors=[0, 8])), {}),
        (bones(20, 30).replace(scheme=sm.Scheme.outline(30, anchors=[0, 8])), {}),
        (bones(12, 8, noise=9), {}),
        (bones(60, 8), {"variance": 0.8}),
        (bones(40, 16), {"method": "qmaf"}),
    ],
)
def test_a_folds_scores_are_those_of_a_model_of_the_others(shapes, options):
    settings, training = sm.FitSettings(**options), np.arange(len(shapes)) % 6 > 0
    model = sm.fit(shapes.select(training), settings)
    scores = fold_scorer(sm.align(shapes, **settings.alignment), settings, None)(training, 6)
    errors = np.abs(np.abs(scores) - np.abs(model.project(shapes) / model.std)[:, :6])
    # The later modes are noise of nearly equal variance, which the least change mixes.
    assert errors[:, :3].max() < 1e-3 and errors.max() < 0.03


def test_predictions_are_those_of_a_plain_loop(hips):
    result, y = classify(hips, "y", adjust="age", n_modes=4), hips.covariate("y")
    for fold in range(10):
        seen = result.folds != fold
        model = sm.fit(hips.select(seen), n_modes=4)
        features = np.column_stack([hips.covariate("age"), model.project(hips) / model.std])
        rule = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(features[seen], y[seen])
        assert_allclose(
            result.predictions.probability_1[~seen], rule.predict_proba(features[~seen])[:, 1], atol=0.01
        )
    assert result.auc == pytest.approx(roc_auc_score(y, result.validated.scores[1]))
    assert result.accuracy == np.trace(result.confusion) / len(y)
    curve = result.roc[result.roc.predictors == "covariates alone"]
    assert np.trapezoid(curve.sensitivity, curve.false_positive_rate) == pytest.approx(
        result.auc - result.gain.value
    )
    assert result.gain.lower > 0


def test_a_subjects_other_shapes_never_help():
    shapes = cohort(np.random.default_rng(3), [1] * 24, share=0.5).select(np.repeat(np.arange(24), 8))
    result = classify(shapes, "y", n_modes=12)
    assert (np.ptp(result.folds.reshape(24, 8), axis=1) == 0).all()
    assert result.auc_limits[0] < 0.5 < classify(shapes, "y", n_modes=12, subject="none").auc_limits[0]


def test_the_number_of_modes_is_chosen_to_reach_a_weak_mode():
    shapes = bones(200)
    groups = sm.fit(shapes).scores[:, 5] > 0
    result = classify(with_columns(shapes, group=groups), "group")
    assert (
        result.n_modes >= 6
        and result.auc > 0.9
        and classify(with_columns(shapes, group=groups), "group", n_modes=3).auc < 0.62
    )


def test_without_an_effect_the_auc_is_a_half_and_within_its_limits():
    rng = np.random.default_rng(4)
    results = [classify(cohort(rng, [2] * 40), "y", n_modes=5) for _ in range(200)]
    assert abs(np.mean([result.auc for result in results]) - 0.5) < 0.02
    assert (
        0.015 <= np.mean([not each.auc_limits[0] <= 0.5 <= each.auc_limits[1] for each in results]) <= 0.085
    )


def test_a_perfect_auc_still_has_limits():
    shapes = bones(20)
    points = shapes.points + (np.arange(20) % 2)[:, None, None] * (np.arange(16) == 3)[:, None] * 30
    result = classify(shapes.replace(points=points, covariates={"group": np.arange(20) % 2}), "group")
    assert result.auc == 1 and result.auc_limits == pytest.approx((0.025**0.1, 1))


@given(st.lists(st.integers(0, 4), min_size=8, max_size=30))
def test_the_area_and_its_variance_are_delongs(scores):
    scores, groups = np.array(scores, dtype=float), np.arange(len(scores)) % 3 == 0
    wins = (np.sign(scores[groups, None] - scores[~groups]) + 1) / 2
    value, influences = area(np.array([-scores, scores]), groups * 1, np.arange(len(scores)))
    variance = sum(wins.mean(axis=axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    assert_allclose([value, influences @ influences], [wins.mean(), variance], atol=1e-12)


@given(st.lists(st.integers(1, 20), min_size=2, max_size=4), st.integers(2, 10))
def test_folds_share_each_group_evenly(counts, n_folds):
    groups = np.repeat(np.arange(len(counts)), counts)
    folds = dealing_order(groups, np.arange(len(groups)), 0) % n_folds
    assert all(
        np.ptp(np.bincount(folds[groups == group], minlength=n_folds)) <= 1 for group in range(len(counts))
    )


def test_columns_and_a_given_model_predict_too(hips):
    by_column, by_model = (
        classify(hips, "y", predictors="trait"),
        classify(hips, "y", model=sm.fit(hips), n_modes=1),
    )
    assert by_column.auc == pytest.approx(
        roc_auc_score(hips.covariate("y"), hips.covariate("trait")), abs=0.02
    )
    assert by_model.auc == pytest.approx(by_column.auc, abs=0.03)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("rare", {}, "Too few cases: 'rare' is '1' in 2 subjects"),
        ("y", {"n_modes": 59}, "Too few cases: 60 subjects in 10 folds support 52 modes"),
        ("same", {}, "'same' is constant"),
        ("age", {}, "over 50 groups"),
        ("y", {"adjust": "age", "predictors": "months"}, "'months' is collinear with 'age'"),
        ("y", {"adjust": "age + copy"}, "Perfect separation: 'copy' tells 'y'"),
        ("y", {"folds": 1}, "1 folds cannot be made"),
        ("y", {"predictors": "mode 2"}, "another mode in each fold"),
    ],
)
def test_a_refusal_names_its_cause(hips, column, options, message):
    rows = np.arange(len(hips))
    columns = {
        "rare": (rows < 4) * 1,
        "same": rows * 0,
        "months": 12 * hips.covariate("age"),
        "copy": hips.covariate("y"),
    }
    with pytest.raises(sm.InputError, match=message):
        classify(with_columns(hips, **columns), column, **options)
