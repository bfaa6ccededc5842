import numpy as np
import pandas as pd
import pytest
from helpers.planted import bone, long_table, population, posed
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes

import napari_shapemodel as sm
from napari_shapemodel.shapes.procrustes import best_rotations

CASES = ["brains", "digit3", "gorf", "macf", "mice_outlines", "rats"]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_r_shapes(shared, case):
    folder = shared / "reference" / f"shapes_{case}"
    points = long_table(folder / "input.csv")
    aligned, model = sm.align(points), sm.fit(points)
    mean = long_table(folder / "mean.csv")[0]
    turn = orthogonal_procrustes(aligned.mean, mean)[0]
    assert np.linalg.det(turn) > 0
    np.testing.assert_allclose(aligned.mean @ turn, mean, atol=1e-6)
    np.testing.assert_allclose(aligned.points @ turn, long_table(folder / "aligned.csv"), atol=1e-6)
    distances = pd.read_csv(folder / "distances.csv")
    np.testing.assert_allclose(aligned.distances, distances["rho"], rtol=1e-6)
    np.testing.assert_allclose(aligned.sizes, distances["centroid_size"], rtol=1e-9)
    np.testing.assert_allclose(model.std, pd.read_csv(folder / "pca.csv")["sd"], rtol=1e-6)
    scores = pd.read_csv(folder / "scores.csv").to_numpy()[:, 1:]
    np.testing.assert_allclose(abs(model.scores), abs(scores), atol=1e-6)
    np.testing.assert_allclose(model.reconstruct(points), points, atol=1e-6)


@given(seed=st.integers(0, 10_000), n_dims=st.sampled_from([2, 3]), n_shapes=st.integers(3, 40))
def test_pose_and_order_change_nothing(seed, n_dims, n_shapes):
    rng = np.random.default_rng(seed)
    points = population(n_shapes, 12, n_dims, seed=seed)
    order = rng.permutation(n_shapes)
    model = sm.fit(points)
    np.testing.assert_allclose(sm.fit(points[order]).mean, model.mean, atol=1e-8)
    np.testing.assert_allclose(sm.fit(posed(points, rng)[order]).scores, model.scores[order], atol=1e-7)


@pytest.mark.parametrize("thinness", [(1, 1, 1), (1, 0.1, 0.01), (1, 1, 0), (1, 1e-4, 1e-4), (1, 0, 0)])
def test_many_3d_rotations_at_once_equal_one_at_a_time(thinness):
    cross = np.random.default_rng(0).normal(size=(200, 3, 3)) * thinness
    cross[:2] = np.eye(3), -np.eye(3)
    singly = [np.array(part) for part in zip(*map(best_rotations, cross), strict=True)]
    for together, expected in zip(best_rotations(cross), singly, strict=True):
        np.testing.assert_allclose(together, expected, atol=1e-9)


def test_mean_lies_as_the_inputs_do():
    rng = np.random.default_rng(0)
    upside_down = -bone(20)
    points = 100 * upside_down + rng.normal(size=(50, 20, 2))
    points[0] *= -1
    np.testing.assert_allclose(sm.align(points).mean, upside_down, atol=0.01)


def test_larsens_projection_is_shorter_by_the_cosine():
    points = population()
    partial, full = sm.align(points), sm.align(points, tangent="full")
    np.testing.assert_allclose(full.tangent, partial.tangent * np.cos(partial.distances)[:, None, None])
    np.testing.assert_allclose(np.linalg.norm(partial.tangent, axis=(1, 2)), np.sin(partial.distances))


@pytest.mark.parametrize("n_dims", [2, 3])
def test_kept_size_is_the_first_mode_of_scaled_copies(n_dims):
    sizes = np.array([80.0, 90, 100, 110, 120])
    points = posed(sizes[:, None, None] * bone(10, n_dims), np.random.default_rng(0), scale=False)
    model = sm.fit(points, keep_size=True)
    assert np.linalg.norm(model.mean) == pytest.approx(100)
    np.testing.assert_allclose(model.scores[:, 0], sizes - 100, atol=1e-9)
    assert model.n_modes == 1


def test_calibration_squares_the_pixels_and_sides_are_reflected():
    true = population()
    scales = np.random.default_rng(0).uniform(0.1, 0.3, (len(true), 2))
    left = np.arange(len(true)) % 2 == 0
    pixels = true / scales[:, None]
    pixels[left, :, 0] *= -1
    shapes = sm.Landmarks(pixels, scales=scales, mirrored=left)
    model = sm.fit(shapes, keep_size=True)
    np.testing.assert_allclose(model.scores, sm.fit(true, keep_size=True).scores, atol=1e-7)
    np.testing.assert_allclose(model.reconstruct(shapes), pixels, atol=1e-6)
    np.testing.assert_allclose(model.pose(shapes)(model.instance(model.scores)), pixels, atol=1e-6)


def test_calibrated_and_uncalibrated_sizes_never_mix():
    shapes = sm.Landmarks(population(4), scales=[0.1, 0.1, np.nan, 0.1])
    assert np.isnan(sm.align(shapes).sizes).tolist() == [False, False, True, False]
    with pytest.raises(sm.InputError, match="'3': no calibration"):
        sm.align(shapes, keep_size=True)
    model = sm.fit(shapes.without([2]), keep_size=True)
    with pytest.raises(sm.InputError, match="calibrate both alike"):
        model.project(sm.Landmarks(population(4), frame=sm.Frame(unit="px")))


@pytest.mark.parametrize("n_dims", [2, 3])
@pytest.mark.parametrize("count", [1, 5, 12, 15])
def test_mirrored_specimens_are_named_however_many(n_dims, count):
    points = population(n_dims=n_dims)
    points[-count:, :, 0] *= -1
    with pytest.raises(sm.MirroredError, match=f"'{31 - count}'") as refusal:
        sm.fit(points)
    assert refusal.value.indices == tuple(range(30 - count, 30))
    repaired = sm.Landmarks(points).mirror(refusal.value.indices)
    np.testing.assert_allclose(sm.fit(repaired).std, sm.fit(population(n_dims=n_dims)).std)
    assert sm.fit(points, allow_mirrored=True).n_modes == 29


def test_bending_either_way_is_not_mirroring():
    along = np.linspace(0, 1, 20)
    phases = np.linspace(0, 4 * np.pi, 40)[:, None]
    points = np.stack([along + 0 * phases, 0.05 * np.sin(6 * along - phases)], axis=2)
    assert sm.fit(points).variance_share[:2].sum() > 0.99


def test_a_new_mirrored_shape_is_refused():
    points = population()
    with pytest.raises(sm.MirroredError):
        sm.fit(points).project(points[0] * [-1, 1])


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        ((2, 3, 0), np.nan, r"'c': points are missing \(in 'c', point '4'\)"),
        ((2, 3, 0), np.inf, "'c': a coordinate is infinite"),
        (2, 0.1, "'c': all points coincide"),
        (2, 0.0, "'c': all points coincide"),
    ],
)
def test_an_unusable_specimen_is_named(where, value, message):
    points = population(4)
    points[where] = value
    with pytest.raises(sm.InputError, match=message) as refusal:
        sm.fit(sm.Landmarks(points, ids="abcd"))
    assert refusal.value.indices == (2,)


def test_unusable_sets_are_refused():
    points = population(5)
    with pytest.raises(sm.InputError, match="Too few shapes"):
        sm.fit(points[:2])
    with pytest.raises(sm.InputError, match="'2' has 19 points where the others have 20"):
        sm.Landmarks([points[0], points[1, 1:], points[2]])
    with pytest.raises(sm.InputError, match="identical"):
        sm.fit(posed(points[[0] * 5], np.random.default_rng(0)))


def test_some_coinciding_points_are_valid():
    points = population(6)
    points[:, 1] = points[:, 0]
    np.testing.assert_allclose(sm.fit(points).reconstruct(points), points, atol=1e-8)


def test_values_are_frozen_and_inputs_untouched():
    points = population()
    before = points.copy()
    shapes = sm.Landmarks(points)
    model = sm.fit(shapes)
    points[0] = 0
    np.testing.assert_array_equal(shapes.points, before)
    for array in (shapes.points, model.mean, model.modes, model.scores):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
