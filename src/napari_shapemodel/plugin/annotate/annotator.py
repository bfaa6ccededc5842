"""Where the user is in a study: the image, the step, and what the mouse does."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from psygnal import Signal

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph import Radiograph
from napari_shapemodel.plugin.annotate.actions import Actions
from napari_shapemodel.plugin.annotate.input import Input
from napari_shapemodel.plugin.annotate.opening import Opener
from napari_shapemodel.plugin.annotate.proposer import Proposer
from napari_shapemodel.plugin.annotate.tools import Tool
from napari_shapemodel.plugin.annotate.view import AnnotationView
from napari_shapemodel.plugin.session import Session
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.guide import consider_as_reference
from napari_shapemodel.study.ledger import Change
from napari_shapemodel.study.protocol import Step
from napari_shapemodel.study.study import Study

_Result = TypeVar("_Result")
_ANNOTATORS: WeakValueDictionary[int, "Annotator"] = WeakValueDictionary()
_BATCH = "Changing the study"


def annotator_of(session: Session) -> "Annotator":
    """The session's one annotator."""
    if (annotator := _ANNOTATORS.get(id(session))) is None:
        annotator = _ANNOTATORS[id(session)] = Annotator(session)
    return annotator


class Annotator:
    """The state that the Annotate tab and the canvas share. The points themselves are the study's.

    Attributes
    ----------
    position, order, finished
        The image on show, the images in the order in which to visit them, and those that are done.
    step
        What the next click is for; None once the image is finished.
    tool
        If set, it takes the clicks instead, as when defining the scheme or measuring a ruler.
    """

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self.session = session
        self.position = 0
        self.order: list[int] = []
        self.finished: set[int] = set()
        self.step: Step | None = None
        self.tool: Tool | None = None
        self._study: Study | None = None
        self._shown = False
        self._behind = False
        self.opener = Opener(self)
        self.proposer = Proposer(self)
        self.actions = Actions(self)
        self.view = AnnotationView(self)
        self.input = Input(self)
        # A lambda is held strongly, which keeps the annotator alive as long as the session.
        session.annotating_changed.connect(lambda: self._on_annotating())
        session.jobs.changed.connect(self._catch_up)

    @property
    def is_open(self) -> bool:
        return self._study is not None and self.session.study is self._study

    @property
    def study(self) -> Study:
        if self._study is None or not self.is_open:
            raise InputError("Open a folder of radiographs first.")
        return self._study

    @property
    def active(self) -> bool:
        """Whether the canvas shows the image at `position`, and is the annotator's."""
        return self.is_open and self.session.annotating and self._shown

    @property
    def annotation(self) -> Annotation:
        """The image's annotation, with the proposals of the moment."""
        return self.proposer.added_to(self.study.annotation(self.position))

    def unmet(self) -> str | None:
        """Why nothing can be edited just now."""
        if not self.is_open:
            return "Open a folder of radiographs first."
        return "Wait for the study to be changed." if self.session.jobs.is_running(_BATCH) else None

    def open(self, folder: Path, observer: str | None = None) -> None:
        """Open the study of the radiographs in `folder`, or start one."""
        self.opener.open(Path(folder), observer)

    def take(self, study: Study, position: int) -> None:
        """Start to annotate an open study."""
        self._study, self._shown, self.position = study, False, position
        self.order = list(range(len(study.images)))
        self.tool = None if study.scheme.n_points else Tool.DEFINE
        self.proposer.reset()
        self.view.imported = {}
        self.session.open_study(study, study.catalogue.radiographs.name)
        self.view.reframe()
        if self.session.annotating:
            self._on_annotating()
        self.session.set_annotating(True)
        self.opener.look_for_duplicates()

    def go_to(self, position: int) -> None:
        """Show an image, and its first step that is still to do."""
        study = self.study
        if position != self.position:
            self.session.say("")
            if study.scheme.n_points:  # or the first click here would add to the scheme
                self.tool = self.actions.ruler_start = None
        self.position, self._shown = position, False
        if not self.unmet():
            study.catalogue.ledger.refresh(study.annotation(position).document)
            # Merely looking makes no one an observer, but it does put a repeat under way.
            if position != study.bookmark and (position or study.bookmark or study.sitting > 1):
                study.bookmark = position
        self.proposer.leave()
        self.step = self.pending()
        near = [self.neighbour(1), self.next_unfinished(), self.neighbour(-1), self.neighbour(2)]
        self.session.show_radiograph(
            study.images[position],
            self._on_shown,
            spacing=study.spacing(position),
            ahead=[study.images[at] for at in dict.fromkeys(near) if at is not None and at != position],
        )
        if not self._shown:
            self.changed.emit()

    def neighbour(self, distance: int) -> int:
        return self.order[min(max(self.order.index(self.position) + distance, 0), len(self.order) - 1)]

    def next_unfinished(self) -> int | None:
        at, due = self.order.index(self.position), self.opener.to_repeat or range(len(self.order))
        following = self.order[at + 1 :] + self.order[:at]
        return next((each for each in following if each in due and each not in self.finished), None)

    def pending(self, start: Step | None = None) -> Step | None:
        """The first step that is still to do, from `start` on and round again."""
        annotation, steps = self.study.annotation(self.position), self.study.protocol.steps
        at = steps.index(start) if start in steps else 0
        return next((step for step in steps[at:] + steps[:at] if not annotation.is_settled(step)), None)

    def select(self, step: Step | None) -> None:
        self.step = step
        self.view.follow()
        self.show()

    def use(self, tool: Tool | None) -> None:
        self.tool, self.actions.ruler_start = tool, None
        self.step = self.pending()
        self.proposer.learn()
        self.show()

    def sort(self, order: list[int]) -> None:
        self.order = order
        self.changed.emit()

    def show(self) -> None:
        self.view.draw()
        self.changed.emit()

    def commit(self, label: str, annotation: Annotation, also: Iterable[Change] = ()) -> None:
        """Save a changed `annotation` of the image on show. Proposals of the moment are not stored."""
        changes = [change for change in annotation.changes if change.section != "proposals"]
        self.edit(lambda study: study.edit(label, [*also, *changes]), only_here=not also)

    def edit(self, action: Callable[[Study], object], only_here: bool = False) -> None:
        """Make a quick edit, and show the result even if it could not be saved."""
        if unmet := self.unmet():
            raise InputError(unmet)
        before, study = self.step, self.study
        was_pending = before is not None and not self.annotation.is_settled(before)
        self.session.say("")
        try:
            action(study)
        finally:
            consider_as_reference(study, self.position)
            self._count([self.position] if only_here else None)
            stays = before is not None and before.ends and not was_pending and before in study.protocol.steps
            self.step = before if stays else self.pending(before)
            self.proposer.edited()
            if self.step != before:
                self.view.follow()
            self.show()
            self.proposer.propose()  # last, or its thread would hold up the drawing

    def batch(
        self, work: Callable[[Study], _Result], on_done: Callable[[_Result], object] = lambda result: None
    ) -> None:
        """Make an edit of many images off the interface thread."""
        if unmet := self.unmet():
            raise InputError(unmet)
        study = self.study

        def perform() -> _Result:
            try:
                return work(study)
            finally:
                self._behind = True

        self.session.run(_BATCH, perform, on_done, stale_on=[])

    def _catch_up(self) -> None:
        """Show what a batch has changed, whether it ended well, failed or was cancelled too late."""
        if not self.unmet() and self._behind:
            self._behind = False
            self._on_annotating()
            if not self.session.annotating:  # the user has moved on to the model, which read too early
                self.session.open_study(self.study, self.session.source)

    def _count(self, positions: Iterable[int] | None = None) -> None:
        assert self._study is not None
        study = self._study
        if positions is None:
            self.finished = set()
        for at in range(len(study.images)) if positions is None else positions:
            (self.finished.add if study.annotation(at).finished else self.finished.discard)(at)

    def _on_annotating(self) -> None:
        annotating = self.is_open and self.session.annotating
        self.input.listen(annotating)
        if annotating:
            self._count()
            consider_as_reference(self.study, min(self.finished, default=0))
            self.proposer.edited(everywhere=True)
            self.go_to(self.position)
        else:
            self._shown = False
            self.view.reframe()
            self.changed.emit()

    def _on_shown(self, radiograph: Radiograph | None) -> None:
        self._shown = True
        self.view.arrive(radiograph)
        self.show()
        self.proposer.propose()
