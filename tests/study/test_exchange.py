"""Landmark files and tables, into a study and out of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_shapemodel as sm

KITE = np.array([[(50, 10), (20, 30), (60, 25), (45, 70)]], dtype=float)


def test_a_tps_file_lands_upright_on_its_image_under_the_studys_names(study, tmp_path):
    path = tmp_path / "old.tps"
    record = "LM=4\n50 70\n20 50\n-1 -1\n45 10\nIMAGE=C:\\scans\\{}\nID={}\nSCALE=0.25\n"
    path.write_text(record.format("C.PNG", "a") + record.format("gone.png", "b"))
    assert study.import_landmarks(sm.read(path)) == ["b"]
    shapes = sm.Study.open(study.folder).started()
    assert shapes.ids == ("c",)
    assert_array_equal(shapes.points[0], [(50, 10), (20, 30), (np.nan, np.nan), (45, 70)])
    assert study.calibration("c") is None  # SCALE names no unit
    study.import_landmarks(sm.Landmarks(KITE, ids=["d"], scales=[0.25]))
    assert str(study.calibration("d")) == "0.25 mm a pixel (imported)"
    study.undo()
    assert (study.started().ids, study.calibration("d")) == (("c",), None)


@pytest.mark.parametrize(
    ("frame", "numbers"),
    [
        (sm.Frame(origin=1), KITE + 1),
        (sm.Frame(unit="mm"), KITE / 2),
        (sm.Frame(unit="fraction"), KITE / (100, 80)),
    ],
)
def test_an_import_honours_the_files_frame(study, frame, numbers):
    study.calibrate("a", 0.5)
    study.import_landmarks(sm.Landmarks(numbers, ids=["a"], frame=frame))
    assert_allclose(study.started().points, KITE)


def test_an_import_replaces_placed_points_only_on_request(study):
    study.place("a", "foot", (1, 2))
    shapes = sm.Landmarks(KITE[:, ::-1], sm.Scheme(("foot", "right", "left", "top")), ids=["a"])
    study.import_landmarks(shapes, as_proposals=True)
    assert study.annotation("a").n_settled == 1
    study.import_landmarks(shapes)
    assert_array_equal(study.started().points[0], [*KITE[0, :3], (1, 2)])
    study.import_landmarks(shapes, overwrite=True)
    assert_array_equal(study.started().points, KITE)


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        (sm.Landmarks(KITE[:, :3], ids=["a"]), "3 points"),
        (sm.Landmarks(KITE, sm.Scheme(tuple("wxyz")), ids=["a"]), "follow the scheme"),
        (sm.Landmarks(KITE, ids=["z"]), "named like an image"),
        (sm.Landmarks(KITE * 10, ids=["a"]), "outside a.png"),
        (sm.Landmarks([*KITE, *KITE], ids=["a", "A"]), "More than one"),
        (sm.Landmarks(KITE, ids=["a"], frame=sm.Frame(unit="mm")), "no pixel spacing"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_whole(study, shapes, cause):
    with pytest.raises(sm.InputError, match=cause):
        study.import_landmarks(shapes)
    assert len(study.started()) == 0


def test_a_numbered_file_of_another_size_is_refused_by_a_numbered_study(folder):
    with pytest.raises(sm.InputError, match="4 points"):
        sm.Study.create(folder, sm.Scheme.numbered(6)).import_landmarks(sm.Landmarks(KITE, ids=["a"]))


@pytest.mark.parametrize("name", ["out.csv", "out.tps"])
def test_an_export_comes_back_the_same(study, fill, name):
    fill(study, [0, 2])
    study.skip(2, 1)
    study.calibrate(study.images, 0.2)
    sm.write(sm.read(study.folder), study.folder / name)
    other = sm.Study.open(study.folder, "B")
    other.import_landmarks(sm.read(study.folder / name))
    assert_allclose(other.landmarks().points, study.landmarks().points)


def test_covariates_are_joined_by_name_and_kept(study, fill, tmp_path):
    (tmp_path / "table.csv").write_text("image;Group;age\nc.png;ill;7,5\nA.png;well;\n")
    study.attach_covariates(tmp_path / "table.csv")
    columns = sm.Study.open(study.folder).landmarks().covariates
    assert columns["Group"].tolist() == ["well", "", "ill", ""]
    assert_array_equal(columns["age"], [np.nan, np.nan, 7.5, np.nan])
    study.undo()
    assert not study.landmarks().covariates


def test_pixels_of_known_proportions_but_unknown_size_give_the_true_shape(tmp_path):
    import pydicom

    image = pydicom.Dataset()
    image.SOPClassUID, image.PixelAspectRatio = pydicom.uid.SecondaryCaptureImageStorage, [2, 1]
    image.set_pixel_data(np.eye(40, dtype=np.uint8), "MONOCHROME2", 8)
    image.save_as(tmp_path / "tall", enforce_file_format=True)
    study = sm.Study.create(tmp_path, sm.Scheme.numbered(3))
    for point, position in enumerate([(0, 0), (20, 0), (0, 10)]):
        study.place(0, point, position)
    for shapes in (study.finished().shapes, study.all_landmarks()):
        assert np.ptp(shapes.corrected()[0], axis=0).tolist() == [20, 20]
    study.apply(study.finished().shapes)
    assert study.calibration(0) is None
    study.calibrate_by_ruler(0, (0, 0), (0, 10), 5)
    assert study.spacing(0) == (0.25, 0.5)
