import numpy as np
import pytest

from napari_shapemodel.finder.livewire import LiveWire


def disc(size, noise=10):
    """A noisy synthetic disc, its centre and its radius."""
    y, x = np.ogrid[:size, : size + 40]
    centre, radius = np.array([0.55, 0.5]) * size, 0.3 * size
    inside = np.hypot(x - centre[0], y - centre[1]) < radius
    return 500 + 100 * inside + np.random.default_rng(0).normal(0, noise, inside.shape), centre, radius


@pytest.mark.parametrize(("size", "tolerance"), [(120, 1.5), (1500, 4.0)])
def test_the_path_follows_a_curved_edge(size, tolerance):
    pixels, centre, radius = disc(size)
    start, end = centre + radius * np.array([[1, 0], [-0.6, 0.8]])
    path = LiveWire(pixels.astype(np.uint16)).path(start, end)
    assert np.array_equal(path[[0, -1]], [start, end])
    assert len(path) > 30
    assert np.abs(np.linalg.norm(path - centre, axis=1) - radius).max() < tolerance


def test_a_stronger_edge_nearby_does_not_draw_the_path():
    pixels = np.zeros((200, 200))
    pixels[100:] += 50
    pixels[115:] += 2000
    path = LiveWire(pixels).path((20, 99.5), (180, 99.5))
    assert np.abs(path[:, 1] - 99.5).max() < 1.5


@pytest.mark.parametrize(
    ("pixels", "start", "end"),
    [
        (np.zeros((50, 50)), (3, 4), (40, 20)),
        (np.full((50, 50), np.nan), (3, 4), (40, 20)),
        (np.eye(50), (-9, 4), (40, 20)),
        (np.eye(50), (7, 7), (7, 7)),
        (np.arange(900.0)[None], (0, 0), (899, 0)),
    ],
)
def test_without_an_edge_to_follow_the_path_is_straight(pixels, start, end):
    assert np.array_equal(LiveWire(pixels).path(start, end), [start, end])
