"""DICOM files as radiographs. Only the elements in `_TAGS` are kept, and none of them is about a patient."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import get_frame
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph.header import DETECTOR, Header, grey, silenced

_TAGS = [
    *("Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PlanarConfiguration"),
    *("PhotometricInterpretation", "BitsAllocated", "BitsStored", "PixelRepresentation", "PixelData"),
    *("PixelSpacing", DETECTOR, "PixelAspectRatio", "ImageLaterality", "Laterality"),
    *("RescaleSlope", "RescaleIntercept", "ModalityLUTSequence"),
    *("WindowCenter", "WindowWidth", "VOILUTSequence"),
    *(
        f"{colour}PaletteColorLookupTable{part}"
        for colour in ("Red", "Green", "Blue")
        for part in ("Descriptor", "Data")
    ),
]
# imagecodecs reads 12-bit JPEG, which pydicom's own plugins cannot, and it releases the GIL.
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}


class Dicom:
    """An open DICOM file."""

    def __init__(self, file: BinaryIO, header_only: bool) -> None:
        with _parsing():
            self._data = data = dcmread(file, force=True, stop_before_pixels=header_only, specific_tags=_TAGS)
            list(data.iterall())  # values are parsed on first use
        if "Rows" not in data:
            raise InputError("is incomplete, or is DICOM without an image; export the radiograph again")
        side = str(data.get("ImageLaterality") or data.get("Laterality")).strip().upper()
        spacing, source = _spacing(data)
        ratio = _numbers(data, "PixelAspectRatio")  # vertical first, like the spacings
        width, height = spacing or (ratio[::-1] if len(ratio) == 2 and min(ratio) > 0 else (1, 1))
        self.n_frames = int(data.get("NumberOfFrames") or 1)
        self.header = Header(
            shape=(int(data.Rows), int(data.Columns)),
            spacing=spacing,
            spacing_source=source,
            aspect=height / width,
            laterality=side if side in ("L", "R") else "",
        )

    def decode(self) -> tuple[NDArray[Any], tuple[float, float] | None]:
        """The pixels after the modality transform, with bone bright, and the window in those values."""
        data = self._data
        stored = _stored_values(data)
        if data.PhotometricInterpretation == "PALETTE COLOR":
            stored = apply_color_lut(stored, data)
        if stored.ndim == 3:
            return grey(stored), None
        lowest = -(2 ** (data.BitsStored - 1)) if data.PixelRepresentation else 0
        levels = np.arange(lowest, lowest + 2 ** min(data.BitsStored, 16)).astype(stored.dtype)
        if data.BitsStored > 16:
            levels = np.array([stored.min(), stored.max()])
        pixels, shown = _displayed(stored, data), _displayed(levels, data)
        window = _window(data)
        if data.PhotometricInterpretation == "MONOCHROME1":
            mirror = shown.min().item() + shown.max().item()
            pixels = mirror - pixels
            window = window and (mirror - window[1], mirror - window[0])
        return pixels, window


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        with silenced("pydicom"):
            yield
    except (InvalidDicomError, BytesLengthException) as error:
        raise ValueError from error


def _stored_values(data: Dataset) -> NDArray[Any]:
    if not data.file_meta.get("TransferSyntaxUID"):
        implicit = data.original_encoding[0]
        data.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        )
    syntax = data.file_meta.TransferSyntaxUID
    # Only the header says whether a colour JPEG is RGB, which pydicom knows how to honour.
    colour_jpeg = syntax == uid.JPEGBaseline8Bit and data.get("SamplesPerPixel") == 3
    if colour_jpeg or syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        with _parsing():
            return data.pixel_array
    if syntax not in _CODECS:
        raise InputError("uses a DICOM compression that cannot be read here; export it uncompressed")
    import imagecodecs

    values: NDArray[Any] = getattr(imagecodecs, _CODECS[syntax])(
        get_frame(data.PixelData, 0, number_of_frames=1)
    )
    if values.ndim == 3:
        return values
    if not data.PixelRepresentation:
        return values.clip(0, 2**data.BitsStored - 1)  # lossy compression overshoots
    # JPEG knows no sign, so carry the highest stored bit up through the unused ones.
    unused = max(8 * values.itemsize - data.BitsStored, 0)
    signed: NDArray[Any] = (values << unused).view(f"i{values.itemsize}") >> unused
    return signed


def _displayed(stored: NDArray[Any], data: Dataset) -> NDArray[Any]:
    """Apply the modality transform, and the file's grey-scale table if it has no window."""
    (slope,) = _numbers(data, "RescaleSlope")[:1] or (1,)
    (intercept,) = _numbers(data, "RescaleIntercept")[:1] or (0,)
    values = stored
    if data.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, data)
    elif slope and (slope, intercept) != (1, 0):
        values = stored * np.float32(slope) + np.float32(intercept)
    if data.get("VOILUTSequence") and _window(data) is None:
        values = apply_voi(values.round().astype(np.int32), data)
    return values


def _window(data: Dataset) -> tuple[float, float] | None:
    centres, widths = _numbers(data, "WindowCenter"), _numbers(data, "WindowWidth")
    if not centres or not widths or widths[0] <= 1:
        return None
    return centres[0] - widths[0] / 2, centres[0] + widths[0] / 2 - 1  # PS3.3 C.11.2.1.2


def _spacing(data: Dataset) -> tuple[tuple[float, float] | None, str]:
    # Both tags give the distance between rows, which is y, first.
    found = {
        tag: (values[-1], values[0])
        for tag in ("PixelSpacing", DETECTOR)
        if (values := _numbers(data, tag)) and min(values) > 0
    }
    # A PixelSpacing that repeats the detector's has not been corrected for magnification (PS3.3 10.7.1.1).
    source = "PixelSpacing" if found.get("PixelSpacing") not in (None, found.get(DETECTOR)) else DETECTOR
    return (found[source], source) if source in found else (None, "")


def _numbers(data: Dataset, tag: str) -> tuple[float, ...]:
    """An element's values; none if it is absent, empty or not numeric."""
    try:
        values = np.array(data.get(tag), dtype=float, ndmin=1)
    except ValueError:
        return ()
    return tuple(values.tolist()) if np.isfinite(values).all() else ()
