"""Finding the radiograph of each specimen, and naming it in a file."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.radiograph import PICTURE_SUFFIXES, Header, list_radiographs, read_header
from napari_shapemodel.io.records import Record
from napari_shapemodel.shapes.landmarks import Landmarks


def last_part(written: str) -> str:
    """The file name in a path from any system. The folders before it may hold a person's name."""
    return re.split(r"[\\/]", written)[-1]


def stem(written: str) -> str:
    """The file name without its extension."""
    return re.sub(r"\.[A-Za-z][A-Za-z0-9]{1,4}$", "", last_part(written))


def file_id(path: Path) -> str:
    """The name of the specimen that a file of its own holds."""
    return re.sub(r"(\.mrk|[_. -]RoiSet)$", "", path.stem, flags=re.IGNORECASE)


def find_images(records: Sequence[Record], folder: Location | None) -> list[Path | None]:
    """The image of each record: the one that it names, or else one named like its ID or its file.

    An image that is named but not found is given as its bare name in the folder where it is expected.
    """
    if folder is not None and not Path(folder).is_dir():
        raise InputError(f"There is no folder {folder}; give the folder that holds the images.")
    given = None if folder is None else Path(folder).absolute()

    @cache
    def surroundings(path: Path) -> tuple[Path, dict[str, Path]]:
        return listing(given or path.absolute().parent)

    @cache
    def listing(home: Path) -> tuple[Path, dict[str, Path]]:
        return home, _index(home)

    images: list[Path | None] = []
    per_file = Counter(record.path for record in records)
    for record in records:
        home, index = surroundings(record.path)
        if name := last_part(record.image):
            found = _as_written(record.image, home, given is None) if name != record.image else None
            images.append(found or _look_up(index, name) or home / name)
        else:
            names = [record.id] + [file_id(record.path)] * (per_file[record.path] == 1) if index else []
            images.append(next(filter(None, (_look_up(index, name) for name in names)), None))
    return images


def with_true_proportions(shapes: Landmarks) -> Landmarks:
    """Scale the numbers that would give a stretched shape: fractions of an image, and non-square pixels."""
    scales, frame = shapes.scales.copy(), shapes.frame
    if frame.unit == "fraction":
        for row in np.flatnonzero(~shapes.calibrated):
            if header := _header(shapes.images[row]):  # without it the numbers can still be converted
                scales[row] = header.shape[::-1]
        return shapes.replace(scales=scales)
    if frame.unit not in ("", "px") or shapes.calibrated.any():
        return shapes
    dicom = {image for image in shapes.images if image and image.suffix.lower() not in PICTURE_SUFFIXES}
    aspects = {image: header.aspect for image in dicom if (header := _header(image)) and header.aspect != 1}
    if not aspects:
        return shapes
    return shapes.replace(
        scales=[(1, aspects.get(image or Path(), 1)) for image in shapes.images],
        frame=replace(frame, scale_unit="px"),
    )


def _header(image: Path | None) -> Header | None:
    try:
        return read_header(image) if image else None
    except InputError:
        return None


def written_name(image: Path | None, folder: Path) -> str:
    """How a file in `folder` refers to `image`: relatively, and never through the user's home folder."""
    if image is None:
        return ""
    image, folder, home = image.absolute(), folder.absolute(), Path.home()
    private = image.is_relative_to(home) and not folder.is_relative_to(home)
    if private or image.drive != folder.drive or not os.path.isfile(image):  # noqa: PTH113 (never raises)
        return image.name
    return Path(os.path.relpath(image, folder)).as_posix()


def _as_written(written: str, home: Path, may_leave: bool) -> Path | None:
    """Try the path itself, then ever shorter ends of it. A network path is never opened."""
    parts = PureWindowsPath(written).parts[-12:]
    paths = [home.joinpath(*parts[start:]) for start in range(len(parts) - 1)]
    if PureWindowsPath(written).anchor:
        paths[:1] = [Path(written)] if may_leave and not re.match(r"[\\/]{2}", written) else []
    for path in (Path(os.path.normpath(path)) for path in paths):
        if (may_leave or path.is_relative_to(home)) and os.path.isfile(path):  # noqa: PTH113 (never raises)
            return path
    return None


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _look_up(index: dict[str, Path], name: str) -> Path | None:
    return index.get(name) or index.get(_key(name)) or index.get(_key(stem(name)))


def _index(home: Path) -> dict[str, Path]:
    """The images in `home` and in its ``images`` folder, by name, by stem, and by number."""
    folders = [home, *home.glob("[Ii][Mm][Aa][Gg][Ee][Ss]")]
    paths = [path for folder in folders if folder.is_dir() for path in list_radiographs(folder)][::-1]
    # A spreadsheet turns the ID 007 into 7.
    index = {path.stem.lstrip("0"): path for path in paths if path.stem.isdigit()}
    index |= {_key(path.stem): path for path in paths}
    index |= {_key(path.name): path for path in paths}
    return index | {path.name: path for path in paths}
