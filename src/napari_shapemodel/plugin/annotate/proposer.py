"""Proposals while annotating: learnt in the background from this observer's finished images."""

from typing import TYPE_CHECKING

import numpy as np
from psygnal import Signal

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.models.posterior import ShapePrior
from napari_shapemodel.plugin.annotate.state import AnnotationState, Tool
from napari_shapemodel.plugin.session import Session
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study import guide
from napari_shapemodel.study.records import State

if TYPE_CHECKING:
    from napari_shapemodel.finder.assistant import Assistant

FROM_IMAGE, FROM_CLICKS, OFF = SOURCES = ("Propose from image", "Propose from clicks", "No proposals")
_PRIOR, _LEARNING, _PROPOSING, _AHEAD = "Learning the shape", "Learning", "Proposing", "Proposing ahead"
_SORTING, _IMPROVING = "Sorting by doubt", "Learning from the other images"


class Proposer:
    """Keeps the `offer` for the image on show up to date."""

    presented = Signal(object)
    """The first proposal for an untouched image has come, with these (n_points, 2) points."""
    reordered = Signal()
    """The images are in a new order, and the user is waiting to see the first."""

    def __init__(self, session: Session, state: AnnotationState) -> None:
        self._session, self._state = session, state
        self.source = FROM_IMAGE
        self.doubts: dict[int, float] = {}
        self._assistant: Assistant | None = None
        self._prior: ShapePrior | None = None
        self._scheme: Scheme | None = None
        self._accepted = 0.0
        self._behind = False
        self._failure = ""

    @property
    def ready(self) -> bool:
        """Whether points can be found in an image."""
        return self._assistant is not None and self._assistant.ready

    @property
    def summary(self) -> str:
        if self.source == OFF:
            return ""
        sentences = []
        if self.source == FROM_IMAGE and self._assistant is not None and self.ready:
            sentences.append(self._assistant.summary)
            if self._accepted and self._assistant.n_images > 1:  # those agree with the finder by construction
                sentences.append(f"Expect more: {self._accepted:.0%} of the points are its own proposals.")
        else:
            clicks = sum(not step.ends for step in self._state.study.protocol.steps)
            if self._prior is not None and clicks >= guide.FEWEST_CLICKS:
                sentences.append("Proposals appear after three clicks.")
            elif self.source == FROM_CLICKS:
                sentences.append("This needs three landmarks and a finished image.")
            elif self._prior is None and not self._state.worklist.finished:
                sentences.append("Finish an image, and the next is proposed.")
        learning = "Learning…" if self._session.jobs.is_running(_LEARNING) else ""
        return " ".join(filter(None, [*sentences, self._failure, learning]))

    def reset(self) -> None:
        """Forget all that was learnt, for another observer, sitting or set of points."""
        for label in (_PRIOR, _LEARNING, _PROPOSING, _AHEAD, _SORTING, _IMPROVING):
            self._session.jobs.cancel(label)
        self._assistant = self._prior = self._state.offer = None
        self.doubts, self._behind, self._failure = {}, True, ""

    def set_source(self, source: str) -> None:
        self.source, self._state.offer, self._behind = source, None, True
        self._session.jobs.cancel(_LEARNING)
        self._session.jobs.cancel(_IMPROVING)
        self.learn()
        self.propose()
        self._state.show()

    def edited(self, everywhere: bool = False) -> None:
        state = self._state
        if state.study.scheme.bare != self._scheme:
            self.reset()
            self._scheme = state.study.scheme.bare
        self._behind |= everywhere or state.finished

    def leave(self) -> None:
        """Drop the last image's offer. Its points are final for now, so this is the time to learn."""
        self._state.offer = None
        self._session.jobs.cancel(_PROPOSING)
        self.learn()

    def learn(self) -> None:
        state, session = self._state, self._session
        if not self._behind or self.source == OFF or state.tool is Tool.DEFINE:
            return
        self._behind, study = False, state.study

        def work() -> tuple[Landmarks, ShapePrior | None, float]:
            shapes = guide.training_set(study)
            return shapes, guide.shape_prior(shapes), guide.accepted_share(shapes)

        def done(result: tuple[Landmarks, ShapePrior | None, float]) -> None:
            shapes, self._prior, self._accepted = result
            self._failure = ""
            if not len(shapes):
                session.jobs.cancel(_LEARNING)
                self._assistant = None
            elif self.source == FROM_IMAGE:
                self._learn_finder(shapes)
            self._on_learnt()

        session.jobs.run(_PRIOR, work, done, on_error=self._fail, quiet=True)

    def propose(self) -> None:
        """Fit the proposals to the points that are placed by now."""
        state, prior = self._state, self._prior
        self._session.jobs.cancel(_PROPOSING)
        if not state.active or self.source == OFF or state.finished or state.exclusion:
            return
        study, position, stored, mirrored = state.study, state.position, state.stored, state.mirrored
        taken = [other.points for other in state.others]
        assistant = self._assistant if self.ready and self.source == FROM_IMAGE else None
        untouched = stored.has(State.EMPTY, State.PROPOSED).all()
        if State.PROPOSED in stored.states and untouched:
            assistant = prior = None  # imported proposals stand until one is corrected

        def work() -> guide.Offer | None:
            if assistant is None:
                return None if prior is None else guide.completed(prior, study, position, stored.structure)
            found = assistant.propose(study.images[position], guide.pins(stored), mirrored, taken)
            if found.absent and study.structures:
                return None
            return guide.Offer(
                stored.protocol.scheme,
                found.points,
                found.covariances,
                tuple(map(int, found.doubtful_points)),
                True,
                found.doubtful,
            )

        def done(offer: guide.Offer | None) -> None:
            is_first, self._state.offer = self._state.offer is None, offer
            if state.active:
                if offer is None and assistant is not None:
                    self._session.status.say(
                        "Nothing else here looks like this structure. Click its points, or press Absent."
                    )
                if is_first and offer is not None and untouched:
                    self.presented.emit(offer.points)
                    self._propose_ahead(assistant)
                state.show()

        if assistant or prior or self._state.offer:
            self._session.jobs.run(_PROPOSING, work, done, on_error=self._fail, quiet=True)

    def sort_by_doubt(self) -> None:
        """Put the unfinished images first, the most doubtful at the top."""
        state, assistant = self._state, self._assistant
        if assistant is None or not assistant.ready:
            raise InputError("There are no proposals from the images yet; finish one first.")
        study, start = state.study, state.position
        todo = [part for part in study.parts if not study.is_done(*part)]

        def work() -> list[float]:
            return assistant.doubts(
                [study.images[part.position] for part in todo], [study.mirrored(*part) for part in todo]
            )

        def done(doubts: list[float]) -> None:
            rated = (
                (doubt, part.position) for part, doubt in zip(todo, doubts, strict=True) if np.isfinite(doubt)
            )
            self.doubts = {at: doubt for doubt, at in sorted(rated)}  # each image's worst
            state.worklist.order = sorted(range(len(study.images)), key=lambda at: -self.doubts.get(at, -1))
            state.changed.emit()
            if state.active and state.position == start:
                self.reordered.emit()

        self._session.jobs.run(_SORTING, work, done)

    def _learn_finder(self, shapes: Landmarks) -> None:
        if self._session.jobs.is_running(_LEARNING):
            self._behind = True  # starting over at each finished image would never finish
            return
        known = self._assistant

        def work() -> "Assistant":
            from napari_shapemodel.finder.assistant import Assistant

            assistant = known or Assistant()
            if assistant.is_behind(shapes):
                assistant.learn(shapes)
            return assistant

        def done(assistant: "Assistant") -> None:
            self._assistant = assistant
            if self._state.is_open:
                self.learn()
                self._on_learnt()
                self._improve(assistant)

        self._session.jobs.run(_LEARNING, work, done, on_error=self._fail, quiet=True)

    def _improve(self, assistant: "Assistant") -> None:
        """Learn from the unfinished images too. Meanwhile the first finder answers."""
        study, jobs = self._state.study, self._session.jobs
        if not assistant.can_improve or jobs.is_running(_IMPROVING):
            return

        def work() -> bool:
            todo = [part for part in study.parts if not study.is_done(*part)]
            sides = [study.mirrored(*part) if study.known_side(*part) else None for part in todo]
            return assistant.improve([study.images[part.position] for part in todo], sides)

        jobs.run(_IMPROVING, work, lambda _: self._on_learnt(), on_error=self._fail, quiet=True)

    def _on_learnt(self) -> None:
        # Points that the user is already looking over must not move by themselves.
        if self._state.offer is None or not self._state.offer.from_image:
            self.propose()
        self._state.changed.emit()

    def _propose_ahead(self, assistant: "Assistant | None") -> None:
        study, following = self._state.study, self._state.worklist.next_unfinished(self._state.position)
        if assistant is not None and following is not None:
            path, mirrored = (
                study.images[following],
                study.mirrored(following, next(iter(study.structures), None)),
            )
            self._session.jobs.run(
                _AHEAD,
                lambda: assistant.propose(path, {}, mirrored),
                on_error=lambda error: None,
                quiet=True,
            )

    def _fail(self, error: InputError) -> None:
        self._failure = str(error)
        self._state.changed.emit()
