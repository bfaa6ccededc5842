"""What is open in one viewer: the shapes, the specimen on show, the model and the study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from napari.components import ViewerModel
from numpy.typing import ArrayLike
from psygnal import Signal, SignalInstance

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph import Radiograph
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.plugin.history import History, State, same_geometry
from napari_shapemodel.plugin.jobs import Job, Jobs
from napari_shapemodel.plugin.layers.canvas import Canvas
from napari_shapemodel.plugin.layers.radiographs import Radiographs
from napari_shapemodel.plugin.layers.specimen import SpecimenView
from napari_shapemodel.plugin.study_link import SKIPPED, StudyLink
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study.exchange import Selection
from napari_shapemodel.study.study import Study

_Result = TypeVar("_Result")
_READING_IMAGE = "Reading the radiograph"
_SESSIONS: WeakValueDictionary[int, "Session"] = WeakValueDictionary()
OPENING = "Opening the data"


def session_of(viewer: ViewerModel) -> "Session":
    """The viewer's one session. It lasts as long as the viewer, so closing the dock loses nothing."""
    viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands widgets a proxy
    if (session := _SESSIONS.get(id(viewer))) is None:
        session = _SESSIONS[id(viewer)] = Session(viewer)
    return session


class Session:
    """The state that all sections share. Use it from the interface thread only.

    Attributes
    ----------
    shapes, source, left_out, notes
        The data, their name, why each specimen that is not among them was left out, and what to know of them.
    edited, set_aside
        Whether a file's points were changed and not saved, and such data that others have replaced.
    index, to_canvas
        The current specimen, and the map from its numbers to the canvas (None until it is on show).
    model, model_is_loaded
        A fitted model is dropped when the data change. One loaded from a file stays, to score new data.
    fit_options
        The keyword arguments of `fit` that the panel is set to.
    instance
        (n_points, n_dims) The shape that the sliders show, in the current specimen's numbers, or None.
    mode, reach
        The mode last touched, and how many standard deviations its fan and animation reach.
    """

    changed = Signal()
    """Anything but `instance` and `status` has changed."""
    shapes_changed = Signal()
    """Results computed from the shapes are out of date."""
    model_changed = Signal()
    annotating_changed = Signal()
    instance_changed = Signal()
    drawing = Signal()
    """The specimen is on show. Layers that no listener draws now are hidden."""
    status_changed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self.canvas = Canvas(viewer, self._soon)
        self.jobs = Jobs()
        self.shapes: Landmarks | None = None
        self.source = ""
        self.left_out: Mapping[str, str] = {}
        self.notes: Sequence[str] = ()
        self.edited = False
        self.set_aside: list[tuple[Landmarks, str]] = []
        self.annotating = False
        self.index = 0
        self.to_canvas: Affine | None = None
        self.model: ShapeModel | None = None
        self.model_is_loaded = False
        self.fit_options: dict[str, Any] = {}
        self.instance: Floats | None = None
        self.mode, self.reach = 0, 3.0
        self.status, self.status_is_error = "", False
        self.dock: Any = None
        self._radiographs = Radiographs()
        self._history = History()
        self._excluded: Mapping[str, str] = {}
        self._link: StudyLink | None = None
        self.view = SpecimenView(self)

    @property
    def study(self) -> Study | None:
        return None if self._link is None else self._link.study

    @property
    def read_everyone(self) -> Callable[[], Landmarks | None]:
        """For a job to call: all observers' points in the study that is open now, if there is one."""
        return (lambda: None) if self._link is None else self._link.everyone

    @property
    def has_unsaved_work(self) -> bool:
        """Whether a study's edits are only in memory, because saving them failed."""
        return self.study is not None and self.study.unsaved and bool(self.study.history.done)

    def say(self, text: str, error: bool = False) -> None:
        """Put plain text on the status line."""
        self.status, self.status_is_error = text, error
        self.status_changed.emit()

    def refuse(self, error: InputError) -> None:
        self.say(str(error), error=True)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Show an `InputError` from the enclosed code on the status line."""
        try:
            yield
        except InputError as error:
            self.refuse(error)

    def run(
        self,
        label: str,
        work: Callable[[], _Result],
        on_done: Callable[[_Result], object] = lambda result: None,
        *,
        on_error: Callable[[InputError], object] | None = None,
        stale_on: Sequence[SignalInstance] | None = None,
        quiet: bool = False,
    ) -> None:
        """Call `work` on another thread, then `on_done` with its result on this one.

        The job is cancelled by another of the same `label` and by the signals in `stale_on`: by default,
        when the shapes change or may do so. A refusal goes to `on_error`, by default the status line.
        """
        stale_on = [self.shapes_changed, self.annotating_changed] if stale_on is None else stale_on
        if not quiet:
            self.say("")
        self.jobs.start(Job(label, on_done, on_error or self.refuse, stale_on, quiet), work)

    def open(self, shapes: Landmarks, source: str, notes: Sequence[str] = ()) -> None:
        """Replace the data, and close the study if one is open."""
        if self.has_unsaved_work:
            raise InputError("Some of the study is not on disk yet; save it in the Annotate tab first.")
        self._start_over(None, source)
        self.notes = notes
        self.index = int(np.isfinite(shapes.points[:100]).any(axis=(1, 2)).argmax())  # not an empty one
        self._set_shapes(shapes, {})
        self.set_annotating(False)

    def open_study(self, study: Study, source: str) -> None:
        """Take the data from a study's finished images."""
        self._start_over(study, source)
        self._set_shapes(None, {})
        if not self.annotating:
            self._read_study()

    def set_annotating(self, annotating: bool) -> None:
        """Hand the canvas to the annotator, or take it back along with the study's latest points."""
        if annotating == self.annotating:
            return
        self.annotating, self.to_canvas = annotating, None
        self.jobs.cancel(_READING_IMAGE)
        with self.canvas.redrawing():
            self.annotating_changed.emit()
        if not annotating and self.study is not None:
            self.view.reframe()
            self._read_study()
        self.go_to(self.index)

    def edit(self, shapes: Landmarks, label: str) -> None:
        """Change the data in one step that can be undone. A study is changed on disk too."""
        if self.shapes is None or self.annotating or self.jobs.is_running(OPENING):
            raise InputError("The data are changing; wait for them, and try again.")
        step = self._history.record(label, self._state)
        if self._link is not None:
            self._await_write(self._link.apply(shapes, label, step))
        elif shapes.points is not self.shapes.points:
            self.edited = True
        self._set_shapes(shapes, self.left_out)

    def leave_out(self, indices: Sequence[int], reason: str) -> None:
        """Drop specimens from the analysis, in one step that can be undone. No file is changed."""
        assert self.shapes is not None
        if len(set(indices)) == len(self.shapes):
            raise InputError("That would leave out every specimen; keep at least one.")
        self._history.record("Leave out", self._state)
        self.index -= sum(index < self.index for index in set(indices))  # the same specimen stays on show
        reasons = {self.shapes.ids[index]: reason for index in indices}
        self._excluded = {**self._excluded, **reasons}
        self._set_shapes(self.shapes.without(list(indices)), {**self.left_out, **reasons})

    @property
    def can_bring_back(self) -> bool:
        """Whether some of a study's finished images are left out."""
        return self._link is not None and (bool(self._excluded) or SKIPPED in self.left_out.values())

    def bring_back(self) -> None:
        """Use all of the study's finished images, also those with skipped points."""
        assert self._link is not None
        self._link.keep_skipped, self._excluded = True, {}
        self._read_study()

    @property
    def undo_label(self) -> str:
        return self._history.done[-1].label if self._history.done else ""

    @property
    def redo_label(self) -> str:
        return self._history.undone[-1].label if self._history.undone else ""

    def undo(self) -> None:
        self._travel(forwards=False)

    def redo(self) -> None:
        self._travel(forwards=True)

    def set_model(self, model: ShapeModel | None, loaded: bool = False) -> None:
        self.model, self.model_is_loaded, self.instance = model, loaded, None
        self.model_changed.emit()
        self.redraw()

    def set_instance(self, points: Floats | None) -> None:
        self.instance = points
        self.instance_changed.emit()

    def go_to(self, index: int, point: int | None = None) -> None:
        """Show a specimen on its radiograph; with `point`, ring that point and bring it to the centre."""
        self.index = 0 if self.shapes is None else min(max(int(index), 0), len(self.shapes) - 1)
        self.to_canvas = self.instance = None
        if not self.annotating:
            self.jobs.cancel(_READING_IMAGE)
            self.view.show(point)
        if self.to_canvas is None:
            self.changed.emit()

    def redraw(self) -> None:
        """Have the specimen and everything on it drawn afresh."""
        if not self.annotating:
            with self.canvas.redrawing():
                if self.to_canvas is not None:
                    self.drawing.emit()
        self.changed.emit()

    def show_radiograph(
        self,
        path: Path | None,
        on_shown: Callable[[Radiograph | None], object],
        *,
        spacing: ArrayLike | None = None,
        ahead: Sequence[Path] = (),
        n_dims: int = 2,
    ) -> None:
        """Put a radiograph, or none, on the canvas, at once if it was read `ahead`, and then call `on_shown`.

        `spacing` is (x, y) in mm, by default the file's. If the file is refused, `on_shown` gets None.
        """

        def after(change: Callable[[], None], then: Callable[[], object]) -> None:
            before = list(self.viewer.layers)
            change()
            if list(self.viewer.layers) == before:
                then()
            else:  # adding or removing a layer has used up this turn
                self._soon(_READING_IMAGE, then)

        def show(radiograph: Radiograph | None) -> None:
            size = radiograph.spacing if radiograph is not None and spacing is None else spacing
            after(lambda: self.canvas.show_radiograph(radiograph, size, n_dims), lambda: on_shown(radiograph))

        def fail(error: InputError) -> None:
            self.refuse(error)
            show(None)

        def read() -> None:
            if path is None:
                show(None)
            elif (reading := self._radiographs.fetch(path, ahead)).done() and not reading.exception():
                show(reading.result())
            else:
                self.run(_READING_IMAGE, reading.result, show, on_error=fail, stale_on=[], quiet=True)

        self.jobs.cancel(_READING_IMAGE)
        with self.refusals():
            after(lambda: self.canvas.use_dims(n_dims), read)

    def _soon(self, label: str, action: Callable[[], object]) -> None:
        """Call `action` once the window has caught up."""
        if hasattr(self.viewer, "window"):
            self.run(label, lambda: None, lambda _: action(), stale_on=[], quiet=True)
        else:
            action()

    def _start_over(self, study: Study | None, source: str) -> None:
        self.jobs.cancel(OPENING)
        if self.edited and self.shapes is not None:
            self.set_aside.insert(0, (self.shapes, self.source))
            self.edited = False
        self._link = None if study is None else StudyLink(study)
        self.source, self.index, self.notes, self._excluded = source, 0, (), {}
        self.fit_options.pop("allow_mirrored", None)
        if self.model is not None and not self.model_is_loaded:
            self._drop_model()
        self._history = History()
        self._radiographs.clear()
        self.view.reframe()
        self.say("")

    def _set_shapes(self, shapes: Landmarks | None, left_out: Mapping[str, str]) -> None:
        before, self.shapes, self.left_out = self.shapes, shapes, left_out
        self.to_canvas = None
        if shapes is not None:
            self.index = min(self.index, len(shapes) - 1)
        if self.model is not None and not self.model_is_loaded and not same_geometry(before, shapes):
            self.say("The data have changed; fit the model again.")
            self._drop_model()
        self.shapes_changed.emit()
        self.go_to(self.index)

    def _drop_model(self) -> None:
        self.model = self.instance = None
        self.model_changed.emit()

    def _read_study(self) -> None:
        assert self._link is not None

        def take(found: Selection) -> None:
            self._history = History()
            self.notes = found.notes
            self._set_shapes(found.shapes if len(found.shapes) else None, found.left_out)

        def fail(error: InputError) -> None:
            self._set_shapes(None, {})
            self.refuse(error)

        self._history = History()
        read = self._link.read(self._excluded)
        self.run(OPENING, read.result, take, on_error=fail, stale_on=[self.annotating_changed])

    def _await_write(self, write: Future[object]) -> None:
        def fail(error: InputError) -> None:
            if self._link is not None:
                self._read_study()
            self.refuse(error)

        self.run(f"Storing edit {id(write)}", write.result, on_error=fail, stale_on=[], quiet=True)

    @property
    def _state(self) -> State:
        return State(self.shapes, self.left_out, self._excluded)

    def _travel(self, forwards: bool) -> None:
        if moved := self._history.travel(self._state, forwards):
            step, (shapes, left_out, self._excluded) = moved
            if self._link is not None:
                self._await_write((self._link.redo if forwards else self._link.undo)(step))
            self._set_shapes(shapes, left_out)
