"""What every command does with careless input."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import napari_shapemodel as sm
from napari_shapemodel import cli

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    points = np.random.default_rng(0).normal([[0, 0], [9, 0], [9, 5], [0, 7]], 0.2, (9, 4, 2))
    sm.write(points, "scores.csv")
    sm.fit(points).save("model.npz")

    def run(line):
        monkeypatch.setattr("sys.argv", ["shapemodel", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_help_and_the_docs_list_every_command_whole_and_in_order(run):
    _, text = run("-h")
    assert re.findall(r"^  ([a-z]+) +(.*)", text, re.MULTILINE) == list(cli.COMMANDS.items())
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `([a-z]+) ", page, re.MULTILINE) == list(cli.COMMANDS)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("score model.npz scores.csv", "would overwrite"),
        ("score model.npz scores.csv --out model.npz", "would overwrite"),
        ("fit scores.csv --out .", "would overwrite"),
        ("validate scores.csv --out model.npz", "model.npz is a file"),
        ("convert scores.csv a.tps --to csv", "change its ending"),
        ("fit scores.csv --origin nan", "origin=0 or 1"),
        pytest.param("fit " + "a" * 300, "check the path", id="long name"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_the_inputs_whole(run, line, words):
    before = [Path(name).read_bytes() for name in ("scores.csv", "model.npz")]
    message, _ = run(line)
    assert message.startswith("Error: ") and words in message and "\n" not in message
    assert before == [Path(name).read_bytes() for name in ("scores.csv", "model.npz")]


def test_points_whose_images_are_elsewhere_convert_with_a_warning(run):
    Path("a.tps").write_text("LM=3\n1 2\n3 4\n5 7\nIMAGE=C:\\scans\\a.jpg\n")
    code, text = run("convert a.tps a.pts")
    assert not code and "--images" in text
    assert sm.read("a.pts").frame.y_up and (sm.read("a.pts").points == sm.read("a.tps").points).all()


def test_a_studys_repeats_and_untouched_images_are_mentioned(run):
    hands = sm.read(ROOT / "sample_data/hands.tps")
    Path("study").mkdir()
    for image in hands.images[:4]:
        shutil.copy(image, "study")
    sm.Study.create("study", sm.Scheme.numbered(3))
    for observer, n_images in {"A": 3, "B": 1}.items():
        study = sm.Study.open("study", observer)
        for image, points in zip(study.images[:n_images], hands.points[:, ::17], strict=False):
            for point, position in enumerate(points):
                study.place(image, point, position)
    _, text = run("fit study --figure none")
    assert "by 'A', 'B' were averaged into 3" in text and f"{hands.ids[3]}' (not started)" in text
    run("fit study --keep-repeats --figure none")
    assert ",A,1," in Path("results/scores.csv").read_text()
