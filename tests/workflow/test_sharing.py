"""No patient's name in what is shared."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageDraw
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.figures.contact_sheet import contact_sheet
from napari_shapemodel.io import samples
from napari_shapemodel.plugin.export.sharing import SharingSection
from napari_shapemodel.plugin.widgets.controls import Dialogs

SECRET = "SURNAME"


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def assert_nameless(*paths):
    for path in paths:
        content = (
            b"".join(a.tobytes() for a in np.load(path).values())
            if path.suffix == ".npz"
            else path.read_bytes()
        )
        assert not any(word.encode() in content for word in (SECRET, "1956030", "IM0001")), path.name


@pytest.fixture
def export(tmp_path, hands, monkeypatch):
    """A study of 12 patients' folders: one not started, one mirrored by mistake, one with swapped points."""
    monkeypatch.chdir(tmp_path)
    for number, image in enumerate(hands.images[:12]):
        (folder := tmp_path / "export" / f"{SECRET}_{number:02}_19560302" / "ST0001").mkdir(parents=True)
        shutil.copy(image, folder / "IM0001.jpg")
    study = sm.Study.create(tmp_path / "export", sm.Scheme.numbered(10))
    for row in range(11):
        points = hands.to_pixels(row, sm.read_radiograph(hands.images[row]).shape)(hands.points[row, ::5])
        for point, position in enumerate(points[[0, 1, 7, 3, 4, 5, 6, 2, 8, 9]] if row == 3 else points):
            study.place(row, point, position)
    study.set_side(5, "left")
    return study


def test_the_report_the_model_and_the_figures_hold_numbers_whose_key_is_kept(export, tmp_path):
    run("report export --mirrored mirror --figure svg")
    run("fit export --mirrored mirror --figure svg")
    run("check export --figure svg")
    assert_nameless(*(path for ending in ("html", "svg", "npz") for path in tmp_path.rglob(f"*.{ending}")))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Mirrored &#39;specimen 6&#39;" in page and "specimen 12" in page
    key, scores = pd.read_csv("report_key.csv").set_index("name"), pd.read_csv("results/scores.csv")
    assert key.pseudonym[scores.specimen].tolist() == [f"specimen {n}" for n in scores.study_number]


def test_copies_still_join_and_lose_what_identifies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hips = samples.pelvis()
    who = [f"{SECRET}{number // 2}" for number in range(40)]
    personal = {"subject": who, "Next of kin": who, "DateOfBirth": np.arange(40) + 19560302}
    hips = hips.replace(ids=[f"{SECRET} {n}" for n in range(40)], covariates={**hips.covariates, **personal})
    sm.write(hips, "hips.tps")
    run("fit hips.tps --figure none")
    pd.read_csv("results/scores.csv")[::-1].to_csv("reversed.csv", index=False, sep=";", decimal=",")
    assert "'Next of kin', 'DateOfBirth'" in run("pseudonymise hips.tps shared/hips.csv")
    run("pseudonymise reversed.csv shared/scores.csv")
    assert_nameless(*(tmp_path / "shared").iterdir())

    copy, scores = sm.read("shared/hips.csv"), pd.read_csv("shared/scores.csv", index_col="specimen")
    assert copy.images == (None,) * 40 and {"age", "sex", "oa", "structure"} <= copy.covariates.keys()
    assert copy.identity.subjects().tolist() == hips.identity.subjects().tolist()
    assert_allclose(scores.mode_1[list(copy.ids)], sm.fit(copy).scores[:, 0], atol=1e-10)


def test_two_sides_of_an_image_stay_one_subject(tmp_path):
    hips = samples.pelvis().replace(covariates={})
    sm.pseudonymise(hips, tmp_path / "copy.tps", tmp_path / "key.csv")
    assert sm.read(tmp_path / "copy.tps").identity.subjects().tolist() == hips.identity.subjects().tolist()


def test_no_other_file_is_taken_for_a_key(tmp_path, hands):
    (tmp_path / "ages.csv").write_text("id,age\na,3\n")
    for key, message in (("ages.csv", "not a key"), ("copy.csv", "different names")):
        with pytest.raises(sm.InputError, match=message):
            sm.pseudonymise(hands, tmp_path / "copy.csv", tmp_path / key)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["id,age\na,3\n"]


def test_the_panel_writes_the_librarys_copy(panel, hands, tmp_path, monkeypatch):
    monkeypatch.setattr(Dialogs, "save_file", lambda parent, title, name, kinds: tmp_path / name)
    panel.session.open(hands, "hands")
    panel.session.jobs.wait()
    panel.section(SharingSection).points.native.click()
    panel.session.jobs.wait()
    sm.pseudonymise(hands, tmp_path / "library.csv", tmp_path / "private_key.csv")
    assert (tmp_path / "shared.csv").read_text() == (tmp_path / "library.csv").read_text()


@pytest.mark.parametrize(("paper", "ink"), [(245, 20), (0, 255)])
def test_the_contact_sheet_shows_no_form_however_well_it_matches(tmp_path, hands, paper, ink):
    form = Image.new("L", (750, 980), paper)
    for line in range(40):
        ImageDraw.Draw(form).text((40, 24 * line), f"{SECRET} 1956-03-02 " * 5, ink, font_size=14)
    noise = np.random.default_rng(0).normal(0, 3, (980, 750))
    Image.fromarray((np.array(form) + noise).clip(0, 255).astype(np.uint8)).save(tmp_path / "form.png")
    points = hands.to_pixels(0, sm.read_radiograph(hands.images[0]).shape)(hands.points[0])
    images = [hands.images[0], tmp_path / "form.png", hands.images[0]]
    shapes = sm.Landmarks(
        [points] * 3, ids=[SECRET] * 3, images=images, covariates={"doubt": [0.99, 0.2, 0.1]}
    )
    sheet = contact_sheet(sm.Batch(shapes, np.zeros((3, 50, 2, 2)), np.zeros((3, 50)), {}, 0))
    assert [len(axes.images) for axes in sheet.axes] == [0, 0, 1]
    assert not any(SECRET in axes.get_title() for axes in sheet.axes)


def test_a_table_by_subject_joins_the_others(tmp_path):
    (tmp_path / "scores.csv").write_text("specimen,subject,score\na,Smith,1\nb,Jones,2\nc,Jones,3\n")
    (tmp_path / "change.csv").write_text("subject,slope\nJones,0.5\nSmith,0.25\n")
    for name in ("change", "scores"):
        sm.pseudonymise(tmp_path / f"{name}.csv", tmp_path / f"shared_{name}.csv", tmp_path / "key.csv")
    scores, change = (pd.read_csv(tmp_path / f"shared_{name}.csv") for name in ("scores", "change"))
    assert scores.merge(change, on="subject").sort_values("score")["slope"].tolist() == [0.25, 0.5, 0.5]
