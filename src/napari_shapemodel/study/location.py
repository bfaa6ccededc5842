"""Finding a study, and who has worked on it, without opening it."""

import os
import zlib
from contextlib import suppress
from operator import index as as_index
from pathlib import Path
from urllib.parse import quote, unquote

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph.files import natural_key

STORE = "shapemodel-study"


INDEX = "study.json"


def study_folder(path: str | os.PathLike[str]) -> Path | None:
    """The folder of the study that `path` names (its folder, its store or its index), or None."""
    given = Path(path).expanduser().absolute()
    if given.name == INDEX:
        given = given.parent
    if given.name == STORE:
        given = given.parent
    # A study that has lost its index is still a study, to be restored and not started anew.
    return given if any((given / STORE / name).exists() for name in (INDEX, "annotations")) else None


def observers_of(folder: Path) -> list[str]:
    """Everyone who has worked on the study in `folder`."""
    return list(dict.fromkeys(observer for observer, _ in stored_sittings(folder / STORE)))


def stored_sittings(store: Path, unsaved: set[str] | None = None) -> list[tuple[str, int]]:
    files = (next(folder.glob("*.json"), None) for folder in store.glob("annotations/*/*"))
    found = set()
    for path in [*filter(None, files), *(Path(name) for name in tuple(unsaved or ()) if name != INDEX)]:
        with suppress(ValueError):  # someone else's folder
            observer = unquote(path.parts[-3].rpartition("-")[0], errors="surrogatepass")
            if sitting_folder(observer, int(path.parts[-2])) == "/".join(path.parts[-4:-1]):
                found.add((observer, int(path.parts[-2])))
    return sorted(found, key=lambda pair: (natural_key(pair[0]), pair[1]))


def sitting_folder(observer: str, sitting: int) -> str:
    """Where an observer's files are. The checksum keeps names apart that a file system would confuse."""
    spelt = quote(observer, safe=" ", errors="surrogatepass").replace(".", "%2E")
    if not 0 < len(spelt) <= 200:
        raise InputError("The observer's name is blank or too long; type a short one, such as initials.")
    if sitting < 1:
        raise InputError(f"There is no sitting {sitting}; count from 1.")
    return f"annotations/{spelt}-{zlib.crc32(spelt.encode()):08x}/{as_index(sitting)}"
