from dataclasses import replace

import numpy as np
import pytest
from helpers.bones import annotated, bones

import napari_shapemodel as sm
from napari_shapemodel.figures.observers import observer_figure
from napari_shapemodel.figures.style import rasterise
from napari_shapemodel.stats.icc import Ratings, icc_between, icc_within


def test_the_icc_of_shrout_and_fleiss_example():
    ratings = np.array(
        [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7.0]]
    )
    images, raters = np.indices(ratings.shape).reshape(2, -1)
    result = icc_between(Ratings(ratings.reshape(-1, 1), images, images, raters, 0 * raters))
    assert np.ravel(result) == pytest.approx([0.29, 0.019, 0.76, 0.71], abs=0.005)


def test_an_incomplete_design_gives_the_planted_icc():
    rng = np.random.default_rng(0)
    images = np.repeat(np.arange(2000), 2)
    raters = rng.random((2000, 4)).argsort(axis=1)[:, :2].ravel()
    biases = np.array([-1.5, -0.5, 0.5, 1.5])
    values = rng.normal(0, 2, 2000)[images] + biases[raters] + rng.normal(size=4000)
    result = icc_between(Ratings(values[:, None], images, images, raters, 0 * raters))
    assert (*result.icc, *result.consistency) == pytest.approx((4 / (5 + biases.var(ddof=1)), 0.8), abs=0.04)


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_planted_bias_and_ellipses_are_recovered_in_millimetres(missing):
    rng = np.random.default_rng(1)
    repeats = annotated(bones(500, 8), "AABB", noise=[1.0, 0.5])
    readings = rng.normal(size=(2, 1, 500, 8, 2)) * [0.0, 2.0]
    readings[1, :, :, 3] += [3.0, 0.0]
    points = (repeats.points.reshape(2, 2, 500, 8, 2) + readings).reshape(-1, 8, 2)
    repeats = repeats.replace(points=points, scales=np.full(2000, 0.2)).select(rng.random(2000) >= missing)
    study = sm.observer_study(repeats)
    assert (study.observers, study.unit) == (("A", "B"), "mm")
    np.testing.assert_allclose(study.bias[:, 3], [[-0.3, 0], [0.3, 0]], atol=0.04)
    np.testing.assert_allclose(study.within.covariances.mean(0) / 0.04, np.diag([1, 0.25]), atol=0.05)
    np.testing.assert_allclose(study.between.covariances.mean(0) / 0.04, np.diag([1, 4.25]), atol=0.33)
    table = study.point_table
    assert table["between_degrees"].tolist() == pytest.approx([90] * 8, abs=8)
    assert table["within_long_sd"].tolist() == pytest.approx([0.2] * 8, rel=0.1)


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_both_iccs_have_limits_that_cover(missing):
    rng = np.random.default_rng(0)
    images, observers, sittings = np.indices((30, 2, 2)).reshape(3, -1)
    values = rng.normal(size=(30, 1000))[images] + rng.normal(0, 0.7, (30, 2, 1000))[images, observers]
    ratings = Ratings(values + rng.normal(0, 0.1, values.shape), images, images, observers, sittings)
    ratings = ratings.select(rng.random(120) >= missing)
    for truth, found in [(1 / 1.5, icc_between(ratings)), (1.49 / 1.5, icc_within(ratings))]:
        assert 0.93 < np.mean((found.lower < truth) & (truth < found.upper)) < 0.975


def test_observers_who_each_repeat_themselves_get_two_figures():
    once = annotated(bones(40), "AB", noise=3)
    twice = once.select(np.tile(np.arange(80), 2))
    points = twice.points + np.random.default_rng(1).normal(0, 0.05, twice.points.shape)
    covariates = {"observer": twice.covariates["observer"], "sitting": np.repeat([1, 2], 80)}
    study = sm.observer_study(twice.replace(points=points, covariates=covariates), n_modes=3)
    assert study.modes_within.icc.min() > 0.99
    assert study.modes_between.icc == pytest.approx(sm.observer_study(once, n_modes=3).modes.icc, abs=0.01)
    assert study.mode_table["within_icc"].tolist() == study.modes_within.icc.tolist()
    assert "mode 1 within observers: 1.00" in study.summary
    assert rasterise(observer_figure(study)).std() > 0


def test_true_modes_repeat_and_noise_modes_do_not():
    study = sm.observer_study(annotated(bones(80, noise=0), "AA"), n_modes=8)
    assert study.between is None
    assert study.modes.icc[:3].min() > 0.9 > 0.4 > study.modes.icc[3:].max()
    assert rasterise(observer_figure(study)).std() > 0


def test_slip_along_a_contour_is_no_error_for_pseudo_landmarks():
    shapes = bones(30).replace(scheme=sm.Scheme.outline(16, anchors=[0, 5, 10]))
    table = sm.observer_study(annotated(shapes, "AB")).point_table
    assert np.flatnonzero(np.array(table["between_short_sd"]) > 1e-6).tolist() == [0, 5, 10]


def test_annotations_with_missing_or_estimated_points_are_left_out():
    repeats = annotated(bones(10, n_dims=3), "AB")
    points, estimated = repeats.points.copy(), repeats.estimated.copy()
    points[0, 0], estimated[1, 0] = np.nan, True
    study = sm.observer_study(repeats.replace(points=points, estimated=estimated))
    assert (study.left_out, len(study.shapes), list(study.bias_table)[2:5]) == (
        ("1", "2"),
        16,
        ["dx", "dy", "dz"],
    )


def test_an_optional_point_costs_no_annotation():
    repeats = annotated(bones(10), "AB")
    model = sm.fit(repeats.select_points(repeats.scheme.names[1:]))
    points = repeats.points.copy()
    points[:15, 0] = np.nan
    repeats = repeats.replace(points=points, scheme=replace(repeats.scheme, optional=[0]))
    study = sm.observer_study(repeats, model)
    assert (len(study.shapes), len(study.point_table)) == (20, 15)
    assert np.isfinite(study.pose(repeats, 0).matrix).all()


def test_identical_repeats_agree_perfectly():
    study = sm.observer_study(annotated(bones(6), "AB", noise=0))
    assert study.modes.icc == pytest.approx(1)
    assert study.between.distances == pytest.approx(0)


@pytest.mark.parametrize(("rows", "message"), [(10, "more than once"), (12, "at least 3")])
def test_too_few_repeats_are_refused(rows, message):
    with pytest.raises(sm.InputError, match=message):
        sm.observer_study(annotated(bones(10), "AB").select(slice(rows)))


def test_the_two_doctors_differ_as_their_points_do(shared):
    shapes = sm.read(shared / "data" / "cephalograms" / "two_observers.csv")
    junior = shapes.covariates["observer"] == "junior"
    distances = np.linalg.norm(shapes.points[junior] - shapes.points[~junior], axis=2).mean(axis=0)
    np.testing.assert_allclose(sm.observer_study(shapes).between.distances, distances)
