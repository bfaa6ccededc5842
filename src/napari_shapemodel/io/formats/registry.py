"""The formats of landmark files, and which one a file is in."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from napari_shapemodel.io.formats import (
    arrays,
    asf,
    challenge,
    coco,
    cvat,
    dlib,
    imagej,
    label_studio,
    labelme,
    morphologika,
    nested,
    nts,
    pts,
    schemes,
    slicer,
    stereomorph,
    table,
    tps,
    via,
    yolo,
)
from napari_shapemodel.io.formats.marks import require_some
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.radiograph import SUFFIXES
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.tables.grid import WORKBOOKS, ZIP_ERRORS, is_workbook
from napari_shapemodel.io.text import (
    MAX_BYTES,
    NotCoordinates,
    parse_json,
    parse_xml,
    read_text,
    refusal,
    with_newlines,
)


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
class FileFormat:
    """How to `read` a kind of file, which is known by its `suffixes` or else by what `recognises` sees."""

    read: Callable[[LandmarkFile], list[Record]]
    suffixes: tuple[str, ...] = ()
    recognises: Callable[[LandmarkFile], object] = lambda file: False


def read_records(path: Path, options: ReadOptions) -> list[Record]:
    """The specimens of one file. What is in no other format is taken for a table."""
    file = LandmarkFile(path, options)
    if "labels" in path.parts[-3:-1] and path.suffix == ".txt" and path.is_file() and not path.stat().st_size:
        return require_some([], "YOLO", path)
    if is_workbook(path):
        return table.read_workbook(path, options)
    by_suffix = (each for each in _FORMATS if path.suffix.lower() in each.suffixes)
    by_content = (each for each in _FORMATS if each.recognises(file))
    found = next(by_suffix, None) or next(by_content, None)
    return found.read(file) if found else table.read(file.text, path, options)


def _text_format(
    read: Callable[[str, Path, ReadOptions], list[Record]], signature: re.Pattern[str] | None, *suffixes: str
) -> FileFormat:
    return FileFormat(
        lambda file: read(with_newlines(file.text), file.path, file.options),
        suffixes,
        # A table's cells may hold anything, a signature too.
        lambda file: (
            file.path.suffix.lower() not in (".csv", ".tsv") and signature and signature.search(file.head)
        ),
    )


def _read_json(file: LandmarkFile) -> list[Record]:
    path, options = file.path, file.options
    document = parse_json(file.text, path, exactly='"markups"' in file.head or f'"{coco.NOTE}"' in file.head)
    keys = document if isinstance(document, dict) else {}
    if "markups" in keys:
        return slicer.read_markups(keys, path, options)
    if via.recognises(document):
        return via.read(keys, path, options)
    if label_studio.recognises(document):
        return label_studio.read(document, path, options)
    if "annotations" in keys and (keys.keys() & {"images", "categories"} or '"image_id"' in file.head):
        return coco.read(keys, path, options)
    if isinstance(document, list) and '"image_id"' in file.head and '"category_id"' in file.head:
        return coco.read({"annotations": document}, path, options)  # a network's results
    if "shapes" in keys and ("imagePath" in keys or '"label"' in file.head):
        return labelme.read(keys, path, options)
    if str(keys.get("type")).lower() == "multiple points":
        return challenge.read(keys, path, options)
    if "names" in keys and not keys.keys() & {"points", "landmarks"}:
        raise NotCoordinates.of(path, "a scheme")
    for name, signature in _OTHER_JSON.items():
        if signature <= keys.keys():
            raise refusal(path, None, f"this is {name}, which is not read; export it as COCO or as a table")
    return nested.read(document, path, options)


def _read_xml(file: LandmarkFile) -> list[Record]:
    root = parse_xml(file.text, file.path)
    if reader := {"annotations": cvat.read, "dataset": dlib.read}.get(root.tag):
        return reader(root, file.path, file.options)
    name = _OTHER_XML.get(root.tag, "neither CVAT's nor dlib's XML")
    raise refusal(
        file.path, None, f"this is {name}, and is not read; export the points as COCO or as a table"
    )


def _read_zip(file: LandmarkFile) -> list[Record]:
    """CVAT's export as it is downloaded, or else ImageJ's selections."""
    xml = None
    with suppress(KeyError, *ZIP_ERRORS), zipfile.ZipFile(file.path) as archive:
        if archive.getinfo("annotations.xml").file_size <= MAX_BYTES:
            xml = archive.read("annotations.xml")
    if xml is None:
        return imagej.read(file.path, file.options)
    return cvat.read(parse_xml(xml, file.path), file.path, file.options)


def _refuse_other(file: LandmarkFile) -> list[Record]:
    name = _OTHER_FILES[file.path.suffix.lower()]
    raise refusal(
        file.path, None, f"this is {name}, which is not read; save the points as a table or as .npy"
    )


def _refuse_image(file: LandmarkFile) -> list[Record]:
    raise refusal(file.path, None, "this is an image; choose the file that holds its landmarks")


def _refuse_curves(file: LandmarkFile) -> list[Record]:
    raise NotCoordinates.of(file.path, "curves")


_JSON_START = re.compile(r"\s*(\{|\[\s*[\[{])")
_OTHER_JSON = {
    "a Supervisely export": {"objects", "size"},
    "a Datumaro export": {"items", "categories"},
    "a Darwin export": {"item", "annotations"},
    "GeoJSON": {"type", "features"},
}
_OTHER_XML = {
    "annotation": "Pascal VOC or LabelMe XML",
    "CellCounter_Marker_File": "an ImageJ Cell Counter file",
    "PickedPoints": "MeshLab's picked points",
    "point_set_file": "an MITK point set",
    "ASAP_Annotations": "an ASAP annotation",
}
_OTHER_FILES = {
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".pth", ".joblib"), "a Python pickle"),
    **dict.fromkeys((".h5", ".hdf5", ".slp"), "an HDF5 file"),
    **dict.fromkeys((".ply", ".stl", ".obj", ".vtk", ".vtp"), "a mesh"),
    ".morphoj": "a MorphoJ project",
    ".parquet": "a Parquet file",
    ".sav": "an SPSS file",
}
_FORMATS = (
    FileFormat(lambda file: arrays.read(file.path, file.options), tuple(arrays.NAMES)),
    FileFormat(_refuse_other, tuple(_OTHER_FILES)),
    FileFormat(
        lambda file: table.read(file.text, file.path, replace(file.options, layout="long")), (".particles",)
    ),
    FileFormat(lambda file: imagej.read(file.path, file.options), (".roi",)),
    FileFormat(_read_zip, (".zip",)),
    FileFormat(_refuse_image, tuple(SUFFIXES)),
    FileFormat(
        lambda file: slicer.read_fcsv(file.text, file.path, file.options),
        (".fcsv",),
        lambda file: slicer.SIGNATURE.match(file.head),
    ),
    FileFormat(_read_json, (".json",), lambda file: _JSON_START.match(file.head)),
    FileFormat(_read_xml, (".xml",), lambda file: file.head.lstrip().startswith("<?xml")),
    FileFormat(
        lambda file: via.read_csv(with_newlines(file.text), file.path, file.options),
        recognises=lambda file: "region_shape_attributes" in file.head.partition("\n")[0],
    ),
    FileFormat(
        _refuse_curves, tuple(schemes.CURVE_SUFFIXES), lambda file: schemes.CURVES_SIGNATURE.match(file.head)
    ),
    _text_format(tps.read, tps.SIGNATURE, ".tps"),
    _text_format(morphologika.read, morphologika.SIGNATURE),
    _text_format(stereomorph.read, stereomorph.SIGNATURE),
    FileFormat(
        lambda file: yolo.read(with_newlines(file.text), file.path, file.options),
        recognises=lambda file: (
            file.path.suffix.lower() == ".txt"
            and not file.options.layout
            and yolo.recognises(file.head, file.path)
        ),
    ),
    _text_format(pts.read, pts.SIGNATURE, ".pts"),
    _text_format(nts.read, nts.SIGNATURE, ".nts", ".dta"),
    _text_format(asf.read, None, ".asf"),
)
OWN_SUFFIXES = (".tps", ".pts", ".asf", ".nts", ".dta", ".fcsv", ".mrk.json", ".roi", ".particles")
"""Endings that only landmark files have."""
SHARED_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".xml", ".zip", *WORKBOOKS, *arrays.NAMES)
