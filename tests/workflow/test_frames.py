"""A frame of a stack serves wherever an image's path does."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose

import napari_shapemodel as sm


@pytest.fixture
def cine(tmp_path):
    y, x = np.indices((60, 80))
    discs = np.array([np.hypot((x - 40) / (1 + n / 10), y - 30) < 15 for n in range(6)], dtype=np.uint8) * 200
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
        tifffile.imwrite(tmp_path / name / "cine.tif", discs, photometric="minisblack")
    return tmp_path


@pytest.mark.parametrize("table", [False, True])
def test_masks_pair_with_frames(cine, table):
    names = [f"cine#{number}.tif" for number in range(1, 7)]
    if table:
        (cine / "pairs.csv").write_text("image,mask\n" + "".join(f"{name},{name}\n" for name in names))
    shapes = sm.read_masks(cine, n_points=40)
    assert list(shapes.images) == [cine / "images" / name for name in names]
    assert_allclose(np.ptp(shapes.points[..., 0], axis=1), 30 + 3 * np.arange(6), atol=1.5)
