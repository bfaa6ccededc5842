"""Finding a study, and who has worked on it, without opening it."""

import os
import unicodedata
from collections.abc import Iterable
from operator import index as as_index
from pathlib import Path

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.radiograph.files import natural_key
from napari_shapemodel.study.journal import CHANGES, Journal, Name
from napari_shapemodel.study.migration import ANNOTATIONS, INDEX, old_authors
from napari_shapemodel.study.records import ANNOTATION, BOOKMARK, Author, is_document

STORE = "shapemodel-study"
MAX_NAME = 200


def study_folder(path: str | os.PathLike[str]) -> Path | None:
    """The folder of the study that `path` names (its folder, its store or its index), or None."""
    given = Path(path).expanduser().absolute()
    if given.name == INDEX:
        given = given.parent
    if given.name == STORE:
        given = given.parent
    # A study that has lost its index is still a study, and must not be started anew.
    return given if any((given / STORE / name).exists() for name in (INDEX, CHANGES, ANNOTATIONS)) else None


def observers_of(folder: Path) -> list[str]:
    """Everyone who has worked on the study in `folder`."""
    documents = filter(is_document, {entry.document for entry in Journal(folder / STORE).news()})
    return list(
        dict.fromkeys(name for name, _ in authors_of(documents, old_authors(folder / STORE).values()))
    )


def authors_of(documents: Iterable[Name], others: Iterable[Author] = ()) -> list[Author]:
    """Each observer and sitting that has one of `documents`, or is among the `others`, in order."""
    named = {name[1:3] for name in documents if name[0] in (ANNOTATION, BOOKMARK)}
    found = {Author(observer, int(sitting)) for observer, sitting in named}.union(others)
    return sorted(found, key=lambda author: (natural_key(author.observer), author.sitting))


def as_author(observer: str, sitting: int) -> Author:
    """An observer's name as it is stored, however it was typed, and a sitting."""
    name = unicodedata.normalize("NFC", " ".join(str(observer).split())).encode(errors="replace").decode()
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"The observer's name is blank or over {MAX_NAME} characters; type another.")
    if not 1 <= sitting < 10**9:
        raise InputError(f"There is no sitting {sitting}; count from 1.")
    return Author(name, as_index(sitting))
