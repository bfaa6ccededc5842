"""What the annotator's clicks, keys and buttons do."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.plugin.annotate.tools import Tool
from napari_shapemodel.study import handles
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.guide import reference_on
from napari_shapemodel.study.history import Edit
from napari_shapemodel.study.protocol import Step
from napari_shapemodel.study.records import State
from napari_shapemodel.study.study import Study

if TYPE_CHECKING:
    from napari_shapemodel.plugin.annotate.annotator import Annotator

_MOST_QUICK_FILES = 10


class Actions:
    """Each method is one thing that the user can do. A refusal is an `InputError`."""

    def __init__(self, annotator: "Annotator") -> None:
        self._annotator = annotator
        self.snap = False
        self.new_name = ""
        self.ruler_length = 10.0
        self.ruler_start: Floats | None = None

    @property
    def route(self) -> handles.Route | None:
        radiograph = self._annotator.session.canvas.radiograph
        if not self.snap or radiograph is None:
            return None
        from napari_shapemodel.finder.livewire import LiveWire

        return LiveWire(radiograph.pixels).path

    @property
    def tracing(self) -> bool:
        """Whether the step is a stretch whose trace has begun and is not finished."""
        step = self._annotator.step
        trace = step and self._annotator.annotation.trace(step)
        return bool(trace and not trace.done)

    def set_snap(self, snap: bool) -> None:
        self.snap = snap
        for module in ("napari_shapemodel.finder.livewire", "scipy.signal"):  # too slow to load at a click
            self._annotator.session.run(module, partial(import_module, module), stale_on=[], quiet=True)

    def click(self, position: Floats, on: handles.Handle | None = None) -> None:
        annotator, step = self._annotator, self._annotator.step
        self.require_on_image(position)
        if annotator.tool is Tool.DEFINE:
            self._define(position)
        elif annotator.tool is Tool.RULER:
            self._measure(position)
        elif on is not None and self.picks(on):
            annotator.select(on.step)
        elif step is None:
            annotator.session.say("This image is finished. Drag a point to move it, or press Enter to go on.")
        elif self.tracing and on is not None and on.point == step.ends[1]:
            self.confirm()
        else:
            label = ("Trace " if step.ends else "Place ") + annotator.study.protocol.describe(step)
            annotator.commit(label, handles.clicked(annotator.annotation, step, position, self.route))

    def picks(self, handle: handles.Handle) -> bool:
        """Whether a click on `handle` is about that point, and not about placing the current one there."""
        annotator = self._annotator
        return annotator.tool is None and handles.is_meant(annotator.annotation, handle, annotator.step)

    def require_on_image(self, position: Floats) -> None:
        radiograph = self._annotator.session.canvas.radiograph
        if radiograph is None:
            raise InputError("This image could not be read; replace the file, or go on to the next.")
        if (position < -0.5).any() or (position > np.array(radiograph.shape[::-1]) - 0.5).any():
            raise InputError("That is outside the radiograph; skip a point that is not on it.")

    def confirm(self) -> None:
        """Finish whatever is at hand: the scheme, a trace, a step's proposal, or the image."""
        annotator, step = self._annotator, self._annotator.step
        annotation = annotator.annotation
        if annotator.tool is not None:
            annotator.use(None)
        elif step is None:
            self.next_unfinished()
        elif annotation.is_settled(step):
            annotator.select(annotator.pending(step))
        elif annotation.has(State.PROPOSED)[list(step.points)].any():
            annotator.commit("Accept", annotation.accepted([*step.ends, *step.points]))
        elif self.tracing:
            annotator.commit("Finish the trace", self._oriented(handles.closed(annotation, step, self.route)))
        else:
            raise InputError("There is nothing to confirm yet; click on the image, or skip this step.")

    def accept_all(self) -> None:
        annotator = self._annotator
        if State.PROPOSED not in annotator.annotation.states:
            raise InputError("There are no proposals on this image.")
        annotator.commit("Accept all", annotator.annotation.accepted())
        if annotator.position in annotator.finished:
            self.next_unfinished()

    def skip(self) -> None:
        self._annotator.commit("Skip", self._annotator.annotation.skipped(self._step().points))

    def delete(self, on: handles.Handle | None = None) -> None:
        """Remove what is under the mouse, or else the last click of an open trace, or else the step."""
        annotator, annotation = self._annotator, self._annotator.annotation
        if on is None and self.tracing and (clicks := len(annotation.knots(self._step())) - 2):
            on = handles.Handle(self._step(), None, clicks - 1)
        if on is None or on.new:
            annotator.commit("Remove", annotation.removed((on.step if on else self._step()).points))
        else:
            annotator.commit("Remove", on.deleted(annotation))

    def move_step(self, distance: int) -> None:
        annotator, steps = self._annotator, self._annotator.study.protocol.steps
        if steps:
            at = steps.index(annotator.step) + distance if annotator.step in steps else min(distance, 0)
            annotator.select(steps[at % len(steps)])

    def move_image(self, distance: int) -> None:
        self._annotator.go_to(self._annotator.neighbour(distance))

    def next_unfinished(self) -> None:
        annotator = self._annotator
        if (position := annotator.next_unfinished()) is not None:
            annotator.go_to(position)
        elif annotator.position not in annotator.finished:
            annotator.session.say("This is the last unfinished image.")
        elif annotator.opener.to_repeat:
            annotator.session.say("Every finished image has been repeated. Press End the repeat.")
        else:
            annotator.session.say("Every image is finished. Fit a model in the next tab.")

    def next_doubtful(self) -> None:
        annotator = self._annotator
        if not (doubtful := annotator.proposer.doubtful):
            raise InputError("No proposed point is in doubt.")
        last = annotator.view.visited
        index = doubtful[(doubtful.index(last) + 1) % len(doubtful) if last in doubtful else 0]
        annotator.select(annotator.study.protocol.step_of[index])
        annotator.view.visit(index)

    def escape(self) -> None:
        self._annotator.use(None)

    def undo(self) -> None:
        self._travel(self._annotator.study.history.done, Study.undo, "Undid")

    def redo(self) -> None:
        self._travel(self._annotator.study.history.undone, Study.redo, "Redid")

    def set_side(self, side: str) -> None:
        """Set the image's side, and turn a loop round that was traced to match the other one."""
        annotator = self._annotator
        study, position = annotator.study, annotator.position
        if side != study.side(position):
            change = study.catalogue.change("sides", study.catalogue.key(position), side)
            annotator.commit("Set side", self._oriented(annotator.annotation, flip=-1), [change])

    def _oriented(self, annotation: Annotation, flip: int = 1) -> Annotation:
        guide = reference_on(self._annotator.study, self._annotator.position)
        return annotation if guide is None else handles.oriented(annotation, guide * (flip, 1))

    def _travel(self, edits: list[Edit], move: Callable[[Study], object], verb: str) -> None:
        annotator = self._annotator
        if not edits:
            raise InputError(
                "There is nothing to take back." if move is Study.undo else "There is nothing to redo."
            )
        edit, said = edits[-1], f"{verb}: {edits[-1].label}."
        positions = annotator.study.catalogue.touched(edit.changes)
        if len(positions) > _MOST_QUICK_FILES:
            annotator.batch(move, lambda _: annotator.session.say(said))
            return
        if len(positions) == 1 and positions[0] != annotator.position:
            annotator.go_to(positions[0])
        protocol, keys = annotator.study.protocol, {change.key for change in edit.changes}
        annotator.step = next(
            (step for step in protocol.steps if protocol.keys[step.points[0]] in keys), None
        )
        annotator.edit(move)
        annotator.session.say(said)

    def _define(self, position: Floats) -> None:
        annotator = self._annotator
        protocol = annotator.study.protocol.with_point(self.new_name)
        annotation = replace(annotator.study.annotation(annotator.position), protocol=protocol)
        self.new_name = ""
        annotator.commit(
            f"Add {protocol.scheme.names[-1]}",
            annotation.placed(len(protocol.keys) - 1, position),
            [annotator.study.catalogue.change("protocol", "current", protocol)],
        )

    def _measure(self, position: Floats) -> None:
        annotator, start = self._annotator, self.ruler_start
        if start is None:
            self.ruler_start = position
            annotator.show()
        else:
            annotator.use(None)
            annotator.edit(
                lambda study: study.calibrate_by_ruler(annotator.position, start, position, self.ruler_length)
            )

    def _step(self) -> Step:
        if self._annotator.step is None:
            raise InputError("No point is chosen; click one first.")
        return self._annotator.step
