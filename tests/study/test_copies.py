"""Copies of a study merge, whatever was done to each."""

import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import napari_shapemodel as sm
from napari_shapemodel.study import guide

LINE = sm.Scheme.outline(26, closed=False, anchors=[0, 25])
STEPS = np.column_stack([10 + 2 * np.arange(26.0), np.full(26, 20.0)])


@pytest.fixture
def copy(tmp_path):
    return lambda study, observer="B": sm.Study.open(
        shutil.copytree(study.folder, tmp_path / "copy"), observer
    )


def trace(study, image, height=20):
    study.place(image, 0, (10, height))
    study.place(image, study.scheme.n_points - 1, (60, height))
    study.trace(image, 1, [(25, height)])


def line(n_points, height=20):
    return np.column_stack([np.linspace(10, 60, n_points), np.full(n_points, height)])


@pytest.mark.parametrize("apart", [False, True])
def test_traces_made_while_another_resamples_are_finished(folder, copy, sync, apart):
    first = sm.Study.create(folder, LINE, "A")
    second = copy(first) if apart else sm.Study.open(folder, "B")
    trace(second, 0)
    first.set_count(1, 9)
    for image in (1, 2):
        trace(second, image)
    second.import_landmarks(sm.Landmarks([STEPS], ids=["d"]))
    sync(folder, second.folder)
    for home in (folder, second.folder):
        after = sm.Study.open(home, "B")
        assert_allclose(after.finished().shapes.points, [line(11)] * 4, atol=1e-6)
        assert after.problems == []


def test_two_resamplings_of_one_stretch_leave_everyone_finished(folder, copy, sync):
    first = sm.Study.create(folder, LINE, "A")
    second = copy(first)
    for study, count in [(first, 3), (second, 4)]:
        study.set_count(1, count)
        study.import_landmarks(sm.Landmarks([line(count + 2)], ids=["a"]))
    sync(folder, second.folder)
    assert_allclose(sm.Dataset.read(folder).annotations.points, [line(6)] * 2, atol=1e-6)


def test_people_who_start_from_one_scheme_or_add_one_point_share_it(folder, tmp_path, sync, fill):
    other = shutil.copytree(folder, tmp_path / "other")
    for home, observer, name in [(folder, "A", "Extra"), (other, "B", "extra")]:
        study = sm.Study.create(home, sm.Scheme(("top", "left", "right", "foot")), observer)
        fill(study, range(4))
        study.set_scheme(study.protocol.with_point(name))
        for image in range(4):
            study.place(image, name, (5, 5))
    sync(folder, other)
    assert [len(sm.Study.open(folder, observer).finished().shapes) for observer in "AB"] == [4, 4]


def test_different_changes_to_the_scheme_all_hold(folder, copy, sync):
    ring = sm.Scheme.outline(12, anchors=[0, 6]).with_name(0, "a").with_name(6, "b")
    first = sm.Study.create(folder, replace(ring, measurements=("width = distance(a, b)",)), "A")
    second = copy(first)
    first.set_count(1, 2)
    first.rename_point("a", "apex")
    first.set_scheme(first.protocol.with_point("mine"))
    second.set_count(7, 3)
    second.set_scheme(second.protocol.with_point("yours"))
    more = (*second.scheme.measurements, "depth = distance(a, yours)")
    second.set_scheme(replace(second.scheme, measurements=more, optional=[second.scheme.index("yours")]))
    sync(folder, second.folder)
    merged = sm.Study.open(folder)
    assert [len(stretch.points) for stretch in merged.protocol.stretches] == [2, 3]
    assert {"apex", "b", "mine", "yours"} < set(merged.scheme.names)
    assert [each.expression for each in merged.scheme.measurements] == [
        "distance(apex, b)",
        "distance(apex, yours)",
    ]
    assert merged.scheme.optional == (merged.scheme.index("yours"),)
    assert merged.scheme == sm.Study.open(second.folder).scheme


def test_opening_and_reading_write_nothing(study, fill, add_image, tmp_path, files_of):
    fill(study, range(4))
    home = shutil.copytree(study.folder, tmp_path / "copy")
    add_image(home / "new.png", 9)
    (home / "a.png").rename(home / "z.png")
    before = files_of(home)
    opened = sm.Study.open(home, "A")
    opened.duplicates(), opened.problems, opened.repeat(0), opened.refresh(0), sm.Dataset.read(home)
    guide.consider_as_reference(opened, 0)
    assert (files_of(home), opened.unsaved) == (before, False)


def test_shared_settings_from_two_copies_merge(study, fill, copy, sync):
    second = copy(study)
    study.calibrate(0, 0.2)
    study.exclude(2, "blurred")
    second.calibrate(1, 0.3)
    second.set_side(0, "left")
    sync(study.folder, second.folder)
    after = sm.Study.open(study.folder)
    assert (after.spacing(0), after.spacing(1), after.side(0)) == ((0.2, 0.2), (0.3, 0.3), "left")
    assert (after.exclusion(2).reason, after.problems) == ("blurred", [])


def test_one_observer_on_two_copies_keeps_both_and_is_told_of_a_clash(study, copy, sync):
    laptop = copy(study, "A")
    study.place(0, "top", (1, 2))
    study.place(0, "foot", (3, 4))
    laptop.place(0, "left", (5, 6))
    laptop.place(0, "foot", (7, 8))
    laptop.place(0, "foot", (7, 9))
    sync(study.folder, laptop.folder)
    after = sm.Study.open(study.folder)
    assert after.annotation(0).points[[0, 1, 3]].tolist() == [[1, 2], [5, 6], [7, 9]]
    (problem,) = after.problems
    assert "a.png" in problem
    assert "foot at (3.0, 4.0)" in problem
    assert "two places" in sm.Dataset.read(study.folder).notes[0]
    after.place(0, "foot", (3, 4))
    assert after.problems == sm.Study.open(study.folder).problems == []


def test_a_correction_counts_however_slow_its_clock(study, monkeypatch):
    study.place(0, 0, (1, 2))
    monkeypatch.setattr(time, "time_ns", lambda: 10**17)
    slow = sm.Study.open(study.folder)
    slow.place(0, 0, (3, 4))
    slow.rename_point(0, "apex")
    after = sm.Study.open(study.folder)
    assert (after.annotation(0).points[0].tolist(), after.scheme.names[0], after.problems) == (
        [3, 4],
        "apex",
        [],
    )


def test_an_old_copy_pasted_over_a_new_one_takes_nothing_back(study, fill, copy):
    fill(study, [0])
    old = copy(study)
    study.remove(0, 0)
    fill(study, [1])
    shutil.copytree(old.folder, study.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    assert_array_equal(sm.Study.open(study.folder).landmarks().points, study.landmarks().points)


@pytest.mark.parametrize(
    "pattern", ["changes/{} (conflicted copy).json", "changes (conflicted copy)/{}.json"]
)
def test_conflicted_copies_are_read(study, fill, copy, pattern):
    fill(second := copy(study), [0])
    for path in (second.folder / "shapemodel-study" / "changes").iterdir():
        (target := study.folder / "shapemodel-study" / pattern.format(path.stem)).parent.mkdir(exist_ok=True)
        shutil.copy(path, target)
    assert sm.Study.open(study.folder, "B").finished().shapes.ids == ("a",)


def test_work_that_cannot_be_placed_is_reported_and_comes_back(study):
    study.set_scheme(study.protocol.with_point("extra"))
    sm.Study.open(study.folder, "B").place(0, "extra", (1, 2))
    study.undo()
    after = sm.Study.open(study.folder, "B")
    assert after.problems[0].startswith("B has points on 1 image that are kept but not shown")
    assert after.problems[0] in sm.Dataset.read(study.folder).notes
    after.set_scheme(after.protocol.with_point("extra"))
    assert (after.annotation(0).points[4].tolist(), after.problems) == ([1, 2], [])


def test_resampling_keeps_the_points_beside_a_gap_and_estimates_stay_estimates(folder):
    study = sm.Study.create(folder, LINE)
    gappy, estimated = STEPS.copy(), np.zeros((2, 26), dtype=bool)
    gappy[10], estimated[1, 5] = np.nan, True
    study.import_landmarks(sm.Landmarks([gappy, STEPS], ids="ab", estimated=estimated))
    study.skip(0, 10)
    study.set_count(1, 49)
    after = sm.Study.open(folder)
    shapes, expected = after.finished(keep_skipped=True).shapes, line(51)
    assert_allclose(shapes.points[1], expected, atol=1e-6)
    expected[19:22] = np.nan
    assert_allclose(shapes.points[0], expected, atol=1e-4)
    assert np.argwhere(shapes.estimated).tolist() == [[1, 9], [1, 10], [1, 11]]
    after.set_count(1, 24)
    assert_array_equal(after.started().points, [gappy, STEPS])


def test_a_resampled_stretch_can_be_corrected_split_and_restored(folder):
    study = sm.Study.create(folder, LINE)
    for image in (0, 1):
        trace(study, image)
    study.apply(study.started().select([1]).replace(points=[np.add(STEPS, (0, 1))]))
    study.set_count(1, 9)
    study.place(0, 3, (25, 22))
    study.set_scheme(study.scheme.with_anchors([0, 5, 10]))
    study.set_count(6, 1)
    expected = line(11)[[0, 1, 2, 3, 4, 5, 7, 10]]
    expected[6] = (47.5, 20)
    after = sm.Study.open(folder)
    assert_allclose(after.started().points[1], np.add(expected, (0, 1)), atol=1e-6)
    assert after.annotation(0).points[3].tolist() == [25, 22]
    after.restore_clicks()
    assert_allclose(sm.Study.open(folder).started().points[1], expected, atol=1e-6)
