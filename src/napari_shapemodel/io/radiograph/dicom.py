"""DICOM files as radiographs. Only the elements in `_TAGS` are kept, and none of them is about a patient."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from os import SEEK_END
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileDataset, uid
from pydicom.encaps import get_frame, parse_fragments
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_partial
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options
from pydicom.tag import BaseTag, Tag

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph import dicom_greys, dicom_header
from napari_shapemodel.io.radiograph.frames import require_few_frames
from napari_shapemodel.io.radiograph.header import Header, Window, silenced

Span = tuple[int, int]  # a start and a length, in bytes

_GROUPS = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
_MACROS = (
    *("PixelMeasuresSequence", "FramePixelDataPropertiesSequence", "ProjectionPixelCalibrationSequence"),
    *("XRayGeometrySequence", "FrameAnatomySequence", "PatientOrientationInFrameSequence"),
    *("FieldOfViewSequence", "PixelValueTransformationSequence", "FrameVOILUTSequence"),
)
_LAYOUT = (
    *("NumberOfFrames", "SamplesPerPixel", "PlanarConfiguration", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "PixelRepresentation"),
)
_OVERLAY_BITS = [Tag(group, 0x0100) for group in range(0x6000, 0x6020, 2)]
_TAGS = {*map(Tag, (*_LAYOUT, *_GROUPS, *dicom_header.KEYWORDS, *dicom_greys.KEYWORDS)), *_OVERLAY_BITS}
_PIXELS = {0x7FE00008: "FloatPixelData", 0x7FE00009: "DoubleFloatPixelData", 0x7FE00010: "PixelData"}
_ROWS, _DIRECTORY_RECORDS, _UNDEFINED_LENGTH = 0x00280010, 0x00041220, 0xFFFFFFFF
_ITEM_HEADER = 8
_STANDARD = "1.2.840.10008."

# imagecodecs reads 12-bit JPEG, which pydicom's own plugins cannot, and it releases the GIL.
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}
_LOSSLESS = (
    *(uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless),
    *(uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL),
)


class Dicom:
    """A DICOM file's header, and where its pixels lie."""

    def __init__(self, file: BinaryIO) -> None:
        self.headers: list[Header] = []
        self._spans: list[Span] = []
        with _parsing():
            data, stream, element = _read_to_pixels(file, _TAGS)
            if element is None:
                if _should_have_pixels(data):
                    raise EOFError
                return
            self._keyword, self._type, self._length = element
            self._start = stream.tell() + (12 if self._type else 8)
            self._syntax = _syntax(data)
            # A file that had to be inflated or given a preamble is not where the offsets point.
            self._content = None if stream is file else _from(stream, self._start)
            n_frames = max(int(data.get("NumberOfFrames") or 1), 1)
            require_few_frames(n_frames)
            self._frames = _frames(data, n_frames)
            distinct = {id(frame): frame for frame in self._frames}
            headers = {key: dicom_header.header_of(frame) for key, frame in distinct.items()}
        self.headers = [headers[id(frame)] for frame in self._frames]

    def pixel_data(self, file: BinaryIO) -> tuple[BinaryIO, list[Span]]:
        """A stream at the start of the pixel data, and the parts of it that hold pixels."""
        stream, start = (file, self._start) if self._content is None else (BytesIO(self._content), 0)
        if not self._spans:
            size = stream.seek(0, SEEK_END)
            spans = (
                _fragments(stream, start) if self._length == _UNDEFINED_LENGTH else [(start, self._length)]
            )
            if sum(spans[-1]) > size:
                raise EOFError
            self._spans = spans
        stream.seek(start)
        return stream, self._spans

    def decode(self, file: BinaryIO, index: int) -> tuple[NDArray[Any], Window | None]:
        """The pixels after the modality transform, with bone bright, and the window in those values."""
        data, (stream, _) = self._frames[index], self.pixel_data(file)
        with _parsing():
            list(data.iterall())  # values are parsed on first use
        # Only the header says whether a colour JPEG is RGB, which pydicom knows how to honour.
        colour_jpeg = self._syntax == uid.JPEGBaseline8Bit and data.get("SamplesPerPixel") == 3
        if colour_jpeg or self._syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
            stored = self._by_pydicom(stream, data, index)
        elif self._syntax in _CODECS:
            stored = self._by_imagecodecs(stream, data, index)
        else:
            raise InputError("uses a DICOM compression that cannot be read here; export it uncompressed")
        with np.errstate(all="ignore"):
            return dicom_greys.greys(stored, data)

    def _by_pydicom(self, stream: BinaryIO, data: Dataset, index: int) -> NDArray[Any]:
        if (index + 1) * data.Rows * data.Columns * data.BitsAllocated > 8 * self._length:
            raise EOFError  # what follows the pixels is no part of them
        with _parsing():
            options = as_pixel_options(data, pixel_keyword=self._keyword, pixel_vr=self._type or "OW")
            return get_decoder(self._syntax).as_array(stream, index=index, **options)[0]

    def _by_imagecodecs(self, stream: BinaryIO, data: Dataset, index: int) -> NDArray[Any]:
        import imagecodecs

        if len(self._spans) == len(self._frames):
            start, length = self._spans[index]
            stream.seek(start)
            encoded = stream.read(length)
        else:
            with _parsing():
                encoded = get_frame(stream, index, number_of_frames=len(self._frames))
        values: NDArray[Any] = getattr(imagecodecs, _CODECS[self._syntax])(encoded)
        if values.ndim == 3:
            return values
        overlaid = any(data[tag].value != 1 for tag in _OVERLAY_BITS if tag in data)
        if not (data.PixelRepresentation or overlaid or self._syntax in _LOSSLESS):
            return values.clip(0, 2**data.BitsStored - 1)  # lossy compression overshoots
        # Drop the unused bits, which may hold an overlay. JPEG knows no sign, so this also restores it.
        unused = max(8 * values.itemsize - data.BitsStored, 0)
        kind = "i" if data.PixelRepresentation else "u"
        used: NDArray[Any] = (values << unused).view(f"{kind}{values.itemsize}") >> unused
        return used


def read_texts(file: BinaryIO, keywords: Sequence[str]) -> list[str]:
    """The text of some elements, in capitals."""
    with _parsing():
        data = _read_to_pixels(file, set(map(Tag, keywords)))[0]
        return [dicom_header.code(data, keyword) for keyword in keywords]


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        with silenced("pydicom"):
            yield
    except (InvalidDicomError, BytesLengthException) as error:
        raise ValueError from error


def _read_to_pixels(
    file: BinaryIO, tags: set[BaseTag]
) -> tuple[FileDataset, BinaryIO, tuple[str, str | None, int] | None]:
    """The elements, the stream where it stopped, and the keyword, type and length of any pixel data."""
    has_rows, element = False, None

    def stop_when(tag: BaseTag, value_type: str | None, length: int) -> bool:
        nonlocal has_rows, element
        number = int(tag)
        has_rows = has_rows or number == _ROWS
        if has_rows and number in _PIXELS:
            element = _PIXELS[number], value_type, length
            return True
        # Elements are in order, so a report or a directory is known before its long content.
        return number == _DIRECTORY_RECORDS or (number > _ROWS and not has_rows)

    file.seek(0)
    if file.read(4) == b"DICM" and _from(file, 128, 4) != b"DICM":
        file = BytesIO(bytes(128) + _from(file, 0))
    file.seek(0)
    data = read_partial(file, stop_when, force=True, specific_tags=list(tags))
    deflated = data.file_meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian
    return data, data.buffer if deflated else file, element  # type: ignore[return-value]


def _from(stream: BinaryIO, start: int, length: int = -1) -> bytes:
    stream.seek(start)
    return stream.read(length)


def _should_have_pixels(data: FileDataset) -> bool:
    """Whether a file without pixels is a damaged image, and not another kind of object."""
    kind = uid.UID(str(data.get("SOPClassUID") or data.file_meta.get("MediaStorageSOPClassUID") or ""))
    if kind.startswith(_STANDARD) or _STANDARD.startswith(kind):
        return "Image Storage" in kind.name or not kind.keyword
    return "Rows" in data


def _syntax(data: FileDataset) -> uid.UID:
    if stated := data.file_meta.get("TransferSyntaxUID"):
        return uid.UID(stated)
    implicit, little_endian = data.original_encoding
    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian


def _frames(data: Dataset, n_frames: int) -> list[Dataset]:
    """Each frame's elements: the file's, then the shared functional groups', then its own (C.7.6.16)."""
    shared, own = (data.get(keyword) or [] for keyword in _GROUPS)
    for keyword in _GROUPS:
        data.pop(keyword, None)
    common = _with_groups(data, shared[0]) if shared else data
    return [_with_groups(common, own[index]) if index < len(own) else common for index in range(n_frames)]


def _with_groups(data: Dataset, groups: Dataset) -> Dataset:
    items = [macro[0] for keyword in _MACROS if (macro := groups.get(keyword))]
    elements = {element.tag: element for item in items for element in item if element.tag in _TAGS}
    if not elements:
        return data
    merged = Dataset({element.tag: element for element in data} | elements)
    merged.set_original_encoding(*data.original_encoding)
    merged.file_meta = data.file_meta
    return merged


def _fragments(stream: BinaryIO, start: int) -> list[Span]:
    """Those of compressed data, without the table of offsets that comes first (PS3.5 A.4)."""
    stream.seek(start)
    items = parse_fragments(stream)[1][1:]
    return [(item + _ITEM_HEADER, struct.unpack("<L", _from(stream, item + 4, 4))[0]) for item in items]
