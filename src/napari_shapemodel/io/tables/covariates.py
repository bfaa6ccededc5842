"""Tables with one row a specimen: covariates, or pairs of images and masks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.tables.cells import covariate, texts
from napari_shapemodel.io.tables.columns import COVARIATE, named_roles
from napari_shapemodel.io.tables.grid import HEAD, Grid, is_workbook, text_grid, workbook_grids
from napari_shapemodel.io.text import read_text, refusal
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.names import match_names

Table = Mapping[str, NDArray[Any]]


def read_grid(path: Path, sheet: str | None = None) -> Grid:
    """The cells of a text table, or of a workbook's largest sheet unless `sheet` names another."""
    if is_workbook(path):
        return max(workbook_grids(path, sheet), key=lambda grid: grid.cells.size)
    return text_grid(read_text(path), path)


def read_covariates(path: Location, sheet: str | None = None) -> dict[str, NDArray[Any]]:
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
    return table | {name: covariate(body, at) for at, name in enumerate(names) if name and at != key}


def match_covariates(table: Table, *keys: Sequence[str]) -> dict[str, NDArray[Any]]:
    """The other columns of `table`, with one row a specimen.

    Each of `keys` has a name for every specimen, such as its ID or its image's name; the one that finds
    most rows is used. Letter case, a file extension and leading zeros may differ if that leaves no doubt.
    """
    (key_name, key_column), *columns = table.items()
    listed_keys = key_column.tolist()
    attempts = [match_names(names, listed_keys) for names in keys]
    found = max(attempts, key=lambda attempt: sum(map(bool, attempt)))
    if not any(found):
        raise InputError(
            f"Column {key_name!r} names none of the specimens; "
            f"give the table a 'specimen' column with names such as {listed(keys[0], 2)}."
        )
    for rows in (rows for rows in found if rows[1:]):
        if any(len(np.unique(values[rows])) > 1 for _, values in columns):
            raise InputError(f"The table has differing rows for {listed_keys[rows[0]]!r}; keep one of them.")
    picks = [rows[0] if rows else -1 for rows in found]
    return {
        name: np.append(values, np.nan if values.dtype.kind == "f" else "")[picks] for name, values in columns
    }


def attach_covariates(shapes: Landmarks, path: Location) -> Landmarks:
    """`shapes` with the columns of the table at `path`, matched by ID or by image name."""
    images = [image.name if image else "" for image in shapes.images]
    columns = match_covariates(read_covariates(path), shapes.ids, images)
    return shapes.replace(covariates={**shapes.covariates, **columns})
