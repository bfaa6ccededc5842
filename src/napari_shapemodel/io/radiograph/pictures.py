"""PNG, JPEG, BMP and TIFF files as radiographs. Their resolution tags describe a print, so are not read."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph.header import Decoder, Header, grey, silenced

_PNG_BIT_DEPTH = 24


def open_picture(file: BinaryIO, start: bytes) -> Decoder:
    """Choose a decoder by the `start` of a file."""
    if start.startswith(b"\x89PNG"):
        return _DeepPng(file) if start[_PNG_BIT_DEPTH] == 16 else _Picture(PngImageFile(file))
    if start.startswith(b"\xff\xd8"):
        return _Picture(JpegImageFile(file))
    if start.startswith(b"BM"):
        return _Picture(BmpImageFile(file))
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return _Tiff(file)
    raise InputError("is not a DICOM, PNG, JPEG, BMP or TIFF image; export it as one of these")


class _Picture:
    n_frames = 1

    def __init__(self, image: ImageFile) -> None:
        self._image = image
        self.header = Header(shape=(image.height, image.width))

    def decode(self) -> tuple[NDArray[Any], None]:
        self._image.draft("L", None)  # a colour JPEG then decodes its luma alone
        self._image.load()
        self._image.info.pop("transparency", None)
        return np.array(self._image if self._image.mode == "L" else self._image.convert("L")), None


class _DeepPng(_Picture):
    """Pillow would cut 16-bit colour down to 8 bits."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(PngImageFile(file))
        self._file = file

    def decode(self) -> tuple[NDArray[Any], None]:
        from imagecodecs import png_decode

        self._file.seek(0)
        return grey(png_decode(self._file.read())), None


class _Tiff:
    def __init__(self, file: BinaryIO) -> None:
        from tifffile import TiffFile

        with silenced("tifffile"):
            series = TiffFile(file).series[0]
        self._page = series.keyframe
        self.header = Header(shape=(self._page.imagelength, self._page.imagewidth))
        self.n_frames = series.size // self._page.size

    def decode(self) -> tuple[NDArray[Any], None]:
        from tifffile import PHOTOMETRIC

        page = self._page
        pixels = page.asarray()
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return grey(page.colormap.T[None])[0][pixels], None
        pixels = grey(np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels)
        if page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED):
            white = 2 ** max(page.bitspersample, 8) - 1 if pixels.dtype.kind == "u" else 0
            pixels = white - pixels
        return pixels, None
