"""A folder of JSON documents that is changed one value at a time, safely beside other programs.

No lock outlives a write, so reading always works and a killed program leaves nothing to clear up. A write
locks the document's folder, reads the document again, and goes ahead only if the values it replaces are
the ones its author saw.
"""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple
from uuid import uuid4

from napari_shapemodel.base.atomic import replacing
from napari_shapemodel.base.errors import InputError, SaveError

VERSION = 1
LOCK_SECONDS = 3
RESTORE = "restore it from a backup or its .previous copy"

Content = Mapping[str, Mapping[str, Any]]
"""Values by section and key. It is replaced, never modified, so any thread may read it."""

_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class ConflictError(InputError):
    """Another window changed what an edit was about to change. The edit was not made."""


class Change(NamedTuple):
    """One value replaced by another; None is no value."""

    document: str
    section: str
    key: str
    old: Any
    new: Any

    def reversed(self) -> "Change":
        return self._replace(old=self.new, new=self.old)


def updated(content: Content, values: Iterable[tuple[str, str, Any]]) -> Content:
    """A copy of `content` with each (section, key, value) set, or deleted if the value is None."""
    copied: dict[str, dict[str, Any]] = {}
    for section, key, value in values:
        if section not in copied:
            copied[section] = dict(content.get(section, {}))
        if value is None:
            copied[section].pop(key, None)
        else:
            copied[section][key] = value
    return {**content, **copied}


@dataclass
class _Document:
    content: Content = field(default_factory=dict)
    seen: int | None = None  # the hash of the file as last read or written
    unsaved: dict[tuple[str, str], Any] = field(default_factory=dict)  # the saved value of each changed one
    set_aside: bool = False
    backed_up: bool = False
    newer: bool = False

    def value(self, section: str, key: str) -> Any:
        return self.content.get(section, {}).get(key)


class Ledger:
    """The documents under `root`, named by relative path. `decoders` check each section's stored values."""

    def __init__(self, root: Path, decoders: Mapping[str, Callable[[Any], Any]]) -> None:
        self.root = root
        self.problems: dict[str, str] = {}
        self.unsaved: set[str] = set()
        self._decoders = decoders
        self._documents: dict[str, _Document] = {}
        self._turn = RLock()

    def content(self, name: str) -> Content:
        """A document as last read or changed; empty if there is none."""
        if name not in self._documents:
            self.refresh(name)
        return self._documents[name].content

    def change(self, name: str, section: str, key: str, new: Any) -> Change:
        """The change from the present value to `new`."""
        return Change(name, section, key, self.content(name).get(section, {}).get(key), new)

    def refresh(self, name: str) -> None:
        """Take in what another window has written to a document."""
        with self._turn, suppress(OSError):
            self._read(name)

    def commit(self, changes: Sequence[Change], checked: bool = True) -> None:
        """Make `changes`, and write every document that is not yet on disk.

        Raises
        ------
        ConflictError
            If `checked` and some old value is not the stored one. Nothing has changed.
        SaveError
            If a file could not be written. The changes are made in memory and saved with the next ones.
        """
        with self._turn, ExitStack() as locks:
            grouped: dict[str, list[Change]] = {name: [] for name in self.unsaved}
            for change in changes:
                grouped.setdefault(change.document, []).append(change)
            stored, failure = self._lock_and_read(grouped, locks)
            for change in changes:
                self._check(change, checked)
            for name, group in grouped.items():
                document = self._documents[name]
                for change in group:
                    document.unsaved.setdefault(change[1:3], document.value(change.section, change.key))
                document.content = updated(document.content, ((c.section, c.key, c.new) for c in group))
            self.unsaved.update(grouped)
            for name, previous in stored.items():
                try:
                    self._write(name, previous)
                except SaveError as error:
                    failure = error
            if failure:
                raise failure

    def move(self, root: Path, names: Iterable[str]) -> None:
        """Write the documents `names`, and all that are in memory, under `root`, and carry on there."""
        with self._turn:
            for name in names:
                self.content(name)
            self.root = root
            self._documents = {
                name: _Document(old.content) for name, old in self._documents.items() if old.content
            }
            self.unsaved = set(self._documents)

    def _lock_and_read(
        self, names: Iterable[str], locks: ExitStack
    ) -> tuple[dict[str, bytes | None], SaveError | None]:
        """The bytes of the documents that may now be written, and why the others may not."""
        stored, failure = {}, None
        refusals: dict[str, OSError | None] = {}
        for name in sorted(names):
            self.content(name)
            folder = name.rpartition("/")[0]
            if folder not in refusals:
                refusals[folder] = self._lock(folder, locks)
            refusal = refusals[folder]
            if refusal is None:
                try:
                    stored[name] = self._read(name)
                    continue
                except OSError as error:
                    refusal = error
            failure = SaveError(
                f"Could not write {self.root / name} ({refusal.strerror or 'another window is writing'}); "
                "free some space, check the drive and the permissions, or save elsewhere."
            )
        return stored, failure

    def _lock(self, folder: str, locks: ExitStack) -> OSError | None:
        from filelock import FileLock  # slow to load, and reading needs no lock

        try:
            self.root.stat()  # a study that was moved or unplugged must not be made anew at its old place
            (self.root / folder).mkdir(parents=True, exist_ok=True)
            locks.enter_context(FileLock(self.root / folder / ".lock", timeout=LOCK_SECONDS, mode=0o666))
        except OSError as error:
            return error
        return None

    def _check(self, change: Change, checked: bool) -> None:
        document = self._documents[change.document]
        if document.newer:
            raise InputError(self.problems[change.document])
        if checked and document.value(change.section, change.key) != change.old:
            raise ConflictError(
                f"Another window has changed the same entry of {self.root / change.document}, and its "
                "version is kept; look at it, and repeat the edit if it is still needed."
            )

    def _read(self, name: str) -> bytes | None:
        path = self.root / name
        document = self._documents.get(name) or _Document()
        try:
            raw = path.read_bytes()
            if hash(raw) != document.seen:
                self._take_in(name, document, raw)
        except FileNotFoundError:
            return None
        except OSError as error:
            self._report(name, f"Could not read {path} ({error.strerror}); check the permissions.")
            raise
        finally:
            self._documents[name] = document
        return raw

    def _take_in(self, name: str, document: _Document, raw: bytes) -> None:
        document.seen = hash(raw)
        path = self.root / name
        try:
            stored = json.loads(raw)
            version = stored.pop("format_version")
            document.newer = version > VERSION
            if document.newer:
                return self._report(
                    name,
                    f"{path} has study format version {version}, newer than this program's {VERSION}; "
                    "upgrade napari-shapemodel.",
                )
            theirs = {
                section: dict(zip(values, map(self._decoders[section], values.values()), strict=True))
                for section, values in stored.items()
            }
        except _DAMAGE as error:
            document.set_aside = True
            where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            return self._report(name, f"{path} is damaged{where} and is kept; {RESTORE}.")
        self.problems.pop(name, None)
        ours = [(section, key, document.value(section, key)) for section, key in document.unsaved]
        document.set_aside = any(
            theirs.get(section, {}).get(key) not in (value, document.unsaved[section, key])
            for section, key, value in ours
        )
        document.content = updated(theirs, ours)
        return None

    def _write(self, name: str, previous: bytes | None) -> None:
        document, path = self._documents[name], self.root / name
        # A top-level document is what gives the others their meaning, so its backup is always the latest.
        if previous is not None and (document.set_aside or not document.backed_up or "/" not in name):
            copy = path.with_suffix(f".kept-{uuid4().hex[:8]}" if document.set_aside else ".previous")
            with replacing(copy) as file:
                file.write(previous)
            if document.set_aside:
                self._report(
                    name, f"{path} was damaged or changed elsewhere; that version is in {copy.name}."
                )
        document.set_aside, document.backed_up = False, True
        sections = {section: values for section, values in document.content.items() if values}
        raw = json.dumps({"format_version": VERSION, **sections}, default=_plain, allow_nan=False).encode()
        with replacing(path) as file:
            file.write(raw)
        document.seen, document.unsaved = hash(raw), {}
        self.unsaved.discard(name)

    def _report(self, name: str, problem: str) -> None:
        if self.problems.get(name) != problem:
            self.problems[name] = problem
            logging.getLogger(__name__).warning(problem)


def _plain(record: Any) -> dict[str, Any]:
    return {item.name: getattr(record, item.name) for item in fields(record)}
