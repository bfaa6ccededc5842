from dataclasses import replace

import numpy as np
import pytest
from helpers.bones import annotated, bones
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import napari_shapemodel as sm
from napari_shapemodel.io import samples
from napari_shapemodel.quality.repairs import Mistake, repair
from napari_shapemodel.shapes.scheme import Contour


def spoilt(shapes, index, change):
    points = shapes.points.copy()
    points[index] = change(points[index])
    return shapes.replace(points=points)


def named(quality):
    return sorted((found.index, found.mistake) for found in quality.findings)


def swap(first, second):
    def change(points):
        points[..., [first, second], :] = points[..., [second, first], :]
        return points

    return change


def stray(point, distance):
    return lambda points: points + (np.arange(len(points)) == point)[:, None] * distance


RENUMBERINGS = [
    (Mistake.SWAPPED, swap(2, 9)),
    (Mistake.SWAPPED, swap(4, 5)),
    (Mistake.REVERSED, lambda points: points[::-1]),
    (Mistake.REVERSED, lambda points: np.roll(points[::-1], 1, axis=0)),
    (Mistake.SHIFTED, lambda points: np.roll(points, 1, axis=0)),
    (Mistake.SHIFTED, lambda points: np.roll(points, 7, axis=0)),
]


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("n_dims", [2, 3])
@pytest.mark.parametrize(("mistake", "change"), RENUMBERINGS)
def test_misnumbered_points_are_named_and_put_back_exactly(mistake, change, n_dims, fast):
    shapes = bones(30, n_dims=n_dims, turned=True)
    quality = sm.check_quality(spoilt(shapes, 5, change), fast=fast)
    assert named(quality) == [(5, mistake)]
    assert quality.ranking[0] == 5
    np.testing.assert_array_equal(repair(quality.shapes, quality.findings).points, shapes.points)


@pytest.mark.parametrize("distance", [8, 100, 1e6])
def test_a_stray_point_goes_back_to_its_place_in_the_specimens_own_numbers(distance):
    shapes = bones(40)
    shapes = shapes.replace(points=shapes.points * [-1, 1], scales=np.tile([0.2, 0.3], (40, 1)))
    shapes = spoilt(shapes, 3, lambda points: points * [-1, 1]).mirror([3])
    quality = sm.check_quality(spoilt(shapes, 3, stray(6, distance)))
    assert named(quality) == [(3, Mistake.STRAY)]
    repaired = repair(quality.shapes, quality.findings)
    assert np.argwhere(repaired.estimated).tolist() == [[3, 6]]
    np.testing.assert_allclose(repaired.points, shapes.points, atol=1.5)


@pytest.mark.parametrize("count", [1, 18])
def test_mirror_images_are_found_also_when_nearly_half_are(count):
    quality = sm.check_quality(spoilt(bones(40), slice(count), lambda points: points * [-1, 1]))
    assert named(quality) == [(index, Mistake.MIRRORED) for index in range(count)]
    assert repair(quality.shapes, quality.findings).mirrored.tolist() == [True] * count + [False] * (
        40 - count
    )


def test_a_habit_does_not_pass_for_a_mode():
    quality = sm.check_quality(spoilt(bones(60), slice(12), swap(4, 5)))
    assert named(quality) == [(index, Mistake.SWAPPED) for index in range(12)]


def test_two_mistakes_in_one_specimen_are_both_repaired():
    shapes = bones(40)
    quality = sm.check_quality(spoilt(shapes, 0, lambda points: stray(3, 12)(np.roll(points, 5, axis=0))))
    assert [found.mistake for found in quality.findings] == [Mistake.SHIFTED, Mistake.STRAY]
    np.testing.assert_allclose(repair(quality.shapes, quality.findings).points, shapes.points, atol=1.5)


def test_one_of_several_contours_is_named_and_derived_points_follow():
    contours = [Contour(tuple(range(1, 9)), name="upper"), Contour(tuple(range(9, 16)), name="lower")]
    scheme = replace(sm.Scheme.numbered(16).with_contours(contours), derivations=(sm.Derivation(0, (1, 15)),))
    shapes = sm.Landmarks(scheme.add_derived(bones(30).points[:, 1:]), scheme)
    quality = sm.check_quality(spoilt(shapes, 2, lambda points: np.concatenate([points[:9], points[:8:-1]])))
    assert quality.describe(2) == "3: contour 'lower' is traced backwards"
    np.testing.assert_allclose(repair(quality.shapes, quality.findings).points, shapes.points)


def test_a_symmetric_shape_offers_both_readings_and_is_not_repaired_unasked():
    angle = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    pear = np.column_stack([np.sin(angle) * (30 + 10 * np.cos(angle)), 50 * np.cos(angle)])
    shapes = sm.Landmarks(pear + np.random.default_rng(0).normal(0, 0.3, (60, 20, 2)), sm.Scheme.outline(20))
    quality = sm.check_quality(spoilt(shapes, 1, lambda points: points * [-1, 1]))
    (found,) = quality.findings
    assert {found.mistake, found.alternative.mistake} == {Mistake.MIRRORED, Mistake.REVERSED}
    assert quality.obvious == []


def test_a_calibration_is_repaired_only_by_a_round_factor():
    scales = np.full(30, 0.2)
    scales[[4, 8, 9]] = 2.0, 0.2 * 3.3, np.nan
    quality = sm.check_quality(bones(30).replace(scales=scales))
    assert named(quality) == [(4, Mistake.CALIBRATION), (8, Mistake.CALIBRATION)]
    assert repair(quality.shapes, quality.findings).scales[[4, 8], 0] == pytest.approx([0.2, 0.66])


def test_images_from_a_second_scanner_are_no_mistake():
    assert not sm.check_quality(spoilt(bones(40), slice(12), lambda points: 2 * points)).findings


def test_copies_are_duplicates_and_repeated_annotations_are_not():
    shapes = bones(40)
    copy = shapes.points[2] @ [[0, 1], [-1, 0]] + 30
    shapes = spoilt(
        shapes, [10, 20, 30], lambda _: [copy, shapes.points[2], shapes.points[7] + stray(1, 0.3)(0 * copy)]
    )
    quality = sm.check_quality(shapes)
    assert {found.index: found.original for found in quality.findings} == {10: 2, 20: 2, 30: 7}
    assert len(repair(shapes, quality.findings)) == 37
    assert not sm.check_quality(annotated(bones(20), "AB", noise=0.1)).findings


def test_incomplete_specimens_are_checked_on_the_points_they_have():
    points = spoilt(bones(30), 4, swap(2, 9)).points.copy()
    points[np.arange(30), np.arange(30) % 2 + 12] = np.nan
    points[7, 2:], points[8] = np.nan, 5.0
    quality = sm.check_quality(points)
    assert named(quality) == [(4, Mistake.SWAPPED), (8, Mistake.COLLAPSED)]
    assert quality.describe(7) == "8: too few points to check"


def test_a_specimen_has_no_part_in_its_own_model():
    quality = sm.check_quality(spoilt(bones(12, 40), 0, stray(9, 4)))
    assert (quality.ranking[0], quality.worst_points[0]) == (0, 9)
    assert quality.table["worst_point"][0] == "10"


def test_the_fast_check_reaches_every_specimen_of_a_large_set():
    shapes = spoilt(bones(5000), slice(4900, None), swap(2, 9))
    quality = sm.check_quality(spoilt(shapes, 4000, lambda _: shapes.points[1]), fast=True)
    assert np.flatnonzero(quality.flagged).tolist() == [4000, *range(4900, 5000)]


@pytest.mark.parametrize(
    "make", [samples.hands, samples.ventricle, lambda: bones(8), lambda: bones(20, noise=0)]
)
def test_clean_sets_get_no_findings(make):
    assert sm.check_quality(make()).summary == sm.check_quality(make(), fast=True).summary == ""


def test_a_set_too_small_is_refused_unless_the_check_came_unasked():
    assert sm.check_quality(bones(5), fast=True).summary == ""
    with pytest.raises(sm.InputError, match="at least 8"):
        sm.check_quality(bones(5))


SIZES = st.tuples(st.integers(1, 14), st.integers(2, 6), st.integers(2, 3))


@given(arrays(float, SIZES, elements=st.sampled_from([0.0, 1.0, 2.0, 7.0, 1e9, np.nan, np.inf])))
def test_the_fast_check_takes_any_numbers(points):
    quality = sm.check_quality(points, fast=True)
    assert quality.misfit.shape == (len(points),)
    assert len(quality.table["finding"]) == len(points)


def test_the_cephalograms_real_duplicates_are_found_from_their_points(shared):
    folder = shared / "data" / "cephalograms"
    shapes = sm.read(folder / "landmarks.csv")
    pairs = {
        (shapes.ids[f.index], shapes.ids[f.original])
        for f in sm.check_quality(shapes).findings
        if f.leaves_out
    }
    known = {tuple(pair) for pair in np.loadtxt(folder / "duplicates.csv", str, delimiter=",", skiprows=1)}
    known |= {("201", "103"), ("299", "126"), ("280", "056"), ("282", "080")}
    assert pairs <= known
    assert len(pairs) >= 17
