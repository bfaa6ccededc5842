"""The names of images. Frame 12 of `cine.dcm` is `cine#12.dcm`, which has a stem and a folder like a file."""

import os
import re
from pathlib import Path

from napari_shapemodel.base.errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
SUFFIXES = (".dcm", ".dicom", *PICTURE_SUFFIXES)
MAX_FRAMES = 50_000

_FRAME = re.compile(rf"(.+)#([1-9][0-9]{{0,8}})({'|'.join(map(re.escape, SUFFIXES))}|)", re.IGNORECASE)


def frame_path(file: str | os.PathLike[str], number: int) -> Path:
    """Name one frame of a multi-frame DICOM file or a TIFF stack.

    Parameters
    ----------
    file : path
        The file.
    number : int
        The frame, counted from 1.

    Returns
    -------
    Path
        What stands for that frame wherever an image's path is expected.

    Examples
    --------
    >>> frame_path("cine.dcm", 12).name, frame_path("1.2.840.5", 1).name
    ('cine#12.dcm', '1.2.840.5#1')
    """
    path = Path(file)
    suffix = path.suffix if path.suffix.lower() in SUFFIXES else ""
    return path.with_name(f"{path.name.removesuffix(suffix)}#{number}{suffix}")


def file_of(path: str | os.PathLike[str]) -> Path:
    """Find the file that holds an image.

    Parameters
    ----------
    path : path
        An image file or a frame.

    Returns
    -------
    Path
        A frame's file; any other path as it is.
    """
    return locate(path)[0]


def locate(path: str | os.PathLike[str]) -> tuple[Path, int]:
    """An image's file and its frame's number, or 0. A file that exists is never taken for a frame."""
    path = Path(path)
    if (parts := _FRAME.fullmatch(path.name)) and not os.path.lexists(path):
        file = path.parent / (parts[1] + parts[3])
        if os.path.isfile(file):  # noqa: PTH113 (never raises)
            return file, int(parts[2])
    return path, 0


def require_few_frames(n_frames: int) -> None:
    """Refuse a file before anything is made for each of its frames."""
    if n_frames > MAX_FRAMES:
        raise InputError(f"holds {n_frames:,} frames; split it into files of at most {MAX_FRAMES:,}")
