"""What a radiograph is, and what the decoders share."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

DETECTOR = "ImagerPixelSpacing"


_SILENCING = Lock()


@dataclass(frozen=True, eq=False, kw_only=True)
class Header:
    """What is known of a radiograph without decoding it. Nothing in it identifies a patient.

    Attributes
    ----------
    shape
        (rows, columns).
    spacing
        The size of a pixel, (x, y) in mm, or None.
    spacing_source
        "PixelSpacing"; "ImagerPixelSpacing", which is measured at the detector and so includes the
        magnification; or "".
    aspect
        A pixel's height over its width, from the spacing or else from PixelAspectRatio.
    laterality
        "L", "R" or "".
    """

    shape: tuple[int, int]
    spacing: tuple[float, float] | None = None
    spacing_source: str = ""
    aspect: float = 1.0
    laterality: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Radiograph(Header):
    """A decoded image and its `Header`.

    Attributes
    ----------
    pixels : (rows, columns)
        Grey values with bone bright, in the file's own integer type where that can hold them.
    window
        The values to show as black and as white.
    """

    pixels: NDArray[Any]
    window: tuple[float, float]


class Decoder(Protocol):
    """An open image file of one format."""

    header: Header
    n_frames: int

    def decode(self) -> tuple[NDArray[Any], tuple[float, float] | None]:
        """The (rows, columns) pixels, and the window if the file has one."""


def grey(pixels: NDArray[Any]) -> NDArray[Any]:
    """(rows, columns[, channels]) to (rows, columns), by luma. Opacity is dropped."""
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.ndim == 2:
        return pixels
    first = np.ascontiguousarray(pixels[..., 0])
    if pixels.shape[2] < 3 or ((first == pixels[..., 1]).all() and (first == pixels[..., 2]).all()):
        return first
    luma: NDArray[Any] = pixels[..., :3] @ np.array([0.299, 0.587, 0.114], dtype=np.float32)
    return luma if pixels.dtype.kind == "f" or pixels.itemsize > 2 else luma.round().astype(pixels.dtype)


def full_window(pixels: NDArray[Any]) -> tuple[float, float]:
    """Find the contrast limits that hide nothing.

    Parameters
    ----------
    pixels : ndarray
        An image.

    Returns
    -------
    tuple of float
        The darkest and brightest value, kept apart for a blank image.
    """
    low, high = float(pixels.min()), float(pixels.max())
    return low, high if high > low else low + max(1.0, abs(low))


@contextmanager
def silenced(library: str) -> Iterator[None]:
    """Drop a parser's warnings and log records, which can quote the patient's details in a damaged header."""
    logger = logging.getLogger(library)
    with _SILENCING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=library)
        was_disabled, logger.disabled = logger.disabled, True
        try:
            yield
        finally:
            logger.disabled = was_disabled
