"""Tables of bare numbers are read rightly or refused, and what a refusal offers is right too."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import napari_shapemodel as sm

LAYOUTS = {
    "interleaved": lambda points: points.reshape(len(points), -1),
    "blocks": lambda points: points.swapaxes(1, 2).reshape(len(points), -1),
    "columns": lambda points: LAYOUTS["interleaved"](points).T,
    "column-blocks": lambda points: LAYOUTS["blocks"](points).T,
    "stacked": lambda points: points.reshape(-1, points.shape[2]),
}


def random_set(rng, pose):
    """Scattered points, an outline or a spine, with two modes and noise."""
    n_shapes, n_points, n_dims = rng.integers(7, 30), 2 * rng.integers(2, 20), rng.choice([2, 2, 3])
    steps = np.arange(n_points) / n_points
    mean = [
        rng.normal(size=(n_points, 3)),
        np.column_stack([np.cos(2 * np.pi * steps), np.sin(2 * np.pi * steps), np.sin(4 * np.pi * steps)]),
        np.column_stack([np.arange(n_points) % 2 / 2, 4 * steps, np.sin(3 * steps)]),
    ][rng.integers(3)][:, :n_dims] * rng.uniform(40, 100, n_dims)
    modes = np.sin(rng.uniform(0, 6, (2, 1, n_dims)) * steps[:, None] + rng.uniform(0, 6, (2, 1, n_dims)))
    points = mean + np.tensordot(rng.normal(size=(n_shapes, 2)) * rng.uniform(0, 4), modes, 1)
    points += rng.normal(size=points.shape) * rng.uniform(0.5, 2)
    if pose == "aligned":
        return (points - points.mean(axis=1, keepdims=True)).round(3)
    if pose == "turned":
        turns = Rotation.from_rotvec(rng.normal(size=(n_shapes, 1)) * [0, 0, 0.15]).as_matrix()
        points = points @ turns[:, :n_dims, :n_dims] * rng.uniform(0.9, 1.1, (n_shapes, 1, 1))
    shifts = rng.normal(size=(n_shapes, 1, n_dims)) * 20 * (pose != "still")
    return (points + rng.uniform(300, 900, n_dims) + shifts).round(2)


def outcome(path, seed, layout, pose):
    rng = np.random.default_rng(seed)
    points, ids = random_set(rng, pose), rng.choice(["", "s{},", "{},"])
    ids = ids if layout in ("interleaved", "blocks") else ""
    rows = LAYOUTS[layout](points).tolist()
    path.write_text("".join(ids.format(n + 1) + ",".join(map(str, row)) + "\n" for n, row in enumerate(rows)))
    try:
        read, result = sm.read(path), "read"
    except sm.InputError as error:
        offered = re.findall(r"'([a-z-]+)'", str(error))
        assert layout in offered or not offered
        read, result = sm.read(path, layout=layout, dims=points.shape[2]), "asked"
    np.testing.assert_array_equal(read.points, points)
    return result


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), pose=st.sampled_from(["still", "shifted", "turned", "aligned"]))
def test_no_layout_is_misread(tmp_path_factory, layout, seed, pose):
    outcome(tmp_path_factory.getbasetemp() / "bare.csv", seed, layout, pose)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sets_as_they_were_clicked_need_no_option(tmp_path, layout):
    assert [outcome(tmp_path / "a.csv", seed, layout, "turned") for seed in range(10)].count("read") >= 9


@pytest.mark.parametrize(
    "row",
    [
        lambda n, xy: [n * 7 % 11, *xy, n % 3],
        lambda n, xy: [f"s{n}", 30 + n * 7 % 11, *xy],
        lambda n, xy: [f"s{n}", *np.insert(np.reshape(xy, (-1, 2)).astype(str), 2, "2", axis=1).ravel()],
    ],
    ids=["classes", "ages", "visibility"],
)
def test_other_numbers_are_no_coordinates(tmp_path, row):
    rng = np.random.default_rng(1)
    points = (
        rng.normal(size=(9, 2)) * 80 + rng.normal(size=(12, 9, 2)) + rng.normal(size=(12, 1, 2)) * 20
    ).round(2)
    lines = (",".join(map(str, row(n, shape.ravel().tolist()))) for n, shape in enumerate(points))
    (tmp_path / "a.csv").write_text("\n".join(lines) + "\n")
    np.testing.assert_array_equal(sm.read(tmp_path / "a.csv").points, points)


def test_stacked_specimens_that_lie_apart_may_be_parts_of_one(tmp_path):
    rng = np.random.default_rng(0)
    points = (
        rng.normal(size=(9, 2)) * 20 + rng.normal(size=(12, 9, 2)) + rng.normal(size=(12, 1, 2)) * 300
    ).round(1)
    np.savetxt(tmp_path / "a.txt", LAYOUTS["stacked"](points), "%.1f")
    with pytest.raises(sm.InputError, match="'stacked' or 'long'"):
        sm.read(tmp_path / "a.txt")
    np.testing.assert_array_equal(sm.read(tmp_path / "a.txt", layout="stacked").points, points)


def test_a_row_an_axis_is_not_two_specimens(tmp_path):
    points = np.random.default_rng(0).uniform(0, 500, (10, 2)).round(1)
    np.savetxt(tmp_path / "a.txt", points.T, "%.1f")
    with pytest.raises(sm.InputError, match="'axes'"):
        sm.read(tmp_path / "a.txt")
    np.testing.assert_array_equal(sm.read(tmp_path / "a.txt", layout="axes").points, [points])


def test_the_images_settle_what_alignment_cannot(tmp_path):
    from PIL import Image

    rng = np.random.default_rng(0)
    points = (rng.uniform(10, [90, 900], (8, 2)) + rng.normal(size=(6, 8, 2))).round(1)
    rows = (f"s{n}," + ",".join(map(str, row)) for n, row in enumerate(LAYOUTS["blocks"](points)))
    (tmp_path / "a.csv").write_text("\n".join(rows) + "\n")
    with pytest.raises(sm.InputError, match="layout="):
        sm.read(tmp_path / "a.csv")
    Image.new("L", (100, 1000)).save(tmp_path / "s0.png")
    np.testing.assert_array_equal(sm.read(tmp_path / "a.csv").points, points)


@pytest.mark.parametrize("n_rows", [90_000, 101_000])
def test_running_point_numbers_are_refused_before_anything_is_padded(tmp_path, n_rows):
    (tmp_path / "a.csv").write_text("id,point,x,y\n" + "".join(f"s{n // 9},{n},1,2\n" for n in range(n_rows)))
    with pytest.raises(sm.InputError, match="over the limit"):
        sm.read(tmp_path / "a.csv", ragged="pad")
