"""Choosing the folder, the observer and the sitting."""

from pathlib import Path
from typing import TYPE_CHECKING

from napari_shapemodel.base.errors import InputError, SaveError
from napari_shapemodel.plugin.session import OPENING
from napari_shapemodel.study.catalogue import observers_of, study_folder
from napari_shapemodel.study.duplicates import find_duplicates
from napari_shapemodel.study.study import FIRST_OBSERVER, Study

if TYPE_CHECKING:
    from napari_shapemodel.plugin.annotate.annotator import Annotator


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
    first, to_repeat
        The observer's first sitting, and the positions of the images that a later one is to repeat.
    duplicates
        The positions of the pairs of images that show the same exposure.
    """

    def __init__(self, annotator: "Annotator") -> None:
        self._annotator = annotator
        self.observers: list[str] = []
        self.waiting: Path | None = None
        self.read_only: Path | None = None
        self.duplicates: list[tuple[int, int]] = []
        self.first: Study | None = None
        self.to_repeat: set[int] = set()

    def open(self, folder: Path, observer: str | None, radiographs: Path | None = None) -> None:
        annotator = self._annotator
        self._require_saved()

        def work() -> tuple[list[str], tuple[Study, Study] | None]:
            home = None if radiographs else study_folder(folder)
            observers = observers_of(home) if home else []
            if observers and not observer:
                return observers, None
            name = observer or FIRST_OBSERVER
            first = _counted(
                Study.open(home, name) if home else Study.create(folder, None, name, radiographs)
            )
            return observers, (first, _counted(first.resumed()))

        def done(result: tuple[list[str], tuple[Study, Study] | None]) -> None:
            self.observers, sittings = result
            self.waiting, self.read_only = folder if sittings is None else None, None
            if sittings is not None:
                self.first, study = sittings
                self._take(study, study.bookmark or 0)
                if self.observers and study.observer not in self.observers:
                    annotator.session.say(f"{study.observer} is a new observer, with no points yet.")
            annotator.changed.emit()

        def fail(error: InputError) -> None:
            self.read_only = (radiographs or folder) if isinstance(error, SaveError) else None
            annotator.session.refuse(error)
            annotator.changed.emit()

        annotator.session.run(OPENING, work, done, on_error=fail, stale_on=[])

    def continue_as(self, observer: str) -> None:
        """Open the waiting study, or else the open one, for an observer."""
        if not observer.strip():
            raise InputError("Type the observer's name first.")
        self.open(self.waiting or self._annotator.study.folder, observer)

    def save_elsewhere(self, folder: Path, observer: str | None) -> None:
        annotator = self._annotator
        if self.read_only is not None:
            self.open(folder, observer, self.read_only)
        else:
            done = f"The study is now kept in {folder}; open that folder next time."
            annotator.batch(lambda study: study.save_as(folder), lambda _: annotator.session.say(done))

    def look_for_duplicates(self) -> None:
        session, catalogue = self._annotator.session, self._annotator.study.catalogue
        self.duplicates = []

        def done(pairs: list[tuple[int, int]]) -> None:
            self.duplicates = pairs
            self._annotator.changed.emit()

        session.run(
            "Looking for duplicates", lambda: find_duplicates(catalogue), done, stale_on=[], quiet=True
        )

    def repeat(self) -> None:
        """Annotate the image on show again, in a sitting that knows nothing of the earlier ones."""
        annotator = self._annotator
        study, position = annotator.study, annotator.position
        self._require_saved()

        def done(later: Study) -> None:
            self._take(later, position)
            if study is not self.first:
                study.bookmark = None

        annotator.session.run(OPENING, lambda: _counted(study.repeat(position)), done, stale_on=[])

    def end_repeat(self) -> None:
        assert self.first is not None
        self._require_saved()
        self._annotator.study.bookmark = None
        self._take(self.first, self._annotator.position)

    def _take(self, study: Study, position: int) -> None:
        first = self.first
        assert first is not None
        everything = range(len(study.images))
        self.to_repeat = {at for at in everything if study is not first and first.annotation(at).finished}
        self._annotator.take(study, position)

    def _require_saved(self) -> None:
        if self._annotator.session.has_unsaved_work:
            raise InputError("Some work is not on disk yet; save it, here or elsewhere, first.")


def _counted(study: Study) -> Study:
    """Work out each image's progress now, while off the interface thread."""
    if not study.images:
        raise InputError(f"{study.catalogue.radiographs} no longer holds the study's images; put them back.")
    sum(study.annotation(position).n_settled for position in range(len(study.images)))
    return study
