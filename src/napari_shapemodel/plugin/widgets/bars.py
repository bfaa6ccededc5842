"""The rows above and below the tabs: the specimen stepper, and the status line."""

from collections.abc import Callable, Sequence

from napari.utils.notifications import show_warning
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QProgressBar, QSlider

from napari_shapemodel.base.history import Edit
from napari_shapemodel.plugin.widgets.controls import Note, set_tip
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.shapes.optional import without_optional


class Stepper(Section):
    """Steps through the specimens, and undoes edits."""

    def build(self) -> None:
        session, need = self.session, self.needs_shapes
        self.previous = self.button("◀", "Show the previous specimen.", lambda: self._step(-1), need)
        self.next = self.button("▶", "Show the next specimen.", lambda: self._step(1), need)
        self.slider = self.control(QSlider(Qt.Orientation.Horizontal), "Drag to choose a specimen.", need)
        self.slider.valueChanged.connect(self.guarded(lambda: session.go_to(self.slider.value())))
        self.undo = self.button(
            "Undo",
            "Take back the last change to the data, in whichever tab it was made.",
            lambda: self._travel(session.undo, session.document.history.done, "Undid"),
            lambda: None if session.document.history.done else "There is nothing to undo.",
        )
        self.redo = self.button(
            "Redo",
            "Make the change again.",
            lambda: self._travel(session.redo, session.document.history.undone, "Redid"),
            lambda: None if session.document.history.undone else "There is nothing to redo.",
        )
        for button, width in ((self.previous, 28), (self.next, 28), (self.undo, 50), (self.redo, 50)):
            button.native.setFixedWidth(width)
        self.add(self.previous, self.slider, self.next, self.undo, self.redo)
        self.caption = self.note()

    def refresh(self) -> None:
        shapes, index = self.session.shapes, self.session.index
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, 0 if shapes is None else len(shapes) - 1)
            self.slider.setValue(index)
        if shapes is None:
            self.caption.say("")
            return
        who = f", by {observer}" if (observer := shapes.identity.observers[index]) else ""
        noun = "Annotation" if shapes.identity.has_repeats else "Specimen"
        side = " (mirrored for analysis)" if shapes.mirrored[index] else ""
        gaps = "" if without_optional(shapes.select([index])).complete[0] else " (incomplete)"
        self.caption.say(f"{noun} {index + 1:,} of {len(shapes):,}: {shapes.ids[index]}{who}{side}{gaps}")

    def _step(self, by: int) -> None:
        if (shapes := self.session.shapes) is not None:
            self.session.go_to((self.session.index + by) % len(shapes))

    def _travel(self, move: Callable[[], None], edits: Sequence[Edit], verb: str) -> None:
        label = edits[-1].label
        self.session.status.say(f"{verb}: {label}.")
        move()


class StatusBar(Section):
    """The newest job's progress, and the last message."""

    def build(self) -> None:
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setMaximumHeight(12)
        set_tip(self.bar, "How far the work is. The window stays usable meanwhile.")
        self.cancel = self.button("Cancel", "Stop the work and keep things as they were.", self._cancel)
        self.cancel.native.setFixedWidth(60)
        self.doing = Note()
        self._progress = self.add(self.doing, self.bar, self.cancel)
        self.message = self.note()
        self.session.status.changed.connect(self.refresh)
        self.session.status.changed.connect(self._pass_on)
        self.session.jobs.progressed.connect(self.refresh)

    def refresh(self) -> None:
        jobs = [job for job in self.session.jobs.running if not job.quiet]
        self._progress.setVisible(bool(jobs))
        if jobs:
            self.cancel.native.setVisible(any(job.cancellable for job in jobs))
            step, done, total = jobs[-1].progress
            self.doing.say(f"{step or jobs[-1].label}…")
            self.bar.setRange(0, total)
            self.bar.setValue(done)
        self.message.say(self.session.status.text, self.session.status.is_error)

    def _pass_on(self) -> None:
        """The canvas works on while the dock is closed, and a failure must not go unseen."""
        session = self.session
        if session.status.is_error and hasattr(session.viewer, "window") and not self.isVisible():
            show_warning(session.status.text.replace("<", "‹"))  # napari would take a name for markup

    def _cancel(self) -> None:
        for job in self.session.jobs.running:
            if job.cancellable:
                job.cancel()
        self.session.status.say("Cancelled.")
        self.session.jobs.changed.emit()
