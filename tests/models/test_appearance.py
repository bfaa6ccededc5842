from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.io import samples
from napari_shapemodel.models.appearance import load_appearance
from napari_shapemodel.models.warp import Template, mesh_over
from napari_shapemodel.shapes.frame import Affine

ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
Y, X = np.indices((100, 120))


def disc(stretch, spot, turn=0.0):
    """An ellipse with a spot off its axes, and its outline."""
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    to_image = np.diag([30 * stretch, 20]) @ rotation
    u, v = np.moveaxis((np.stack([X, Y], axis=-1) - [60, 50]) @ np.linalg.inv(to_image), -1, 0)
    image = np.exp(-((u**2 + v**2) ** 2)) + spot * np.exp(-((u - 0.3) ** 2 + (v - 0.3) ** 2) / 0.08)
    return image, np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1) @ to_image + [60, 50]


@pytest.fixture(scope="module")
def discs():
    drawn = np.random.default_rng(0).uniform([0.85, -0.3, -0.4], [1.15, 0.3, 0.4], (12, 3))
    images, points = zip(*(disc(*row) for row in drawn), strict=True)
    return drawn, list(images), sm.Landmarks(points)


@pytest.fixture(scope="module")
def model(discs):
    return sm.fit_appearance(discs[2], images=discs[1])


def test_two_modes_hold_the_planted_shape_and_texture(discs, model):
    assert model.variance_share[:2].sum() > 0.99
    planted = discs[0][:, :2] - discs[0][:, :2].mean(axis=0)
    left = np.linalg.lstsq(model.scores[:, :2], planted)[1]
    assert (left < 0.01 * (planted**2).sum(axis=0)).all()


def test_shape_and_texture_weigh_the_same(model):
    energy = ((model.scores @ model.parts.modes) ** 2).sum(axis=0)
    assert energy[: model.shape_model.n_modes].sum() == pytest.approx(energy.sum() / 2)


def test_an_unseen_image_is_reconstructed_and_a_lesion_stays_in_the_residual(model):
    image, points = disc(1.1, 0.25, 0.7)
    assert model.reconstruct([points], image=image, n_modes=0).error > 0.1
    assert model.reconstruct([points], image=image, n_modes=2).error < 0.02
    lesion = 0.5 * np.exp(-((X - 50) ** 2 + (Y - 40) ** 2) / 6)
    residual = model.reconstruct([points], image=image + lesion, n_modes=2).residual
    assert residual.inside[residual.values.argmax()] == pytest.approx((50, 40), abs=1.5)


def test_training_images_score_as_new_ones_do(discs, model):
    result = model.reconstruct(discs[2], 3, image=discs[1][3])
    np.testing.assert_allclose(result.scores, model.scores[3], atol=1e-5)


def test_exposure_side_pixel_shape_and_order_change_nothing(discs, model):
    _, images, shapes = discs
    images, points, scales = list(images), shapes.points.copy(), np.ones((12, 2))
    images[0] = 500 * images[0] + 40
    images[1], points[1, :, 0] = images[1][:, ::-1], 119 - points[1, :, 0]
    images[2], points[2, :, 1], scales[2, 1] = images[2][::2], points[2, :, 1] / 2, 2
    changed = sm.Landmarks(points, scales=scales, mirrored=np.arange(12) == 1).select(slice(None, None, -1))
    other = sm.fit_appearance(changed, images=images[::-1])
    np.testing.assert_allclose(other.scores[::-1, :2], model.scores[:, :2], atol=0.03 * model.std[0])


def test_an_instance_is_upright_whichever_way_y_runs(discs, model):
    shapes = sm.Landmarks(discs[2].points * [1, -1] + [0, 100], frame=sm.Frame(y_up=True))
    for each in (model, sm.fit_appearance(shapes, images=discs[1])):
        change = each.instance(each.scores[discs[0][:, 1].argmax()])
        assert (change.inside[change.values.argmax()] > 2).all()  # the spot is right of and below the centre


def test_rmaf_finds_the_heartbeat_in_shuffled_frames():
    order = np.random.default_rng(0).permutation(30)
    beat = sm.fit_appearance(samples.ventricle().select(order), "rmaf", order="frame", cyclic=True, n_modes=3)
    truth = np.load(samples.folder() / "truth.npz")["ventricle_contraction"][order]
    assert abs(np.corrcoef(beat.scores[:, 0], truth)[0, 1]) > 0.97
    assert (beat.n_modes, beat.p_value) == (3, 0.001)


def test_refusals(discs, model):
    _, images, shapes = discs
    line = shapes.points * [1, 0] + np.random.default_rng(0).normal(size=(12, 16, 1)) * [1, 0]
    for message, work in {
        "no radiograph": lambda: sm.fit_appearance(shapes),
        "11 images for 12": lambda: sm.fit_appearance(shapes, images=images[1:]),
        "qmaf": lambda: sm.fit_appearance(shapes, "qmaf", images=images),
        "3D": lambda: sm.fit_appearance(np.ones((4, 5, 3))),
        "outside its radiograph": lambda: sm.fit_appearance(shapes.points + 500, images=images),
        "one line": lambda: sm.fit_appearance(line, images=images),
        "give a number": lambda: model.instance([np.nan]),
        "not 99": lambda: model.reconstruct(shapes, n_modes=99),
    }.items():
        with pytest.raises(sm.InputError, match=message):
            work()


@given(turn=st.floats(-3, 3), scale=st.floats(0.5, 1.3), seed=st.integers(0, 99))
def test_lifting_and_painting_a_ramp_gives_it_back(turn, scale, seed):
    rest = disc(1, 0)[1] - [60, 50]
    matrix = scale * np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    pose = Affine(matrix, np.array([60.0, 50.0]))
    template = Template.around(rest, 600, pose)
    points = rest + np.random.default_rng(seed).normal(0, 0.7, rest.shape)
    patch = template.paint(template.lift(X + 2.0 * Y, points, pose), points, pose)
    assert np.median(np.abs(patch.values - patch.inside @ [1, 2])) < 0.1


def test_the_grid_follows_the_points_and_rests_at_its_edge():
    from scipy.interpolate import LinearNDInterpolator

    rest, moved = disc(1, 0)[1], disc(1.2, 0)[1]
    mesh = mesh_over(rest, (100, 120))
    vertices = mesh.vertices(moved)
    np.testing.assert_allclose(LinearNDInterpolator(mesh.rest, vertices)(rest), moved, atol=0.3)
    edge = ((mesh.rest == mesh.rest.min(axis=0)) | (mesh.rest == mesh.rest.max(axis=0))).any(axis=1)
    np.testing.assert_array_equal(vertices[edge], mesh.rest[edge])


def test_the_command_reconstructs_a_specimen_that_it_held_out(tmp_path):
    data = samples.folder() / "hands.tps"
    options = ["--reconstruct", "synthetic_hand_03", "--held-out", "--modes", "1", "--figure", "pdf"]
    result = CliRunner().invoke(app, ["appearance", str(data), "--out", str(tmp_path), *options])
    assert "PCA of 23 radiographs" in result.output, result.exception
    assert "synthetic_hand_03" not in (tmp_path / "appearance_scores.csv").read_text()
    for name in ("appearance_modes.pdf", "reconstruction_1.pdf"):
        assert (tmp_path / name).read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("method", ["pca", "rmaf"])
def test_a_saved_model_scores_and_draws_as_the_fitted_one(tmp_path, discs, method):
    _, images, shapes = discs
    named = shapes.replace(
        ids=[f"SURNAME{n}" for n in range(12)], images=[f"SURNAME{n}.png" for n in range(12)]
    )
    fitted = sm.fit_appearance(named, method, images=images, n_modes=4)
    fitted.save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as archive:
        assert "SURNAME" not in str(archive["header"])
        np.savez(tmp_path / "cut.npz", **{**archive, "owners": archive["owners"] + 1000})
    loaded = load_appearance(tmp_path / "model.npz")
    assert loaded.ids == tuple(map(str, range(1, 13))) and loaded.summary == fitted.summary
    np.testing.assert_allclose(loaded.project(shapes, images), fitted.scores, atol=1e-4)
    np.testing.assert_array_equal(loaded.along(0, 2).pixels, fitted.along(0, 2).pixels)
    fitted.save(tmp_path / "model.npz", keep_ids=True)
    assert load_appearance(tmp_path / "model.npz").ids == named.ids
    with pytest.raises(sm.InputError, match="damaged"):
        load_appearance(tmp_path / "cut.npz")
    with pytest.raises(sm.InputError, match="holds a model of appearance"):
        sm.load_model(tmp_path / "model.npz")


def test_a_stored_model_finds_what_was_planted_in_a_new_cohort():
    model = load_appearance(Path(__file__).parents[1] / "stored" / "appearance-1.npz")
    drawn = np.random.default_rng(5).uniform([0.85, -0.3, -0.4], [1.15, 0.3, 0.4], (10, 3))
    images, points = zip(*(disc(*row) for row in drawn), strict=True)
    design = np.column_stack([np.ones(10), model.project(np.array(points), images)])
    assert np.abs(design @ np.linalg.lstsq(design, drawn[:, :2])[0] - drawn[:, :2]).max() < 0.01


def test_the_command_scores_a_cohort_with_a_saved_appearance_model(tmp_path):
    sm.write(samples.hands().select(range(5)), tmp_path / "five.csv")
    sm.write(samples.hands().select([3, 1]), tmp_path / "two.csv")
    for words in (
        ["appearance", tmp_path / "five.csv", "--figure", "none"],
        ["score", tmp_path / "appearance_model.npz", tmp_path / "two.csv"],
    ):
        options = ["--out", tmp_path, "--images", samples.hands().images[0].parent]
        assert CliRunner().invoke(app, list(map(str, words + options))).exit_code == 0
    fitted, scored = (pd.read_csv(tmp_path / name) for name in ("appearance_scores.csv", "scores.csv"))
    np.testing.assert_allclose(scored.sd_score_1, fitted.sd_score_1[[3, 1]], atol=1e-5)
