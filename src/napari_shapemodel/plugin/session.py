"""What is open in one viewer: the shapes, the specimen on show, the model and the study."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from napari.components import ViewerModel
from numpy.typing import ArrayLike
from psygnal import Signal, SignalInstance

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph import Radiograph
from napari_shapemodel.plugin.jobs import Job, Jobs
from napari_shapemodel.plugin.layers.canvas import Canvas
from napari_shapemodel.plugin.layers.radiographs import Radiographs
from napari_shapemodel.plugin.layers.specimen import SpecimenView
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.landmarks import Landmarks

if TYPE_CHECKING:
    from napari_shapemodel.models.model import ShapeModel
    from napari_shapemodel.study.study import Study

_Result = TypeVar("_Result")
_UNDO_DEPTH = 50
_READING_IMAGE = "Reading the radiograph"
_SESSIONS: WeakValueDictionary[int, "Session"] = WeakValueDictionary()
OPENING = "Opening the data"


@dataclass(frozen=True)
class _Step:
    """The state on the other side of an edit."""

    label: str
    shapes: Landmarks
    left_out: Mapping[str, str]
    in_study: bool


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
    shapes, source, left_out
        The data, their name, and the reason why each specimen that is not among them was left out.
    index, to_canvas
        The current specimen, and the map from its numbers to the canvas (None until it is on show).
    model, model_is_loaded
        A fitted model is dropped when the data change. One loaded from a file stays, to score new data.
    fit_options
        The keyword arguments of `fit` that the panel is set to.
    instance
        (n_points, n_dims) The shape that the sliders show, in the current specimen's numbers, or None.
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
        self.canvas = Canvas(viewer)
        self.jobs = Jobs()
        self.shapes: Landmarks | None = None
        self.source = ""
        self.left_out: Mapping[str, str] = {}
        self.study: Study | None = None
        self.annotating = False
        self.index = 0
        self.to_canvas: Affine | None = None
        self.model: ShapeModel | None = None
        self.model_is_loaded = False
        self.fit_options: dict[str, Any] = {}
        self.instance: Floats | None = None
        self.status, self.status_is_error = "", False
        self.dock: Any = None
        self._radiographs = Radiographs()
        self._undo: deque[_Step] = deque(maxlen=_UNDO_DEPTH)
        self._redo: deque[_Step] = deque(maxlen=_UNDO_DEPTH)
        self._excluded: dict[str, str] = {}
        self.view = SpecimenView(self)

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
        when the shapes change. A refusal goes to `on_error`, by default the status line.
        """
        stale_on = [self.shapes_changed] if stale_on is None else stale_on
        if not quiet:
            self.say("")
        self.jobs.start(Job(label, on_done, on_error or self.refuse, stale_on, quiet), work)

    def open(self, shapes: Landmarks, source: str) -> None:
        """Replace the data, and close the study if one is open."""
        self._start_over(None, source)
        self.set_annotating(False)
        self._set_shapes(shapes, {})

    def open_study(self, study: "Study", source: str) -> None:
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
        self._undo.clear()
        self._redo.clear()
        with self.canvas.redrawing():
            self.annotating_changed.emit()
        if annotating:
            self.jobs.cancel(OPENING)
        elif self.study is not None:
            self._read_study()
        self.go_to(self.index)

    def edit(self, shapes: Landmarks, label: str) -> None:
        """Change the data in one step that can be undone. A study is changed on disk too."""
        if self.study is not None:
            self.study.apply(shapes, label)
        self._record(label, in_study=self.study is not None)
        self._set_shapes(shapes, self.left_out)

    def leave_out(self, indices: Sequence[int], reason: str) -> None:
        """Drop specimens from the analysis, in one step that can be undone. No file is changed."""
        assert self.shapes is not None
        if len(set(indices)) == len(self.shapes):
            raise InputError("That would leave out every specimen; keep at least one.")
        self._record("Leave out", in_study=False)
        reasons = {self.shapes.ids[index]: reason for index in indices}
        self._excluded |= reasons
        self._set_shapes(self.shapes.without(list(indices)), {**self.left_out, **reasons})

    @property
    def undo_label(self) -> str:
        return self._undo[-1].label if self._undo else ""

    @property
    def redo_label(self) -> str:
        return self._redo[-1].label if self._redo else ""

    def undo(self) -> None:
        self._travel(self._undo, self._redo, lambda study: study.undo())

    def redo(self) -> None:
        self._travel(self._redo, self._undo, lambda study: study.redo())

    def set_model(self, model: "ShapeModel | None", loaded: bool = False) -> None:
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
        path: Path,
        on_shown: Callable[[Radiograph | None], object],
        *,
        spacing: ArrayLike | None = None,
        ahead: Sequence[Path] = (),
    ) -> None:
        """Put a radiograph on the canvas, at once if it was read `ahead`, and then call `on_shown`.

        `spacing` is (x, y) in mm, by default the file's. If the file is refused, `on_shown` gets None.
        """

        def show(radiograph: Radiograph | None) -> None:
            own = None if radiograph is None else radiograph.spacing
            self.canvas.show_radiograph(radiograph, own if spacing is None else spacing)
            on_shown(radiograph)

        def fail(error: InputError) -> None:
            self.refuse(error)
            show(None)

        self.stop_reading_radiograph()
        read = self._radiographs.fetch(path, ahead)
        if read.done() and read.exception() is None:
            with self.refusals():
                show(read.result())
        else:
            self.run(_READING_IMAGE, read.result, show, on_error=fail, stale_on=[], quiet=True)

    def stop_reading_radiograph(self) -> None:
        self.jobs.cancel(_READING_IMAGE)

    def _start_over(self, study: "Study | None", source: str) -> None:
        self.jobs.cancel(OPENING)
        self.study, self.source, self.index, self._excluded = study, source, 0, {}
        self._undo.clear()
        self._redo.clear()
        self._radiographs.clear()
        self.view.reframe()
        self.say("")

    def _set_shapes(self, shapes: Landmarks | None, left_out: Mapping[str, str]) -> None:
        before, self.shapes, self.left_out = self.shapes, shapes, left_out
        self.to_canvas = None
        if shapes is not None:
            self.index = min(self.index, len(shapes) - 1)
        if self.model is not None and not self.model_is_loaded and not _same_geometry(before, shapes):
            self.say("The data have changed; fit the model again.")
            self.model = self.instance = None
            self.model_changed.emit()
        self.shapes_changed.emit()
        self.go_to(self.index)

    def _read_study(self) -> None:
        study, excluded = self.study, dict(self._excluded)
        assert study is not None

        def read() -> tuple[Landmarks, Mapping[str, str]]:
            finished = study.finished()
            kept = [name not in excluded for name in finished.shapes.ids]
            return finished.shapes.select(kept), {**finished.left_out, **excluded}

        def take(result: tuple[Landmarks, Mapping[str, str]]) -> None:
            self._set_shapes(result[0] if len(result[0]) else None, result[1])

        def fail(error: InputError) -> None:
            self._set_shapes(None, {})
            self.refuse(error)

        self.run(OPENING, read, take, on_error=fail, stale_on=[])

    def _record(self, label: str, in_study: bool) -> None:
        assert self.shapes is not None
        self._undo.append(_Step(label, self.shapes, self.left_out, in_study))
        self._redo.clear()

    def _travel(self, source: deque[_Step], target: deque[_Step], move: Callable[["Study"], object]) -> None:
        if not source or self.shapes is None:
            return
        if source[-1].in_study and self.study is not None:
            move(self.study)
        step = source.pop()
        target.append(_Step(step.label, self.shapes, self.left_out, step.in_study))
        self._excluded = {name: why for name, why in step.left_out.items() if name not in self.left_out} | {
            name: why for name, why in self._excluded.items() if name in step.left_out
        }
        self._set_shapes(step.shapes, step.left_out)


def _same_geometry(first: Landmarks | None, second: Landmarks | None) -> bool:
    if first is None or second is None:
        return False
    return (first.ids, first.scheme, first.frame) == (second.ids, second.scheme, second.frame) and all(
        getattr(first, name) is getattr(second, name)
        or np.array_equal(getattr(first, name), getattr(second, name), equal_nan=True)
        for name in ("points", "scales", "mirrored")
    )
