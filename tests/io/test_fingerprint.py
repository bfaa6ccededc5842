import csv
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io import samples
from napari_shapemodel.io.fingerprint import duplicate_pairs, fingerprint
from napari_shapemodel.io.radiograph import list_radiographs, read_radiograph


def pairs(images):
    return duplicate_pairs([fingerprint(pixels) for pixels in images])


def sample(name):
    return [read_radiograph(path).pixels for path in list_radiographs(samples.folder() / name)]


def test_copies_are_found_at_another_size_brightness_or_compression():
    hands = sample("hands")[:6]
    Image.fromarray(hands[0]).save(squeezed := BytesIO(), "JPEG", quality=40)
    copies = [
        np.array(Image.open(squeezed)),
        np.array(Image.fromarray(hands[1]).resize((400, 520))),
        (4095 * (hands[2] / 255) ** 0.6).astype(np.uint16),
    ]
    assert pairs(hands + copies) == [(0, 6), (1, 7), (2, 8)]


def test_frames_of_one_scene_are_not_copies():
    assert pairs(sample("ventricle")) == []


def test_a_bright_frame_does_not_make_images_alike():
    images = [np.array(Image.fromarray(pixels // 5).resize((512, 512))) for pixels in sample("hands")[:8]]
    lettering = np.kron(np.random.default_rng(0).integers(0, 2, (12, 128)) * 255, np.ones((4, 4)))
    for pixels in images:
        pixels[:48], pixels[:, -30:] = lettering, 255
    assert pairs(images) == []


def test_no_images_and_damaged_fingerprints():
    assert duplicate_pairs([]) == []
    with pytest.raises(InputError, match="damaged"):
        duplicate_pairs(["abc"])


def test_the_repeated_cephalograms_are_found(shared):
    folder = shared / "data" / "cephalograms"
    with (folder / "duplicates.csv").open() as file:
        listed = {(int(row["same_as"]), int(row["image"])) for row in csv.DictReader(file)}
    # The list lacks these four, which show one exposure twice, three of them at another brightness.
    unlisted = {(56, 280), (80, 282), (103, 201), (126, 299)}
    found = pairs(read_radiograph(path).pixels for path in list_radiographs(folder / "images"))
    assert {(first + 1, second + 1) for first, second in found} == listed | unlisted
