"""Tracing, and edits of many images at once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_shapemodel as sm
from napari_shapemodel.study import guide, handles
from napari_shapemodel.study.protocol import Protocol
from napari_shapemodel.study.records import State

PIXEL = np.array([0.25, 0.25])


def circle(turns):
    return (50, 40) + 30 * np.stack(
        [np.cos(2 * np.pi * np.array(turns)), np.sin(2 * np.pi * np.array(turns))], -1
    )


@pytest.fixture
def ring(folder):
    """A study whose first image has a circle, traced with uneven clicks between two anchors."""
    study = sm.Study.create(folder, sm.Scheme.outline(20, anchors=[0, 10]), "A")
    study.place(0, 0, circle(0))
    study.place(0, 10, circle(0.5))
    study.trace(0, 1, circle([0.1, 0.27, 0.4]))
    study.trace(0, 11, circle([0.6, 0.7, 0.87]))
    return study


def test_a_few_clicks_give_evenly_spaced_points_on_the_curve(ring):
    assert_allclose(
        sm.Study.open(ring.folder).finished().shapes.points[0], circle(np.arange(20) / 20), atol=0.4
    )


def test_a_trace_stays_editable_after_reopening(ring):
    study = sm.Study.open(ring.folder)
    annotation = study.annotation(0)
    control = handles.handle_at(annotation, circle(0.27) + 1, PIXEL)
    moved = control.dragged(annotation, np.array([46.0, 60.0]))
    assert 59 < moved.points[5, 1] < 62
    assert_array_equal(moved.points[10:], annotation.points[10:])
    bent = handles.handle_at(annotation, circle(0.19), PIXEL).dragged(annotation, np.array([60.0, 60.0]))
    assert bent.trace(control.step).controls[1] == (60, 60)
    assert len(control.deleted(annotation).trace(control.step).controls) == 2
    assert handles.handle_at(annotation, np.array([50.0, 40.0]), PIXEL) is None


def test_a_trace_follows_its_anchor(ring):
    before = ring.landmarks().points
    ring.remove(0, 0)
    assert ring.annotation(0).n_settled == 1
    ring.place(0, 0, circle(0))
    assert_array_equal(ring.landmarks().points, before)
    ring.skip(0, 0)
    assert ring.annotation(0).finished
    assert ring.finished().left_out["a"].startswith("skipped '1', '2'")
    with pytest.raises(sm.InputError, match="place '1' first"):
        ring.trace(1, 1, [])


def test_a_new_anchor_splits_a_stretch_and_keeps_its_points(ring):
    before = ring.started()
    ring.apply(before.replace(scheme=before.scheme.with_anchors([0, 5, 10])))
    ring.place(0, 5, circle(0.26))
    assert_array_equal(np.delete(ring.started().points, 5, axis=1), np.delete(before.points, 5, axis=1))


def test_an_open_trace_is_saved_but_is_neither_finished_nor_overrun_by_proposals(ring):
    stretch = ring.protocol.stretches[0]
    ring.propose(1, circle(np.arange(20) / 20))
    ring.store(1, handles.clicked(ring.annotation(1), stretch, circle(0.1)), "Trace")
    ring.accept(1)
    after = sm.Study.open(ring.folder).annotation(1)
    assert not after.finished
    assert_allclose(after.trace(stretch).controls, circle([0.1]))


def test_a_stretch_is_resampled_for_every_observer(ring):
    other = sm.Study.open(ring.folder, "B")
    other.import_landmarks(ring.started())
    ring.set_count(1, 4)
    expected = circle([*np.arange(5) / 10, *np.arange(10, 20) / 20])
    for observer in "AB":
        assert_allclose(sm.Study.open(ring.folder, observer).started().points[0], expected, atol=0.3)
    ring.undo()
    assert_array_equal(sm.Study.open(ring.folder, "B").started().points, other.started().points)


def test_a_loop_traced_the_other_way_round_is_turned(folder):
    study = sm.Study.create(folder, sm.Scheme.outline(12, anchors=[0]))
    study.place(0, 0, circle(0))
    study.trace(0, 1, circle(-np.arange(1, 8) / 8))
    wanted = circle(np.arange(12) / 12)
    assert_allclose(handles.oriented(study.annotation(0), wanted).points, wanted, atol=0.2)
    assert handles.oriented(study.annotation(0), wanted[::-1]) is study.annotation(0)


def test_snapping_follows_an_edge_with_few_control_points(ring):
    from napari_shapemodel.finder.livewire import LiveWire

    rows, columns = np.mgrid[:80, :100]
    route = LiveWire(np.clip(30.5 - np.hypot(columns - 50, rows - 40), 0, 1)).path
    stretch = ring.protocol.stretches[0]
    annotation = ring.annotation(1).placed(0, circle(0)).placed(10, circle(0.5))
    traced = handles.closed(handles.clicked(annotation, stretch, circle(0.05), route), stretch, route)
    assert_allclose(np.hypot(*(traced.points[1:10] - (50, 40)).T), 30, atol=1)
    assert len(traced.trace(stretch).controls) < 16


def test_a_clicked_out_scheme_lists_its_points_along_the_contour():
    protocol = Protocol(sm.Scheme(())).with_point("tip").with_point("base").with_point("hole")
    protocol = protocol.with_contour([0, 1], 2, closed=True, name="rim")
    assert protocol.scheme.names == ("tip", "rim 1", "rim 2", "base", "rim 3", "rim 4", "hole")
    assert protocol.scheme.contours[0].points == tuple(range(6))
    assert list(map(protocol.describe, protocol.steps)) == [
        "tip",
        "base",
        "rim: tip to base",
        "rim: base to tip",
        "hole",
    ]
    assert protocol.without([3]).scheme.names == ("tip", "hole")


def test_derived_points_are_computed_and_never_asked_for(folder):
    study = sm.Study.create(folder, sm.Scheme(("a", "b", "middle"), derivations=(sm.Derivation(2, (0, 1)),)))
    study.place(0, "a", (0, 0))
    study.place(0, "b", (4, 2))
    assert study.finished().shapes.points[0, 2].tolist() == [2, 1]
    with pytest.raises(sm.InputError, match="derived"):
        study.place(0, "middle", (1, 1))


def test_the_original_clicks_outlast_two_adjustments_and_reopening(ring):
    clicked, trace = ring.started(), ring.annotation(0).trace(ring.protocol.stretches[0])
    for shift in (1, 2):
        ring.apply(clicked.replace(points=np.roll(clicked.points, shift, axis=1)))
    after = sm.Study.open(ring.folder)
    assert_array_equal(after.started().points, np.roll(clicked.points, 2, axis=1))
    after.restore_clicks()
    assert_array_equal(after.started().points, clicked.points)
    assert after.annotation(0).trace(ring.protocol.stretches[0]) == trace


def test_estimated_points_are_marked_and_not_learnt_from(study, fill):
    fill(study, range(4))
    study.skip(1, "left")
    assert study.finished().left_out == {"b": "skipped 'left'"}
    study.apply(sm.fill_missing(study.finished(keep_skipped=True).shapes))
    after = sm.Study.open(study.folder)
    assert np.argwhere(after.finished().shapes.estimated).tolist() == [[1, 1]]
    assert np.isnan(guide.training_set(after).points[1, 1]).all()
    after.restore_clicks()
    assert after.annotation(1).states[1] is State.SKIPPED


def test_three_clicks_propose_the_rest_on_either_side(study):
    kite = np.array([(50, 10), (20, 30), (60, 25), (45, 70)], dtype=float)
    seen = (kite - 50) * (-0.8, 0.4) + 40
    for point in range(4):
        study.place(0, point, kite[point])
    study.calibrate(0, 1)
    study.calibrate(1, (1, 2))
    study.set_side(1, "left")
    prior = guide.shape_prior(guide.training_set(study))
    for point in range(3):
        assert guide.completed(prior, study, 1) is None
        study.place(1, point, seen[point])
    assert_allclose(guide.completed(prior, study, 1).points, seen, atol=1e-6)
