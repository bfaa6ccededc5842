import re
from html.parser import HTMLParser
from importlib.metadata import version

import numpy as np
import pytest
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.io import samples
from napari_shapemodel.report import page
from napari_shapemodel.report.writing import write_report

MARKUP = '<script>"$x_$"&</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]
        self.text += " ".join(value for name, value in attrs if name == "alt")

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of the time, and two tests do it."""
    monkeypatch.setattr(page, "_png", lambda figure: "")


def test_the_command_writes_a_self_contained_page_with_the_librarys_numbers(tmp_path):
    options = ["--method", "qmaf", "--subspace", "6", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, ["report", str(samples.folder() / "hands.tps"), *options])
    assert result.exit_code == 0, result.exception
    shown = Page(tmp_path / "report.html")
    assert all(link.startswith(("#", "data:image/png;base64,iVBOR")) for link in shown.links)
    assert sm.leave_one_out(samples.hands(), "qmaf", subspace=6).summary in shown.text
    for words in ("on the radiograph of", "in 6 principal components", "Larsen R.", version("numpy")):
        assert words in shown.text
    for words in (str(samples.folder()), "Thacker", "Observer error"):
        assert words not in shown.text


def test_names_stay_text_and_paths_lose_their_folders(tmp_path):
    points = samples.hands().points[:12, ::5].copy()
    points[0, [2, 7]] = points[0, [7, 2]]
    ids = [MARKUP, r"C:\Users\Some One\a.jpg", "/home/someone/a.jpg", *"defghijkl"]
    again = points + np.random.default_rng(0).normal(0, 0.5, points.shape)
    shapes = sm.Landmarks(
        np.r_[points, again],
        sm.Scheme((*"ab", MARKUP, *"defghij")),
        ids=ids * 2,
        images=[tmp_path / "absent.png"] * 24,
        covariates={"observer": [MARKUP] * 12 + ["B"] * 12, MARKUP: np.zeros(24)},
    )
    left_out = {"<b>": f"Could not read {tmp_path / 'x y' / 'z.png'}"}
    write_report(shapes, tmp_path / "r.html", title=MARKUP, left_out=left_out, notes=["<i>"])
    shown = Page(tmp_path / "r.html")
    assert not {"script", "b", "i"} & shown.tags
    for words in ("Could not read z.png", "<i>", "averaged into 12 specimens", "swapped", "none is shown"):
        assert words in shown.text
    assert not re.search("Users|someone|x y", shown.text)


def test_parts_that_need_more_shapes_say_so(tmp_path, undrawn):
    write_report(samples.hands().select(slice(3)), tmp_path / "r.html", radiograph=False)
    text = Page(tmp_path / "r.html").text
    assert text.count("Not done.") == 2
    for claim in ("refitted", "screened", "on the radiograph of"):
        assert claim not in text


def test_every_method_is_described_in_3d(tmp_path, undrawn):
    flat = samples.ventricle().points[::2, ::4]
    shapes = sm.Landmarks(np.dstack([flat, (flat[..., :1] / 30) ** 2]))
    write_report(shapes, tmp_path / "r.html", ["rmaf", "weighted"], cyclic=True, n_modes=1, folds=2)
    text = Page(tmp_path / "r.html").text
    for words in ("the last against the first", "estimated from residuals", "2-fold", "Thacker NA"):
        assert words in text


def test_figures_are_exported_beside_the_page(tmp_path, undrawn):
    written = write_report(samples.hands().select(slice(3)), tmp_path / "r.html", figures="svg")
    assert tmp_path / "r_figures" / "overlay_pca.svg" in written
    assert all(b"<svg" in path.read_bytes() for path in written[1:])


def test_a_refusal_writes_nothing(tmp_path):
    hands = samples.hands()
    for name, options, message in [
        ("hands.tps", {}, "end it in .html"),
        ("r.html", {"subject": "nobody"}, "no column"),
        ("r.html", {"figures": "bmp"}, "figure format"),
    ]:
        with pytest.raises(sm.InputError, match=message):
            write_report(hands, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_each_test_that_is_asked_for_gets_a_chapter_without_names(tmp_path, undrawn):
    asked = "--compare age+sex --by sex --outcome oa --classify oa --second 59-66 --adjust age"
    asked += " --allometry --asymmetry"
    line = [
        "report",
        str(samples.folder() / "pelvis.tps"),
        "--out",
        str(tmp_path),
        "--modes",
        "4",
        *asked.split(),
    ]
    result = CliRunner().invoke(app, line)
    assert result.exit_code == 0, result.exception
    text, hips = Page(tmp_path / "report.html").text, samples.pelvis()
    assert sm.associate(hips, "oa", adjust="age", n_modes=4).summary in text
    assert sm.asymmetry(hips).summary in text
    assert "synthetic_pelvis" not in text and "Not done" not in text
