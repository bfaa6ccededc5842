import numpy as np
import pytest
from helpers.bones import bones
from helpers.outlines import blobs, laps
from helpers.planted import planted_noise
from hypothesis import given
from hypothesis import strategies as st

import napari_shapemodel as sm
from napari_shapemodel.shapes.derived import with_recognised_derivations


def with_average(points, parents, weights):
    return np.hstack([points, np.einsum("spd,p->sd", points[:, parents], weights)[:, None]])


@given(
    rule=st.sampled_from([((2, 9), (0.5, 0.5)), ((0, 7), (0.3, 0.7)), ((1, 6, 11), (1 / 3,) * 3)]),
    decimals=st.sampled_from([0, 1, 2, 12]),
    n_dims=st.sampled_from([2, 3]),
    seed=st.integers(0, 99),
)
def test_an_undeclared_average_is_recognised_however_it_was_rounded(rule, decimals, n_dims, seed):
    points = with_average(8 * bones(20, 16, n_dims, seed).points, *rule).round(decimals)
    (found,) = with_recognised_derivations(sm.Landmarks(points)).scheme.derivations
    assert (found.point, found.parents) == (16, rule[0])
    assert found.weights == pytest.approx(rule[1], abs=0.002)


def test_a_midpoint_is_recognised_among_many_points_and_missing_ones():
    points = with_average(bones(20, 150).points, [3, 80], [0.5, 0.5])
    points[0, [3, 150]] = np.nan
    assert with_recognised_derivations(sm.Landmarks(points)).scheme.derivations == (
        sm.Derivation(150, (3, 80)),
    )


def test_a_point_that_was_placed_stays_a_landmark():
    points = with_average(8 * bones(200).points, [2, 9], [0.5, 0.5])
    clicked = points + np.random.default_rng(0).normal(size=points.shape)
    once_off = points.copy()
    once_off[101, 16] += 3
    smooth = [blobs(laps(30, count)) for count in (30, 100, 400)]
    for each in (clicked.round(), clicked, once_off, *smooth, *(outline.round() for outline in smooth)):
        assert not with_recognised_derivations(sm.Landmarks(each)).scheme.derivations


def test_an_undeclared_midpoint_changes_no_weighted_model():
    noisy = planted_noise()[1]
    plain, more = (sm.fit(each, "weighted") for each in (noisy, with_average(noisy, [2, 9], [0.5, 0.5])))
    assert more.n_modes == plain.n_modes
    np.testing.assert_allclose(more.scores, plain.scores, atol=1e-9)
    np.testing.assert_allclose(more.noise[:20], plain.noise, atol=1e-12)
