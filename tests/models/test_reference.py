"""A cohort is scored as if it had been slid, or outlined, along with the model's own shapes."""

import numpy as np
import pandas as pd
import pytest
from helpers.outlines import blobs, filled, laps, turned
from PIL import Image
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.shapes.outlines import Tracing, corresponding_points
from napari_shapemodel.workflow.analyses import score

both_criteria = pytest.mark.parametrize("criterion", ["normal", "bending"])


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 0, result.exception
    return result.output


def clicked(n_dims=2):
    return sm.Landmarks(blobs(laps(40, 40, 0.3, [0]), n_dims), sm.Scheme.outline(40, anchors=[0]))


def saved(model, folder):
    model.save(folder / "model.npz")
    return sm.load_model(folder / "model.npz")


def extreme(model, count=10):
    return np.argsort(model.scores[:, 0])[:count]


def shifts(model, scores, rows):
    return (np.abs(scores - model.scores[rows]) / model.std)[:, :5]


@pytest.mark.parametrize("n_dims", [2, 3])
@pytest.mark.parametrize("criterion", ["normal", "bending", "even"])
def test_a_saved_model_slides_a_cohort_as_its_own_shapes_were_slid(tmp_path, criterion, n_dims):
    shapes = clicked(n_dims)
    sm.write(
        sm.resample(shapes) if criterion == "even" else sm.slide(shapes, criterion), tmp_path / "slid.csv"
    )
    model = saved(sm.fit(sm.read(tmp_path / "slid.csv")), tmp_path)
    assert model.sliding == criterion
    rows = extreme(model)
    cohort = sm.Landmarks(shapes.points[rows])  # the kinds of point come from the model
    assert shifts(model, model.project(sm.slide(cohort, reference=model).points), rows).max() < 0.02
    assert shifts(model, score(model, cohort).values, rows).max() < 0.02


@both_criteria
def test_a_cohort_that_was_slid_by_itself_is_slid_again(criterion):
    shapes = clicked()
    model = sm.fit(sm.slide(shapes, criterion))
    rows = extreme(model)
    alone = sm.slide(shapes.select(rows), criterion)
    assert shifts(model, model.project(alone.points), rows).max() > 0.15
    again = shifts(model, model.project(alone), rows)
    assert np.median(again) < 0.01 and again.max() < 0.15


def test_a_model_of_unslid_points_leaves_a_cohort_as_it_is():
    shapes = clicked()
    model, cohort = sm.fit(shapes.select(range(30))), shapes.select(range(30, 40))
    assert model.sliding is None
    np.testing.assert_array_equal(model.project(cohort), model.project(cohort.points))
    assert sm.slide(cohort, reference=model).slid.any()


@both_criteria
def test_the_training_shapes_keep_their_scores_and_other_axes_do_not_matter(criterion):
    shapes = clicked()
    slid = sm.slide(shapes, criterion)
    model = sm.fit(slid)
    np.testing.assert_allclose(model.project(slid), model.scores, atol=1e-12)
    upwards = shapes.replace(points=turned(shapes.points, 40) * [1, -1], frame=sm.Frame(y_up=True))
    np.testing.assert_allclose(model.project(upwards), model.project(shapes), atol=1e-8)


@both_criteria
def test_new_outlines_take_the_starts_and_the_side_of_the_model(tmp_path, criterion):
    outlines = blobs(laps(30, 200))
    made = corresponding_points([Tracing("", [each]) for each in outlines], criterion=criterion)
    sm.write(made, tmp_path / "made.tps")
    model = saved(sm.fit(sm.read(tmp_path / "made.tps")), tmp_path)
    rows = extreme(model)
    cohort = [Tracing("", [turned(each, 25) * [-1, 1]]) for each in outlines[rows]]
    alike = corresponding_points(cohort, reference=model)
    assert alike.mirrored.all() and shifts(model, model.project(alike), rows).max() < 0.05
    alone = score(model, corresponding_points(cohort, criterion=criterion))
    assert shifts(model, alone.values, rows).max() < 0.05 and alone.mistakes == ""
    with pytest.raises(sm.InputError, match="1 outline of 64 points"):
        corresponding_points(cohort, 40, reference=model)
    with pytest.raises(sm.InputError, match="not made from outlines"):
        corresponding_points(cohort, reference=sm.fit(clicked()))


def test_the_commands_carry_the_reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, rows in (("old", range(16)), ("new", range(4))):
        (tmp_path / folder).mkdir()
        for row in rows:
            Image.fromarray(filled([blobs(laps(16, 200))[row] + [260, 180]], (360, 520))).save(
                f"{folder}/{row:02}.png"
            )
    run("outline", "old", "--out", "old.csv", "--points", 48)
    run("fit", "old.csv", "--out", ".", "--figure", "none")
    model = sm.load_model("model.npz")
    run("outline", "new", "--out", "alike.csv", "--reference", "model.npz")
    np.testing.assert_allclose(sm.read("alike.csv").points, sm.read_masks("new", reference=model).points)
    run("outline", "new", "--out", "alone.csv", "--points", 48)
    run("slide", "alone.csv", "--out", "slid.csv", "--reference", "model.npz")
    assert shifts(model, model.project(sm.read("slid.csv").points), range(4)).max() < 0.1
    for name, most in (("alike", 0.05), ("alone", 0.1)):
        run("score", "model.npz", f"{name}.csv", "--out", "new.csv")
        assert shifts(model, pd.read_csv("new.csv").filter(like="mode_").to_numpy(), range(4)).max() < most


def test_points_that_the_model_lacks_are_kept_when_sliding_to_it():
    shapes = clicked()
    model = sm.fit(sm.slide(shapes))
    more = sm.Scheme(("spare", *shapes.scheme.names), optional=[0])
    cohort = sm.Landmarks(np.insert(shapes.points[:3], 0, 7.0, axis=1), more)
    slid = sm.slide(cohort, reference=model)
    assert slid.scheme == more and (slid.points[:, 0] == 7).all()
    np.testing.assert_allclose(slid.points[:, 1:], sm.slide(shapes.select(range(3)), reference=model).points)
