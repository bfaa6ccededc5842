"""A study's documents, as they follow from everyone's changes, in whatever order those arrive.

Of two values for one key the later counts. Each entry names the entries that it replaces, so a value that
was overruled by someone who had not seen it is told from one that was corrected, and is reported.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import count
from operator import attrgetter
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

import msgspec

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.study.journal import Entry, Journal, Name
from napari_shapemodel.study.records import WORK, Content, decoded, is_document

Address = tuple[str, str]
"""A section, and a key in it."""


class ConflictError(InputError):
    """Another window changed what an edit was about to change. The edit was not made."""


class Replacement(NamedTuple):
    """One value replaced by another; None is no value."""

    document: Name
    section: str
    key: str
    old: Any
    new: Any

    def reversed(self) -> "Replacement":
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


class Ledger:
    """The documents of the study that is stored in `root`.

    Attributes
    ----------
    unsaved : bool
        Whether some edit is only in memory.
    overruled : dict
        For each document that has been read, the values that lost to one from another copy.
    damaged : set
        The documents of which an entry is not usable.
    arrivals : int
        Goes up whenever entries come from elsewhere.
    convert : callable
        Is given each entry with its values, and returns what they mean today.
    """

    def __init__(self, root: Path) -> None:
        self.journal = Journal(root)
        self.unsaved, self.arrivals = False, 0
        self.overruled: dict[Name, dict[Address, Any]] = {}
        self.damaged: set[Name] = set()
        self.convert: Callable[[Entry, Content], Content] = lambda entry, values: values
        self._entries: dict[Name, dict[str, Entry]] = {}
        self._contents: dict[Name, Content] = {}
        self._unseen: dict[Name, list[Entry]] = defaultdict(list)
        self._pending: list[Entry] = []
        self._numbers = count(1)
        self._turn = RLock()
        self.refresh()

    def documents(self, *kinds: str) -> list[Name]:
        """Those whose name begins with one of `kinds`."""
        return [name for name in tuple(self._entries) if name[0] in kinds]

    def content(self, name: Name) -> Content:
        """A document as last read or changed; empty if there is none."""
        if (content := self._contents.get(name)) is None:
            with self._turn:
                content = self._contents[name] = self._folded(name)
        return content

    def value(self, name: Name, section: str, key: str = "") -> Any:
        """One value of a document, or None."""
        return self.content(name).get(section, {}).get(key)

    def change(self, name: Name, section: str, key: str, new: Any) -> Replacement:
        """The change from the present value to `new`."""
        return Replacement(name, section, key, self.value(name, section, key), new)

    def refresh(self, only: Collection[Name] | None = None) -> None:
        """Take in what has come from other windows and copies, for all documents or `only` some."""
        with self._turn:
            for entry in self.journal.news():
                self._unseen[entry.document].append(entry)
            names = [name for name in (tuple(self._unseen) if only is None else only) if name in self._unseen]
            self._take(entry for name in names for entry in self._unseen.pop(name))

    def adopt(self, entries: Iterable[Entry]) -> None:
        """Take in entries from outside the journal. They are saved with the next edit."""
        with self._turn:
            self._pending += self._take(entries)

    def defer(self, changes: Sequence[Replacement]) -> None:
        """Make changes that are nobody's work. They are saved with the next edit."""
        with self._turn:
            self._make(changes)

    def commit(self, changes: Sequence[Replacement], context: Iterable[Name] = ()) -> None:
        """Make `changes`, and save them with all that is pending and the last entry of each `context`.

        Raises
        ------
        ConflictError
            If they would replace work that this window has not seen. Nothing has changed.
        SaveError
            If they could not be written. They are made in memory and saved with the next ones.
        """
        with self._turn:
            edits: list[Replacement | Entry] = [*changes, *self._pending]
            self.refresh({edit.document for edit in edits})
            for name, section, key, old, new in changes:
                if section in WORK and self.value(name, section, key) not in (old, new):
                    raise ConflictError(
                        "Another window has changed the same value, and its version is kept; "
                        "look at it, and repeat the edit if it is still needed."
                    )
            self._make(changes)
            if self._pending:
                self.unsaved = True
                last = [entry for name in context for entry in self._ordered(name)[-1:]]
                self.journal.write(self._pending, last)
            self._pending, self.unsaved = [], False

    def move(self, root: Path) -> None:
        """Carry on in `root`, where the next commit writes everything."""
        with self._turn:
            self.refresh()
            self.journal = Journal(root)
            self._pending = [entry for entries in self._entries.values() for entry in entries.values()]

    def _take(self, entries: Iterable[Entry]) -> list[Entry]:
        new = []
        for entry in entries:
            name = entry.document
            if (known := self._entries.get(name)) is None:
                if not is_document(name):
                    self.journal.report_damage(entry.file)
                    continue
                known = self._entries[name] = {}
            # Two copies may have migrated the same file, each with its own date.
            if entry.id not in known or entry.time < known[entry.id].time:
                known[entry.id] = entry
                new.append(entry)
        if new:
            self.arrivals += 1
            for name in self._contents.keys() & {entry.document for entry in new}:
                self._contents[name] = self._folded(name)
        return new

    def _make(self, changes: Sequence[Replacement]) -> None:
        grouped: dict[Name, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
        for name, section, key, _, new in changes:
            grouped[name][section][key] = new
        edit, now = f"{self.journal.writer}-{next(self._numbers)}", time.time_ns() // 1000
        entries = [self._entry(name, values, edit, now) for name, values in grouped.items()]
        for entry, values in zip(entries, grouped.values(), strict=True):
            name = entry.document
            flat = [(section, *item) for section, items in values.items() for item in items.items()]
            self._contents[name] = updated(self.content(name), flat)
            self._entries.setdefault(name, {})[entry.id] = entry
            if name in self.overruled:
                self._folded(name)
        self._pending += entries

    def _entry(self, name: Name, values: Content, edit: str, now: int) -> Entry:
        earlier = self._ordered(name)
        work = [(section, key) for section in values.keys() & WORK for key in values[section]]
        standing = _standing(self._history(earlier))[0] if work else {}
        replaces = sorted({other for address in work for other in standing.get(address, ())})
        # A correction comes after what it corrects, however wrong this computer's clock is.
        when = max(now, earlier[-1].time + 1) if earlier else now
        return Entry(name, edit, when, msgspec.Raw(msgspec.json.encode(values)), tuple(replaces))

    def _ordered(self, name: Name) -> list[Entry]:
        return sorted(self._entries.get(name, {}).values(), key=_ORDER)

    def _history(self, entries: Iterable[Entry]) -> list[tuple[Entry, Content]]:
        history = []
        for entry in entries:
            if (values := decoded(entry.values)) is None:
                self.damaged.add(entry.document)
                self.journal.report_damage(entry.file)
            else:
                history.append((entry, self.convert(entry, values)))
        return history

    def _folded(self, name: Name) -> Content:
        history = self._history(self._ordered(name))
        content: dict[str, dict[str, Any]] = defaultdict(dict)
        n_values = 0
        for _, sections in history:
            for section, values in sections.items():
                content[section].update(values)
                n_values += len(values)
        self.overruled.pop(name, None)
        if n_values > sum(map(len, content.values())) and (lost := _overruled(history, content)):
            self.overruled[name] = lost
        return {
            section: {key: value for key, value in values.items() if value is not None}
            for section, values in content.items()
        }


_ORDER = attrgetter("time", "id")


def _standing(
    history: Iterable[tuple[Entry, Content]],
) -> tuple[dict[Address, dict[str, Any]], dict[Address, list[Any]]]:
    """The values that nobody has replaced, by entry, and those that somebody has."""
    standing: dict[Address, dict[str, Any]] = defaultdict(dict)
    replaced = defaultdict(list)
    for entry, sections in history:
        for section in sections.keys() & WORK:
            for key, value in sections[section].items():
                rivals = standing[section, key]
                for other in entry.replaces:
                    if other in rivals:
                        replaced[section, key].append(rivals.pop(other))
                rivals[entry.id] = value
    return standing, replaced


def _overruled(
    history: Sequence[tuple[Entry, Content]], content: Mapping[str, Mapping[str, Any]]
) -> dict[Address, Any]:
    if len({entry.id.rpartition("-")[0] for entry, _ in history}) == 1:  # one window saw all its own edits
        return {}
    standing, replaced = _standing(history)
    return {
        (section, key): value
        for (section, key), rivals in standing.items()
        if len(rivals) > 1
        for value in rivals.values()
        if value not in (None, content[section][key], *replaced[section, key])
    }
