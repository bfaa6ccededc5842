import numpy as np
import pytest
from PIL import Image

import napari_shapemodel as sm


@pytest.fixture
def add_image():
    def add(path, seed, shape=(80, 100)):
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = np.random.default_rng(seed).integers(0, 255, (8, 10), dtype=np.uint8)
        Image.fromarray(coarse).resize(shape[::-1], Image.Resampling.BICUBIC).save(path)

    return add


@pytest.fixture
def folder(tmp_path, add_image):
    """Four synthetic images of 100 x 80 pixels, a.png to d.png."""
    for seed, name in enumerate("abcd"):
        add_image(tmp_path / "x rays é" / f"{name}.png", seed)
    return tmp_path / "x rays é"


@pytest.fixture
def study(folder):
    sm.Study.create(folder, sm.Scheme(("top", "left", "right", "foot")))
    return sm.Study.open(folder, observer="A")


@pytest.fixture
def fill():
    """Place a different kite on some of a study's images."""

    def fill(study, images):
        for image in images:
            for point, position in enumerate([(50, 10), (30 - 2 * image, 30), (70, 30 + image**2), (50, 70)]):
                study.place(image, point, position)

    return fill
