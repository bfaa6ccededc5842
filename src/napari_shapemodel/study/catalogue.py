"""What a study's observers share: its folder, scheme and images, and where each one's files are."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import index as as_index
from pathlib import Path
from typing import Any

import numpy as np

from napari_shapemodel.base.errors import InputError, SaveError
from napari_shapemodel.io.radiograph import list_radiographs
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import ORIGINS, Landmarks
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.index import scan, specimen_ids
from napari_shapemodel.study.ledger import RESTORE, Change, Ledger
from napari_shapemodel.study.location import INDEX, STORE, stored_sittings
from napari_shapemodel.study.protocol import Protocol
from napari_shapemodel.study.records import DECODERS, XY, Calibration, ImageEntry

Image = str | os.PathLike[str] | int
"""An image of a study: its path, file name, id or position."""


def observer_name(typed: str) -> str:
    return unicodedata.normalize("NFC", " ".join(str(typed).split()))


class Catalogue:
    """The study in `folder`, brought up to date with the images that are there now."""

    def __init__(self, folder: Path, ledger: Ledger | None = None) -> None:
        self.ledger = ledger or Ledger(folder / STORE, DECODERS)
        if "current" not in self._section("protocol"):
            damaged = f"{folder / STORE / INDEX} is missing or empty; {RESTORE}."
            raise InputError(self.ledger.problems.get(INDEX, damaged))
        self._annotations: dict[str, Annotation] = {}
        index = self._section("images")
        elsewhere = self.setting("radiographs")
        if elsewhere and not any((folder / entry.name).exists() for entry in index.values()):
            folder = Path(os.path.normpath(folder / elsewhere))
        self.radiographs = folder
        present: dict[str, ImageEntry] = {}
        self.problems, news = [f"{folder} is missing."], []
        if folder.is_dir():
            present, self.problems = scan(folder, index, bool(self.setting("subfolders")))
            if not present and (nested := scan(folder, index, subfolders=True))[0].keys() & index.keys():
                present, self.problems = nested  # the images have been sorted into subfolders
                news = [self.change("settings", "subfolders", "yes")]
        self.keys = tuple(present)
        self._by_key = {key: at for at, key in enumerate(self.keys)}
        self.paths = tuple(folder / entry.name for entry in present.values())
        self.ids = tuple(specimen_ids([entry.name for entry in present.values()]))
        self._positions: dict[object, int] = {
            name: at for names in (self.ids, self.paths) for at, name in enumerate(names)
        }
        self._positions |= {entry.name: at for at, entry in enumerate(present.values())}
        news += [
            self.change("images", key, entry) for key, entry in present.items() if entry != index.get(key)
        ]
        if news or self.ledger.unsaved:
            with suppress(SaveError):  # a study that cannot be written can still be read
                self.ledger.commit(news, checked=False)

    @staticmethod
    def create(folder: Path, scheme: Scheme, radiographs: Path) -> "Catalogue":
        # Beside images, subfolders tend to hold masks, results or rejects.
        nested = not list_radiographs(radiographs)
        if nested and not list_radiographs(radiographs, subfolders=True):
            raise InputError(
                f"{radiographs} holds no DICOM, PNG, JPEG, BMP or TIFF file; choose another folder."
            )
        ledger = Ledger(_new_store(folder), DECODERS)
        protocol = Protocol(Scheme(())).following(scheme)
        ledger.commit(
            [
                Change(INDEX, "protocol", "current", None, protocol),
                Change(INDEX, "settings", "radiographs", None, _route(folder, radiographs)),
                Change(INDEX, "settings", "subfolders", None, "yes" if nested else None),
            ]
        )
        return Catalogue(folder, ledger)

    def save_as(self, folder: Path) -> None:
        """Write the whole study, unsaved work included, to `folder`, and carry on there."""
        old = self.ledger.root
        self.ledger.move(
            _new_store(folder), [path.relative_to(old).as_posix() for path in old.rglob("*.json")]
        )
        route = _route(folder, self.radiographs)
        self.ledger.commit([self.change("settings", "radiographs", route)], checked=False)

    @property
    def protocol(self) -> Protocol:
        protocol: Protocol = self._section("protocol")["current"]
        return protocol

    @property
    def entries(self) -> Mapping[str, ImageEntry]:
        """Every image that the study has ever held, by key."""
        return self._section("images")

    @property
    def sittings(self) -> list[tuple[str, int]]:
        """Each observer and sitting that has files."""
        return stored_sittings(self.ledger.root, self.ledger.unsaved)

    def position(self, image: Image) -> int:
        if isinstance(image, str | os.PathLike):
            path = Path(image)
            spellings = (image, path, path.as_posix(), path.absolute(), path.name)
            found = next((self._positions[name] for name in spellings if name in self._positions), None)
        else:
            found = as_index(image) if 0 <= image < len(self.keys) else None
        if found is None:
            raise InputError(f"The study has no image {str(image)!r}; choose one of its `images`.")
        return found

    def key(self, image: Image) -> str:
        return self.keys[self.position(image)]

    def touched(self, changes: Sequence[Change]) -> list[int]:
        """The positions of the images that `changes` concern."""
        keys = {change.key if change.document == INDEX else change.document for change in changes}
        return sorted({self._by_key[key] for name in keys if (key := Path(name).stem) in self._by_key})

    def setting(self, name: str) -> str:
        return str(self._section("settings").get(name, ""))

    def calibration(self, key: str) -> Calibration | None:
        calibration: Calibration | None = self._section("calibrations").get(
            key, self.entries[key].calibration
        )
        return calibration

    def spacing(self, key: str) -> XY | None:
        calibration = self.calibration(key)
        return None if calibration is None else calibration.spacing

    def side(self, key: str) -> str:
        return str(self._section("sides").get(key, self.entries[key].side))

    def known_side(self, key: str) -> str | None:
        """`side` if a person or the image's header has given it."""
        return self.side(key) if key in self._section("sides") or self.entries[key].laterality else None

    def aspect(self, key: str) -> float:
        return self.entries[key].aspect or 1.0

    def covariates(self, key: str) -> dict[str, float | str]:
        return dict(self._section("covariates").get(key, {}))

    def change(self, section: str, key: str, value: Any) -> Change:
        return self.ledger.change(INDEX, section, key, value)

    def annotation(self, sitting: str, key: str) -> Annotation:
        """What the files in the folder `sitting` hold for one image."""
        document = f"{sitting}/{key}.json"
        content, protocol = self.ledger.content(document), self.protocol
        known = self._annotations.get(document)
        if known is None or known.content is not content or known.protocol is not protocol:
            known = self._annotations[document] = Annotation(protocol, document, content, content)
        return known

    def landmarks(self, rows: Sequence[tuple[int, Annotation]]) -> Landmarks:
        """One shape for each image's position and annotation. Proposals are left out."""
        keys, scheme = [self.keys[at] for at, _ in rows], self.protocol.scheme
        table = [self.covariates(key) for key in keys]
        origins = np.reshape(
            [annotation.origins for _, annotation in rows], (len(rows), len(ORIGINS), scheme.n_points)
        )
        return Landmarks(
            np.reshape([annotation.points for _, annotation in rows], (len(rows), scheme.n_points, 2)),
            scheme,
            ids=[self.ids[at] for at, _ in rows],
            frame=Frame(unit="px"),
            scales=np.reshape([self.spacing(key) or (np.nan, np.nan) for key in keys], (-1, 2)),
            images=[self.paths[at] for at, _ in rows],
            mirrored=[self.side(key) == "left" for key in keys],
            aspects=[self.aspect(key) for key in keys],
            covariates={name: _column(table, name) for name in {name: 0 for row in table for name in row}},
            **dict(zip(ORIGINS, origins.swapaxes(0, 1), strict=True)),
        )

    def _section(self, name: str) -> Mapping[str, Any]:
        return self.ledger.content(INDEX).get(name, {})


def _column(table: Sequence[Mapping[str, float | str]], name: str) -> list[Any]:
    is_text = any(isinstance(row.get(name), str) for row in table)
    return [row.get(name, "" if is_text else np.nan) for row in table]


def _new_store(folder: Path) -> Path:
    store = folder / STORE
    if any(store.rglob("*.json")):
        raise InputError(
            f"{folder} already holds a study's files; open that study, or choose another folder."
        )
    try:
        store.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SaveError(
            f"Could not write in {folder} ({error.strerror}); keep the study elsewhere."
        ) from error
    return store


def _route(folder: Path, radiographs: Path) -> str | None:
    try:
        return None if folder == radiographs else Path(os.path.relpath(radiographs, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return radiographs.as_posix()
