"""Finding the radiograph of each specimen, and naming it in a file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import compress
from pathlib import Path, PureWindowsPath

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.radiograph import PICTURE_SUFFIXES, Header, list_radiographs, read_header
from napari_shapemodel.io.records import Record
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.names import match_names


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
    home_of = cache(lambda path: given or path.absolute().parent)
    by_home = defaultdict(list)
    for row, record in enumerate(records):
        by_home[home_of(record.path)].append(row)
    images: dict[int, Path | None] = {}
    for home, rows in by_home.items():
        images |= zip(rows, _find_in(home, [records[row] for row in rows], given is None), strict=True)
    return [images[row] for row in range(len(records))]


def _find_in(home: Path, records: Sequence[Record], may_leave: bool) -> list[Path | None]:
    folders = [home, *home.glob("[Ii][Mm][Aa][Gg][Ee][Ss]")]
    paths = [path for folder in folders if folder.is_dir() for path in list_radiographs(folder)]

    def look_up(names: list[str]) -> list[Path | None]:
        matches = match_names(names, [path.name for path in paths]) if paths else [[]] * len(names)
        return [paths[found[0]] if found else None for found in matches]

    per_file = Counter(record.path for record in records)
    by_name = look_up([last_part(record.image) or record.id for record in records])
    by_file = look_up([file_id(record.path) if per_file[record.path] == 1 else "" for record in records])
    images: list[Path | None] = []
    for record, named, filed in zip(records, by_name, by_file, strict=True):
        if name := last_part(record.image):
            as_written = _as_written(record.image, home, may_leave) if name != record.image else None
            images.append(as_written or named or home / name)
        else:
            images.append(named or filed)
    return images


def with_true_proportions(shapes: Landmarks) -> Landmarks:
    """Scale the numbers that would give a stretched shape: fractions of an image, and non-square pixels."""
    scales, frame = shapes.scales.copy(), shapes.frame
    if frame.unit == "fraction":
        for row in np.flatnonzero(~shapes.calibrated):
            if header := _header(shapes.images[row]):  # without it the numbers can still be converted
                scales[row] = header.shape[::-1]
        return shapes.replace(scales=scales)
    if frame.unit not in ("", "px"):
        return shapes
    uncalibrated = filter(None, compress(shapes.images, ~shapes.calibrated))
    dicom = {image for image in uncalibrated if image.suffix.lower() not in PICTURE_SUFFIXES}
    found: dict[Path | None, float] = {image: header.aspect for image in dicom if (header := _header(image))}
    return shapes.replace(aspects=list(map(found.get, shapes.images, shapes.aspects))) if found else shapes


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
