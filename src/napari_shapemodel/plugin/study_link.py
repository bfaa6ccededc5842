"""Reading a study into the session and writing its edits back, in order and off the interface thread."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study.exchange import Selection
from napari_shapemodel.study.study import Study

SKIPPED = "has skipped points"


class StudyLink:
    """A queue of reads and writes. A write that has been asked for is never cancelled."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.keep_skipped = False
        self._queue = ThreadPoolExecutor(max_workers=1, thread_name_prefix="study")
        self._written: set[object] = set()

    def read(self, excluded: Mapping[str, str]) -> Future[Selection]:
        """The finished images, but for those that the user has `excluded`."""
        return self._queue.submit(self._read, dict(excluded), self.keep_skipped)

    def everyone(self) -> Landmarks:
        """Every observer's finished images, once the edits so far are stored. It blocks."""
        return self._queue.submit(self.study.all_landmarks).result()

    def apply(self, shapes: Landmarks, label: str, token: object) -> Future[object]:
        """Store an edit, which `undo` and `redo` will know by `token`."""
        return self._queue.submit(self._apply, shapes, label, token)

    def undo(self, token: object) -> Future[object]:
        return self._move(self.study.undo, token)

    def redo(self, token: object) -> Future[object]:
        return self._move(self.study.redo, token)

    def _read(self, excluded: dict[str, str], keep_skipped: bool) -> Selection:
        found = self.study.finished(keep_skipped=True)
        ids = found.shapes.ids
        reasons = (
            {} if keep_skipped else {ids[row]: SKIPPED for row in np.flatnonzero(~found.shapes.complete)}
        )
        reasons |= {name: excluded[name] for name in ids if name in excluded}
        kept = found.shapes.select([name not in reasons for name in ids])
        return Selection(kept, found.left_out | reasons, found.notes)

    def _apply(self, shapes: Landmarks, label: str, token: object) -> None:
        before = len(self.study.history.done)
        try:
            self.study.apply(shapes, label)
        finally:
            # The study does not record an edit that changes nothing, so undoing that must not reach it.
            if len(self.study.history.done) > before:
                self._written.add(token)

    def _move(self, move: Callable[[], object], token: object) -> Future[object]:
        return self._queue.submit(lambda: move() if token in self._written else None)
