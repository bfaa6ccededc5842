"""Recognising a study's images in its folder, whatever they are called by now."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.radiograph import (
    SUFFIXES,
    Header,
    file_digest,
    file_of,
    image_digest,
    natural_key,
    read_header,
    read_headers,
)
from napari_shapemodel.study.layout import study_files
from napari_shapemodel.study.records import Calibration, ImageEntry
from napari_shapemodel.study.stamps import Stamp

KEY_DIGITS = 16
Held = tuple[tuple[str, str], ...]
"""The name and content of each image in a file."""

_SIGNS: tuple[Callable[["ImageEntry | _Found"], object], ...] = (
    lambda image: image.name,
    lambda image: image.written,
    lambda image: None,
)


class Scan(NamedTuple):
    """What a folder holds.

    Attributes
    ----------
    entries, paths, stamps
        Of each image, by key and in natural order.
    learnt
        What each file that had to be read holds, for the next scan's `hints`.
    problems
        A sentence for each file that cannot be read.
    """

    entries: dict[str, ImageEntry]
    paths: dict[str, Path]
    stamps: dict[str, Stamp]
    learnt: dict[str, Held]
    problems: list[str]


class _Found(NamedTuple):
    name: str
    content: str
    path: Path
    stamp: Stamp
    header: Header | None = None
    readable: bool = True

    @property
    def written(self) -> int:
        return self.stamp.written


def scan(folder: Path, index: Mapping[str, ImageEntry], hints: Mapping[str, Held], subfolders: bool) -> Scan:
    """Look through `folder`. A new image's key follows from its content, so every copy gives it the same."""
    result = Scan({}, {}, {}, {}, [])
    found: list[_Found] = []
    files = study_files(folder, subfolders, {entry.name for entry in index.values()})
    for name, path in track(files.items(), "Looking through the images"):
        try:
            found += _images_in(path, name.encode(errors="replace").decode(), hints, result)
        except OSError as error:
            result.problems.append(f"Could not read {path} ({error.strerror}); check the permissions.")
        except InputError as error:
            result.problems.append(str(error))
    claimed = _recognised(found, index)
    unread = {key: index[key] for key in index.keys() - claimed.values() if index[key].aspect is None}
    if unread:  # such an entry knows only the digest of its file
        strangers = (image for image in found if image.name not in claimed)
        claimed |= _recognised(
            [each._replace(content=file_digest(file_of(each.path))) for each in strangers], unread
        )
    for image in found:
        if (key := claimed.get(image.name)) is None:
            keys = (f"{image.content[:KEY_DIGITS]}-{number}" for number in count(1))
            key = next(key for key in keys if key not in index and key not in result.entries)
        result.entries[key] = _entry(image, index.get(key))
        result.paths[key], result.stamps[key] = image.path, image.stamp
    return result


def specimen_ids(names: Sequence[str]) -> list[str]:
    """Each file's name without its extension, unless that would make two alike."""
    stems = [name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name for name in names]
    uses = Counter(stems)
    return [stem if uses[stem] == 1 else name for stem, name in zip(stems, names, strict=True)]


def _images_in(path: Path, name: str, hints: Mapping[str, Held], result: Scan) -> Iterator[_Found]:
    stamp, inner = Stamp.of(path), name[: name.rfind("/") + 1]
    label = sha256(f"{name}{tuple(stamp)}".encode()).hexdigest()[:KEY_DIGITS]
    if (held := hints.get(label)) is not None:
        for frame, content in held:
            own = path.with_name(frame) if frame else path
            yield _Found(inner + frame if frame else name, content, own, stamp)
        return
    try:
        images = [
            _Found(name if own == path else inner + own.name, image_digest(own), own, stamp, header)
            for own, header in read_headers(path).items()
        ]
    except InputError as error:
        yield _Found(name, file_digest(path), path, stamp, readable=False)
        result.problems.append(str(error))
        return
    result.learnt[label] = tuple(
        ("" if each.path == path else each.path.name, each.content) for each in images
    )
    yield from images


def _recognised(found: Sequence[_Found], index: Mapping[str, ImageEntry]) -> dict[str, str]:
    """The key of each image that the index knows by its content, by name.

    Identical copies are told apart by name, or else by the time of writing, or else by their order.
    """
    claimed: dict[str, str] = {}
    for sign in _SIGNS:
        spare = defaultdict(list)
        for key in index.keys() - claimed.values():
            spare[index[key].content[:KEY_DIGITS], sign(index[key])].append(key)
        for image in found if spare else ():
            if image.name not in claimed and (keys := spare.get((image.content[:KEY_DIGITS], sign(image)))):
                if keys[1:]:
                    keys.sort(key=lambda key: (natural_key(index[key].name), key))
                claimed[image.name] = keys.pop(0)
    return claimed


def _entry(image: _Found, known: ImageEntry | None) -> ImageEntry:
    entry = replace(
        known or ImageEntry("", ""), name=image.name, content=image.content, written=image.written
    )
    if not image.readable or (image.header is None and entry.aspect is not None):
        return entry
    header = image.header or read_header(image.path)
    # What an anonymiser has taken out of the header is still true of the pixels.
    return replace(
        entry,
        shape=header.shape,
        calibration=Calibration(header.spacing, header.spacing_source)
        if header.spacing
        else entry.calibration,
        side="left" if header.laterality == "L" else "right" if header.laterality == "R" else entry.side,
        aspect=header.aspect if header.spacing or header.aspect != 1 else entry.aspect or 1.0,
        flipped=header.flipped or entry.flipped,
        turn=header.turn,
        document=header.document,
    )
