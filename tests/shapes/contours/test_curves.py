import numpy as np
import pytest
from helpers.outlines import blobs, laps, nearest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from napari_shapemodel import Contour, Derivation, InputError, Landmarks, MissingPointsError, Scheme
from napari_shapemodel.shapes.contours.curves import Spline, drawn
from napari_shapemodel.shapes.contours.resampling import resample

SQUARE = np.array([[0, 0], [1, 0], [4, 0], [4, 3], [4, 4], [3.5, 4], [0, 4], [0, 1.0]])


def circle(angles):
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


@pytest.mark.parametrize("closed", [False, True])
def test_uneven_points_on_a_circle_give_the_circle(closed):
    curve = Spline.through(circle(2 * np.pi * laps(1, 24, 0.45)[0]), closed)
    assert np.abs(np.linalg.norm(curve.dense(), axis=1) - 1).max() < 1e-3
    gaps = np.linalg.norm(np.diff(curve.evenly(11), axis=0), axis=1)
    assert np.ptp(gaps) < 2e-3 * gaps.mean()


@given(arrays(float, (6, 2), elements=st.integers(-3, 3)), st.booleans(), st.sets(st.integers(0, 5)))
def test_any_curve_passes_through_its_points_and_stays_near_their_chords(points, closed, corners):
    curve = Spline.through(points, closed, sorted(corners))
    assert np.allclose(curve.at(np.arange(6)), points)
    ring = np.vstack([points, points[:1]])
    assert nearest(curve.dense(), ring)[0].max() <= 0.3 * np.linalg.norm(np.diff(ring, axis=0), axis=1).max()
    assert np.isfinite(curve.evenly(5)).all()


def test_the_velocity_is_the_derivative():
    curves, at = Spline.through(blobs(laps(3, 12, 0.4), 3), closed=True), np.array([-0.3, 4.2, 13.7])
    assert np.allclose(curves.motion(at)[1], (curves.at(at + 1e-6) - curves.at(at - 1e-6)) / 2e-6, atol=1e-5)


def test_anchors_are_corners_and_unplaced_points_are_passed_over():
    scheme = Scheme.outline(8, anchors=[0, 2, 4, 6])
    (line,) = drawn(SQUARE, scheme)
    assert nearest(line, SQUARE[[0, 2, 4, 6, 0]])[0].max() < 1e-12
    (line,) = drawn(np.where(np.arange(8)[:, None] == 1, np.nan, SQUARE), scheme)
    assert np.array_equal(line[[0, -1]], SQUARE[[0, -1]])
    assert drawn(np.full((8, 2), np.nan), scheme) == []


@pytest.mark.parametrize("first", [0, 1])
def test_resampling_halves_each_side_of_a_square(first):
    scheme = Scheme.outline(8, anchors=range(first, 8, 2))
    even = resample(Landmarks([np.roll(SQUARE, first, axis=0)], scheme)).points[0]
    assert np.allclose(np.roll(even, -first, axis=0)[1::2], [[2, 0], [4, 2], [2, 4], [0, 2]])


def test_resampling_is_even_in_millimetres_and_keeps_the_first_point_of_a_free_loop():
    pixels = circle(2 * np.pi * laps(2, 30, 0.45)) / [0.1, 0.3]
    shapes = Landmarks(pixels, Scheme.outline(30, anchors=[]), scales=[[0.1, 0.3]] * 2)
    even = resample(shapes)
    assert np.allclose(
        np.linalg.norm(np.diff(even.corrected(), axis=1), axis=2), 2 * np.sin(np.pi / 30), 3e-3
    )
    assert np.array_equal(even.points[:, 0], pixels[:, 0])


def test_one_contour_can_be_resampled_alone_and_derived_points_follow():
    line = [[0, 0], [1, 0], [8, 0]]
    points = [[[np.nan] * 2, *line, *np.add(line, [0, 5])]]
    contours = (Contour((1, 2, 3)), Contour((4, 5, 6)))
    scheme = Scheme(tuple("abcdefg"), contours, derivations=(Derivation(0, (2, 5)),)).with_anchors([])
    assert np.allclose(
        resample(Landmarks(points, scheme), [1]).points[0, [0, 2, 5]], [[2.5, 2.5], [1, 0], [4, 5]]
    )


def test_resampling_says_what_it_lacks():
    with pytest.raises(InputError, match="anchors"):
        resample(Landmarks([SQUARE], Scheme.outline(8)))
    with pytest.raises(MissingPointsError, match="'gap'"):
        resample(Landmarks([SQUARE, SQUARE * np.nan], Scheme.outline(8, anchors=[0]), ids=["whole", "gap"]))
