"""Three observers on three copies lose no acknowledged point, and end with equal copies."""

import os
import shutil
import tempfile
from itertools import permutations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import napari_shapemodel as sm
from napari_shapemodel.study.ledger import ConflictError

SIDES = ("right", "left")
ANCHORS = {"1": (0.0, 0.0), "5": (40.0, 0.0)}
copies, images, sides = st.integers(0, 2), st.integers(0, 1), st.sampled_from(SIDES)
windows = st.tuples(copies, st.sampled_from("ABC"))
choices = st.integers(0, 5)


class Killed(BaseException):
    pass


class Team(RuleBasedStateMachine):
    """Any observer may have a window on any copy. A point's name begins with its first, however renamed."""

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.homes = [self.root / str(number) for number in range(3)]
        self.homes[0].mkdir()
        for image in range(2):
            Image.fromarray(np.full((50, 50), image, dtype=np.uint8)).save(self.homes[0] / f"{image}.png")
        for home in self.homes[1:]:
            shutil.copytree(self.homes[0], home)
        scheme = sm.Scheme.outline(8, anchors=[0, 4])
        for home in self.homes:
            study = sm.Study.create(home, scheme, structures=SIDES)
            study.set_scheme(study.protocol.with_point("p"))
        self.open, self.serial, self.added = {}, 0, {"p"}
        self.points, self.traces, self.spacings = {}, {}, {}
        self.patch = patch("os.fsync")  # no test can cut the power
        self.patch.start()

    def window(self, window):
        if window not in self.open:
            self.open[window] = sm.Study.open(self.homes[window[0]], window[1])
        return self.open[window]

    def next_number(self):
        self.serial += 1
        return self.serial

    def landmark(self, study, choice):
        names = [name for name in study.scheme.names if name[0] in self.added]
        return names[choice % len(names)]

    def acknowledged(self, edit):
        try:
            edit()
        except ConflictError:
            return False
        return True

    @rule(window=windows, image=images, side=sides, choice=choices)
    def place(self, window, image, side, choice):
        study, position = self.window(window), (self.next_number(), 1)
        name = self.landmark(study, choice)
        if self.acknowledged(lambda: study.place(image, name, position, side)):
            self.points[window[1], image, side, name[0]] = position

    @rule(window=windows, image=images, side=sides, which=images)
    def trace(self, window, image, side, which):
        study, control = self.window(window), (20, self.next_number() / 4)
        annotation = study.annotation(image, side)
        for name, position in ANCHORS.items():
            if np.isnan(annotation.points[index := study.scheme.index(name), 0]):
                annotation = annotation.placed(index, position)
        traced = annotation.traced(study.protocol.stretches[which], [control])
        if self.acknowledged(lambda: study.store(image, traced, "Trace")):
            self.traces[window[1], image, side, which] = control

    @rule(window=windows, image=images)
    def calibrate(self, window, image):
        spacing = self.next_number()
        if self.acknowledged(lambda: self.window(window).calibrate(image, spacing)):
            self.spacings[image] = (spacing, spacing)

    @rule(window=windows, name=st.sampled_from("qrs"))
    def add_point(self, window, name):
        study = self.window(window)
        if not any(other[0] == name for other in study.scheme.names):
            study.set_scheme(study.protocol.with_point(name))
            self.added.add(name)

    @rule(window=windows, choice=choices)
    def rename_point(self, window, choice):
        name = self.landmark(study := self.window(window), choice)
        study.rename_point(name, f"{name[0]}{self.next_number()}")

    @rule(window=windows, choice=choices)
    def move_point_to_the_front(self, window, choice):
        study = self.window(window)
        first = study.scheme.index(self.landmark(study, choice))
        study.set_scheme(study.scheme.select(list(dict.fromkeys([first, *range(study.scheme.n_points)]))))

    @rule(window=windows, which=images, count=st.integers(1, 6))
    def resample(self, window, which, count):
        study = self.window(window)
        study.set_count(study.protocol.stretches[which].points[0], count)

    @rule(window=windows, after=st.booleans())
    def kill(self, window, after):
        """During a save, just before or after its file takes its name."""
        study, replace = self.window(window), os.replace

        def die(source, target):
            (replace if after else shutil.copy)(source, target if after else f"{source}.tmp")
            raise Killed

        with patch("os.replace", die), pytest.raises(Killed):
            study.bookmark = 1
        del self.open[window]

    @rule(window=windows)
    def close(self, window):
        self.open.pop(window, None)

    @rule(source=copies, to=copies, every=st.integers(1, 3))
    def sync(self, source, to, every):
        """The newest file wins. It may stop before all have arrived."""
        for path in sorted(self.homes[source].rglob("*.json"), key=lambda path: path.stat().st_mtime_ns)[
            ::every
        ]:
            other = self.homes[to] / path.relative_to(self.homes[source])
            if not other.exists() or other.stat().st_mtime_ns < path.stat().st_mtime_ns:
                shutil.copy2(path, other)

    def teardown(self):
        try:
            for source, target in permutations(range(3), 2):
                self.sync(source, target, 1)
            self.check()
        finally:
            self.patch.stop()
            shutil.rmtree(self.root)

    def check(self):
        for observer in "ABC":
            study, *others = (sm.Study.open(home, observer) for home in self.homes)
            for other in others:
                assert (other.scheme, other.problems) == (study.scheme, study.problems)
                assert_array_equal(other.landmarks().points, study.landmarks().points)
                assert_array_equal(other.landmarks().scales, study.landmarks().scales)
            assert all("two places" in problem for problem in study.problems)
            assert {image: study.spacing(image) for image in self.spacings} == self.spacings
            index = {name[0]: at for at, name in enumerate(study.scheme.names) if name[0] in self.added}
            assert len(index) == len(self.added) == len(study.protocol.unjoined)
            for (who, image, side, name), position in self.points.items():
                if who == observer:
                    assert tuple(study.annotation(image, side).points[index[name]]) == position
            for (who, image, side, which), control in self.traces.items():
                if who == observer:
                    annotation, stretch = study.annotation(image, side), study.protocol.stretches[which]
                    assert annotation.trace(stretch).controls == (control,)
                    assert_allclose(annotation.points, annotation.traced(stretch, [control]).points)


TestTeam = Team.TestCase
# Shrinking so long a history takes minutes.
TestTeam.settings = settings(
    max_examples=25, stateful_step_count=50, derandomize=True, deadline=None, phases=[Phase.generate]
)
