"""Angles that were planted in analytic bones come back, also on average under tracing error."""

import numpy as np
import pytest
from helpers import anatomy

import napari_shapemodel as sm
from napari_shapemodel.measurements import template
from napari_shapemodel.workflow.measuring import measure


def mean_of(points, scheme, jitter):
    noise = np.random.default_rng(0).normal(0, jitter, (300 if jitter else 1, *points.shape))
    return measure(sm.Landmarks(points + noise, scheme)).mean(skipna=False)


@pytest.mark.parametrize("jitter", [0, 0.5])
@pytest.mark.parametrize("planted", [(120, 40, 0), (135, 25, 10), (145, 5, 25)])
def test_hip_angles(planted, jitter):
    found = mean_of(anatomy.hip(50, *planted), template("hip"), jitter)
    assert found[["neck_shaft_angle", "centre_edge_angle", "acetabular_index"]].tolist() == pytest.approx(
        planted, abs=1
    )


@pytest.mark.parametrize("alpha", range(45, 96, 10))
def test_alpha_angle_is_as_fine_as_the_outlines_points(alpha):
    for between, jitter, tolerance in ((23, 0, 1.2), (23, 0.15, 1.2), (5, 0, 6.5), (5, 0.15, 7)):
        found = mean_of(anatomy.hip(alpha, between=between), anatomy.hip_scheme(between), jitter)
        assert found["alpha_angle"] == pytest.approx(alpha, abs=tolerance)


def test_a_bump_that_returns_to_the_circle_is_not_the_alpha_point():
    points, scheme = anatomy.hip(55, between=23), anatomy.hip_scheme(23)
    bumped = points.copy()
    bumped[29:32] *= 1.08
    assert mean_of(bumped, scheme, 0)["alpha_angle"] == pytest.approx(
        mean_of(points, scheme, 0)["alpha_angle"]
    )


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


@pytest.mark.parametrize("planted", [(20, 5, 11), (45, 10, 15), (110, 4, 12), (-30, 2, 8)])
def test_cobb_angle_and_its_end_vertebrae(planted):
    points, wanted = anatomy.spine(*planted), np.abs(planted)
    assert mean_of(points, template("spine"), 0).tolist()[:3] == pytest.approx(wanted)
    assert mean_of(points, template("spine"), 0.5)["cobb_angle"] == pytest.approx(wanted[0], abs=1)
