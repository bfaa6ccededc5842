"""Knowing an image again, and which images are of one patient, without keeping anything about them."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.radiograph.frames import file_of
from napari_shapemodel.io.radiograph.opening import SIGNATURE, is_dicom, opened, opened_image

_BLOCK = 2**14
_BLOCKS = 32
# What anonymisers write for everybody.
_PLACEHOLDER = re.compile(
    r"([\W_0X]|ANON(YM(OUS|I[SZ]ED)?)?|UNKNOWN|NONE|NULL|N/?A|REMOVED|REDACTED|DE-?IDENTIFIED|NO|PATIENT|NAME|ID)*"
)


class _Patient(NamedTuple):
    id: str
    name: str
    born: str
    issuer: str


def image_digest(path: str | os.PathLike[str]) -> str:
    """Identify an image whatever it is called, and whatever an anonymiser does to its DICOM header.

    Studies store it, so its definition must not change. It reads at most 1 MB, and decodes nothing.

    Parameters
    ----------
    path : path
        An image file or a frame.

    Returns
    -------
    str
        32 hexadecimal digits: from the stored pixel data of DICOM, and from the whole of any other file.
        Each frame has its own.
    """
    from napari_shapemodel.io.radiograph.dicom import Dicom

    with opened_image(path) as (file, decoder, index):
        digest = _sampled(*decoder.pixel_data(file)) if isinstance(decoder, Dicom) else _whole(file)
        return digest if len(decoder.headers) == 1 else sha256(f"{digest}#{index}".encode()).hexdigest()[:32]


def file_digest(path: str | os.PathLike[str]) -> str:
    """Identify a file by its size and by blocks spread over it; by all of it when it is small.

    Parameters
    ----------
    path : path
        Any file, even a damaged one.

    Returns
    -------
    str
        32 hexadecimal digits.
    """
    with opened(path) as file:
        return _whole(file)


def group_by_patient(paths: Sequence[str | os.PathLike[str]]) -> list[int | None]:
    """Number the patients that the images' DICOM headers name.

    The headers are compared in memory, and only these numbers leave it. One PatientID is one patient, unless
    its birth dates or issuers differ. Without an ID, the name and the birth date are compared.

    Parameters
    ----------
    paths : sequence of path
        Image files or frames.

    Returns
    -------
    list of int or None
        0, 1, ... in order of first appearance. None where a file names nobody, has a placeholder such as
        "anonymous", or cannot be read.
    """
    files = [file_of(path) for path in paths]
    patients = {file: _patient(file) for file in track(list(dict.fromkeys(files)), "Grouping by patient")}
    births: dict[str, set[str]] = defaultdict(set)
    issuers: dict[str, set[str]] = defaultdict(set)
    for patient in patients.values():
        births[patient.id] |= {patient.born} - {""}
        issuers[patient.id] |= {patient.issuer} - {""}

    def key(patient: _Patient) -> _Patient:
        if not patient.id:
            return patient._replace(issuer="")
        born = patient.born if len(births[patient.id]) > 1 else ""
        return _Patient(patient.id, "", born, patient.issuer if len(issuers[patient.id]) > 1 else "")

    numbers: dict[_Patient, int] = {}
    return [
        numbers.setdefault(key(patient), len(numbers)) if patient.id or patient.name else None
        for patient in map(patients.__getitem__, files)
    ]


def _patient(path: Path) -> _Patient:
    from napari_shapemodel.io.radiograph.dicom import read_texts

    with suppress(InputError), opened(path) as file:
        if is_dicom(file.read(SIGNATURE)):
            texts = read_texts(file, ("PatientID", "PatientName", "PatientBirthDate", "IssuerOfPatientID"))
            return _Patient(
                *("" if _PLACEHOLDER.fullmatch(text[:64]) else text.rstrip("^") for text in texts)
            )
    return _Patient("", "", "", "")


def _whole(file: BinaryIO) -> str:
    return _sampled(file, [(0, file.seek(0, os.SEEK_END))])


def _sampled(stream: BinaryIO, spans: Sequence[tuple[int, int]]) -> str:
    """A digest of (start, length) spans as if they were joined, so that their division does not matter."""
    ends = list(accumulate(length for _, length in spans))
    size = ends[-1]
    digest = sha256(str(size).encode())
    for at in range(0, size, max(_BLOCK, size // _BLOCKS)):
        stop = min(at + _BLOCK, size)
        while at < stop:
            span = bisect_right(ends, at)
            stream.seek(sum(spans[span]) - (ends[span] - at))
            length = min(stop, ends[span]) - at
            digest.update(stream.read(length))
            at += length
    return digest.hexdigest()[:32]
