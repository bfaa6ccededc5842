"""Reading and listing image files. A file's content decides its format."""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph.header import Decoder, Header, Radiograph, full_window, grey

MAX_PIXELS = 250_000_000
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
SUFFIXES = (".dcm", ".dicom", *PICTURE_SUFFIXES)

_DAMAGE = (
    *(OSError, EOFError, struct.error, zlib.error, SyntaxError, RuntimeError, MemoryError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError),
)


def read_radiograph(path: str | os.PathLike[str]) -> Radiograph:
    """Decode an image file. Other threads keep running meanwhile.

    Parameters
    ----------
    path : path
        An image file.

    Returns
    -------
    Radiograph
        Its pixels, spacing and side, and no detail of the patient.
    """
    with _opened(path) as source:
        pixels, window = source.decode()
        if pixels.shape != source.header.shape:
            raise ValueError("the pixels are not of the declared size")
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        if pixels.dtype.kind == "f":
            pixels = _finite(pixels.astype(np.float32, copy=False))
        return Radiograph(**vars(source.header), pixels=pixels, window=window or full_window(pixels))


def read_header(path: str | os.PathLike[str]) -> Header:
    """Read what an image file says of itself, without decoding it.

    Parameters
    ----------
    path : path
        An image file.

    Returns
    -------
    Header
        Its size, spacing and side.
    """
    with _opened(path, header_only=True) as source:
        return source.header


def image_shape(path: str | os.PathLike[str]) -> tuple[int, int]:
    """Look up an image's size, without decoding it.

    Parameters
    ----------
    path : path
        An image file.

    Returns
    -------
    tuple of int
        (rows, columns).
    """
    return read_header(path).shape


def as_radiograph(image: Radiograph | str | os.PathLike[str] | ArrayLike) -> Radiograph:
    """Accept a path or an array, grey or colour, wherever a radiograph is expected.

    Parameters
    ----------
    image : Radiograph, path or array_like
        An array is (rows, columns), or has colours last.

    Returns
    -------
    Radiograph
        In greys.
    """
    if isinstance(image, Radiograph):
        return image
    if isinstance(image, str | os.PathLike):
        return read_radiograph(image)
    pixels = np.asarray(image)
    coloured = pixels.ndim == 3 and pixels.shape[2] <= 4
    if pixels.dtype.kind not in "buif" or not pixels.size or not (pixels.ndim == 2 or coloured):
        raise InputError(f"An image has shape {pixels.shape}; give numbers as (rows, columns).")
    pixels = _finite(grey(pixels))
    return Radiograph(shape=pixels.shape, pixels=pixels, window=full_window(pixels))


def list_radiographs(folder: str | os.PathLike[str], subfolders: bool = False) -> list[Path]:
    """List the image files of a folder, without hidden ones. DICOM needs no extension.

    Parameters
    ----------
    folder : path
        Where to look.
    subfolders : bool
        Look in the folders inside too.

    Returns
    -------
    list of Path
        In natural order.
    """
    try:
        with os.scandir(folder) as entries:
            shown = sorted(
                (e for e in entries if e.name[0] != "."), key=lambda entry: natural_key(entry.name)
            )
    except OSError as error:
        raise InputError(f"Could not list {folder} ({error.strerror}); choose a folder of images.") from error
    paths = []
    for entry in shown:
        if subfolders and entry.is_dir(follow_symlinks=False):
            paths += list_radiographs(entry.path, subfolders)
        elif entry.is_file() and _is_image(folder, entry.name):
            paths.append(Path(entry.path))
    return paths


def natural_key(name: str) -> tuple[list[Any], str]:
    """Sort names as people count, ignoring letter case.

    Parameters
    ----------
    name : str
        A file's name.

    Returns
    -------
    tuple
        A key for `sorted`.

    Examples
    --------
    >>> sorted(["hand10", "Hand2", "hand1"], key=natural_key)
    ['hand1', 'Hand2', 'hand10']
    """
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _finite(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.dtype.kind != "f" or (known := np.isfinite(pixels)).all():
        return pixels
    return np.where(known, pixels, pixels[known].min() if known.any() else 0)


def _is_image(folder: str | os.PathLike[str], name: str) -> bool:
    if name.lower().endswith(SUFFIXES):
        return True
    try:
        with Path(folder, name).open("rb") as file:
            return name.upper() != "DICOMDIR" and _is_dicom(file.read(132))
    except OSError:
        return False


def _is_dicom(start: bytes) -> bool:
    # Old scanners write no preamble, and begin with one of the first elements of group 8.
    return start[128:] == b"DICM" or (start[:4] in {b"\x08\0%c\0" % element for element in (0, 1, 5, 8, 22)})


@contextmanager
def _opened(path: str | os.PathLike[str], header_only: bool = False) -> Iterator[Decoder]:
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Could not read {path} ({error.strerror}); check the path.") from error
    try:
        with file:
            source = _source(file, header_only)
            rows, columns = source.header.shape
            if rows * columns > MAX_PIXELS:
                raise InputError(
                    f"has {columns:,} x {rows:,} pixels; reduce it below {MAX_PIXELS // 10**6} million"
                )
            if source.n_frames > 1:
                raise InputError(f"holds {source.n_frames} frames; save each as an image of its own")
            yield source
    except InputError as error:
        raise InputError(f"{path} {error}.") from None
    except _DAMAGE:  # the decoder's own words are dropped: they may quote the header
        raise InputError(f"{path} is damaged or incomplete; copy or export it again.") from None


def _source(file: BinaryIO, header_only: bool) -> Decoder:
    start = file.read(132)
    file.seek(0)
    if _is_dicom(start):
        from napari_shapemodel.io.radiograph.dicom import Dicom

        return Dicom(file, header_only)
    from napari_shapemodel.io.radiograph.pictures import open_picture

    return open_picture(file, start)
