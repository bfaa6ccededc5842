"""From a path to a decoder. A file's content decides its format."""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph.frames import frame_path, locate
from napari_shapemodel.io.radiograph.header import Decoder

MAX_PIXELS = 250_000_000
SIGNATURE = 132  # bytes that tell the format

_DAMAGE = (
    *(OSError, EOFError, struct.error, zlib.error, SyntaxError, RuntimeError, MemoryError, StopIteration),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError),
)
# With no preamble: an early element of group 2 or 8, in either byte order, then its type or a short length.
_FIRST_ELEMENT = re.compile(rb"(DICM)?([\x02\x08]\0.\0([A-Z]{2}|.\0\0\0)|\0\x08\0.[A-Z]{2})", re.DOTALL)


def is_dicom(start: bytes) -> bool:
    """Whether a file's first `SIGNATURE` bytes are those of DICOM."""
    return start[128:] == b"DICM" or bool(_FIRST_ELEMENT.match(start))


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file. Whatever goes wrong while it is open becomes an `InputError` that names it."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Could not read {path} ({error.strerror}); check the path.") from error
    except ValueError:
        raise InputError(f"No file can be called {os.fspath(path)!r}; check the path.") from None
    try:
        with file:
            yield file
    except InputError as error:
        raise InputError(f"{path} {error}.") from None
    except _DAMAGE:  # the decoder's own words are dropped: they may quote the header
        raise InputError(f"{path} is damaged or incomplete; copy or export it again.") from None


@contextmanager
def opened_image(path: str | os.PathLike[str]) -> Iterator[tuple[BinaryIO, Decoder, int]]:
    """The open file of an image or frame, its decoder, and the image's index in it."""
    holder, number = locate(path)
    with opened(holder if number else path) as file:
        if number:
            status = os.fstat(file.fileno())
            decoder = _stack(holder, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        else:
            decoder = parse(file)
        n_frames = len(decoder.headers)
        if not n_frames:
            raise InputError("is DICOM without an image, such as a report; choose a radiograph")
        if n_frames > 1 and not 1 <= number <= n_frames:
            first, last = (frame_path(holder, end).name for end in (1, n_frames))
            raise InputError(f"holds {n_frames} frames; open its folder, or name one from {first} to {last}")
        if n_frames == 1 and number:
            raise InputError(f"is a single image, with no frame {number}; check the name")
        yield file, decoder, max(number - 1, 0)


def parse(file: BinaryIO) -> Decoder:
    """Read a file's headers."""
    start = file.read(SIGNATURE)
    file.seek(0)
    decoder = _decoder(file, start)
    for rows, columns in {header.shape for header in decoder.headers}:
        if min(rows, columns) < 1:
            raise ValueError("an image has no pixels")
        if rows * columns > MAX_PIXELS:
            raise InputError(
                f"has {columns:,} x {rows:,} pixels; reduce it below {MAX_PIXELS // 10**6} million"
            )
    return decoder


@lru_cache(maxsize=4)
def _stack(path: Path, stamp: tuple[int, ...]) -> Decoder:
    """Kept while the file's `stamp` holds, or going through a run would parse every frame for each frame."""
    with path.open("rb") as file:
        return parse(file)


def _decoder(file: BinaryIO, start: bytes) -> Decoder:
    if is_dicom(start):
        from napari_shapemodel.io.radiograph.dicom import Dicom

        return Dicom(file)
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        from napari_shapemodel.io.radiograph.tiff import Tiff

        return Tiff(file)
    from napari_shapemodel.io.radiograph.pictures import open_picture

    return open_picture(file, start)
