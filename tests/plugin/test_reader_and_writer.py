"""napari's reader and writer, and the import dialog."""

import numpy as np
import pytest
from napari.components import ViewerModel
from npe2 import PluginManifest
from PIL import Image
from qtpy.QtWidgets import QWidget

import napari_shapemodel as sm
from napari_shapemodel.plugin.layers.specimen import POINTS
from napari_shapemodel.plugin.session import session_of
from napari_shapemodel.plugin.setup.importing import ImportDialog, open_path

TPS = "LM=3\n1 2\n30 4\n-1 -1\nIMAGE=a.png\nLM=3\n2 2\n31 4\n9 9\nID=b\n"


@pytest.fixture(autouse=True)
def plugins(npe2pm):
    for package in ("napari-shapemodel", "napari"):  # the order in which ours would win a tie
        npe2pm.register(PluginManifest.from_distribution(package))


@pytest.fixture
def tps(tmp_path):
    Image.new("L", (40, 20)).save(tmp_path / "a.png")
    (tmp_path / "set.TPS").write_text(TPS)
    return tmp_path / "set.TPS"


def test_a_tps_opens_as_named_points_on_its_image_and_saves_whole(qapp, tps, tmp_path):
    image, points = ViewerModel().open(tps, plugin=None)
    assert (image.data.shape, points.data.tolist()) == ((20, 40), [[18, 1], [16, 30]])
    assert list(points.features["name"]) == ["1", "2"]
    points.save(str(tmp_path / "copy.tps"))
    np.testing.assert_array_equal(sm.read(tmp_path / "copy.tps").points, sm.read(tps).points)


def test_naparis_own_files_stay_its_own(qapp, tmp_path):
    viewer = ViewerModel()
    layer = viewer.add_points([[1, 2], [3, 4]], features={"name": ["a", "b"]}, scale=(0.5, 0.25), units="mm")
    for name in ("own.csv", "bare"):
        (path,) = layer.save(str(tmp_path / name))
        assert path.endswith(".csv")
        assert viewer.open(path, plugin=None)[0].data.tolist() == [[1, 2], [3, 4]]
    for name in ("a.tps", "a.pts", "a.json"):
        shapes = sm.read(*layer.save(str(tmp_path / name)))
        assert (shapes.points.tolist(), shapes.scheme.names) == ([[[2, 1], [4, 3]]], ("a", "b"))
        assert shapes.scales.tolist() == [[0.25, 0.5]]


def test_the_dialog_asks_what_a_file_cannot_say(qtbot, tps, tmp_path):
    viewer, parent = ViewerModel(), QWidget()
    qtbot.addWidget(parent)
    session = session_of(viewer)
    (tmp_path / "t.csv").write_text("bone,n,col,row\na,1,2.5,3\na,2,4,50\na,3,7,9\n")
    open_path(session, tmp_path / "t.csv", parent)
    session.jobs.wait()
    dialog = parent.findChild(ImportDialog)
    assert ("columns=" in dialog.message.text(), dialog.import_button.enabled) == (True, False)
    dialog.choices.boxes["x"].value, dialog.choices.boxes["y"].value = "col", "row"
    dialog.choices.boxes["specimen"].value = "bone"
    session.jobs.wait()
    assert "1 of the points lie outside" in dialog.caution.text()
    dialog.import_button.native.click()
    session.jobs.wait()
    assert session.shapes.points.tolist() == [[[2.5, 3], [4, 50], [7, 9]]]

    open_path(session, tps, parent)
    session.jobs.wait()
    assert (session.shapes.ids, dialog.isVisible()) == (("a", "b"), False)

    tps.write_text(TPS + "LM=1\n1 1\n")
    open_path(session, tps, parent)
    session.jobs.wait()
    assert dialog.choices.boxes["x"].value is None
    dialog.choices.boxes["ragged"].value = "skip"
    session.jobs.wait()
    assert dialog.message.text().startswith("2 specimens of 3 points")
    dialog.reject()


def test_a_layer_saved_as_csv_holds_the_whole_set_or_says_that_it_does_not(session, hands, tmp_path):
    session.open(hands, "hands")
    session.jobs.wait()
    layer = session.canvas.find(POINTS)
    layer.save(str(tmp_path / "ours.csv"), plugin="napari-shapemodel")
    layer.save(str(tmp_path / "theirs.csv"))
    assert sm.read(tmp_path / "ours.csv").ids == hands.ids
    assert "One of 24 specimens" in (tmp_path / "theirs.csv").read_text()
