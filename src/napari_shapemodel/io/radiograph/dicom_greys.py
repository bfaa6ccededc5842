"""From a DICOM image's stored values to greys with bone bright. Sections are those of DICOM PS3.3."""

from math import floor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi

from napari_shapemodel.io.radiograph.dicom_header import code, numbers
from napari_shapemodel.io.radiograph.header import Window, full_window, grey

KEYWORDS = (
    *("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence", "PresentationLUTShape"),
    *("WindowCenter", "WindowWidth", "VOILUTFunction", "VOILUTSequence"),
    *("PixelPaddingValue", "PixelPaddingRangeLimit"),
    *(
        f"{colour}PaletteColorLookupTable{part}"
        for colour in ("Red", "Green", "Blue")
        for part in ("Descriptor", "Data")
    ),
)


def greys(stored: NDArray[Any], data: Dataset) -> tuple[NDArray[Any], Window | None]:
    """The pixels, and the window in their values."""
    if data.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, data)
    if stored.ndim == 3:
        return grey(stored), None
    pixels, levels = _modality(stored, data), _modality(_levels(stored, data), data)
    window = _window(data)
    if window and code(data, "VOILUTFunction") == "SIGMOID":
        limits = full_window(levels)
        pixels, window = _sigmoid(pixels, window, limits), limits
    elif not window and data.get("VOILUTSequence"):
        pixels, levels = (apply_voi(values.round().astype(np.int32), data) for values in (pixels, levels))
    darkest, brightest = levels.min().item(), levels.max().item()
    # A file that has both states one inversion twice (C.7.6.1).
    if data.PhotometricInterpretation == "MONOCHROME1" or code(data, "PresentationLUTShape") == "INVERSE":
        mirror = darkest + brightest
        pixels = mirror - pixels
        window = window and (mirror - window[1], mirror - window[0])
    padding = _padding(stored, data)
    if padding is not None and (inside := pixels[~padding]).size and inside.min() < inside.max():
        window = window or full_window(inside)
        black = max(floor(min(window[0], inside.min())), darkest)
        pixels = np.where(padding, np.minimum(pixels, black), pixels)
    return pixels, window


def _levels(stored: NDArray[Any], data: Dataset) -> NDArray[Any]:
    """The values that could be stored, or the ends of those that are when there are too many."""
    if stored.dtype.kind == "f" or data.BitsStored > 16:
        return np.array([np.nanmin(stored), np.nanmax(stored)])
    lowest = -(2 ** (data.BitsStored - 1)) if data.PixelRepresentation else 0
    return np.arange(lowest, lowest + 2**data.BitsStored).astype(stored.dtype)


def _modality(stored: NDArray[Any], data: Dataset) -> NDArray[Any]:
    if data.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, data)
    (slope,) = numbers(data, "RescaleSlope")[:1] or (1,)
    (intercept,) = numbers(data, "RescaleIntercept")[:1] or (0,)
    if not slope or (slope, intercept) == (1, 0):
        return stored
    return np.asarray(stored * np.float32(slope) + np.float32(intercept))


def _window(data: Dataset) -> Window | None:
    """The first window's ends. LINEAR counts its width in whole levels (C.11.2.1.2); the others do not."""
    centres, widths = numbers(data, "WindowCenter"), numbers(data, "WindowWidth")
    last_level = 0 if code(data, "VOILUTFunction") in ("LINEAR_EXACT", "SIGMOID") else 1
    if not centres or not widths:
        return None
    low, high = centres[0] - widths[0] / 2, centres[0] + widths[0] / 2 - last_level
    return (low, high) if low < high else None


def _sigmoid(values: NDArray[Any], window: Window, limits: Window) -> NDArray[Any]:
    """C.11.2.1.3.1, with 1 / (1 + exp(-2t)) written as (1 + tanh t) / 2, which cannot overflow."""
    centre, width = (window[0] + window[1]) / 2, window[1] - window[0]
    share: NDArray[Any] = (1 + np.tanh(2 * (values.astype(np.float32) - centre) / width)) / 2
    return np.asarray(limits[0] + share * (limits[1] - limits[0]))


def _padding(stored: NDArray[Any], data: Dataset) -> NDArray[np.bool_] | None:
    """The pixels that only fill the rectangle. Their range is one of stored values (C.7.5.1.1.2)."""
    if not (value := numbers(data, "PixelPaddingValue")):
        return None
    ends = np.array(value + numbers(data, "PixelPaddingRangeLimit"), dtype=np.int64)
    if stored.itemsize == 2:
        ends = ends.astype(stored.dtype)  # often written with the wrong sign
    padding: NDArray[np.bool_] = (stored >= ends.min()) & (stored <= ends.max())
    return padding if padding.any() else None
