"""Noticing that a file has changed, without reading it."""

from pathlib import Path
from typing import NamedTuple

from napari_shapemodel.io.radiograph import file_of


class Stamp(NamedTuple):
    """What changes whenever a file is written, or another takes its place."""

    size: int
    written: int
    changed: int
    inode: int

    @staticmethod
    def of(file: Path) -> "Stamp":
        status = file.stat()
        return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def current_stamp(path: Path) -> Stamp | None:
    """That of an image's file, or None if it is gone."""
    try:
        return Stamp.of(file_of(path) if "#" in path.name else path)
    except OSError:
        return None
