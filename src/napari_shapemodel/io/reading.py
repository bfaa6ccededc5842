"""Reading landmark files, and folders of them, into one set."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.progress import quietly, track
from napari_shapemodel.io.formats import (
    schemes,
)
from napari_shapemodel.io.formats.layouts import header_names
from napari_shapemodel.io.formats.registry import OWN_SUFFIXES, SHARED_SUFFIXES, read_records
from napari_shapemodel.io.options import ReadOptions, SchemeSources
from napari_shapemodel.io.pairing import file_id, find_images, with_true_proportions
from napari_shapemodel.io.radiograph import natural_key
from napari_shapemodel.io.records import Record, assemble
from napari_shapemodel.io.tables.covariates import read_grid
from napari_shapemodel.io.tables.grid import is_workbook, text_grid, workbook_grids
from napari_shapemodel.io.text import read_text
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.names import match_points
from napari_shapemodel.shapes.scheme import Scheme


def landmark_files(path: Path) -> list[Path]:
    """The file at `path`, the landmark files of a folder, or those that match a name with ``*``."""
    try:
        if "*" in path.name and not path.exists():
            found = list(path.parent.glob(re.sub(r"\*+", "*", path.name)))
        elif path.is_dir():
            found = _of_one_kind(path, [file for file in path.iterdir() if not _is_aside(file.name)])
        else:
            return [path]
    except OSError as error:
        raise InputError(f"Could not read {path} ({error.strerror}); check the path.") from error
    if not found:
        raise InputError(f"There is no landmark file in {path}; choose a file, or a folder that holds some.")
    return sorted(found, key=lambda file: natural_key(file.name))


def read_files(paths: Sequence[Path], options: ReadOptions, folder: Path | None = None) -> Landmarks:
    """One set from the specimens of all `paths`, which come from `folder` if that is given."""
    source = (folder or paths[0]).name if folder or len(paths) == 1 else f"{len(paths)} files"
    if len(paths) == 1:
        files = [_records(paths[0], options)]
    else:
        files = []
        for path in track(paths, "Reading files"):
            with quietly():
                files.append(_records(path, options))
    _fill_ids(files)
    records = sorted((record for file in files for record in file), key=lambda record: record.order)
    shapes, records = assemble(records, options, source)
    stated = {name: getattr(options, name) for name in ("unit", "origin", "y_up")}
    frame = replace(shapes.frame, **{name: value for name, value in stated.items() if value is not None})
    shapes = _in_dims(shapes.replace(frame=frame), options.dims, source)
    if shapes.n_dims == 2:
        shapes = with_true_proportions(shapes.replace(images=find_images(records, options.images)))
    return with_schemes(shapes, options.scheme, folder)


def _records(path: Path, options: ReadOptions) -> list[Record]:
    try:
        return read_records(path, options)
    except InputError as error:
        if path.name in str(error):
            raise
        raise InputError(f"{path.name}: {error}") from error


def _is_aside(name: str) -> bool:
    return name.lower().startswith((".", "~$", "readme", "licen"))


def _of_one_kind(folder: Path, files: list[Path]) -> list[Path]:
    """Files of a format's own ending if there are any, or else of the commonest general one."""
    kinds: dict[str, list[Path]] = {}
    for file in files:
        if kind := next(
            (end for end in OWN_SUFFIXES + SHARED_SUFFIXES if file.name.lower().endswith(end)), None
        ):
            kinds.setdefault(kind, []).append(file)
    if {".fcsv", ".mrk.json"} <= kinds.keys():
        newer = set(map(file_id, kinds[".mrk.json"]))
        kinds[".mrk.json"] += [file for file in kinds.pop(".fcsv") if file_id(file) not in newer]
    sizes = Counter({kind: len(paths) for kind, paths in kinds.items()})
    own = Counter({kind: size for kind, size in sizes.items() if kind in OWN_SUFFIXES})
    ranked = (own or sizes).most_common()
    # One odd file among many, such as the links of a set, is no second set.
    if ranked[1:] and (ranked[1][1] == ranked[0][1] or (own and ranked[1][1] > 1)):
        raise InputError(
            f"{folder} holds {listed([kind for kind, _ in ranked])} files; "
            f"choose one file, or all of one kind as {folder / ('*' + ranked[0][0])}."
        )
    return kinds[ranked[0][0]] if ranked else []


def _fill_ids(files: list[list[Record]]) -> None:
    """A lone specimen is named after its file unless it has an ID that tells it from the others."""
    lone = [file[0] for file in files if len(file) == 1]
    generic = len(lone) > 1 and all(record.id.isdigit() for record in lone) and not lone[0].covariates
    unhelpful = generic and not lone[0].order and len({record.id for record in lone}) < len(lone)
    for record in lone:
        if unhelpful or not record.id:
            record.id = file_id(record.path)
    for file in files:
        for number, record in enumerate(file, 1):
            if not record.id:
                record.id = f"{file_id(record.path)}-{number}" if files[1:] else str(number)


def _in_dims(shapes: Landmarks, n_dims: int | None, source: str) -> Landmarks:
    if n_dims in (None, shapes.n_dims):
        return shapes
    if (
        n_dims == 3
        or (np.fmax.reduce(shapes.points[..., 2], 1) - np.fmin.reduce(shapes.points[..., 2], 1) > 1e-3).any()
    ):
        raise InputError(
            f"{source}: the points are {shapes.n_dims}D, not {n_dims}D; leave out the dims option."
        )
    return shapes.replace(points=shapes.points[..., :2], scales=shapes.scales[:, :2])


def with_schemes(shapes: Landmarks, given: SchemeSources, folder: Path | None = None) -> Landmarks:
    """Apply the option `scheme`, or else the only curve file in the set's `folder`."""
    if given is None:
        beside = [file for end in schemes.CURVE_SUFFIXES for file in folder.glob("*" + end)] if folder else []
        given = beside if len(beside) == 1 and not shapes.scheme.contours else []
    for item in [given] if isinstance(given, str) or not isinstance(given, Sequence) else given:
        own = shapes.scheme if shapes.n_points else None
        scheme = item if isinstance(item, Scheme) else schemes.with_file(own, Path(item))
        if own is None:  # a list of images that are yet to be annotated
            points = np.full((len(shapes), scheme.n_points, shapes.n_dims), np.nan)
            shapes = shapes.replace(points=points, scheme=scheme)
        elif scheme.n_points == own.n_points and None in match_points(scheme.names, own.names):
            shapes = shapes.replace(scheme=scheme)  # new names for the same points
        else:
            shapes = shapes.with_scheme(scheme)
    return shapes


def table_choices(path: Path, sheet: str | None) -> tuple[list[str], list[str]]:
    """The sheets and the column names to choose among, if `path` is a table that can be opened."""
    with suppress(InputError):
        if is_workbook(path):
            sheets = [grid.sheet for grid in workbook_grids(path, None)]
            return sheets, header_names(read_grid(path, sheet))
        if path.suffix.lower() in (".csv", ".tsv", ".txt", ".xls"):
            return [], header_names(text_grid(read_text(path)[:2_000_000], path))
    return [], []


def summary(shapes: Landmarks) -> str:
    """What was read, in a few sentences, so that a wrong reading is noticed."""
    specimens = "1 specimen" if len(shapes) == 1 else f"{len(shapes):,} specimens"
    facts = [f"{specimens} of {shapes.n_points:,} points in {shapes.n_dims}D"]
    if shapes.n_dims == 2:
        facts[0] += f", y {'up' if shapes.frame.y_up else 'down'}"
    counts = {
        "Contours": len(shapes.scheme.contours),
        "Missing points": int(np.isnan(shapes.points[..., 0]).sum()),
        "With a scale": int(shapes.calibrated.sum()) * (shapes.frame.scale_unit != "px"),
    }
    facts += [f"{name}: {count:,}" for name, count in counts.items() if count]
    if named := set(filter(None, shapes.images)):
        facts.append(f"Images found: {sum(map(os.path.isfile, named)):,} of {len(named):,}")
    if shapes.covariates:
        facts.append(f"Covariates: {listed(list(shapes.covariates))}")
    return ". ".join(facts) + "."
