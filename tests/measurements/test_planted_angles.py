"""Angles that were planted in analytic bones come back, also on average under tracing error."""

import numpy as np
import pytest
from helpers import anatomy

import napari_shapemodel as sm
from napari_shapemodel.measurements import evaluate, template
from napari_shapemodel.workflow.measuring import measure


def mean_of(points, scheme, jitter):
    tracings = anatomy.jitter(points, 300 if jitter else 1, jitter)
    return measure(sm.Landmarks(tracings, scheme)).mean(skipna=False)


def alpha_of(points, jitter=0, reach=0):
    tracings = sm.Landmarks(anatomy.jitter(points, 400 if jitter else 1, jitter, reach), template("hip"))
    return evaluate(tracings, ["alpha_angle"]).values.mean()


@pytest.mark.parametrize("jitter", [0, 0.5])
@pytest.mark.parametrize("planted", [(120, 40, 0), (135, 25, 10), (145, 5, 25)])
def test_hip_angles(planted, jitter):
    found = mean_of(anatomy.hip(50, *planted), template("hip"), jitter)
    assert found[["neck_shaft_angle", "centre_edge_angle", "acetabular_index"]].tolist() == pytest.approx(
        planted, abs=1
    )


@pytest.mark.parametrize(("jitter", "reach"), anatomy.TRACING_ERRORS[:-1])
@pytest.mark.parametrize("alpha", range(45, 96, 10))
def test_alpha_angle(alpha, jitter, reach):
    assert alpha_of(anatomy.hip(alpha), jitter, reach) == pytest.approx(alpha, abs=1)


@pytest.mark.parametrize(("jitter", "reach"), [(0, 0), (0.3, 0), (0.3, 4)])
def test_alpha_angle_of_cams_of_other_forms(jitter, reach):
    errors = [
        alpha_of(anatomy.hip(alpha, upper_edge=edge), jitter, reach) - alpha
        for alpha, edge in anatomy.cams(12)
    ]
    assert abs(np.mean(errors)) < 1 and np.abs(errors).max() < 2


def test_a_bump_that_returns_to_the_circle_is_not_the_alpha_point():
    points = anatomy.hip(55)
    bumped = points.copy()
    bumped[29:32] *= 1.08
    assert alpha_of(bumped) == pytest.approx(alpha_of(points), abs=0.1)


def test_an_outline_with_little_on_the_circle_keeps_the_given_circle():
    tracings = sm.Landmarks(anatomy.jitter(anatomy.hip(95), 300, 0.15), template("hip"))
    short = 'alpha(circle(stretch("head top", "head bottom")), saddle, stretch("head top", saddle))'
    found = measure(tracings, short).iloc[:, 0] + np.degrees(np.arctan2(15, 38))
    assert found.mean() == pytest.approx(95, abs=1) and found.std() < 3


def test_a_low_cam_that_runs_level_leaves_where_it_rises():
    degrees = np.arange(300, 29, -2.0)
    radii = 25 * np.interp(degrees, [30, 45, 80, 86], [1.5, 1.05, 1.05, 1])
    points = anatomy.as_points(np.r_[anatomy.polar(radii, degrees), 40])
    scheme = sm.Scheme.numbered(137).with_contours([sm.Contour(range(136))])
    found = measure(sm.Landmarks([points], scheme), "alpha(circle(stretch(1, 90)), 137, stretch(90, 136))")
    assert 86 <= found.iloc[0, 0] < 92


@pytest.mark.parametrize(("jitter", "tolerance"), [(0, 1e-9), (1, 0.3)])
@pytest.mark.parametrize("planted", [(88, 87, 1), (93, 80, 5), (82, 93, -3)])
def test_leg_angles(planted, jitter, tolerance):
    found = mean_of(anatomy.leg(*planted), template("long leg"), jitter)
    wanted = [*planted, planted[1] - planted[0] - planted[2]]
    assert found[["mLDFA", "MPTA", "JLCA", "HKA"]].tolist() == pytest.approx(wanted, abs=tolerance)


@pytest.mark.parametrize(
    "planted", [(10, 5, 11), (10, 3, 13), (20, 5, 11), (45, 10, 15), (110, 4, 12), (-30, 2, 8)]
)
def test_cobb_angle_and_its_end_vertebrae(planted):
    points, wanted = anatomy.spine(*planted), np.abs(planted)
    assert mean_of(points, template("spine"), 0).tolist()[:3] == pytest.approx(wanted)
    assert mean_of(points, template("spine"), 0.5)["cobb_angle"] == pytest.approx(wanted[0], abs=1)


def test_the_cobb_angle_is_that_between_its_end_vertebraes_own_endplates():
    tracings = anatomy.jitter(anatomy.spine(15), 100, 1)
    angles, upper, lower = evaluate(sm.Landmarks(tracings, template("spine"))).values.T[:3]
    tilts = np.angle(np.diff(tracings.view(complex).reshape(100, 17, 2, 2))[..., 0], deg=True)
    rows = np.arange(100)
    between = tilts[rows, upper.astype(int) - 1, 0] - tilts[rows, lower.astype(int) - 1, 1]
    assert angles == pytest.approx(np.abs(between))


def test_a_single_tilted_vertebra_of_an_exact_spine_is_not_smoothed_away():
    points = anatomy.spine(10).view(complex)
    middle = points[52:56].mean()
    points[52:56] = middle + (points[52:56] - middle) * anatomy.polar(1, 15)
    found = mean_of(points.view(float), template("spine"), 0)
    assert found.tolist()[:3] == pytest.approx([20, 5, 14])
