import numpy as np
import pandas as pd
import pytest
from helpers.bones import bones
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.workflow.analyses import gross_mistakes, score


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.output


def started_late(shapes, rows):
    points = shapes.points.copy()
    points[rows] = np.roll(points[rows], -3, axis=1)
    return shapes.replace(points=points)


def test_a_saved_model_names_nobody_and_the_scores_are_its_key(tmp_path):
    names = [f"SURNAME_{number}" for number in range(12, 0, -1)]
    sm.write(bones(12).replace(ids=names), tmp_path / "bones.csv")
    run("fit", tmp_path / "bones.csv", "--out", tmp_path, "--figure", "none")
    with np.load(tmp_path / "model.npz") as archive:
        assert "SURNAME" not in str(archive["header"])
    model, table = sm.load_model(tmp_path / "model.npz"), pd.read_csv(tmp_path / "scores.csv")
    assert list(model.ids) == list(map(str, table.study_number)) and list(table.specimen) == names
    np.testing.assert_allclose(table.mode_1, model.scores[:, 0], atol=1e-12)
    sm.fit(sm.read(tmp_path / "bones.csv")).save(tmp_path / "named.npz", keep_ids=True)
    assert list(sm.load_model(tmp_path / "named.npz").ids) == names


def test_scores_come_in_sd_with_side_subject_and_size():
    shapes, left = bones(12), np.arange(12) % 2 == 1
    shapes = shapes.replace(
        points=np.where(left[:, None, None], shapes.points * [-1, 1], shapes.points),
        mirrored=left,
        scales=np.full(12, 0.5),
        covariates={"structure": ["right", "left"] * 6, "patient": np.repeat(list("abcdef"), 2)},
    )
    model = sm.fit(shapes, n_modes=3)
    table = score(model, shapes).table
    np.testing.assert_allclose(table.sd_score_2, table.mode_2 / table.mode_2.std())
    np.testing.assert_allclose(table.centroid_size_mm, sm.align(shapes).sizes)
    assert list(table.side[:2]) == ["right", "left"] and list(table.subject[:4]) == [1, 1, 2, 2]
    assert list(table.filter(like="mode_")) == list(table)[-3:] == ["mode_1", "mode_2", "mode_3"]


@pytest.mark.parametrize(
    ("count", "rows"), [(20, [4]), (1, [0]), (3, [1]), (4, [0, 1, 2, 3]), (12, [*range(9)])]
)
def test_a_contour_that_starts_late_is_named_in_any_cohort(count, rows):
    model = sm.fit(bones(24, 50))
    cohort = bones(count, 50, seed=1, turned=count > 1).replace(ids=[f"b{row}" for row in range(count)])
    assert score(model, cohort).mistakes == ""
    mistakes = score(model, started_late(cohort, rows)).mistakes
    assert f"{len(rows)} of {count}" in mistakes and f"shifted contour: {len(rows)}" in mistakes
    assert f"'b{rows[0]}'" in mistakes


def test_the_command_warns_of_a_late_start(tmp_path):
    sm.fit(bones(24, 50)).save(tmp_path / "model.npz")
    sm.write(started_late(bones(2, 50, seed=1), [1]), tmp_path / "new.tps")
    assert "shifted contour" in run("score", tmp_path / "model.npz", tmp_path / "new.tps", "--out", tmp_path)


@pytest.mark.parametrize(("count", "n_points"), [(6, 50), (20, 40), (20, 100)])
def test_a_set_shows_a_late_start_by_itself(count, n_points):
    for seed in range(5):
        shapes = bones(count, n_points, seed=seed)
        assert gross_mistakes(shapes) == ""
        assert "(shifted contour: 1): '1'" in gross_mistakes(started_late(shapes, [0]))
