"""Undo and redo."""

from collections.abc import Sequence
from typing import NamedTuple

from napari_shapemodel.base.errors import SaveError
from napari_shapemodel.study.ledger import Change, ConflictError, Ledger


class Edit(NamedTuple):
    """Changes that are made and undone together."""

    label: str
    changes: Sequence[Change]

    def reversed(self) -> "Edit":
        return Edit(self.label, [change.reversed() for change in self.changes])


class History:
    """The edits made through one `Study` since it was opened."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def do(self, edit: Edit) -> None:
        if edit.changes:
            failure = self._commit(edit)
            self.done.append(edit)
            self.undone.clear()
            if failure:
                raise failure

    def undo(self) -> Edit | None:
        return self._reverse(self.done, self.undone)

    def redo(self) -> Edit | None:
        return self._reverse(self.undone, self.done)

    def _reverse(self, source: list[Edit], target: list[Edit]) -> Edit | None:
        if not source:
            return None
        # Taken off first: an edit that another window has overtaken must not bar the way to earlier ones.
        edit = source.pop().reversed()
        try:
            failure = self._commit(edit)
        except ConflictError as error:
            raise ConflictError(
                f"{edit.label!r} stays as it is, because another window has changed the same values since."
            ) from error
        target.append(edit)
        if failure:
            raise failure
        return edit

    def _commit(self, edit: Edit) -> SaveError | None:
        """An edit that could not be saved is still made, so it belongs in the history."""
        try:
            self._ledger.commit(edit.changes)
        except SaveError as error:
            return error
        return None
