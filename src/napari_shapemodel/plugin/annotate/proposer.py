"""Proposals while annotating: learnt in the background from this observer's finished images."""

from typing import TYPE_CHECKING

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.models.posterior import ShapePrior
from napari_shapemodel.plugin.annotate.tools import Tool
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study import guide
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.records import State

if TYPE_CHECKING:
    from napari_shapemodel.finder.assistant import Assistant
    from napari_shapemodel.plugin.annotate.annotator import Annotator

FROM_IMAGE, FROM_CLICKS, OFF = SOURCES = ("Propose from image", "Propose from clicks", "No proposals")
_PRIOR, _LEARNING, _PROPOSING, _AHEAD = "Learning the shape", "Learning", "Proposing", "Proposing ahead"
_SORTING = "Sorting by doubt"


class Proposer:
    """Keeps the `offer` for the image on show up to date. Offers stay in memory until they are accepted."""

    def __init__(self, annotator: "Annotator") -> None:
        self._annotator = annotator
        self._session = annotator.session
        self.source = FROM_IMAGE
        self.offer: guide.Offer | None = None
        self.doubts: dict[int, float] = {}
        self._assistant: Assistant | None = None
        self._prior: ShapePrior | None = None
        self._keys: tuple[str, ...] = ()
        self._accepted = 0.0
        self._behind = False
        self._failure = ""
        self._combined: tuple[Annotation, guide.Offer, Annotation] | None = None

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
            clicks = sum(not step.ends for step in self._annotator.study.protocol.steps)
            if self._prior is not None and clicks >= guide.FEWEST_CLICKS:
                sentences.append("Proposals appear after three clicks.")
            elif self.source == FROM_CLICKS:
                sentences.append("This needs three landmarks and a finished image.")
            elif not self._annotator.finished:
                sentences.append("Finish an image, and the next is proposed.")
        learning = "Learning…" if self._session.jobs.is_running(_LEARNING) else ""
        return " ".join(filter(None, [*sentences, self._failure, learning]))

    @property
    def doubtful(self) -> list[int]:
        """The proposed points that deserve a look, worst first."""
        states = self._annotator.annotation.states
        return (
            [index for index in self.offer.doubtful if states[index] is State.PROPOSED] if self.offer else []
        )

    def added_to(self, annotation: Annotation) -> Annotation:
        if self.offer is None or annotation.protocol.keys != self._keys:
            return annotation
        if (
            self._combined is None
            or self._combined[0] is not annotation
            or self._combined[1] is not self.offer
        ):
            self._combined = annotation, self.offer, annotation.proposed(self.offer.points)
        return self._combined[2]

    def reset(self) -> None:
        """Forget all that was learnt, for another observer, sitting or set of points."""
        for label in (_PRIOR, _LEARNING, _PROPOSING, _AHEAD, _SORTING):
            self._session.jobs.cancel(label)
        self._assistant = self._prior = self.offer = None
        self.doubts, self._behind, self._failure = {}, True, ""

    def set_source(self, source: str) -> None:
        self.source, self.offer, self._behind = source, None, True
        self._session.jobs.cancel(_LEARNING)
        self.learn()
        self.propose()
        self._annotator.show()

    def edited(self, everywhere: bool = False) -> None:
        annotator = self._annotator
        if annotator.study.protocol.keys != self._keys:
            self.reset()
            self._keys = annotator.study.protocol.keys
        self._behind |= everywhere or annotator.position in annotator.finished

    def leave(self) -> None:
        """Drop the last image's offer. Its points are final for now, so this is the time to learn."""
        self.offer = None
        self._session.jobs.cancel(_PROPOSING)
        self.learn()

    def learn(self) -> None:
        annotator, session = self._annotator, self._session
        if not self._behind or self.source == OFF or annotator.tool is Tool.DEFINE:
            return
        self._behind, study = False, annotator.study

        def work() -> tuple[Landmarks, ShapePrior | None, float]:
            shapes = guide.training_set(study)
            return shapes, guide.shape_prior(shapes), guide.accepted_share(study)

        def done(result: tuple[Landmarks, ShapePrior | None, float]) -> None:
            shapes, self._prior, self._accepted = result
            self._failure = ""
            if not len(shapes):
                session.jobs.cancel(_LEARNING)
                self._assistant = None
            elif self.source == FROM_IMAGE:
                self._learn_finder(shapes)
            self._on_learnt()

        session.run(_PRIOR, work, done, on_error=self._fail, stale_on=[], quiet=True)

    def propose(self) -> None:
        """Fit the proposals to the points that are placed by now."""
        annotator, prior = self._annotator, self._prior
        self._session.jobs.cancel(_PROPOSING)
        if not annotator.active or self.source == OFF or annotator.position in annotator.finished:
            return
        study, position = annotator.study, annotator.position
        stored = study.annotation(position)
        assistant = self._assistant if self.ready and self.source == FROM_IMAGE else None
        untouched = not stored.content.get("points")
        if State.PROPOSED in stored.states and untouched:
            assistant = prior = None  # imported proposals stand until one is corrected

        def work() -> guide.Offer | None:
            if assistant is None:
                return None if prior is None else guide.completed(prior, study, position)
            found = assistant.propose(
                study.images[position], guide.pins(stored), study.side(position) == "left"
            )
            return guide.Offer(
                found.points, found.covariances, tuple(map(int, found.doubtful_points)), True, found.doubtful
            )

        def done(offer: guide.Offer | None) -> None:
            is_first, self.offer = self.offer is None, offer
            if annotator.active:
                if is_first and offer is not None and untouched:
                    annotator.view.present(offer.points)
                    self._propose_ahead(assistant)
                annotator.show()

        if assistant or prior or self.offer:
            self._session.run(_PROPOSING, work, done, on_error=self._fail, stale_on=[], quiet=True)

    def sort_by_doubt(self) -> None:
        """Put the unfinished images first, the most doubtful at the top."""
        annotator, assistant = self._annotator, self._assistant
        if assistant is None or not assistant.ready:
            raise InputError("There are no proposals from the images yet; finish one first.")
        study, start = annotator.study, annotator.position
        todo = [at for at in range(len(study.images)) if at not in annotator.finished]

        def work() -> list[float]:
            return assistant.doubts(
                [study.images[at] for at in todo], [study.side(at) == "left" for at in todo]
            )

        def done(doubts: list[float]) -> None:
            self.doubts = {at: doubt for at, doubt in zip(todo, doubts, strict=True) if np.isfinite(doubt)}
            annotator.sort(sorted(range(len(study.images)), key=lambda at: -self.doubts.get(at, -1)))
            if annotator.active and annotator.position == start:
                annotator.go_to(annotator.order[0])

        self._session.run(_SORTING, work, done, stale_on=[])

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
            if self._annotator.is_open:
                self.learn()
                self._on_learnt()

        self._session.run(_LEARNING, work, done, on_error=self._fail, stale_on=[], quiet=True)

    def _on_learnt(self) -> None:
        # Points that the user is already looking over must not move by themselves.
        if self.offer is None or not self.offer.from_image:
            self.propose()
        self._annotator.changed.emit()

    def _propose_ahead(self, assistant: "Assistant | None") -> None:
        study, following = self._annotator.study, self._annotator.next_unfinished()
        if assistant is not None and following is not None:
            path, mirrored = study.images[following], study.side(following) == "left"
            self._session.run(
                _AHEAD,
                lambda: assistant.propose(path, {}, mirrored),
                on_error=lambda error: None,
                stale_on=[],
                quiet=True,
            )

    def _fail(self, error: InputError) -> None:
        self._failure = str(error)
        self._annotator.changed.emit()
