import gc
import shutil
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from helpers.dicom import dicom
from napari.components import ViewerModel

import napari_shapemodel as sm
from napari_shapemodel.base.progress import report
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.plugin.layers.canvas import RADIOGRAPH
from napari_shapemodel.plugin.layers.radiographs import Radiographs
from napari_shapemodel.plugin.layers.specimen import POINTS
from napari_shapemodel.plugin.session import session_of
from napari_shapemodel.workflow.study_document import StudyDocument


def opened(session, shapes):
    session.open(shapes, "data")
    session.jobs.wait()
    return session


def test_work_runs_on_another_thread_and_is_delivered_by_the_event_loop(session, qtbot):
    threads = []
    session.run("Job", threading.get_ident, lambda worker: threads.extend([worker, threading.get_ident()]))
    qtbot.waitUntil(lambda: bool(threads))
    assert threads[0] != threads[1] == threading.get_ident()


def test_a_result_is_dropped_when_the_data_change_or_a_newer_job_replaces_it(session, hands):
    results = []
    session.run("Stale", lambda: "stale", results.append)
    session.jobs.run("Lasting", lambda: "first", results.append)
    session.jobs.run("Lasting", lambda: "second", results.append)
    opened(session, hands)
    assert results == ["second"]


def test_cancelling_stops_the_work(session):
    started, results = threading.Event(), []

    def endless():
        started.set()
        while True:
            report("Counting", 0, 1)

    session.run("Endless", endless, results.append)
    started.wait()
    session.jobs.cancel("Endless")
    session.jobs.wait()
    assert (results, session.status.text) == ([], "")


def test_a_refusal_is_shown_and_a_bug_is_not_hidden(session):
    session.run("Refused", lambda: sm.fit(np.zeros((1, 4, 2))), print)
    session.jobs.wait()
    assert session.status.is_error and "Too few shapes" in session.status.text

    session.run("Bug", lambda: 1 / 0, print)
    with pytest.raises(ZeroDivisionError):
        session.jobs.wait()


def test_a_session_lives_exactly_as_long_as_its_viewer(qapp):
    viewer = ViewerModel()
    session = weakref.ref(session_of(viewer))
    gc.collect()
    assert session() is session_of(viewer)
    del viewer
    gc.collect()
    assert session() is None


def test_a_fitted_model_survives_covariates_but_not_moved_points(session, hands):
    opened(session, hands).set_model(sm.fit(hands))
    session.edit(hands.replace(covariates={"n": range(24)}), "Attach")
    assert session.model is not None
    session.edit(hands.mirror([1]), "Mirror")
    assert session.model is None and "fit the model again" in session.status.text


def test_undo_and_redo_cover_edits_and_leaving_out(session, hands):
    opened(session, hands).edit(hands.mirror([1]), "Mirror")
    session.change(lambda document: document.leave_out([0], "blurred"))
    session.undo()
    session.undo()
    assert session.shapes is hands and not session.dataset.left_out and not session.document.history.done
    session.redo()
    session.redo()
    assert session.dataset.left_out == {hands.ids[0]: "blurred"} and session.shapes.mirrored[0]


def test_stepping_quickly_ends_on_the_last_specimen_asked_for(session, hands):
    opened(session, hands)
    for index in (9, 14, 20):
        session.go_to(index)
    session.jobs.wait()
    pixels = sm.read_radiograph(hands.images[20]).pixels
    assert np.array_equal(session.canvas.find(RADIOGRAPH).data, pixels)
    x, y = hands.points[20].T
    assert session.canvas.find(POINTS).data == pytest.approx(np.column_stack([len(pixels) - y, x]))


def test_a_missing_radiograph_is_named_and_the_last_one_is_not_left_on_show(session, hands, tmp_path):
    opened(session, hands.replace(images=[hands.images[0], *[tmp_path / "gone.png"] * 23])).go_to(1)
    session.jobs.wait()
    assert "gone.png" in session.status.text
    assert not session.canvas.find(RADIOGRAPH).visible and session.canvas.find(POINTS).visible


def test_layers_follow_the_radiographs_placement_and_come_back_when_removed(session, hands):
    layers = opened(session, hands).viewer.layers
    assert {(*layer.scale, str(layer.units[0])) for layer in layers} == {(0.25, 0.25, "millimeter")}
    layers[RADIOGRAPH].scale, layers[RADIOGRAPH].translate = (2, 3), (5, 7)
    layers.clear()
    session.go_to(0)
    assert len(layers) == 3 and layers[0].name == RADIOGRAPH
    assert {tuple(layer.data_to_world((1, 1))) for layer in layers} == {(7, 10)}


def test_a_drawing_that_nobody_renews_is_hidden_with_the_next_specimen(session, hands):
    opened(session, hands).canvas.draw("Marks", glyphs.dots(np.ones((1, 2)), "red"))
    session.go_to(1)
    session.jobs.wait()
    assert not session.canvas.find("Marks").visible


def test_only_a_few_radiographs_are_kept(hands):
    cache = Radiographs()
    seen = [weakref.ref(cache.fetch(path).result().pixels) for path in hands.images[:12]]
    assert [image() is not None for image in seen] == [False] * 6 + [True] * 6


@pytest.fixture
def study(session, hands, tmp_path):
    """Five finished images, one with a skipped point, and one that is not begun."""
    for image in hands.images[:7]:
        shutil.copy(image, tmp_path)
    study = sm.Study.create(tmp_path, sm.Scheme.numbered(4))
    for image, points in zip(study.images[:6], hands.points[:, ::13], strict=False):
        for point, position in enumerate(points):
            study.place(image, point, position)
    study.skip(study.images[5], 2)
    session.open_document(StudyDocument(study))
    session.jobs.wait()
    return study


def test_a_study_gives_its_finished_images_and_says_why_not_the_others(session, study):
    assert len(session.shapes) == 5
    assert set(session.dataset.left_out) == {image.stem for image in study.images[5:]}
    session.select(keep_skipped=True)
    session.jobs.wait()
    assert session.shapes.complete.tolist() == [True] * 5 + [False]


def test_edits_reach_the_study_on_disk_and_share_one_undo_stack_with_clicks(session, study, tmp_path):
    def stored():
        session.jobs.wait()
        return sm.Study.open(tmp_path).landmarks().points

    before = stored()
    session.edit(session.shapes.replace(points=session.shapes.points + 1), "Shift")
    assert stored()[:5] == pytest.approx(before[:5] + 1)
    session.edit(session.shapes, "Nothing")
    session.undo()
    assert np.array_equal(stored(), before, equal_nan=True)
    session.undo()  # the last step of annotating
    session.redo()
    session.redo()
    assert stored()[:5] == pytest.approx(before[:5] + 1)


def test_leaving_the_annotator_brings_its_work_and_drops_the_old_model(session, study):
    session.change(lambda document: document.leave_out([0], "blurred"))
    session.set_model(sm.fit(session.shapes))
    session.set_annotating(True)
    study.place(study.images[1], 0, (11, 12))
    session.set_annotating(False)
    session.jobs.wait()
    assert session.model is None and "blurred" in session.dataset.left_out.values()
    assert session.shapes.points[0, 0].tolist() == [11, 12]


def test_work_that_ends_while_annotating_cannot_overwrite_newer_clicks(session, study):
    shifted = session.shapes.replace(points=session.shapes.points + 1)
    session.run("Sliding", lambda: shifted, lambda shapes: session.edit(shapes, "Slide"))
    session.set_annotating(True)
    study.place(study.images[1], 0, (11, 12))
    session.set_annotating(False)
    with pytest.raises(sm.InputError, match="wait"):
        session.edit(shifted, "Slide")
    session.jobs.wait()
    assert study.landmarks().points[1, 0].tolist() == [11, 12]


def places(layers):
    return {tuple(layer.data_to_world((1, 1))) for layer in layers}


def test_moving_the_points_layer_moves_the_radiograph_and_the_drawings_too(session, hands):
    layers = opened(session, hands).viewer.layers
    layers[POINTS].scale, layers[POINTS].translate = (2, 3), (5, 7)
    assert len(layers) == 3 and places(layers) == {(7, 10)}
    assert session.shapes is hands


def test_points_without_a_radiograph_lie_on_the_users_own_image(session, hands):
    own = session.viewer.add_image(np.zeros((9, 9)), scale=(2, 3), translate=(5, 7))
    layers = opened(session, sm.Landmarks(hands.points)).viewer.layers
    assert len(layers) == 2 and places(layers) == {(7, 10)}
    own.scale = (4, 4)
    assert places(layers) == {(9, 11)}

    opened(session, hands)
    assert places(layers[1:]) == {(0.25, 0.25)} and places([own]) == {(9, 11)}
    assert [layer.name for layer in layers[:2]] == [own.name, RADIOGRAPH]  # theirs must not cover it


def test_an_empty_specimen_is_not_opened_on_and_leaving_it_out_keeps_the_one_on_show(session, hands):
    points = hands.points.copy()
    points[:2] = np.nan
    assert opened(session, sm.Landmarks(points, ids=hands.ids)).index == 2
    session.change(lambda document: document.leave_out([0, 1], "incomplete"))
    assert session.shapes.ids[session.index] == hands.ids[2]


def test_a_sample_gives_its_layers_without_qt():
    script = (
        "import sys; sys.modules['qtpy'] = None\n"
        "from napari_shapemodel.plugin.samples import hands\n"
        "assert [kind for *_, kind in hands()] == ['image', 'points']"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_studys_oblong_pixels_are_corrected_but_never_stored_as_a_calibration(session, tmp_path):
    dicom(tmp_path / "tall.dcm", PixelAspectRatio=[2, 1])
    study = sm.Study.create(tmp_path, sm.Scheme.numbered(3))
    for point, position in enumerate([(0, 0), (8, 0), (0, 3)]):
        study.place(study.images[0], point, position)
    session.open_document(StudyDocument(study))
    session.jobs.wait()
    assert np.ptp(session.shapes.corrected()[0], axis=0) == pytest.approx([8, 6])

    session.edit(session.shapes.replace(points=session.shapes.points + 1), "Shift")
    session.jobs.wait()
    stored = sm.Study.open(tmp_path).finished().shapes
    assert stored.points[0, 0] == pytest.approx([1, 1]) and stored.size_unit == "px"
