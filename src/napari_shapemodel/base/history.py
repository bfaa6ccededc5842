"""Undo and redo."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from napari_shapemodel.base.errors import SaveError


class Edit(NamedTuple):
    """One step that can be taken back.

    Attributes
    ----------
    label : str
        What it did, as on a button.
    make, take_back : callable
        Each either does all of its work or refuses. `SaveError` means that it was done, in memory only.
    images, points : sequence of int
        Where to look to see it.
    structures : sequence of str
        On which of an image's structures, if on some in particular.
    """

    label: str
    make: Callable[[], object]
    take_back: Callable[[], object]
    images: Sequence[int] = ()
    points: Sequence[int] = ()
    structures: Sequence[str] = ()


class History:
    """The edits that are `done` and `undone`, the last on top. At most `depth` are remembered."""

    def __init__(self, depth: int | None = None) -> None:
        self.done: deque[Edit] = deque(maxlen=depth)
        self.undone: deque[Edit] = deque(maxlen=depth)

    def do(self, edit: Edit) -> None:
        """Make an edit. What was undone can then no longer be redone."""

        def record() -> None:
            self.done.append(edit)
            self.undone.clear()

        self._run(edit.make, record)

    def undo(self) -> Edit | None:
        """Take back the last edit, and return it."""
        if not self.done:
            return None
        # Taken off first: an edit that another window has overtaken must not bar the way to earlier ones.
        edit = self.done.pop()
        self._run(edit.take_back, lambda: self.undone.append(edit))
        return edit

    def redo(self) -> Edit | None:
        """Make the last undone edit again, and return it."""
        if not self.undone:
            return None
        edit = self.undone.pop()
        self._run(edit.make, lambda: self.done.append(edit))
        return edit

    @staticmethod
    def _run(action: Callable[[], object], record: Callable[[], object]) -> None:
        try:
            action()
        except SaveError:
            record()
            raise
        record()
