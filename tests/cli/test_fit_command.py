import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def scores(path):
    return pd.read_csv(path).filter(like="mode_").to_numpy()


def test_fit_writes_the_model_the_scores_and_the_figure(hands, tmp_path):
    sm.write(sm.Landmarks(hands.points, ids=hands.ids), "bones.tps")
    run("fit bones.tps --method qmaf --outline closed --anchors 1,26 --out results/")
    assert {path.name for path in (tmp_path / "results").iterdir()} == {
        "model.npz",
        "scores.csv",
        "modes.png",
    }
    expected = sm.fit(sm.Landmarks(hands.points, sm.Scheme.outline(50, anchors=[0, 25])), "qmaf")
    assert sm.load_model("results/model.npz").std == pytest.approx(expected.std)
    assert np.abs(scores("results/scores.csv")) == pytest.approx(np.abs(expected.scores), abs=1e-9)


def test_methods_side_by_side_with_their_tables(hands):
    shapes = hands.select_points(hands.scheme.names[::5])
    sm.write(shapes, "bones.csv")
    output = run(
        "fit bones.csv --method PCA --method Q-MAF,weighted --modes 2 --aligned --figure svg --out ."
    )
    assert "residuals" in output
    assert [scores(f"scores_{name}.csv").shape for name in ("pca", "qmaf", "weighted")] == [(24, 2)] * 3
    aligned = pd.read_csv("aligned.csv")
    assert aligned[["x", "y"]].to_numpy() == pytest.approx(sm.align(shapes).points.reshape(-1, 2))
    misfit = pd.read_csv("chi_squared.csv").groupby("specimen")
    assert misfit.chi_squared.sum().to_numpy() == pytest.approx(
        misfit.specimen_chi_squared.first().to_numpy()
    )


def test_mirrored_and_incomplete_specimens_need_a_decision(hands):
    points = hands.points.copy()
    points[3, :, 0], points[8, 4] = 900 - points[3, :, 0], np.nan
    sm.write(hands.replace(points=points), "bones.csv")
    with pytest.raises(sm.InputError, match=f"{hands.ids[8]}.*--incomplete"):
        run("fit bones.csv")
    with pytest.raises(sm.InputError, match=f"{hands.ids[3]}.*--mirrored"):
        run("fit bones.csv --incomplete leave-out")
    output = run("fit bones.csv --incomplete leave-out --mirrored mirror --figure none")
    assert hands.ids[3] in output and hands.ids[8] in output
    assert sm.load_model("results/model.npz").std == pytest.approx(sm.fit(hands.without([8])).std)


def test_fit_mentions_a_gross_mistake(hands):
    points = hands.points.copy()
    points[7, [3, 30]] = points[7, [30, 3]]
    sm.write(hands.replace(points=points), "bones.csv")
    assert hands.ids[7] in run("fit bones.csv --figure none").partition("Warning")[2]


def test_score_gives_a_cohort_the_models_scores(hands):
    model = sm.fit(hands, n_modes=4)
    model.save("model.npz")
    sm.write(hands.select([5, 2]), "cohort.tps")
    run("score model.npz cohort.tps")
    assert scores("scores.csv") == pytest.approx(model.scores[[5, 2]])


def test_without_a_display_the_demo_writes_a_picture_and_open_says_why_not(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert str(tmp_path / "shapemodel-demo.png") in run("demo")
    with Image.open("shapemodel-demo.png") as picture:
        assert np.array(picture.convert("L")).std() > 40
    with pytest.raises(sm.InputError, match="no display"):
        run("open .")


def test_a_studys_unfinished_images_are_left_out_and_named(hands, tmp_path):
    for image in hands.images[:5]:
        shutil.copy(image, tmp_path)
    study = sm.Study.create(tmp_path, sm.Scheme.numbered(4))
    for image, points in zip(study.images, hands.points[:, ::13], strict=False):
        for point, position in enumerate(points):
            study.place(image, point, position)
    study.remove(study.images[1], 3)
    assert f"Left out: '{study.images[1].stem}' (unfinished)" in run("fit . --figure none")
    assert len(scores("results/scores.csv")) == 4
