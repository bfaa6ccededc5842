import numpy as np
import pytest
from helpers.blobs import SIDE, blob, error
from PIL import Image
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.finder.assistant import Assistant
from napari_shapemodel.io import samples


def pair(first, second, flip=True):
    """Two blobs side by side, the second flipped or, if None, missing; and their points."""
    (left, own), (right, other) = blob(first), blob(second or 0)
    right = right if second else np.random.default_rng(0).normal(50, 4, right.shape).astype(np.uint8)
    other = other * [-1, 1] + [2 * SIDE - 1, 0] if flip else other + np.array([SIDE, 0])
    return np.hstack([left, right[:, ::-1] if flip else right]), np.array([own, other])


def test_a_shape_that_is_taken_is_not_found_again_unless_pins_lead_there(finder):
    image, truth = pair(100, 101, flip=False)
    for taken, free in (truth, truth[::-1]):
        assert error(finder.find(image, avoid=[taken]).points, free) < 0.8
        assert error(finder.find(image, {0: taken[0], 3: taken[3]}, avoid=[taken]).points, taken) < 0.8
    assert finder.find(image, avoid=truth).absent
    assert not finder.find(image, avoid=[np.full((7, 2), np.nan)]).absent
    with pytest.raises(sm.InputError, match="list of shapes"):
        finder.find(image, avoid=truth[0])


def test_a_side_that_was_never_trained_on_is_tried_when_the_side_is_unknown(finder):
    image, truth = blob(100)
    found = finder.find(image[:, ::-1])
    assert found.mirrored and error(found.points, truth * [-1, 1] + [SIDE - 1, 0]) < 0.6
    assert not finder.find(image[:, ::-1], mirrored=False).mirrored


def test_both_hips_are_found():
    hips = samples.pelvis()
    known, new = hips.select(range(2)), hips.select(range(6, 14))
    assistant = Assistant()
    assistant.learn(known)
    found = sm.find_all(assistant.finder, new.images[::2], structures=["right", "left"]).shapes
    size = sm.read_radiograph(new.images[0]).shape
    truth = np.array([new.to_pixels(row, size)(new.points[row]) for row in range(len(new))])
    radius = np.sqrt(truth.var(axis=1).sum(axis=1))

    assert (found.ids, found.images) == (new.ids, new.images)
    assert found.mirrored.tolist() == new.mirrored.tolist()
    assert found.covariates["structure"].tolist() == new.covariates["structure"].tolist()
    assert (np.linalg.norm(found.points - truth, axis=2).mean(axis=1) < 0.05 * radius).all()
    assert [assistant.propose(new.images[0], None, None, [taken]).mirrored for taken in truth[:2]] == [
        True,
        False,
    ]


@pytest.mark.parametrize("in_study", [False, True])
def test_find_seeks_each_structure_and_says_which_is_absent(finder, tmp_path, in_study):
    (folder := tmp_path / "films").mkdir()
    (both, truth), (one, _) = pair(100, 101), pair(102, None)
    for name, image in (("a", both), ("b", one)):
        Image.fromarray(image).save(folder / f"{name}.png")
    finder.save(tmp_path / "f.npz")
    words = ["find", folder, "--finder", tmp_path / "f.npz", "--out", tmp_path / "out"]
    if in_study:
        sm.Study.create(folder, finder.scheme).set_structures(["right", "left"])
    else:
        words += ["--structures", "right, left"]
    said = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output
    found = sm.read(tmp_path / "out/found.csv")

    assert "Searched 2 of 2 images" in said and "left on b.png" in said
    assert found.ids == ("a right", "a left", "b right") and found.mirrored.tolist() == [False, True, False]
    assert error(found.points[:2], truth) < 0.8
    assert "Not found: left" in (tmp_path / "out/found_doubts.csv").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize("names", [["L4", "L5"], ["left", "Left hip"], "left"])
def test_structures_that_no_side_tells_apart_are_refused(finder, names):
    with pytest.raises(sm.InputError, match="only by their side"):
        sm.find_all(finder, ["a.png"], structures=names)
