"""Studies of format 1, which kept an index and a file for each annotation, and rewrote them.

Their files are read as entries that are older than any of format 2. The first edit saves those entries, and
only then puts the files aside. Files that come later, from a copy that was never migrated, go the same way.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import unquote

import msgspec

from napari_shapemodel.base.errors import SaveError
from napari_shapemodel.io.radiograph import Header
from napari_shapemodel.study import journal
from napari_shapemodel.study.index import KEY_DIGITS
from napari_shapemodel.study.journal import Entry, Journal, Name
from napari_shapemodel.study.namesakes import Namesakes
from napari_shapemodel.study.protocol import EMPTY, Protocol
from napari_shapemodel.study.records import (
    ANNOTATION,
    BOOKMARK,
    FILE,
    HINTS,
    IMAGE,
    SCHEME,
    SETTINGS,
    Author,
    Calibration,
    Content,
    ImageEntry,
    SchemeChange,
    Trace,
    decoded,
)
from napari_shapemodel.study.stamps import Stamp

INDEX, ANNOTATIONS, ASIDE = "study.json", "annotations", "format-1"

_MARKER = b'{"format_version": %d}\n' % journal.VERSION
_OLD = "1:"  # begins the id of an entry that was made from such a file
_LONG_AGO = 10**9
_IMAGE_KEY = re.compile(rf"[0-9a-f]{{{KEY_DIGITS}}}-\d+")
_OTHER_SIDE = {"left": "right", "right": "left"}
_Stored = TypeVar("_Stored")


class _Image(msgspec.Struct):
    name: str
    content: str
    stamp: tuple[int, int, int]
    shape: tuple[int, int] | None
    calibration: Calibration | None
    side: Literal["right", "left"]
    laterality: str = ""


class _Settings(msgspec.Struct):
    format_version: Literal[1]
    settings: dict[str, str] = {}


class _Index(_Settings, kw_only=True):
    protocol: dict[Literal["current"], Protocol]
    images: dict[str, _Image] = {}
    calibrations: dict[str, Calibration] = {}
    sides: dict[str, Literal["right", "left"]] = {}
    covariates: dict[str, dict[str, float | str]] = {}


class Migration:
    """The files of format 1 in a study's store. `damaged` has the annotations that are not usable."""

    def __init__(self, files: Journal) -> None:
        self._journal, self._root = files, files.root
        self._read: dict[Path, Stamp] = {}
        self._marked = False
        self.damaged: set[Name] = set()

    def shared(self) -> Iterator[Entry]:
        """The scheme, the images and what is known of them, from the index and any conflicted copy of it."""
        paths = sorted(self._root.glob("study*.json"))
        indexes = [found for path in paths if (found := self._index(path))]
        if not (indexes or self._marked) and (previous := self._index(self._root / "study.previous")):
            indexes = [previous]
            self._journal.report(
                INDEX,
                f"{self._root / INDEX} is damaged or gone, so its previous version is used; "
                "check the last change to the scheme, a calibration, a side or the covariates.",
            )
        indexes.sort(key=lambda pair: -pair[1])
        for index, when in indexes:
            change = SchemeChange(EMPTY, index.protocol["current"])
            yield _entry(SCHEME, when, {"changes": {f"{when:020}-{_digest(change)}": change}}, change)
            yield from _shared_entries(index, when)

    def annotations(self, protocol: Protocol, namesakes: Namesakes) -> Iterator[Entry]:
        """Everyone's points and bookmarks, conflicted copies included."""
        for folder, (observer, sitting) in old_authors(self._root).items():
            for path in sorted(folder.glob("*.json")):
                if path.name.startswith("bookmark") and (found := self._load(path, _Settings)):
                    values = {"bookmark": {"": found[0].settings.get("image")}}
                    yield _entry((BOOKMARK, observer, str(sitting)), found[1], values)
                elif key := _IMAGE_KEY.match(path.name):
                    yield from self._annotation(
                        path, (ANNOTATION, observer, str(sitting), key[0], ""), protocol, namesakes
                    )
        stored = self._load(self._root / "fingerprints.json", msgspec.Raw)
        if stored and (prints := decoded(stored[0])):
            yield _entry(HINTS, stored[1], prints)

    def finish(self) -> None:
        """Put the files aside, now that their entries are saved, and mark the study as of this format."""
        aside = self._root / ASIDE / self._journal.writer
        read, self._read = self._read, {}
        for path, stamp in read.items():
            with suppress(OSError):  # it is then read again, to the same effect
                if Stamp.of(path) == stamp:
                    target = aside / path.relative_to(self._root)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(target)
                    path.with_suffix(".previous").rename(target.with_suffix(".previous"))
        for folder in {self._root, *(path.parent for path in read)} if read else ():
            with suppress(OSError):
                (folder / ".lock").unlink(missing_ok=True)
                os.removedirs(folder)  # only while empty, which the store never is
        if not self._marked and not (self._root / INDEX).exists():
            mark(self._root)
        self._marked = True

    def _index(self, path: Path) -> tuple[_Index, int] | None:
        found = self._load(path, msgspec.Raw)
        if found and journal.version_of(bytes(found[0])) == journal.VERSION:
            del self._read[path]
            self._marked |= path.name == INDEX
            return None
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            if found and (index := msgspec.json.decode(found[0], type=_Index)).protocol:
                return index, found[1]
        return None

    def _annotation(
        self, path: Path, name: Name, protocol: Protocol, namesakes: Namesakes
    ) -> Iterator[Entry]:
        found = self._load(path, msgspec.Raw)
        whole = found and journal.version_of(bytes(found[0])) == 1
        if not found or not whole or (values := decoded(found[0])) is None:
            self._read.pop(path, None)
            self.damaged.add(name)
            self._journal.report(
                str(path), f"{path} is damaged; restore it from its .previous copy, or remove it."
            )
            return
        # For an image that a lost index knew: its key begins with its file's digest.
        yield _entry((FILE, name[3]), 0, {"file": {"": ImageEntry(name[3], name[3][:KEY_DIGITS])}})
        yield _entry(name, found[1], self._for_protocol(namesakes.values(values, True), protocol), values)

    def _for_protocol(self, values: Content, protocol: Protocol) -> Content:
        """Find the traces that were made at another count."""
        own = {section: dict(items) for section, items in values.items()}
        marks, traces = own.get("points", {}), own.get("traces", {})
        for key, (_, run) in protocol.runs.items():
            if key not in traces and marks.keys().isdisjoint(run.points):
                fitting = [
                    k for k in traces.keys() - protocol.runs.keys() if k.split("-")[::2] == [*run[::2]]
                ]
                if fitting and sum(other[::2] == run[::2] for _, other in protocol.runs.values()) == 1:
                    traces[key] = traces.pop(next(k for k in reversed(traces) if k in fitting))
                    own.setdefault("runs", {})[key] = ()
        return own

    def _load(self, path: Path, kind: type[_Stored]) -> tuple[_Stored, int] | None:
        """A file's content, and its time in milliseconds, which is before any edit's in microseconds."""
        try:
            stamp, raw = Stamp.of(path), path.read_bytes()
        except OSError:
            return None
        journal.require_known(path, journal.version_of(raw))
        self._read[path] = stamp
        try:
            return msgspec.json.decode(raw, type=kind), max(stamp.written // 10**6, 1)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None


def mark(root: Path) -> None:
    """Write the index, which only names the format, so that an older program asks to be upgraded."""
    with suppress(SaveError, OSError):
        journal.write_shared(root / INDEX, _MARKER)
        os.utime(root / INDEX, (_LONG_AGO, _LONG_AGO))  # never newer than another copy's index of format 1


def old_authors(root: Path) -> dict[Path, Author]:
    """Whose files each folder of annotations holds."""
    return {
        folder: Author(unquote(folder.parent.name.rpartition("-")[0]), int(folder.name))
        for folder in sorted(root.glob(f"{ANNOTATIONS}/*-*/*/"))
        if folder.name.isdecimal() and next(folder.glob("*.json"), None)
    }


def as_shown(
    entries: Mapping[str, ImageEntry], namesakes: Namesakes, entry: Entry, values: Content
) -> Content:
    """What values mean today. Format 1 drew keys at random, and ignored an EXIF turn and a header's flip."""
    if entry.document[0] == ANNOTATION:
        values = namesakes.values(values, entry.id.startswith(_OLD))
    if not entry.id.startswith(_OLD) or entry.document[0] not in (ANNOTATION, IMAGE):
        return values
    image = entries.get(entry.document[3 if entry.document[0] == ANNOTATION else 1])
    if image is None or image.shape is None or not (image.flipped or image.turn != 1):
        return values
    header = Header(shape=image.shape, turn=image.turn)

    def converted(section: str, value: Any) -> Any:
        if section.endswith("points") and value[2] is not None:
            return (*value[:2], *header.to_shown(value[2:]).tolist())
        if section.endswith("traces"):
            return Trace(tuple(converted("proposals", xy) for xy in value.controls), value.done)
        if section == "proposals":
            return tuple(header.to_shown(value).tolist())
        if section == "calibrations" and image.turn >= 5:
            return replace(value, spacing=value.spacing[::-1])
        # A side that was set by hand told whether to mirror, and that must not change.
        return _OTHER_SIDE.get(value, value) if section == "sides" and image.flipped else value

    return {
        section: {key: value and converted(section, value) for key, value in items.items()}
        for section, items in values.items()
    }


def _shared_entries(index: _Index, when: int) -> Iterator[Entry]:
    settings = dict(index.settings)
    if found := re.fullmatch(r"annotations/(.*)-\w+/(\d+)/(.*)", settings.pop("reference", "")):
        yield _entry(HINTS, when, {"reference": {"": (unquote(found[1]), int(found[2]), found[3], "")}})
    yield _entry(SETTINGS, when, {"settings": settings})
    for key, image in index.images.items():
        side = image.side if image.laterality or image.side == "left" else None
        entry = ImageEntry(image.name, image.content, image.stamp[1], image.shape, image.calibration, side)
        yield _entry((FILE, key), when, {"file": {"": entry}})
    for key in sorted({*index.calibrations, *index.sides, *index.covariates}):
        values: dict[str, Mapping[str, Any]] = {
            "calibrations": {"": index.calibrations[key]} if key in index.calibrations else {},
            "sides": {"": index.sides[key]} if key in index.sides else {},
            "covariates": {f"\t{name}": value for name, value in index.covariates.get(key, {}).items()},
        }
        yield _entry((IMAGE, key), when, values)


def _entry(name: Name, when: int, values: Content, source: object = None) -> Entry:
    """Its id follows from its `source`, by default the values, so every copy migrates to the same entry."""
    raw = msgspec.Raw(msgspec.json.encode(values))
    return Entry(name, f"{_OLD}{_digest(source or raw)}-0", when, raw, file=INDEX)


def _digest(value: object) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:12]
