"""Recognising a study's images in its folder, whatever they are called by now."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.radiograph import SUFFIXES, list_radiographs, natural_key, read_header
from napari_shapemodel.study.records import Calibration, ImageEntry

_BLOCK = 2**14
_BLOCKS = 32
_SIGNS: tuple[Callable[[ImageEntry], object], ...] = (
    lambda entry: entry.name,
    lambda entry: entry.stamp[:2],
    lambda entry: None,
)


def scan(
    folder: Path, index: Mapping[str, ImageEntry], subfolders: bool
) -> tuple[dict[str, ImageEntry], list[str]]:
    """The entry of each image in `folder`, by key and in natural order, and the files that cannot be read.

    A new key follows from the content, so two windows give a new image the same.
    """
    stamped = {(entry.name, entry.stamp): entry for entry in index.values()}
    found, problems = [], []
    for path in track(list_radiographs(folder, subfolders), "Looking through the images"):
        name = path.relative_to(folder).as_posix() if subfolders else path.name
        try:
            status = path.stat()
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            found.append(stamped.get((name, stamp)) or ImageEntry(name, _content(path), stamp))
        except OSError as error:
            problems.append(f"Could not read {path} ({error.strerror}); check the permissions.")
    claimed = _recognised(found, index)
    present: dict[str, ImageEntry] = {}
    for entry in track(found, "Reading the images' headers"):
        keys = (f"{entry.content[:16]}-{number}" for number in count(1))
        key = claimed.get(entry.name) or next(key for key in keys if key not in index and key not in present)
        known = index.get(key, entry)
        if known is not entry:
            entry = replace(known, name=entry.name, stamp=entry.stamp)
        try:
            present[key] = entry if entry.aspect else _with_header(entry, folder)
        except InputError as error:
            present[key] = entry
            problems.append(str(error))
    return present, problems


def specimen_ids(names: Sequence[str]) -> list[str]:
    """Each file's name without its extension, unless that would make two alike."""
    stems = [name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name for name in names]
    uses = Counter(stems)
    return [stem if uses[stem] == 1 else name for stem, name in zip(stems, names, strict=True)]


def _recognised(found: Sequence[ImageEntry], index: Mapping[str, ImageEntry]) -> dict[str, str]:
    """The key of each file that the index knows by its content, by file name.

    Byte-identical copies are told apart by name, or else by the time of writing, or else by their order.
    """
    claimed: dict[str, str] = {}
    for sign in _SIGNS:
        spare, taken = defaultdict(list), set(claimed.values())
        for key in sorted(index.keys() - taken, key=lambda key: (natural_key(index[key].name), key)):
            spare[index[key].content, sign(index[key])].append(key)
        for entry in found:
            if entry.name not in claimed and (keys := spare.get((entry.content, sign(entry)))):
                claimed[entry.name] = keys.pop(0)
    return claimed


def _content(path: Path) -> str:
    """A digest of the size and of blocks spread over the file; of all of it when it is small."""
    size = path.stat().st_size
    digest = sha256(str(size).encode())
    with path.open("rb") as file:
        for start in range(0, size, max(_BLOCK, size // _BLOCKS)):
            file.seek(start)
            digest.update(file.read(_BLOCK))
    return digest.hexdigest()[:32]


def _with_header(entry: ImageEntry, folder: Path) -> ImageEntry:
    header = read_header(folder / entry.name)
    return replace(
        entry,
        shape=header.shape,
        calibration=header.spacing and Calibration(header.spacing, header.spacing_source),
        side="left" if header.laterality == "L" else "right",
        laterality=header.laterality,
        aspect=header.aspect,
    )
