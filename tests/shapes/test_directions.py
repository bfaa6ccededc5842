"""Pseudo-landmarks: only measured directions may matter."""

from dataclasses import replace

import numpy as np
import pytest
from helpers.planted import bone, population, posed
from hypothesis import given
from hypothesis import strategies as st

import napari_shapemodel as sm
from napari_shapemodel.shapes.directions import block_power, measured_directions


def test_three_point_example():
    scheme = sm.Scheme(("A", "B", "D"), derivations=(sm.Derivation(2, (0, 1)),))
    jacobian = scheme.add_derived(np.eye(2))
    covariance = 100 * jacobian @ jacobian.T
    np.testing.assert_allclose(covariance, [[100, 0, 50], [0, 100, 50], [50, 50, 50]])
    np.testing.assert_allclose(scheme.add_derived_noise(np.full((2, 1, 1), 100.0)).ravel(), [100, 100, 50])
    inverse = block_power(covariance, -1)
    np.testing.assert_allclose(1800 * inverse, [[13, -5, 4], [-5, 13, 4], [4, 4, 4]])
    point = jacobian @ [7, -3]
    assert point @ inverse @ point == pytest.approx((7**2 + 3**2) / 100)


@pytest.mark.parametrize("method", ["pca", "qmaf", "rmaf", "weighted"])
@pytest.mark.parametrize(("n_dims", "anchors"), [(2, None), (2, [0, 9]), (3, [0, 9])])
def test_derived_points_change_nothing(method, n_dims, anchors):
    plain = sm.Landmarks(population(30, 20, n_dims), sm.Scheme.outline(20, anchors=anchors))
    scheme = sm.Scheme(
        (*plain.scheme.names, "middle", "beyond"),
        (sm.Contour((0, 20, *range(1, 20)), closed=True),),
        (*plain.scheme.kinds, "derived", "derived"),
        derivations=(sm.Derivation(20, (0, 1)), sm.Derivation(21, (3, 12), (1.5, -0.5))),
    )
    more = sm.Landmarks(np.pad(plain.points, [(0, 0), (0, 2), (0, 0)], constant_values=np.nan), scheme)
    first, second = (sm.fit(shapes, method) for shapes in (plain, more))
    np.testing.assert_allclose(second.scores, first.scores, atol=1e-9)
    np.testing.assert_allclose(second.chi_squared(more).total, first.chi_squared(plain).total, atol=1e-9)
    fit = second.reconstruct(more, 2)
    np.testing.assert_allclose(fit[:, 20], fit[:, :2].mean(axis=1))


@given(seed=st.integers(0, 10_000), n_dims=st.sampled_from([2, 3]))
def test_moving_points_in_unmeasured_directions_changes_no_score(seed, n_dims):
    rng = np.random.default_rng(seed)
    scheme = replace(sm.Scheme.outline(20, anchors=[0, 9]), constructions=(sm.Construction(4, 0, 9),))
    model = sm.fit(sm.Landmarks(population(20, 20, n_dims), scheme))
    scores = model.random_scores(1, seed=seed)
    unmeasured = np.eye(n_dims) - measured_directions(model.mean, scheme)
    slip = np.einsum("njk,nk->nj", unmeasured, 0.01 * rng.normal(size=(20, n_dims)))
    np.testing.assert_allclose(model.project(posed(model.instance(scores) + slip, rng)), scores, atol=1e-9)


def test_unmeasured_directions_are_dropped_from_the_rank():
    points = population(100, 20)
    model = sm.fit(sm.Landmarks(points, sm.Scheme.outline(20, anchors=[0, 9])))
    assert model.n_modes == 18 + 2 * 2 - 4


def test_constructed_points_are_measured_along_their_line():
    square = np.array([[0.0, 0], [4, 0], [6, 0], [2, 3]])
    rules = (sm.Construction(2, 0, 1), sm.Construction(3, 0, 1, fraction=0.5))
    projectors = measured_directions(square, sm.Scheme("abcd", constructions=rules))
    np.testing.assert_allclose(projectors[2:], [np.diag([1, 0]), np.diag([0, 1])])


@pytest.mark.parametrize("meshed", [False, True])
def test_surface_points_are_measured_along_the_normal(meshed):
    grid = np.mgrid[:7, :7].reshape(2, -1).T.astype(float)
    sheet = np.column_stack([grid, 0.5 * grid[:, 0]])
    near = np.argwhere(np.linalg.norm(grid[:, None] - grid, axis=2) == 1) if meshed else ()
    scheme = replace(sm.Scheme.numbered(49), kinds=["surface"] * 49, edges=near)
    normal = np.array([-0.5, 0, 1]) / np.hypot(0.5, 1)
    np.testing.assert_allclose(measured_directions(sheet, scheme) @ normal, [normal] * 49, atol=1e-9)
    with pytest.raises(sm.InputError, match="3D"):
        measured_directions(grid, scheme)


@pytest.mark.parametrize("method", ["pca", "weighted"])
def test_a_circle_without_anchors_does_not_collapse_or_spin(method):
    rng = np.random.default_rng(0)
    angle = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    bulge = 0.05 * rng.normal(size=(30, 1))
    radius = 1 + bulge * np.cos(3 * angle) + 0.002 * rng.normal(size=(30, 40))
    points = posed(radius[..., None] * np.column_stack([np.cos(angle), np.sin(angle)]), rng)
    model = sm.fit(sm.Landmarks(points, sm.Scheme.outline(40, anchors=[])), method)
    assert np.linalg.norm(model.mean) == pytest.approx(1)
    assert abs(np.corrcoef(model.scores[:, 0], bulge[:, 0])[0, 1]) > 0.999
    assert model.variance_share[0] > 0.98


def test_a_contour_point_between_coinciding_neighbours_is_named():
    mean = bone(10)
    mean[5] = mean[3]
    with pytest.raises(sm.InputError, match="Point '5' has no direction"):
        measured_directions(mean, sm.Scheme.outline(10, anchors=[0]))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sm.Scheme("aab"), "named 'a'"),
        (lambda: sm.Scheme("abc", (sm.Contour((0, 3)),)), "has 3 points"),
        (lambda: sm.Contour((0, 1), closed=True), "too short"),
        (lambda: sm.Scheme("abc", kinds=["contour"] * 3), "put it on a contour"),
        (lambda: sm.Derivation(2, (0, 1), (1, 1)), "adding up to 1"),
        (lambda: sm.Scheme("abc", derivations=(sm.Derivation(2, (0, 2)),)), "defined by itself"),
        (lambda: sm.Scheme.from_dict({"names": ["a"], "contours": [3]}), "damaged"),
    ],
)
def test_senseless_schemes_are_refused(build, message):
    with pytest.raises(sm.InputError, match=message):
        build()
