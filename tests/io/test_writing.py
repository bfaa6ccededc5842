"""Round trips, and what other programs see in our files."""

import json
from dataclasses import fields
from threading import Event

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.base.progress import Cancelled, watching
from napari_shapemodel.cli import app

TARGETS = [
    ("a.tps", "long"),
    ("a.csv", "long"),
    ("a.csv", "wide"),
    ("a.tsv", "blocks"),
    ("a.xlsx", "long"),
    ("a.pts", "long"),
    ("a.mrk.json", "long"),
]
POINTS = np.random.default_rng(0).uniform(0, 30, (2, 5, 2))

awkward = [
    "=1+1",
    "../up",
    "a\nb",
    "007",
    "NA",
    "-1",
    "Total",
    "#1",
    "CON",
    "é",
    'a,"b";',
    "x",
    "scale",
    "'=a",
    "a_x",
]
words = st.sampled_from(awkward) | st.text(
    st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6
)


@st.composite
def sets(draw, dims):
    n_shapes, n_points, n_dims = draw(st.integers(1, 3)), draw(st.integers(3, 5)), draw(dims)
    values = st.floats(allow_nan=False, allow_infinity=False) | st.just(-1.0)
    points = draw(arrays(float, (n_shapes, n_points, n_dims), elements=values))
    points[draw(arrays(bool, (n_shapes, n_points)))] = np.nan

    def each(strategy):
        return draw(st.lists(strategy, min_size=n_shapes, max_size=n_shapes))

    names = st.lists(words, min_size=n_points, max_size=n_points, unique=True).map(sm.Scheme)
    scale = st.floats(0.01, 10)
    return sm.Landmarks(
        points,
        draw(names | st.sampled_from([None, sm.Scheme.outline(n_points, anchors=[1])])),
        ids=each(words),
        frame=sm.Frame(
            draw(st.booleans()), draw(st.sampled_from(["", "px", "mm"])), draw(st.sampled_from([0, 1]))
        ),
        scales=each(
            st.just([np.nan] * n_dims) | scale.map(lambda s: [s] * n_dims) | st.tuples(*[scale] * n_dims)
        ),
        mirrored=each(st.booleans()),
        estimated=draw(arrays(bool, (n_shapes, n_points))),
        covariates={
            draw(words): each(st.floats(-1e6, 1e6) | st.just(np.nan)),
            "group": each(words.map("g".__add__)),
        },
    )


def assert_same(first, second):
    for field in fields(first):
        np.testing.assert_equal(getattr(second, field.name), getattr(first, field.name), field.name)


@pytest.mark.parametrize(("name", "layout"), TARGETS)
@settings(max_examples=25)
@given(data=st.data())
def test_round_trip_is_exact(tmp_path_factory, name, layout, data):
    shapes, folder = (
        data.draw(sets(st.just(2) if name == "a.pts" else st.integers(2, 3))),
        tmp_path_factory.mktemp("s"),
    )
    sm.write(shapes, folder / name, layout=layout)
    assert_same(shapes, sm.read(folder / name))
    assert {path.name for path in folder.iterdir()} <= {name, name + ".note"}


@pytest.fixture
def images(tmp_path):
    paths = [tmp_path / "tall.png", tmp_path / "short.png"]
    for path, height in zip(paths, (70, 41), strict=True):
        Image.new("L", (50, height)).save(path)
    return paths


@pytest.mark.parametrize("name", ["a.tps", "a.pts", "a.mrk.json", "a.csv"])
@pytest.mark.parametrize(
    "frame", [sm.Frame(), sm.Frame(y_up=True), sm.Frame(origin=1), sm.Frame(unit="fraction")]
)
def test_other_programs_find_the_points_on_the_image(tmp_path, images, name, frame):
    scales = [[50, 70], [50, 41]] if frame.unit == "fraction" else [0.5, 0.25]
    shapes = sm.Landmarks(POINTS, ids=["tall", "short"], frame=frame, images=images, scales=scales)
    paths = sm.write(shapes, tmp_path / "out" / name)
    assert_same(shapes, sm.read(tmp_path / "out" / name))
    expected = shapes.to_pixels(1, (41, 50))(POINTS[1])
    if name == "a.tps":
        seen = np.loadtxt(paths[0].read_text().split("LM=5")[2].splitlines()[:6]) * [1, -1] + [0, 41]
    elif name == "a.pts":
        seen = np.loadtxt(paths[1], skiprows=3, max_rows=5)
    elif name == "a.mrk.json":
        seen = [
            point["position"][:2] for point in json.loads(paths[1].read_text())["markups"][0]["controlPoints"]
        ]
    else:
        return
    np.testing.assert_allclose(seen, expected, atol=1e-9)


def test_points_that_cannot_be_turned_are_never_tied_to_an_image(tmp_path, images):
    images[1].unlink()
    shapes = sm.Landmarks(POINTS, images=images)
    assert "IMAGE=" not in sm.write(shapes, tmp_path / "a.tps")[0].read_text()
    assert_same(shapes, sm.read(tmp_path / "a.tps"))
    with pytest.raises(sm.InputError, match="need their images"):
        sm.write(shapes.replace(frame=sm.Frame(y_up=True)), tmp_path / "a.pts")


def test_ktch_reads_our_tps(tmp_path):
    read_tps = pytest.importorskip("ktch.io").read_tps
    points = POINTS * [1e-7, -1e20]
    for scheme in (sm.Scheme.outline(5), sm.Scheme.numbered(5).with_contours([sm.Contour((3, 4))])):
        shapes = sm.Landmarks(
            points, scheme, ids=["a b", "c\nLM=1"], scales=[0.25, 1e-6], covariates={"n": [1, 2]}
        )
        theirs = read_tps(sm.write(shapes, tmp_path / "a.tps")[0], as_frame=False)
        np.testing.assert_array_equal(
            [np.vstack([one.landmarks, *(one.curves or ())]) for one in theirs], points
        )
        assert [(one.specimen_name, one.scale) for one in theirs] == [("a b", 0.25), ("c LM=1", 1e-6)]
    assert len(theirs[0].curves) == 1


@pytest.mark.parametrize("name", ["a.tps", "a.csv"])
def test_a_failed_export_leaves_the_old_file(tmp_path, name):
    before, stop = sm.write(POINTS, tmp_path / name)[0].read_bytes(), Event()
    stop.set()
    with watching(None, stop), pytest.raises(Cancelled):
        sm.write(POINTS + 1, tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_folder_never_mixes_two_sets(tmp_path):
    shapes = sm.Landmarks(POINTS, scales=[1, 2])
    sm.write(shapes, tmp_path, format="pts")
    sm.write(POINTS, tmp_path, format="pts")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.pts", "2.pts"]
    with pytest.raises(sm.InputError, match="already holds"):
        sm.write(shapes.replace(ids=["a", "b"]), tmp_path, format="pts")


def test_convert(tmp_path, images):
    shapes = sm.Landmarks(POINTS, ids=["tall", "short"], images=images)
    source, out = str(sm.write(shapes, tmp_path / "a.csv")[0]), str(tmp_path / "a.tps")
    result = CliRunner().invoke(app, ["convert", source, out, "--outline", "closed"])
    assert "2 specimens of 5 points in 2D, y down. Contours: 1. Images found: 2 of 2." in result.output
    assert_same(shapes.replace(scheme=sm.Scheme.outline(5)), sm.read(out))
    assert "would overwrite" in str(CliRunner().invoke(app, ["convert", out, out]).exception)
