"""Tables with one row a specimen: covariates, or pairs of images and masks."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.pairing import names_in_set, stem
from napari_shapemodel.io.structures import SIDE_HEADERS, side_of, structure_named, without_structure
from napari_shapemodel.io.tables.cells import covariate, texts
from napari_shapemodel.io.tables.columns import COVARIATE, named_roles
from napari_shapemodel.io.tables.grid import HEAD, Grid, is_workbook, text_grid, workbook_grids
from napari_shapemodel.io.text import read_text, refusal
from napari_shapemodel.shapes.identity import STRUCTURE, as_texts, plain
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.names import match_names

Table = Mapping[str, NDArray[Any]]


def read_grid(path: Path, sheet: str | None = None) -> Grid:
    """The cells of a text table, or of a workbook's largest sheet unless `sheet` names another."""
    if is_workbook(path):
        return max(workbook_grids(path, sheet), key=lambda grid: grid.cells.size)
    return text_grid(read_text(path), path)


def read_covariates(
    path: Location, sheet: str | None = None, decimal: str | None = None
) -> dict[str, NDArray[Any]]:
    """Read a CSV, TSV or workbook with a header and one row a specimen.

    Returns
    -------
    dict of (n_rows,) arrays
        Columns by header: floats (NaN if absent) or text ("" if absent). The first is always text and
        identifies the rows. It is the one called specimen, ID, image or the like, or else the table's first.
    """
    grid = read_grid(Path(path), sheet)
    filled = (grid.cells[:HEAD] != "").sum(axis=1)
    keyed = [bool({"specimen", "image"} & named_roles(row).keys()) for row in grid.cells[:HEAD].tolist()]
    # R and pandas leave the header of the row names blank.
    wide = filled >= max(filled.max() - 1, min(2, filled.max()))
    header = int((wide & keyed if (wide & keyed).any() else wide).argmax())
    names, body = [name.removeprefix(COVARIATE) for name in texts(grid.cells[header])], grid.below(header)
    if repeated := [name for name in set(names) if name and names.count(name) > 1]:
        raise refusal(grid.path, grid.lines[header], f"two columns are called {listed(repeated)}; rename one")
    roles = named_roles(texts(grid.cells[header]))
    key = roles.get("specimen", roles.get("image", 0))
    body = body.rows(body.cells[:, key] != "")  # such as a row of units
    table = {names[key] or "specimen": np.array(texts(body.cells[:, key]))}
    return table | {name: covariate(body, at, decimal) for at, name in enumerate(names) if name and at != key}


def match_covariates(table: Table, shapes: Landmarks) -> dict[str, NDArray[Any]]:
    """The other columns of `table`, with one row a shape.

    A row names a shape's ID, its image or its subject, whichever finds most. Letter case, a file extension
    and leading zeros may differ if that leaves no doubt. A row for an image reaches all its structures,
    unless a side or structure column, or the end of its name, says which.
    """
    (key_name, key_column), *others = table.items()
    keys, columns = key_column.tolist(), dict(others)
    own = _side_column(shapes.covariates)
    structures = as_texts(shapes.covariates[own]) if own else [""] * len(shapes)
    bare_keys, row_structures = _split_keys(keys, columns, set(structures) - {""})
    bare_ids = list(map(without_structure, shapes.ids, structures))
    by_image = [
        [row for row in rows if not _contradicts(name, bare_keys[row])]
        for name, rows in zip(bare_ids, match_names(names_in_set(shapes), bare_keys), strict=True)
    ]
    attempts = [match_names(bare_ids, bare_keys), by_image, match_names(shapes.ids, keys)]
    if "image" in named_roles([key_name]):
        attempts.insert(0, by_image)
    if subject := shapes.identity.columns.get("subject"):
        attempts.append(match_names(as_texts(shapes.covariates[subject]), bare_keys))
    attempts = [
        [
            [row for row in rows if row_structures[row] in ("", structure)]
            for rows, structure in zip(attempt, structures, strict=True)
        ]
        for attempt in attempts
    ]
    found = max(attempts, key=lambda attempt: (sum(map(bool, attempt)), -sum(map(len, attempt))))
    if not any(found):
        raise InputError(
            f"Column {key_name!r} names none of the specimens; "
            f"give the table a 'specimen' column with names such as {listed(shapes.ids, 2)}."
        )
    if own == STRUCTURE:
        columns = {name: values for name, values in columns.items() if plain(name) != STRUCTURE}
    sides = f", or name each row's structure in a 'side' column, as {listed(sorted(set(structures)), 2)}"
    return {name: _picked(values, found, keys, sides if own else "") for name, values in columns.items()}


def attach_covariates(shapes: Landmarks, path: Location, decimal: str | None = None) -> Landmarks:
    """`shapes` with the columns of the table at `path`; see `match_covariates`."""
    columns = match_covariates(read_covariates(path, decimal=decimal), shapes)
    return shapes.replace(covariates={**shapes.covariates, **columns})


def _side_column(columns: Table) -> str | None:
    names = {plain(name): name for name in columns}
    return next((names[name] for name in SIDE_HEADERS if name in names), None)


def _split_keys(
    keys: list[str], columns: dict[str, NDArray[Any]], structures: set[str]
) -> tuple[list[str], list[str]]:
    """Each row's image, and its structure or "". A column that gives the structure leaves `columns`."""
    if not structures:
        return keys, [""] * len(keys)
    named = cache(lambda name: structure_named(name, structures) or side_of(name))
    header = _side_column(columns)
    cells = [""] * len(keys)
    if header and any(map(named, as_texts(columns[header]))):
        cells = as_texts(columns.pop(header))
    longest_first = sorted(structures | {"left", "right"}, key=len, reverse=True)
    ending = re.compile(rf"(.+?)[\s._-]({'|'.join(map(re.escape, longest_first))})", re.IGNORECASE)
    ends = [None if cell else ending.fullmatch(key) for key, cell in zip(keys, cells, strict=True)]
    cells = [end[2] if end else cell for end, cell in zip(ends, cells, strict=True)]
    return (
        [end[1] if end else key for end, key in zip(ends, keys, strict=True)],
        ["" if plain(cell) in ("", "both", "bilateral") else named(cell) or cell for cell in cells],
    )


def _contradicts(name: str, key: str) -> bool:
    """Whether a row is for the namesake of an ID, with another folder or suffix."""
    return stem(name).casefold() == stem(key).casefold() and not match_names([name], [key])[0]


def _picked(values: NDArray[Any], found: Sequence[list[int]], keys: list[str], remedy: str) -> NDArray[Any]:
    """Each shape's value. Rows for its image and for its structure may each fill some columns."""
    texts, picks = as_texts(values), []
    for rows in found:
        filled = {texts[row]: row for row in rows if texts[row]}
        if len(filled) > 1:
            raise InputError(f"The table has differing rows for {keys[rows[0]]!r}; keep one of them{remedy}.")
        picks.append(next(iter(filled.values()), -1))
    return np.asarray(np.append(values, np.nan if values.dtype.kind == "f" else "")[picks])
