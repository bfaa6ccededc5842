"""Choosing the folder, the observer and the sitting."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from napari_shapemodel.base.errors import InputError, SaveError
from napari_shapemodel.plugin.annotate.editor import Editor
from napari_shapemodel.plugin.annotate.state import AnnotationState
from napari_shapemodel.plugin.session import OPENING, Session
from napari_shapemodel.study.location import observers_of, study_folder
from napari_shapemodel.study.study import FIRST_OBSERVER, Study
from napari_shapemodel.workflow.study_document import StudyDocument


class Opener:
    """Opens studies off the interface thread.

    Attributes
    ----------
    observers
        The names known to the study.
    waiting
        A study's folder, until the user says who is annotating. Guessing could show another's points.
    read_only
        A folder of radiographs in which no study could be started.
    first
        The observer's first sitting.
    duplicates
        The positions of the pairs of images that show the same exposure.
    """

    def __init__(self, session: Session, state: AnnotationState, editor: Editor) -> None:
        self._session, self._state, self._editor = session, state, editor
        self.observers: list[str] = []
        self.waiting: Path | None = None
        self.read_only: Path | None = None
        self.duplicates: list[tuple[int, int]] = []
        self.first: Study | None = None

    def open(
        self,
        folder: Path,
        observer: str | None = None,
        radiographs: Path | None = None,
        structures: Sequence[str] = (),
    ) -> None:
        """Open the study of the radiographs in `folder`, or start one with these `structures`."""
        state = self._state
        self._require_saved()

        def work() -> tuple[list[str], tuple[Study, Study] | None]:
            home = None if radiographs else study_folder(folder)
            if home and structures:
                raise InputError(f"{folder} has a study already; change its structures under Scheme.")
            observers = observers_of(home) if home else []
            if observers and not observer:
                return observers, None
            name = observer or FIRST_OBSERVER
            first = _counted(
                Study.open(home, name) if home else Study.create(folder, None, name, radiographs, structures)
            )
            return observers, (first, _counted(first.resumed()))

        def done(result: tuple[list[str], tuple[Study, Study] | None]) -> None:
            self.observers, sittings = result
            self.waiting, self.read_only = folder if sittings is None else None, None
            if sittings is not None:
                self.first, study = sittings
                self._take(study, study.bookmark or 0)
                if self.observers and study.observer not in self.observers:
                    self._session.status.say(f"{study.observer} is a new observer, with no points yet.")
            state.changed.emit()

        def fail(error: InputError) -> None:
            self.read_only = (radiographs or folder) if isinstance(error, SaveError) else None
            self._session.status.refuse(error)
            state.changed.emit()

        self._session.jobs.run(OPENING, work, done, on_error=fail)

    def continue_as(self, observer: str) -> None:
        """Open the waiting study, or else the open one, for an observer."""
        if not observer.strip():
            raise InputError("Type the observer's name first.")
        self.open(self.waiting or self._state.study.folder, observer)

    def save_elsewhere(self, folder: Path, observer: str | None) -> None:
        if self.read_only is not None:
            self.open(folder, observer, self.read_only)
        else:
            done = f"The study is now kept in {folder}; open that folder next time."
            self._editor.batch(lambda study: study.save_as(folder), lambda _: self._session.status.say(done))

    def _look_for_duplicates(self, study: Study) -> None:
        def done(pairs: list[tuple[Path, Path]]) -> None:
            self.duplicates = [(study.position(first), study.position(second)) for first, second in pairs]
            self._state.changed.emit()

        self.duplicates = []
        self._session.jobs.run("Looking for duplicates", study.duplicates, done, quiet=True)

    def repeat(self) -> None:
        """Annotate the image on show again, in a sitting that knows nothing of the earlier ones."""
        state = self._state
        study, position, structure = state.study, state.position, state.structure
        self._require_saved()

        def done(later: Study) -> None:
            self._take(later, position)
            if study is not self.first:
                study.bookmark = None

        self._session.jobs.run(OPENING, lambda: _counted(study.repeat(position, structure)), done)

    def end_repeat(self) -> None:
        assert self.first is not None
        self._require_saved()
        self._session.document.submit(partial(setattr, self._state.study, "bookmark", None)).result()
        self._take(self.first, self._state.position)

    def _take(self, study: Study, position: int) -> None:
        first = self.first
        assert first is not None
        self._look_for_duplicates(study)
        self._session.open_document(StudyDocument(study), position, annotating=True)
        repeated = () if study is first else range(len(study.images))
        self._state.worklist.to_repeat = {
            at for at in repeated if first.is_done(at) and not first.exclusion(at)
        }
        self._state.changed.emit()

    def _require_saved(self) -> None:
        if self._state.is_open and self._session.document.unsaved:
            raise InputError("Some work is not on disk yet; save it, here or elsewhere, first.")


def _counted(study: Study) -> Study:
    """Work out each image's progress now, while off the interface thread."""
    if not study.images:
        raise InputError(f"{study.radiographs} no longer holds the study's images; put them back.")
    sum(study.annotation(*part).n_settled for part in study.parts)
    study.problems  # noqa: B018
    return study
