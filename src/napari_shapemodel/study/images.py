"""The images of an open study. Each keeps its position and its id, whatever happens to its file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import index as as_index
from pathlib import Path

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.io.radiograph import file_of, image_digest
from napari_shapemodel.study.index import Scan, scan, specimen_ids
from napari_shapemodel.study.ledger import Ledger
from napari_shapemodel.study.records import ANNOTATION, FILE, HINTS, SETTINGS, ImageEntry
from napari_shapemodel.study.stamps import Stamp, current_stamp

Image = str | os.PathLike[str] | int
"""An image of a study: its path, file name, id or position."""


class Images:
    """The images that were in the study's folder on opening.

    Attributes
    ----------
    folder : Path
        Where they are.
    entries : dict
        Every image that the study has ever held, by key.
    keys, ids, paths : tuple
        Of those that were there, in natural order.
    replaced : set of int
        The positions of those that have gone since, and whose path now shows another image.
    misleading : list of str
        The ids that another image would get on reopening.
    problems : list of str
        A sentence for each file that cannot be read.
    """

    def __init__(self, home: Path, ledger: Ledger) -> None:
        self._ledger = ledger
        stored = ((name[1], ledger.value(name, "file")) for name in ledger.documents(FILE))
        self.entries: dict[str, ImageEntry] = {key: entry for key, entry in stored if entry}
        self.folder, elsewhere = home, ledger.value(SETTINGS, "settings", "radiographs")
        if elsewhere and not any(file_of(home / entry.name).is_file() for entry in self.entries.values()):
            self.folder = Path(os.path.normpath(home / elsewhere))
        found = self._scan()
        annotated = {name[3] for name in ledger.documents(ANNOTATION)}
        self.keys = tuple(
            key for key, entry in found.entries.items() if not entry.document or key in annotated
        )
        self.by_key = {key: at for at, key in enumerate(self.keys)}
        self.ids = tuple(specimen_ids([self.entries[key].name for key in self.keys]))
        self.paths = tuple(found.paths[key] for key in self.keys)
        self.replaced: set[int] = set()
        self.misleading: list[str] = []
        self.problems = found.problems
        self._stamps: list[Stamp | None] = [found.stamps[key] for key in self.keys]
        self._positions = self._spellings()

    def position(self, image: Image) -> int:
        if isinstance(image, str | os.PathLike):
            self.require_true_ids([image])
            found = next(
                (self._positions[name] for name in self._names(image) if name in self._positions), None
            )
        else:
            found = as_index(image) if 0 <= image < len(self.keys) else None
        if found is None:
            raise InputError(f"The study has no image {str(image)!r}; choose one of its `images`.")
        return found

    def follow(self, positions: Iterable[int]) -> set[int]:
        """Look for the files again if one of these has changed, and say whose path showed another image."""
        if all(map(self._is_unchanged, positions)):
            return set()
        found = self._scan()
        owners = {path: key for key, path in found.paths.items()}
        before = list(zip(self.keys, self.paths, strict=True))
        taken = {at for at, (key, path) in enumerate(before) if owners.get(path, key) != key}
        self.paths = tuple(found.paths.get(key, path) for key, path in before)
        self.replaced = {at for at in taken if self.keys[at] not in found.paths}
        self._stamps = list(map(current_stamp, self.paths))
        names = specimen_ids([entry.name for entry in found.entries.values()])
        named = dict(zip(names, found.entries, strict=True))
        self.misleading = [
            name for name, key in zip(self.ids, self.keys, strict=True) if named.get(name, key) != key
        ]
        self._positions = self._spellings()
        return taken

    def reread(self, keys: Iterable[str]) -> None:
        """Take in the entries that an edit has changed."""
        self.entries = self.entries | {key: self._ledger.value((FILE, key), "file") for key in keys}

    def require_true_ids(self, ids: Iterable[object]) -> None:
        """Refuse an id that would mean one image to the study, and another to whoever looks in the folder."""
        if doubtful := [name for name in ids if name in self.misleading]:
            raise InputError(f"{listed(doubtful)} changed names while the study was open; open it again.")

    def require_unreplaced(self, positions: Iterable[int]) -> None:
        for at in self.replaced.intersection(positions):
            raise InputError(
                f"{self.paths[at].name} is now another image than when the study was opened; open it again."
            )

    def _is_unchanged(self, position: int) -> bool:
        path = self.paths[position]
        if (stamp := current_stamp(path)) != self._stamps[position]:
            with suppress(InputError):  # a sync program touches files without changing them
                if image_digest(path) == self.entries[self.keys[position]].content and not self.replaced:
                    self._stamps[position] = stamp
        return stamp == self._stamps[position]

    def _names(self, image: str | os.PathLike[str]) -> Iterator[object]:
        """Never the bare name of a file in another folder, which may be another patient's."""
        yield image
        path = Path(image)
        yield from (path, path.as_posix(), path.absolute())
        real, folder = path.parent.resolve() / path.name, self.folder.resolve()
        if real.is_relative_to(folder):
            yield real.relative_to(folder).as_posix()

    def _spellings(self) -> dict[object, int]:
        positions: dict[object, int] = {name: at for at, name in enumerate(self.ids)}
        for at, (key, path) in enumerate(zip(self.keys, self.paths, strict=True)):
            if at not in self.replaced:
                positions[path] = positions[self.entries[key].name] = at
        return positions

    def _scan(self) -> Scan:
        """What it finds out is saved with the next edit, since looking must write nothing."""
        ledger, index = self._ledger, self.entries
        if not self.folder.is_dir():
            return Scan({}, {}, {}, {}, [f"{self.folder} is missing."])
        hints, changes = ledger.content(HINTS).get("stamps", {}), []
        nested = bool(ledger.value(SETTINGS, "settings", "subfolders"))
        found = scan(self.folder, index, hints, nested)
        if not nested and found.entries.keys().isdisjoint(index):
            below = scan(self.folder, index, hints, subfolders=True) if index else found
            if not below.entries.keys().isdisjoint(index):  # the images have been sorted into subfolders
                found, changes = below, [ledger.change(SETTINGS, "settings", "subfolders", "yes")]
        news = {key: entry for key, entry in found.entries.items() if entry != index.get(key)}
        changes += [ledger.change((FILE, key), "file", "", entry) for key, entry in news.items()]
        turned = (key for key, entry in news.items() if key in index and entry.turn != index[key].turn)
        changes += [ledger.change(HINTS, "fingerprints", key, None) for key in turned]
        ledger.defer(changes + [ledger.change(HINTS, "stamps", *item) for item in found.learnt.items()])
        self.entries = index | news
        return found
