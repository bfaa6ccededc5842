"""Pseudonymising landmark files and tables, and the key that stays with the user."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.results import write_table
from napari_shapemodel.io.tables.columns import name_columns, named_roles
from napari_shapemodel.io.tables.covariates import read_covariates, read_grid
from napari_shapemodel.io.tables.grid import WORKBOOKS, unguarded
from napari_shapemodel.shapes.identity import SOURCE_IMAGE, Identity, plain
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.pseudonyms import IMAGE, SPECIMEN, SUBJECT, Pseudonyms
from napari_shapemodel.workflow.files import read, write

_KEY_HEADER = ["pseudonym", "name"]


def pseudonymise(
    data: Landmarks | Location, out: Location, key: Location, *, subject: str | None = None, **options: Any
) -> list[str]:
    """Write a copy of some landmarks or of a table that names no specimen, subject or image.

    Parameters
    ----------
    data : Landmarks or path
        Anything that `read` takes, or a table with a row a specimen, such as scores or covariates.
    out : path
        The copy: as for `write`, or a .csv file for a table.
    key : path
        A .csv file of the pseudonyms, which is not for sharing. An existing one is used and extended, so
        that the copies of several files can still be joined.
    subject : str, optional
        The column that names the subjects, if it has an unusual header.
    **options
        As for `read`.

    Returns
    -------
    list of str
        The columns that were left out because they could identify someone: those with a header such as
        "Date of birth", and text that few subjects share.
    """
    out, key = Path(out), Path(key)
    given = [out, key] if isinstance(data, Landmarks) else [out, key, Path(data)]
    if len({path.resolve() for path in given}) < len(given):
        raise InputError("The data, their copy and the key need three different names.")
    pseudonyms = read_key(key)
    if isinstance(data, Landmarks) or (table := _plain_table(Path(data))) is None:
        shapes = data if isinstance(data, Landmarks) else read(data, **options)
        copy = _neutral(shapes, pseudonyms, subject)
        write_key(key, pseudonyms)
        write(copy, out)
        return [name for name in shapes.covariates if name not in copy.covariates]
    (header, ids), *others = table.items()
    identity = Identity(ids.tolist(), [None] * len(ids), np.zeros(len(ids), dtype=bool), dict(others))
    if plain(header) == SUBJECT:  # a row a subject, which must join the other tables' subject column
        identity = replace(identity, covariates=table)
        kept = Pseudonyms().shareable(identity, header) | {
            header: np.array(pseudonyms.of(SUBJECT, identity.ids))
        }
    else:
        kept = {header: np.array(pseudonyms.of(SPECIMEN, identity.ids))}
        kept |= pseudonyms.shareable(identity, subject)
    write_key(key, pseudonyms)
    write_table(out, kept)
    return [name for name in table if name not in kept]


def read_key(path: Path) -> Pseudonyms:
    """The pseudonyms in `path`; none if there is no such file."""
    if not path.exists():
        return Pseudonyms()
    header, *rows = read_grid(path).cells.tolist()
    if [name.lower() for name in header] != _KEY_HEADER or not all(
        re.fullmatch(r"\w+ \d{1,9}", row[0]) for row in rows
    ):
        raise InputError(f"{path.name} is not a key of pseudonyms; give the key another name.")
    return Pseudonyms({(pseudonym.split()[0], unguarded(name)): pseudonym for pseudonym, name in rows})


def write_key(path: Path, pseudonyms: Pseudonyms) -> None:
    columns = list(pseudonyms.key.values()), [name for _, name in pseudonyms.key]
    write_table(path, dict(zip(_KEY_HEADER, columns, strict=True)))


def _neutral(shapes: Landmarks, pseudonyms: Pseudonyms, subject: str | None) -> Landmarks:
    covariates = pseudonyms.shareable(shapes.identity, subject)
    images = [str(image or "") for image in shapes.images]
    if SOURCE_IMAGE not in covariates and len(set(images)) < len(set(shapes.ids)) and any(images):
        covariates[SOURCE_IMAGE] = np.array(pseudonyms.of(IMAGE, images))  # keeps two sides one subject
    return shapes.replace(ids=pseudonyms.of(SPECIMEN, shapes.ids), images=None, covariates=covariates)


def _plain_table(path: Path) -> dict[str, Any] | None:
    """The columns of a table that names its specimens and holds no coordinates."""
    if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt", *WORKBOOKS):
        with suppress(InputError):
            header = list(table := read_covariates(path))
            if {"specimen", "image"} & named_roles(header).keys() and not name_columns(header).coordinates:
                return table
    return None
