"""Writing a set of landmarks in the format that a name's ending asks for."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from napari_shapemodel.base.atomic import replacing, write_text
from napari_shapemodel.base.errors import InputError, listed, require_choice
from napari_shapemodel.base.progress import track
from napari_shapemodel.io import metadata
from napari_shapemodel.io.formats import coco, pts, slicer, table, tps
from napari_shapemodel.io.options import option
from napari_shapemodel.io.pairing import file_id, is_there, written_names
from napari_shapemodel.io.placement import turned_headers, with_turn
from napari_shapemodel.io.radiograph import natural_key
from napari_shapemodel.io.records import Record
from napari_shapemodel.shapes.landmarks import Landmarks

_Renderer = Callable[[Landmarks, int, Path, metadata.AxisMap | None], tuple[str, Record]]

_ONE_SPECIMEN: dict[str, _Renderer] = {".pts": pts.render, ".mrk.json": slicer.render}
FORMATS = ("tps", "csv", "tsv", "xlsx", "pts", "mrk.json", "json")
_LAYOUTS = ("long", "wide", "interleaved", "blocks")


def write_set(shapes: Landmarks, path: Path, file_format: str | None, layout: str) -> list[Path]:
    """Write `shapes`, and return the files that hold their points."""
    named = next((name for name in FORMATS if path.name.lower().endswith("." + name)), None)
    file_format = "json" if file_format == "coco" else file_format
    named = file_format if (named, file_format) == ("json", "mrk.json") else named
    if not (file_format := file_format or named):
        endings = listed([f".{name}" for name in FORMATS], len(FORMATS))
        raise InputError(f"The format of {path.name} is not known; end the name in one of {endings}.")
    require_choice("format", file_format, FORMATS)
    if named not in (None, file_format):
        raise InputError(f"{path.name} could not be read back as {file_format}; change its ending.")
    require_choice("layout", layout, _LAYOUTS)
    if not len(shapes) or not (shapes.n_points or file_format == "tps"):
        raise InputError("There are no points to write; place or read some first.")
    if np.isinf(shapes.points).any():
        name = shapes.ids[np.isinf(shapes.points).any(axis=(1, 2)).argmax()]
        raise InputError(f"Specimen {name!r} has an infinite coordinate; correct it, or mark it as missing.")
    if (absent := np.isnan(shapes.points)).any():  # half a point would be written as a whole one
        shapes = shapes.replace(points=np.where(absent.any(axis=2, keepdims=True), np.nan, shapes.points))
    if file_format in ("tps", "pts", "mrk.json"):  # their programs show a photograph as it is stored
        shapes = with_turn(shapes, turned_headers(shapes), to_shown=False)
    if f".{file_format}" in _ONE_SPECIMEN:
        return _write_each(
            shapes,
            path,
            f".{file_format}",
            single=len(shapes) == 1 and file_format.endswith(path.suffix.lower()[1:] or "?"),
        )
    if file_format == "tps":
        with replacing(path) as file:
            file.writelines(record.encode(errors="replace") for record in tps.write(shapes, path))
    elif file_format == "json":
        write_text(path, coco.write(shapes, path))
    else:
        table.write(shapes, path, layout)
    return [path]


def _write_each(shapes: Landmarks, path: Path, ending: str, single: bool) -> list[Path]:
    """One file a specimen, in a folder called `path`."""
    maps = metadata.axis_maps(shapes, y_up=False, in_mm=True)
    if maps is None and any(map(is_there, filter(None, shapes.images))):
        raise InputError(
            f"{path.name}: the points need their images to be turned into {ending} pixels, but not all were "
            f"found with a size and any spacing; read with {option('images')}, or write TPS or CSV."
        )
    paths = [path] if single else [path / (name + ending) for name in _file_names(shapes.ids)]
    if not single:
        _require_no_others(path, ending, paths)
    in_order = paths == sorted(paths, key=lambda file: natural_key(file.name))
    images = written_names(shapes, paths[0].parent)
    for index, file in enumerate(track(paths, "Writing files")):
        axis_map = maps[index] if maps else None
        text, plain = _ONE_SPECIMEN[ending](shapes, index, file, axis_map)
        plain.id, image = file_id(file), shapes.images[index]
        if image and image.stem == plain.id and image.absolute().parent == file.absolute().parent:
            plain.image = image.name
        note = metadata.specimen_note(shapes, index, images[index], plain, axis_map)
        note |= {"scheme": metadata.scheme_note(shapes.scheme)} if shapes.scheme != plain.scheme else {}
        note |= {"flat": True} if plain.points.shape[1] > shapes.n_dims else {}
        note |= {} if in_order else {"order": index + 1}
        with replacing(file) as target:  # last, so that a note that fails leaves the old pair whole
            target.write(text.encode())
            target.flush()
            if note:
                write_text(metadata.note_path(file), metadata.note_text(note))
        if not note:
            with suppress(FileNotFoundError):
                metadata.note_path(file).unlink()
    return paths


def _file_names(ids: tuple[str, ...]) -> list[str]:
    """Distinct names that are valid on every system, and stay inside their folder."""
    names, uses = [], dict[str, int]()
    for name in ids:
        safe = base = re.sub(r"[^\w .,()+=@-]|^[. ]+|[. ]+$", "_", name[:60]) or "_"
        if re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)|readme|licen", base, re.IGNORECASE):
            safe = base = "_" + base
        while safe.casefold() in uses:
            uses[base.casefold()] += 1
            safe = f"{base}-{uses[base.casefold()]}"
        uses[safe.casefold()] = 1
        names.append(safe)
    return names


def _require_no_others(folder: Path, ending: str, paths: list[Path]) -> None:
    if others := sorted(file.name for file in set(folder.glob("*" + ending)) - set(paths)):
        raise InputError(
            f"{folder} already holds {listed(others, 2)}, which would be read as part of this set; "
            "write to a new folder."
        )
