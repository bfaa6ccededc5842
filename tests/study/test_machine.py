"""Any run of edits, undo and reopening agrees with a plain dictionary."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from numpy.testing import assert_array_equal
from PIL import Image

import napari_shapemodel as sm

images = st.integers(0, 2)
choices = st.integers(0, 20)
positions = st.tuples(st.floats(0, 9), st.floats(0, 9))


class Annotating(RuleBasedStateMachine):
    """The model is (names, points, originals, sides). `names` maps a point's identity to its name."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.files = [f"{image}.png" for image in range(3)]
        for image, name in enumerate(self.files):
            Image.fromarray(np.full((10, 10), image, dtype=np.uint8)).save(self.folder / name)
        self.study = sm.Study.create(self.folder, sm.Scheme(("a", "b", "c")))
        self.state = {"names": {0: "a", 1: "b", 2: "c"}, "points": {}, "originals": {}, "left": frozenset()}
        self.past, self.future, self.serial = [], [], 3

    def teardown(self):
        shutil.rmtree(self.folder)

    def record(self, **changes):
        self.past.append(self.state)
        self.state, self.future = self.state | changes, []

    def point(self, choice):
        names = self.state["names"]
        return list(names.items())[choice % len(names)]

    def set_point(self, image, identity, position):
        originals = {key: at for key, at in self.state["originals"].items() if key != (image, identity)}
        self.record(points=self.state["points"] | {(image, identity): position}, originals=originals)

    def fresh_name(self):
        self.serial += 1
        return f"n{self.serial}"

    @rule(image=images, choice=choices, position=positions)
    def place(self, image, choice, position):
        identity, name = self.point(choice)
        self.study.place(self.files[image], name, position)
        self.set_point(image, identity, position)

    @rule(image=images, choice=choices, skip=st.booleans())
    def take_off(self, image, choice, skip):
        identity, name = self.point(choice)
        (self.study.skip if skip else self.study.remove)(self.files[image], name)
        self.set_point(image, identity, (np.nan, np.nan))

    @rule(image=images, position=positions)
    def propose(self, image, position):
        self.study.propose(self.files[image], [position] * len(self.state["names"]))

    @rule(choice=choices)
    def rename_point(self, choice):
        (identity, name), new = self.point(choice), self.fresh_name()
        self.study.rename_point(name, new)
        self.record(names=self.state["names"] | {identity: new})

    @rule()
    def add_point(self):
        name = self.fresh_name()
        self.study.set_scheme(sm.Scheme((name, *self.study.scheme.names)))
        self.record(names={self.serial: name} | self.state["names"])

    @precondition(lambda self: len(self.state["names"]) > 1)
    @rule(choice=choices)
    def remove_point(self, choice):
        names = dict(self.state["names"])
        del names[self.point(choice)[0]]
        self.study.set_scheme(sm.Scheme(tuple(names.values())))
        self.record(names=names)

    @rule(image=images)
    def turn_over(self, image):
        self.study.set_side(self.files[image], "right" if image in self.state["left"] else "left")
        self.record(left=self.state["left"] ^ {image})

    @rule()
    def slide(self):
        shapes = self.study.landmarks()
        self.study.apply(shapes.replace(points=shapes.points + 1))
        points, names = self.state["points"], self.state["names"]
        if before := {key: at for key, at in points.items() if key[1] in names and np.isfinite(at[0])}:
            moved = {key: (x + 1, y + 1) for key, (x, y) in before.items()}
            self.record(points=points | moved, originals=before | self.state["originals"])

    @rule()
    def restore(self):
        self.study.restore_clicks()
        if self.state["originals"]:
            self.record(points=self.state["points"] | self.state["originals"], originals={})

    @rule()
    def undo(self):
        assert (self.study.undo() is not None) == bool(self.past)
        if self.past:
            self.future.append(self.state)
            self.state = self.past.pop()

    @rule()
    def redo(self):
        assert (self.study.redo() is not None) == bool(self.future)
        if self.future:
            self.past.append(self.state)
            self.state = self.future.pop()

    @rule(renamed=st.none() | images)
    def reopen(self, renamed):
        if renamed is not None:
            new = f"{self.fresh_name()}.png"
            self.files[renamed] = (self.folder / self.files[renamed]).rename(self.folder / new).name
        self.study, self.past, self.future = sm.Study.open(self.folder), [], []

    @invariant()
    def memory_and_disk_match_the_model(self):
        names, points = self.state["names"], self.state["points"]
        for shapes in (self.study.landmarks(), sm.Study.open(self.folder).landmarks()):
            order = [self.files.index(path.name) for path in shapes.images]
            expected = [[points.get((image, each), (np.nan, np.nan)) for each in names] for image in order]
            assert shapes.scheme.names == tuple(names.values())
            assert_array_equal(shapes.points, expected)
            assert shapes.mirrored.tolist() == [image in self.state["left"] for image in order]


TestAnnotating = Annotating.TestCase
TestAnnotating.settings = settings(max_examples=20, stateful_step_count=30)
