"""One undo stack and one store of clicks, for a file and for a study alike."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_shapemodel as sm
from napari_shapemodel.workflow.file_document import FileDocument
from napari_shapemodel.workflow.study_document import StudyDocument

SCHEME = sm.Scheme(("top", "left", "right", "foot", "middle"), derivations=[sm.Derivation(4, (1, 2))])


@pytest.fixture(params=["file", "study"])
def document(request, study, fill):
    study.set_scheme(SCHEME)
    fill(study, [0, 1, 2])
    made = StudyDocument(study) if request.param == "study" else FileDocument(sm.Dataset.of(study.started()))
    made.update()
    return made


def after(document, change):
    change.result()
    document.update()
    return document.dataset.annotations


def test_a_derived_point_follows_a_dragged_parent(document):
    assert after(document, document.move_points(0, {1: (10, 20)})).points[0, 4].tolist() == [40, 25]
    assert after(document, document.undo()).points[0, 4].tolist() == [50, 30]


def test_clicks_outlast_edits_and_a_drag_is_a_click(document):
    clicks = after(document, document.move_points(1, {0: (44, 11)}))
    for shift in (1, 2):
        after(document, document.edit(clicks.replace(points=clicks.points + shift), "Shift"))
    assert_array_equal(document.clicks(1), clicks.points[1])
    assert_array_equal(after(document, document.restore_clicks()).points, clicks.points)
    assert_array_equal(after(document, document.undo()).points, clicks.points + 2)


def test_leaving_out_is_undone_in_its_turn(document):
    shapes = document.dataset.annotations
    after(document, document.edit(shapes.mirror([2]), "Mirror"))
    assert after(document, document.leave_out([0], "blurred")).ids == ("b", "c")
    assert after(document, document.undo()).mirrored.tolist() == [False, False, True]
    assert not after(document, document.undo()).mirrored.any()
    with pytest.raises(sm.InputError, match="every specimen"):
        document.leave_out([0, 1, 2], "all")


def test_a_model_lasts_until_the_points_change(document):
    shapes, model = document.dataset.annotations, sm.fit(document.dataset)
    document.results.model = model
    after(document, document.edit(shapes.replace(covariates={**shapes.covariates, "n": [1, 2, 3]}), "Attach"))
    assert document.results.model is model
    after(document, document.move_points(0, {0: (1, 1)}))
    assert document.results.model is None


def test_restoring_a_studys_clicks_brings_back_its_traces(folder):
    study = sm.Study.create(folder, sm.Scheme.outline(8, anchors=[0]))
    controls = ((80, 40), (50, 70), (20, 40))
    study.place(0, 0, (50, 10))
    study.trace(0, 1, controls)
    document = StudyDocument(study)
    document.update()
    traced = document.dataset.annotations
    after(document, document.edit(traced.replace(points=traced.points + np.arange(8)[:, None]), "Slide"))
    assert_allclose(after(document, document.restore_clicks()).points, traced.points)
    assert sm.Study.open(folder).annotation(0).trace(study.protocol.stretches[0]).controls == controls
