import numpy as np
import pytest
from helpers.bones import annotated, bones

import napari_shapemodel as sm
from napari_shapemodel.figures.observers import observer_figure
from napari_shapemodel.figures.style import rasterise
from napari_shapemodel.stats.icc import icc


def test_the_icc_of_shrout_and_fleiss_example():
    ratings = np.array(
        [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7.0]]
    )
    images, raters = np.indices(ratings.shape).reshape(2, -1)
    result = icc(ratings.reshape(-1, 1), images, raters)
    assert np.ravel(result) == pytest.approx([0.29, 0.019, 0.76, 0.71], abs=0.005)


def test_an_incomplete_design_gives_the_planted_icc():
    rng = np.random.default_rng(0)
    images = np.repeat(np.arange(2000), 2)
    raters = rng.random((2000, 4)).argsort(axis=1)[:, :2].ravel()
    biases = np.array([-1.5, -0.5, 0.5, 1.5])
    values = rng.normal(0, 2, 2000)[images] + biases[raters] + rng.normal(size=4000)
    result = icc(values[:, None], images, raters)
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
