"""A point that is left out of an analysis."""

import numpy as np
import pytest
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app


@pytest.fixture
def shapes():
    rng = np.random.default_rng(0)
    points = np.array([[20, 30], [100, 40], [120, 200], [30, 250], [9, 99]]) + rng.normal(size=(12, 5, 2))
    points[:, 2] = np.nan
    return sm.Landmarks(points, sm.Scheme(("tip", "neck", "base", "side", "notch")))


def test_the_model_is_that_of_the_other_points(shapes):
    dataset = sm.Dataset.of(shapes, without_points="Base")
    others = sm.fit(shapes.select_points(["tip", "neck", "side", "notch"]))
    np.testing.assert_array_equal(sm.fit(dataset).scores, others.scores)
    assert dataset.annotations.n_points == 5
    assert dataset.remarks == ["Points left out: 'base'."]


@pytest.mark.parametrize("command", ["fit", "check", "validate"])
def test_the_command_leaves_it_out(shapes, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    sm.write(shapes, "a.csv")
    result = CliRunner().invoke(app, [command, "a.csv", "--without-points", "3"])
    assert result.exit_code == 0, result.exception
    assert "Points left out: 'base'." in result.output


def test_a_finding_numbers_the_points_as_the_annotations_do(shapes):
    points = shapes.points.copy()
    points[4, [3, 4]] = points[4, [4, 3]]
    dataset = sm.Dataset.of(shapes.replace(points=points), without_points="base")
    repaired = sm.repair(dataset.annotations, sm.check_quality(dataset).findings)
    np.testing.assert_array_equal(repaired.points, shapes.points)
