"""`read` and `write`, which choose among files, folders and studies."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.io.formats import schemes
from napari_shapemodel.io.options import Location, ReadOptions
from napari_shapemodel.io.pairing import with_true_proportions
from napari_shapemodel.io.reading import OWN_SUFFIXES, landmark_files, read_files
from napari_shapemodel.io.text import NotCoordinates
from napari_shapemodel.io.writing import write_set
from napari_shapemodel.shapes.landmarks import Landmarks, as_landmarks
from napari_shapemodel.shapes.scheme import Scheme


def read(path: Location | Sequence[Location], **options: Any) -> Landmarks:
    """Read landmarks in the file's own numbers, and find their radiographs.

    Parameters
    ----------
    path
        A landmark file, a folder with one file a specimen, a name with ``*``, a list of files, or a study.
    **options
        What the file cannot say: images, scheme, layout, dims, unit, origin, y_up, missing, curves, ragged,
        columns, decimal, sheet and observer. `io.options.ReadOptions` describes each.

    Returns
    -------
    Landmarks
        With points of shape (n_shapes, n_points, n_dims).
    """
    for name in options:
        require_choice("option", name, (field.name for field in fields(ReadOptions)))
    if given_schemes := options.get("scheme"):
        several = isinstance(given_schemes, list | tuple)
        options["scheme"] = [_own_scheme(item) for item in (given_schemes if several else [given_schemes])]
    settings = ReadOptions(**options)
    if isinstance(path, Sequence) and not isinstance(path, str):
        if not path:
            raise InputError("The list of files is empty; give at least one.")
        return read_files([Path(file) for file in path], settings)
    given = Path(path)
    if (
        given.suffix.lower() not in (*OWN_SUFFIXES, ".csv")
        and (study := _read_study(given, settings.observer)) is not None
    ):
        return with_true_proportions(study)
    files = landmark_files(given)
    return read_files(
        files, settings, None if files == [given] else given.parent if "*" in given.name else given
    )


def read_scheme(path: Location) -> Scheme:
    """The scheme of a study, of a landmark file, or of a sliders, links or curve file."""
    from napari_shapemodel.study.catalogue import Catalogue, study_folder

    if (folder := study_folder(path)) is not None:
        return Catalogue(folder).protocol.scheme
    try:
        return read(path, ragged="skip").scheme
    except NotCoordinates:
        return schemes.with_file(None, Path(path))


def write(
    shapes: Landmarks | ArrayLike, path: Location, *, format: str | None = None, layout: str = "long"
) -> list[Path]:
    """Write landmarks so that `read` gives them back exactly. A failure leaves any old file whole.

    Parameters
    ----------
    shapes
        A set, or an array of (n_shapes, n_points, n_dims).
    path
        Ending in .tps, .csv, .tsv, .pts or .mrk.json. The last two hold one specimen a file, so for
        several `path` becomes a folder.
    format
        "tps", "csv", "tsv", "pts" or "mrk.json", for a `path` without that ending.
    layout
        Of a table: "long" (a row a point), "wide" (a row a specimen: x1 y1 x2 y2) or "blocks" (x1 x2 y1 y2).

    Returns
    -------
    list of Path
        The files that hold the points.
    """
    return write_set(as_landmarks(shapes), Path(path), format, layout)


def _own_scheme(source: Scheme | Location) -> Scheme | Location:
    """The scheme of a study or a landmark file. Other files only add to the scheme of what is being read."""
    if isinstance(source, Scheme):
        return source
    path = Path(source)
    holds_points = path.name.lower().endswith(OWN_SUFFIXES) and path.suffix.lower() != ".nts"
    return read_scheme(path) if holds_points or path.is_dir() or path.name == "study.json" else source


def _read_study(path: Path, observer: str | None) -> Landmarks | None:
    from napari_shapemodel.study.catalogue import observers_of, study_folder
    from napari_shapemodel.study.study import Study, read_study

    if (folder := study_folder(path)) is None:
        return None
    if observer is None:
        return read_study(folder)
    require_choice("observer", observer, observers_of(folder))
    return Study.open(folder, observer).started()
