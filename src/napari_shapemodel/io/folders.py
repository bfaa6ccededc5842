"""Which files of a folder hold the landmarks."""

import os
import re
from collections import Counter
from pathlib import Path

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.io.formats.registry import OWN_SUFFIXES, SHARED_SUFFIXES
from napari_shapemodel.io.pairing import file_id
from napari_shapemodel.io.radiograph import natural_key

_DEEPEST = 3
_ASIDE = re.compile(r"\.|~\$|readme|licen|(filenames|classes)\.(csv|txt)$|meanshape_|__macosx", re.IGNORECASE)


def landmark_files(path: Path) -> list[Path]:
    """The file at `path`, those that match a path with ``*``, or those of a folder or else its subfolders."""
    try:
        if "*" in str(path) and not path.exists():
            folder = pattern_folder(path)
            found = list(folder.glob(re.sub(r"\*+", "*", path.relative_to(folder).as_posix())))
        elif path.is_dir():
            found = _of_one_kind(path, _nearest_files(path))
        else:
            return [path]
    except OSError as error:
        raise InputError(f"Could not read {path} ({error.strerror}); check the path.") from error
    if not found:
        raise InputError(f"There is no landmark file in {path}; choose a file, or a folder that holds some.")
    return sorted(found, key=lambda file: [natural_key(part) for part in file.parts[-_DEEPEST - 1 :]])


def pattern_folder(path: Path) -> Path:
    """The folder in which a path's ``*`` is matched, or the path itself if it has none."""
    return next(folder for folder in (path, *path.parents) if "*" not in str(folder))


def _kind(file: Path) -> str | None:
    return next((end for end in OWN_SUFFIXES + SHARED_SUFFIXES if file.name.lower().endswith(end)), None)


def _nearest_files(folder: Path) -> list[Path]:
    """The files of the first level that has landmarks. A table or two may sit above a folder a subject."""
    folders, above = [folder], list[Path]()
    for _ in range(_DEEPEST + 1):
        files, below = list[Path](), list[Path]()
        for each in folders:
            with os.scandir(each) as entries:
                for entry in entries:
                    if not _ASIDE.match(entry.name):
                        (below if entry.is_dir() else files).append(Path(entry.path))
        files = [file for file in files if _kind(file)]
        own = [file for file in files if _kind(file) in OWN_SUFFIXES]
        if above:
            return own if len({file.parent for file in own}) > max(1, len(above)) else above
        if own or files[2:]:
            return files
        folders, above = below, files
    return above


def _of_one_kind(folder: Path, files: list[Path]) -> list[Path]:
    """Files of a format's own ending if there are any, or else of the commonest general one."""
    kinds: dict[str, list[Path]] = {}
    for file in files:
        kinds.setdefault(_kind(file) or "", []).append(file)
    # ShapeWorks writes each specimen twice: in its own frame, and aligned.
    if local := [file for file in kinds.get(".particles", ()) if file.stem.endswith("_local")]:
        kinds[".particles"] = local
    if {".fcsv", ".mrk.json"} <= kinds.keys():
        newer = {(file.parent, file_id(file)) for file in kinds[".mrk.json"]}
        kinds[".mrk.json"] += [
            file for file in kinds.pop(".fcsv") if (file.parent, file_id(file)) not in newer
        ]
    sizes = Counter({kind: len(paths) for kind, paths in kinds.items()})
    own = Counter({kind: size for kind, size in sizes.items() if kind in OWN_SUFFIXES})
    ranked = (own or sizes).most_common()
    # One odd file among many, such as the links of a set, is no second set.
    if ranked[1:] and (ranked[1][1] == ranked[0][1] or (own and ranked[1][1] > 1)):
        pattern = "*/" * (len(files[0].relative_to(folder).parts) - 1) + "*" + ranked[0][0]
        raise InputError(
            f"{folder} holds {listed([kind for kind, _ in ranked])} files; "
            f"choose one file, or all of one kind as {folder / pattern}."
        )
    return kinds[ranked[0][0]] if ranked else []
