"""No click is lost: to a crash, a full disk, a second window or a damaged file."""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import napari_shapemodel as sm
from napari_shapemodel.base.errors import SaveError
from napari_shapemodel.study.ledger import ConflictError
from napari_shapemodel.study.records import State

CLICKER = """
import itertools, sys
import napari_shapemodel as sm
study = sm.Study.open(sys.argv[1], "A")
for click in itertools.count(int(sys.argv[2])):
    study.place(click % 4, click // 4 % 4, (click, 1))
    print(click, flush=True)
"""


def reopened(study):
    return sm.Study.open(study.folder, study.observer, study.sitting)


def newest_file(study):
    return max(
        (study.folder / "shapemodel-study" / "changes").iterdir(),
        key=lambda path: (path.stat().st_mtime_ns, path),
    )


def fill_the_disk(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)


def test_killing_the_process_loses_no_acknowledged_point(study):
    for run in range(4):
        command = [sys.executable, "-c", CLICKER, str(study.folder), str(100_000 * run)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as clicker:
            lines = [clicker.stdout.readline() for _ in range(20)]
            time.sleep(0.0037 * run)
            clicker.kill()
            lines += clicker.stdout.readlines()
        clicks = [int(line) for line in lines if line.endswith("\n")]
        after = reopened(study)
        assert after.problems == []
        for click in clicks[-16:]:
            assert after.landmarks().points[click % 4, click // 4 % 4, 0] in {click, clicks[-1] + 1}
        after.place(0, 0, (1, 1))


def test_two_windows_merge_point_by_point(study):
    other = reopened(study)
    study.place(0, 0, (1, 2))
    other.place(0, 1, (3, 4))
    study.place(0, 2, (5, 6))
    assert reopened(study).landmarks().points[0, :3].tolist() == [[1, 2], [3, 4], [5, 6]]


def test_two_windows_cannot_overwrite_each_other(study):
    other = reopened(study)
    study.place(0, 0, (1, 2))
    other.place(1, 0, (5, 6))
    with pytest.raises(ConflictError, match="Another window"):
        other.place(0, 0, (3, 4))
    assert other.landmarks().points[0, 0].tolist() == [1, 2]
    other.place(0, 0, (3, 4))  # now that it has seen the point, this is a correction
    with pytest.raises(ConflictError):
        study.undo()
    assert reopened(study).landmarks().points[0, 0].tolist() == [3, 4]


def test_repeating_a_position_that_another_window_has_moved_is_not_acknowledged(study):
    study.place(0, 0, (1, 2))
    reopened(study).place(0, 0, (3, 4))
    with pytest.raises(ConflictError):
        study.place(0, 0, (1, 2))


def test_windows_that_write_at_the_same_moment_lose_nothing(study):
    def click(point):
        window = reopened(study)
        for turn in range(10):
            window.place(0, point, (turn, point))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(click, range(4)))
    assert reopened(study).landmarks().points[0].tolist() == [[9, point] for point in range(4)]


def test_a_survey_has_what_others_have_done_since_opening(study, fill):
    fill(sm.Study.open(study.folder, "B"), [1])
    assert study.all_landmarks().ids == ("b",)


def test_a_stale_scheme_neither_misplaces_points_nor_replaces_the_new_one(study):
    other = sm.Study.open(study.folder, "B")
    study.set_scheme(study.scheme.select([3, 1, 2]))
    other.place(0, "foot", (7, 8))
    other.rename_point("left", "port")
    assert other.scheme.names == ("foot", "port", "right")
    assert reopened(other).landmarks().points[0, 0].tolist() == [7, 8]


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_a_drive_without_locks_or_permissions_saves(folder, monkeypatch, code):
    def refuse(*arguments, **options):
        raise OSError(code, os.strerror(code))

    fcntl = pytest.importorskip("fcntl")
    folder.chmod(0o777)
    for module, name in [(fcntl, "flock"), (fcntl, "lockf"), (os, "chmod"), (os, "link")]:
        monkeypatch.setattr(module, name, refuse)
    sm.Study.create(folder, sm.Scheme.numbered(2)).place(0, 0, (1, 2))
    assert sm.read(folder).points[0, 0].tolist() == [1, 2]


@pytest.mark.skipif(os.name != "posix", reason="Unix permissions")
def test_whoever_may_write_in_the_folder_may_add_to_the_study_and_need_change_no_file(folder):
    folder.chmod(0o777)
    umask = os.umask(0o077)
    try:
        sm.Study.create(folder, sm.Scheme.numbered(2), "A").place(0, 0, (1, 2))
    finally:
        os.umask(umask)
    store = folder / "shapemodel-study"
    assert all(path.stat().st_mode & 7 == (7 if path.is_dir() else 4) for path in [store, *store.rglob("*")])
    before = {path: (path.stat().st_ino, path.read_bytes()) for path in store.rglob("*.json")}
    second = sm.Study.open(folder, "B")
    second.place(0, 0, (3, 4))
    second.calibrate(0, 0.5)
    second.rename_point(0, "apex")
    assert before == {path: (path.stat().st_ino, path.read_bytes()) for path in before}


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can act as a second account")
def test_a_second_account_annotates_in_a_world_writable_folder(folder):
    with tempfile.TemporaryDirectory() as shared:
        shutil.copytree(folder, shared, dirs_exist_ok=True)
        Path(shared).chmod(0o1777)
        sm.Study.create(shared, sm.Scheme.numbered(1), "A").place(0, 0, (1, 2))
        os.seteuid(65534)
        try:
            for observer in "AB":
                sm.Study.open(shared, observer).place(0, 0, (3, 4))
        finally:
            os.seteuid(0)
        assert sm.read(shared).points.tolist() == [[[3, 4]]] * 2


def test_a_full_disk_is_reported_at_once_and_the_work_is_saved_later(study, monkeypatch):
    study.place(0, 0, (1, 2))
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        for image in (0, 1):
            with pytest.raises(SaveError, match="No space"):
                study.place(image, 1, (3, 4))
    assert study.unsaved
    assert np.isfinite(reopened(study).landmarks().points).sum() == 2
    study.place(2, 0, (5, 6))
    assert not study.unsaved
    assert np.isfinite(reopened(study).landmarks().points).sum() == 8
    assert [study.undo().label for _ in range(3)] == ["Place top", "Place left", "Place left"]


def test_unsaved_work_can_be_saved_elsewhere(study, monkeypatch, tmp_path, fill):
    fill(sm.Study.open(study.folder, "B"), [1])
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        with pytest.raises(SaveError):
            study.place(0, 1, (3, 4))
    study.save_as(tmp_path / "rescue")
    study.place(0, 2, (5, 6))
    rescued = sm.Study.open(tmp_path / "rescue", "A")
    assert rescued.images == study.images
    assert rescued.landmarks().points[0, 1:3].tolist() == [[3, 4], [5, 6]]
    assert rescued.all_landmarks().ids == ("b",)
    with pytest.raises(sm.InputError, match="already holds"):
        study.save_as(study.images[0].parent)


def test_a_late_save_keeps_what_another_window_wrote_meanwhile(study, monkeypatch):
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        with pytest.raises(SaveError):
            study.place(0, 0, (3, 4))
    reopened(study).place(0, 0, (55.5, 6))
    study.save()
    assert reopened(study).annotation(0).points[0].tolist() == [55.5, 6]
    assert "top at (3.0, 4.0)" in study.problems[0]


def test_a_read_only_study_opens_and_refuses_to_pretend(study, monkeypatch, add_image):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    study.place(0, 0, (1, 2))
    add_image(study.folder / "e.png", 9)
    monkeypatch.setattr(os, "fsync", refuse)
    locked = reopened(study)
    assert locked.landmarks().points[0, 0].tolist() == [1, 2]
    with pytest.raises(SaveError, match="Read-only"):
        locked.place(4, 0, (1, 2))


def test_read_only_radiographs_can_have_their_study_elsewhere(folder, tmp_path):
    before = sorted(folder.iterdir())
    sm.Study.create(tmp_path / "mine", sm.Scheme.numbered(3), radiographs=folder).place(0, 0, (1, 2))
    assert sm.Study.open(tmp_path / "mine").images == tuple(before) == tuple(sorted(folder.iterdir()))


def test_a_folder_that_is_moved_while_open_is_not_made_anew(study, tmp_path):
    old = study.folder
    shutil.move(old, tmp_path / "moved")
    with pytest.raises(SaveError):
        study.place(0, 0, (1, 2))
    assert not old.exists()


@pytest.mark.parametrize("damage", [b"", b"\0\xff" * 9, b'{"format_version": 2, "cha', b"[]"])
def test_a_damaged_file_is_reported_and_kept_and_costs_one_edit(study, fill, damage, caplog):
    fill(study, [0, 1])
    (path := newest_file(study)).write_bytes(damage)
    after = reopened(study)
    assert path.name in after.problems[0]
    assert "damaged" in caplog.text
    assert [after.annotation(image).n_settled for image in (0, 1)] == [4, 3]
    assert "damaged" in sm.Dataset.read(study.folder).notes[0]
    after.place(1, 3, (1, 2))
    assert (path.read_bytes(), reopened(study).finished().shapes.ids) == (damage, ("a", "b"))


def test_the_intact_lines_of_a_damaged_file_are_used(study):
    study.import_landmarks(sm.Landmarks(np.full((3, 4, 2), 7.5), ids="abc"))
    lines = (path := newest_file(study)).read_bytes().splitlines(keepends=True)
    first, second, _ = (at for at, line in enumerate(lines) if b"7.5" in line)
    lines[first], lines[second] = lines[first][:50] + b"\n", lines[second].replace(b"7.5", b"null", 1)
    path.write_bytes(b"".join(lines))
    found = reopened(study).finished()
    assert (found.shapes.ids, found.left_out["b"]) == (("c",), "annotation file damaged")


def test_a_window_keeps_few_files_and_each_stands_alone(study, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    changes = study.folder / "shapemodel-study" / "changes"
    for click in range(500):
        study.place(click % 4, 0, (click, 1))
    assert len(list(changes.iterdir())) == 5
    for path in set(changes.iterdir()) - {newest_file(study)}:
        path.unlink()
    assert reopened(study).landmarks().points[:, 0, 0].tolist() == [496, 497, 498, 499]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.data())
def test_any_wrong_value_in_a_file_gives_a_result_or_a_refusal(study, data):
    study.place(0, 0, (1, 2))
    study.calibrate(0, 0.5)
    path = newest_file(study)
    original = path.read_bytes()
    holder = stored = json.loads(original)
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = keys[data.draw(st.integers(0, 99)) % len(keys)]
        if not (holder[key] and isinstance(holder[key], dict | list)) or data.draw(st.integers(0, 4)) == 4:
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, "x", -1, 1e400, [], {}, [[1]], {"a": 1}, True]))
    path.write_text(json.dumps(stored))
    try:
        after = reopened(study)
        assert not np.isinf(after.landmarks().points).any()
        assert all(isinstance(problem, str) for problem in after.problems)
    except sm.InputError as error:
        assert "shapemodel-study" in str(error)
    finally:
        path.write_bytes(original)


@pytest.mark.parametrize("name", ["study.json", "changes/other.json"])
def test_a_newer_format_is_refused_by_name(study, name):
    (study.folder / "shapemodel-study" / name).write_text('{"format_version": 7}')
    with pytest.raises(sm.InputError, match="version 7"):
        reopened(study)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("{")])
def test_a_damaged_or_lost_index_costs_nothing_and_is_made_again(study, fill, harm):
    fill(study, [1])
    study.rename_point("top", "apex")
    harm(index := study.folder / "shapemodel-study" / "study.json")
    after = reopened(study)
    assert (after.finished().shapes.ids, after.scheme.names[0], after.problems) == (("b",), "apex", [])
    after.place(0, 0, (1, 2))
    assert json.loads(index.read_text()) == {"format_version": 2}


def test_creating_a_study_again_erases_nothing(study, fill):
    fill(study, [0])
    with pytest.raises(sm.InputError, match="already holds"):
        sm.Study.create(study.folder, sm.Scheme.numbered(2))
    store = study.folder / "shapemodel-study"
    for path in (study.folder, store, store / "study.json"):
        assert_array_equal(sm.Study.open(path).landmarks().points, study.landmarks().points)


def test_proposals_stay_apart_from_placed_points_and_from_models(study):
    study.place(0, 0, (1, 2))
    study.skip(0, 1)
    study.remove(0, 2)
    study.propose(0, np.full((4, 2), 9.0))
    after = reopened(study)
    assert after.annotation(0).states == (State.PLACED, State.SKIPPED, State.REMOVED, State.PROPOSED)
    assert np.isfinite(after.landmarks().points).sum() == 2
    assert after.finished().left_out["a"] == "proposals not accepted"
    after.accept(0)
    assert_array_equal(after.landmarks().points[0, :, 0], [1, np.nan, np.nan, 9])
    after.undo()
    assert after.annotation(0).states[3] is State.PROPOSED


def test_every_point_can_be_placed_whatever_its_state_and_its_origin_is_recorded(study):
    study.propose(0, [[np.nan, np.nan], [5, 5], [6, 6], [7, 7]])
    study.skip(0, 3)
    for point in (0, 1, 3):
        study.place(0, point, (1, point))
    study.accept(0)
    origins = [mark.origin for mark in reopened(study).annotation(0).marks]
    assert origins == ["clicked", "corrected", "accepted", "clicked"]


@pytest.mark.parametrize(
    ("image", "point", "position"),
    [("z.png", 0, (1, 1)), (4, 0, (1, 1)), (0, 4, (1, 1)), (0, -1, (1, 1)), (0, "nose", (1, 1))]
    + [(0, 0, bad) for bad in [(np.nan, 1), (1, np.inf), (1, 2, 3), "12", None, 5]],
)
def test_a_bad_edit_is_refused_and_changes_nothing(study, image, point, position):
    with pytest.raises(sm.InputError):
        study.place(image, point, position)
    assert study.undo() is None
    assert np.isnan(reopened(study).landmarks().points).all()
