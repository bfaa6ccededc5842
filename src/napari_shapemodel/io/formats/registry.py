"""The formats of landmark files, and which one a file is in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from napari_shapemodel.io.formats import (
    asf,
    coco,
    imagej,
    morphologika,
    nts,
    pts,
    schemes,
    slicer,
    stereomorph,
    table,
    tps,
)
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.radiograph import SUFFIXES
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.tables.grid import WORKBOOKS, is_workbook
from napari_shapemodel.io.text import NotCoordinates, parse_json, read_text, refusal, with_newlines


@dataclass
class LandmarkFile:
    """A file that is being read. Its text is decoded once, and only if a format asks for it."""

    path: Path
    options: ReadOptions

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def head(self) -> str:
        return with_newlines(self.text[:10_000])


@dataclass(frozen=True)
class Format:
    """How to `read` a kind of file, which is known by its `suffixes` or else by what `recognises` sees."""

    read: Callable[[LandmarkFile], list[Record]]
    suffixes: tuple[str, ...] = ()
    recognises: Callable[[LandmarkFile], object] = lambda file: False


def read_records(path: Path, options: ReadOptions) -> list[Record]:
    """The specimens of one file. What is in no other format is taken for a table."""
    file = LandmarkFile(path, options)
    if is_workbook(path):
        return table.read_workbook(path, options)
    by_suffix = (each for each in _FORMATS if path.suffix.lower() in each.suffixes)
    by_content = (each for each in _FORMATS if each.recognises(file))
    found = next(by_suffix, None) or next(by_content, None)
    return found.read(file) if found else table.read(file.text, path, options)


def _text_format(
    read: Callable[[str, Path, ReadOptions], list[Record]], signature: re.Pattern[str] | None, *suffixes: str
) -> Format:
    return Format(
        lambda file: read(with_newlines(file.text), file.path, file.options),
        suffixes,
        # A table's cells may hold anything, a signature too.
        lambda file: (
            file.path.suffix.lower() not in (".csv", ".tsv") and signature and signature.search(file.head)
        ),
    )


def _read_json(file: LandmarkFile) -> list[Record]:
    document = parse_json(file.text, file.path, exactly='"markups"' in file.head)
    keys = document if isinstance(document, dict) else {}
    if "markups" in keys:
        return slicer.read_markups(keys, file.path, file.options)
    if "annotations" in keys:
        return coco.read(keys, file.path, file.options)
    if "names" in keys:
        raise NotCoordinates.of(file.path, "a scheme")
    raise refusal(file.path, None, "this is neither Slicer markups nor COCO keypoints; choose another file")


def _refuse_image(file: LandmarkFile) -> list[Record]:
    raise refusal(file.path, None, "this is an image; choose the file that holds its landmarks")


def _refuse_curves(file: LandmarkFile) -> list[Record]:
    raise NotCoordinates.of(file.path, "curves")


_FORMATS = (
    Format(lambda file: imagej.read(file.path, file.options), (".roi", ".zip")),
    Format(_refuse_image, tuple(SUFFIXES)),
    Format(
        lambda file: slicer.read_fcsv(file.text, file.path, file.options),
        (".fcsv",),
        lambda file: slicer.SIGNATURE.match(file.head),
    ),
    Format(_read_json, (".json",), lambda file: file.head.lstrip().startswith("{")),
    Format(
        _refuse_curves, tuple(schemes.CURVE_SUFFIXES), lambda file: schemes.CURVES_SIGNATURE.match(file.head)
    ),
    _text_format(tps.read, tps.SIGNATURE, ".tps"),
    _text_format(morphologika.read, morphologika.SIGNATURE),
    _text_format(stereomorph.read, stereomorph.SIGNATURE),
    _text_format(pts.read, pts.SIGNATURE, ".pts"),
    _text_format(nts.read, nts.SIGNATURE, ".nts", ".dta"),
    _text_format(asf.read, None, ".asf"),
)
OWN_SUFFIXES = (".tps", ".pts", ".asf", ".nts", ".dta", ".fcsv", ".mrk.json", ".roi")
"""Endings that only landmark files have."""
SHARED_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".zip", *WORKBOOKS)
