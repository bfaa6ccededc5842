import json

import numpy as np
import pytest
from helpers.cohorts import UNBALANCED, two_parts
from helpers.references import reference, with_columns
from numpy.testing import assert_allclose

import napari_shapemodel as sm
from napari_shapemodel.shapes.procrustes import similarity
from napari_shapemodel.workflow.blocks import two_blocks


@pytest.fixture(scope="module")
def joints():
    shapes = two_parts(np.random.default_rng(0), [2] * 40, 0.7)
    contours = (sm.Contour(tuple(range(8)), True, "femur"), sm.Contour(tuple(range(8, 16)), True, "cup"))
    return shapes.replace(scheme=sm.Scheme(tuple("abcdefghijklmnop"), contours))


def test_shape_against_a_table_agrees_with_geomorph(shared):
    shapes, table = reference(shared, "plethodon_pls")
    result = two_blocks(shapes, table=list(shapes.covariates))
    summary = json.loads((shared / "reference/plethodon_pls/summary.json").read_text())
    assert_allclose(
        [result.r, result.rv, result.p], [summary["r_pls"], summary["RV"], summary["P"]], rtol=1e-3
    )
    assert_allclose(result.table, table("pls"), rtol=5e-3)
    sign = np.sign(result.scores[0, 0, 0])
    assert_allclose(sign * result.loadings.axis_1, table("diet_vector").loading, atol=5e-4)
    assert_allclose(sign * result.scores[0, :, 0], table("scores")["shape"], atol=1e-4)
    turn = similarity(result.blocks[0].aligned.mean, table("mean")[["x", "y"]].to_numpy(), scale=False).matrix
    assert_allclose(
        sign * result.vectors[0][0].reshape(-1, 2) @ turn, table("shape_vector")[["x", "y"]], atol=2e-3
    )


def test_planted_covariation_is_found_however_the_parts_are_named(joints):
    result = two_blocks(joints, "Femur", "cup")
    assert result.p == 0.001 and abs(np.corrcoef(result.scores[1, :, 0], joints.covariate("a"))[0, 1]) > 0.95
    for first, second in (("1-8", "9-16"), ("", "cup"), (range(8), list("ijklmnop")), ("cup", "femur")):
        assert_allclose(two_blocks(joints, first, second, permutations=9).table, result.table, atol=1e-9)
    assert [effect.scheme.names[0] for effect in result.effects()] == ["a", "i"]


def test_points_keep_their_numbers_when_one_is_left_out(joints):
    fewer = two_blocks(sm.Dataset.of(joints, without_points="2"), "1-8", "9-16")
    assert fewer.rv == pytest.approx(two_blocks(joints, "1, 3-8", "9-16").rv)


def test_moving_one_part_changes_nothing(joints):
    points = joints.points.copy()
    points[:, 8:] += np.random.default_rng(1).normal(0, 5, (len(joints), 1, 2))
    assert two_blocks(joints.replace(points=points), second="cup").rv == pytest.approx(
        two_blocks(joints, second="cup").rv
    )


@pytest.mark.parametrize(("sizes", "confounding"), [(UNBALANCED, 0), (range(1, 13), 0), ([2] * 20, 0.8)])
def test_false_results_are_about_one_in_twenty(sizes, confounding):
    rng, options = (
        np.random.default_rng(2),
        {"second": "9-16", "adjust": "age" * bool(confounding), "permutations": 39},
    )
    p = np.array(
        [two_blocks(two_parts(rng, sizes, 0, confounding), seed=seed, **options).p for seed in range(150)]
    )
    assert 0.01 <= np.mean(p <= 0.05) <= 0.095 and 0.44 < p.mean() < 0.58


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give one of the two"),
        ({"second": "cup", "table": "a"}, "give one of the two"),
        ({"first": "1-9", "second": "cup"}, "Point 'i' is in both blocks"),
        ({"second": "15, 16"}, "too few points"),
        ({"second": "15-20"}, "does not name points"),
        ({"second": [14, 15, 16]}, "no point 16"),
        ({"table": "a + same"}, "'same' is constant"),
        ({"table": "age", "adjust": "age"}, "is collinear with 'age'"),
        ({"second": "cup", "permutations": 0}, "cannot be run"),
        ({"second": "cup", "subject": "halves"}, "Too few cases: 2 subjects"),
    ],
)
def test_a_refusal_names_its_cause(joints, options, message):
    shapes = with_columns(joints, same=np.ones(len(joints)), halves=np.arange(len(joints)) % 2)
    with pytest.raises(sm.InputError, match=message):
        two_blocks(shapes, **options)
