import numpy as np
import pytest

from napari_shapemodel.plugin.layers import glyphs


def test_an_ellipse_lies_at_two_sd_and_a_rank_one_covariance_gives_a_bar():
    centre, covariance = np.array([[10.0, 20]]), np.array([[[5.0, 2], [2, 1]]])
    offsets = glyphs.ellipses(centre, covariance, "red").strokes[:, 0] - centre
    assert np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(covariance[0]), offsets) == pytest.approx(4)
    bar = glyphs.ellipses(centre, np.array([[[0.0, 0], [0, 9]]]), "red").strokes.reshape(-1, 2)
    assert np.ptp(bar, axis=0) == pytest.approx([0, 12])


@pytest.mark.parametrize("n_dims", [2, 3])
def test_a_dot_is_as_wide_as_asked_on_screen_and_nan_is_left_out(n_dims):
    pixel = np.array([0.5, 2, 1])[:n_dims]
    vertices, _, _ = glyphs.mesh(
        [glyphs.dots(np.array([[1.0] * n_dims, [np.nan] * n_dims]), "red", 6)], pixel
    )
    assert np.ptp(vertices, axis=0) == pytest.approx(6 * pixel)
