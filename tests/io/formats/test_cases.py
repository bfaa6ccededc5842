"""Made-up files with the quirks of real ones, against their right results."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.io.remarks import collecting


def expected():
    path = Path(os.environ.get("SHAPEMODEL_TEST_DATA", ""), "cases", "expected.csv")
    rows = csv.DictReader(path.read_text().splitlines()) if path.exists() else [{"file": "none", "dims": "2"}]
    return [pytest.param(row, id=row["file"]) for row in rows if row["dims"]]


@pytest.fixture
def cases(shared):
    return shared / "cases"


def on_image(shapes, index=0):
    radiograph = sm.read_radiograph(shapes.images[index])
    return radiograph, shapes.to_pixels(index, radiograph.shape, radiograph.spacing)(shapes.points[index])


@pytest.mark.parametrize("row", expected())
def test_counts_and_first_point(cases, row):
    shapes = sm.read(cases / row["file"])
    n_points = int(row["points"]) if row["points"].isdigit() else 15
    assert shapes.points.shape == (int(row["specimens"]), n_points, int(row["dims"]))
    np.testing.assert_allclose(
        shapes.points[0, 0, :2], [float(row["first x"]), float(row["first y"])], atol=1e-6
    )
    assert np.isnan(shapes.points[..., 0]).sum() == int(row["missing"])


def test_a_choice_is_told_and_the_ids_come_from_beside(cases):
    with collecting() as remarks:
        shapes = sm.read(cases / "spine_blocks")
    assert "every x and then every y" in remarks[0]
    assert shapes.ids[:2] == ("back 0", "back 1")


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("fractions", [14.4, 33.69]),
        ("yolo_visible", [22.6, 30.9]),
        ("yolo_visible/labels", [22.6, 30.9]),
        ("coco_other_size/points.json", [20, 30]),
    ],
)
def test_points_land_on_their_images(cases, name, first):
    np.testing.assert_allclose(on_image(sm.read(cases / name))[1][0], first)


def test_points_lie_on_the_turned_photograph(cases):
    radiograph, points = on_image(sm.read(cases / "exif_turned/points.json"))
    assert (radiograph.pixels[tuple(points.round().astype(int).T[::-1])] > 200).all()


def test_the_inverse_shape_is_bright_on_the_left(cases):
    pixels = sm.read_radiograph(cases / "inverse_shape.dcm").pixels
    assert pixels[:, 0].mean() > pixels[:, -1].mean()


def test_names_scales_and_contours(cases):
    assert sm.read(cases / "dlib.xml").scheme.names == tuple(map(str, range(12)))
    assert sm.read(cases / "labelme_polygon.json").scheme.contours[0].closed
    assert sm.read(cases / "multiple_points.json").scales.tolist() == [[0.125] * 2] * 3
    assert sm.read(cases / "name_xyz_vertex.csv", dims=3).points[0, 0].tolist() == [102.24, 37.84, -28.5]
    assert sm.read(cases / "yolo_pairs.txt", dims=2).n_points == 4
    assert sm.read(cases / "outlines_uneven.tps", resample=40).n_points == 40
    assert sm.read(cases / "mat").ids == ("back0", "back1", "back2")
    for name in ("folder_per_subject", "folder_per_subject/*/*.fcsv"):
        assert sm.read(cases / name).ids == ("0000", "0001", "0002")


def test_a_file_an_observer_gives_repeats(cases):
    dataset = sm.Dataset.read(cases / "file_per_observer")
    assert (len(dataset.shapes), set(dataset.everything.identity.observers)) == (
        5,
        {"reader1", "reader2", "reader3"},
    )


@pytest.mark.parametrize(
    ("command", "name"), [("fit", "ceph_with_classes"), ("observers", "file_per_observer")]
)
def test_commands_run(cases, tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, [command, str(cases / name)])
    assert result.exit_code == 0, result.exception
