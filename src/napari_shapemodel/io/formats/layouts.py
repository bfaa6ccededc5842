"""Finding the header of a landmark table, and the meaning of columns that it does not name."""

import re
from collections import Counter

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import listed
from napari_shapemodel.io.options import ReadOptions, option
from napari_shapemodel.io.tables.cells import factorised, is_number, is_numeric, numbers
from napari_shapemodel.io.tables.columns import SLIDER_HEADERS, UNIT_WORDS, Columns, name_columns, named_roles
from napari_shapemodel.io.tables.grid import HEAD, Cells, Grid
from napari_shapemodel.io.text import ABSENT, NotCoordinates, refusal
from napari_shapemodel.shapes.identity import plain


def interpret(grid: Grid, options: ReadOptions) -> tuple[Columns, Grid]:
    """The meaning of each column, and the rows of data."""
    head = grid.cells[:HEAD].tolist()
    first_data = _first_data_row(head)
    for row in range(min(first_data + 1, len(head))):
        columns = _named(head[row], head[row - 1] if row else [], options)
        if columns.axes or len(columns.points) > 1:
            if columns.unpaired:
                problem = f"column {columns.unpaired!r} is repeated or lacks its other coordinates"
                raise refusal(grid.path, grid.lines[row], f"{problem}; give each point one column an axis")
            body = grid.below(row)
            if _overflows(columns, body):
                columns = _named(["", *head[row][:-1]], [], options)
            body = _without_units_row(columns, body)
            break
    else:
        if first_data == len(head):
            raise refusal(grid.path, grid.lines[0], "there are no coordinates here; choose a landmark file")
        header = head[first_data - 1] if first_data else []
        if 2 * sum(map(bool, header)) <= len(header):
            header = [""] * len(head[0])
        columns, body = Columns(header, named_roles(header)), grid.below(first_data - 1)
        _choose(columns, options)
        _place_coordinates(columns, body, options)
    for role, name in options.columns.items():
        if name.casefold() not in map(str.casefold, columns.names):
            problem = f"there is no column {name!r} for the {role}"
            raise refusal(grid.path, None, f"{problem}; choose among {listed(columns.names, 10)}")
    _place_keys(columns, body)
    return columns, body


def header_names(grid: Grid) -> list[str]:
    """The names that a user can give roles to, also in a table that cannot be interpreted."""
    head = grid.cells[:HEAD].tolist()
    return [
        name
        for name in max(head[: _first_data_row(head)], key=lambda row: sum(map(bool, row)), default=[])
        if name
    ]


def _first_data_row(head: list[list[str]]) -> int:
    return next((row for row, cells in enumerate(head) if _is_data(cells, head[-1])), len(head))


def _is_data(cells: list[str], last: list[str]) -> bool:
    """Two numbers at least, and a number or a gap in most columns where the `last` row seen has one."""
    numbered = cells if cells[0] else cells[1:]  # the header that pandas gives to an array
    if numbered == list(map(str, range(len(numbered)))) and (len(cells) > 5 or not cells[0]):
        return False
    if sum(map(is_number, cells)) < 2:
        return False
    beside = [cell for cell, other in zip(cells, last, strict=True) if is_number(other)]
    return 2 * sum(is_number(cell) or (cell != "" and cell.lower() in ABSENT) for cell in beside) >= len(
        beside
    )


def _named(header: list[str], above: list[str], options: ReadOptions) -> Columns:
    columns = name_columns(header, above)
    _choose(columns, options)
    return columns


def _choose(columns: Columns, options: ReadOptions) -> None:
    """Apply the user's choice of columns."""
    places = {name.casefold(): column for column, name in enumerate(columns.names)}
    chosen = {
        role: places[name.casefold()] for role, name in options.columns.items() if name.casefold() in places
    }
    columns.roles = {role: column for role, column in columns.roles.items() if column not in chosen.values()}
    axes = dict(zip("xyz", columns.axes, strict=False)) | {a: chosen.pop(a) for a in "xyz" if a in chosen}
    if {"x", "y"} <= axes.keys():
        columns.axes, columns.points = [axes[axis] for axis in sorted(axes)], {}
    columns.roles |= chosen


def _overflows(columns: Columns, body: Grid) -> bool:
    """Whether each row opens with a name that has no header, as from R. Other stray numbers are refused."""
    last = max(column for column, name in enumerate(columns.names) if name)
    beyond = body.cells[:, last + 1 :]
    rows = np.flatnonzero((beyond != "").any(axis=1))
    stray = next((row for row in rows if is_number(beyond[row, 0])), None)
    if stray is None:
        return False
    if (
        beyond.shape[1] == 1
        and len(rows) == len(set(body.cells[:, 0].tolist())) == len(beyond)
        and columns.names[0]
    ):
        return True
    problem = "this row has more numbers than the header has names"
    raise refusal(
        body.path, body.lines[stray], f"{problem}; name the column, or quote cells that hold a separator"
    )


def _without_units_row(columns: Columns, body: Grid) -> Grid:
    units = {cell.strip("()[]").lower() for cell in body.cells[0, columns.coordinates].tolist()}
    if len(units) == 1 and (unit := UNIT_WORDS.get(units.pop())):
        columns.unit = unit
        return body.below(0)
    first = body.cells[0].tolist()
    of_covariates = not first[columns.roles.get("specimen", columns.roles.get("landmark", 0))]
    in_brackets = all(re.fullmatch(r"([(\[].*[)\]])?", cell) for cell in first)
    return body.below(0) if (of_covariates or in_brackets) and not any(map(is_number, first)) else body


def _place_coordinates(columns: Columns, body: Grid, options: ReadOptions) -> None:
    """Find the coordinates in a table that names no axes: its longest run of numeric columns."""
    if set(SLIDER_HEADERS) <= set(map(plain, columns.names)):
        raise NotCoordinates.of(body.path, "sliding points")
    numeric = "".join("n" if is_numeric(body.cells[:, c]) else " " for c in range(len(columns.names)))
    start, end = max(
        (m.span() for m in re.finditer("n+", numeric)), key=lambda s: s[1] - s[0], default=(0, 0)
    )
    run = [column for column in range(start, end) if column not in columns.roles.values()]
    # A header such as MorphoJ's numbers its coordinates: RawCoord1, RawCoord2 and so on.
    stems = {column: re.sub(r"\d+$", "#", columns.names[column]) for column in run}
    usual, n_alike = Counter(stems.values()).most_common(1)[0] if run else ("", 0)
    if usual.endswith("#") and n_alike > 1:
        run = [column for column in run if stems[column] == usual]
    elif any(stems.values()) and options.layout is None and len(run) < max(6, len(columns.names) - 1):
        run = []  # named columns of numbers, such as age and weight
    if len(run) < 2:
        remedy = f"head them x and y, or x1, y1 and so on, or pass {option('columns')} or {option('layout')}"
        raise refusal(body.path, body.lines[0], f"no columns can be told to be coordinates; {remedy}")
    if options.layout == "long" or (options.layout is None and len(run) < 6):
        n_keys = 0
        while n_keys < len(run) - 2 and _counts(body.cells[:, run[n_keys]]):
            n_keys += 1
        if options.dims is None and len(run) == 3 and _is_chain(body.cells[:, run]):
            raise NotCoordinates.of(body.path, "sliding points")
        n_dims = options.dims or len(run) - n_keys
        if n_dims > min(3, len(run)):
            problem = f"{len(run)} columns of numbers have no header"
            raise refusal(body.path, body.lines[0], f"{problem}; add one, or pass {option('dims', 2, 3)}")
        columns.axes = run[-n_dims:]
    else:
        _place_wide(columns, body, run, options)


def _place_wide(columns: Columns, body: Grid, run: list[int], options: ReadOptions) -> None:
    """MorphoJ's convention: an identifier, then the coordinates point by point."""
    whole = run[0] == 0 and all(cell.isdigit() for cell in body.cells[:, 0].tolist())
    readings = [(skip, d) for skip in range(1 + whole) for d in (2, 3) if (len(run) - skip) % d == 0]
    readings = [(skip, d) for skip, d in readings if options.dims in (None, d)]
    if whole and _identifies(body.cells[:, :3]):
        readings = [(skip, d) for skip, d in readings if skip] or readings
    if len(readings) != 1:
        problem = (
            f"{len(run)} unnamed columns of numbers could be 2D or 3D points; pass {option('dims', 2, 3)}"
        )
        if not readings:
            problem = f"{len(run)} columns of numbers do not make whole points; head them x1, y1 and so on"
        raise refusal(body.path, body.lines[0], problem)
    skip, n_dims = readings[0]
    run = run[skip:]
    if options.layout is None and _looks_like_blocks(
        numbers(body.rows(slice(200)), run, options.decimal), n_dims
    ):
        problem = "the numbers look like every x and then every y, but no header says so"
        raise refusal(body.path, None, f"{problem}; pass {option('layout', 'blocks', 'interleaved')}")
    places = np.reshape(run, (n_dims, -1)).T if options.layout == "blocks" else np.reshape(run, (-1, n_dims))
    columns.points = {str(number): point for number, point in enumerate(places.tolist(), 1)}


def _identifies(cells: Cells) -> bool:
    """Whether the first column, of whole numbers, is unlike the coordinates that follow it."""
    first = cells[:, 0].tolist()
    rising = len(first) > 4 and first == sorted(first, key=lambda cell: (len(cell), cell))
    decimals = not all(cell.lstrip("-").isdigit() for cell in cells[:, 1:].ravel().tolist())
    return rising or decimals or any(re.match(r"0\d", cell) for cell in first)


def _looks_like_blocks(values: Floats, n_dims: int) -> bool:
    """Moving a specimen shifts all its x alike, and centring it makes them add up to zero."""
    values = values[~np.isnan(values).any(axis=1) & (abs(values) < 1e100).all(axis=1)]
    if len(values) < 4:
        return False
    readings = values.reshape(len(values), n_dims, -1), values.reshape(len(values), -1, n_dims).swapaxes(1, 2)
    offset, usual_offset = (abs(axes.mean(axis=2)).max() for axes in readings)
    spread, usual_spread = ((axes - axes.mean(axis=0)).var(axis=2).sum() for axes in readings)
    margin = 0.6 if values.size > 150 else 0.1  # few numbers can look so by chance
    return bool(spread < margin * usual_spread or offset < 0.01 * usual_offset)


def _counts(column: Cells) -> bool:
    """Whether a column numbers specimens or points: most rows repeat the one above, or add 1."""
    cells = column[:1000].tolist()
    if not all(cell.isdecimal() and len(cell) < 18 for cell in cells) or len(cells) < 2:
        return False
    return bool(np.isin(np.diff(list(map(int, cells))), (0, 1)).mean() > 0.6)


def _is_chain(cells: Cells) -> bool:
    """Whether most rows continue the row above, as the sliders along a curve do."""
    return len(cells) > 2 and (cells[1:, :2] == cells[:-1, 1:]).all(axis=1).mean() > 0.5


def _place_keys(columns: Columns, body: Grid) -> None:
    """Find the columns that tell specimens and points apart, where their names do not."""
    roles, cells = columns.roles, body.cells
    if columns.points:
        roles.pop("landmark", None)
        leading = [column for column in columns.others if column < min(columns.coordinates)]
        labels = [column for column in leading if not is_numeric(cells[:, column])] or leading[:1]
        if labels and not {"specimen", "image"} & roles.keys():
            roles["specimen"] = max(labels, key=lambda column: len(set(cells[:, column].tolist())))
    else:
        _place_long_keys(columns, cells)
    for column in columns.others:
        # Beside a column of specimens, those who take part in a study of error are its observers.
        if plain(columns.names[column]) == "participant" and "specimen" in roles and "observer" not in roles:
            pairs = set(map(tuple, cells[:, [roles["specimen"], column]].tolist()))
            if len(pairs) > len(dict(pairs)):
                roles["observer"] = column


def _cycles(codes: Ints) -> bool:
    """Whether all values recur about equally often. Some of ImageJ's grey values recur by chance."""
    counts = np.bincount(codes)
    return bool(counts.min() > 1 and np.ptp(counts) <= 1)


def _place_long_keys(columns: Columns, cells: Cells) -> None:
    roles, n_rows = columns.roles, len(cells)
    if (
        "specimen" in roles
        and "landmark" not in roles
        and len(set(cells[:, roles["specimen"]])) == n_rows > 1
    ):
        roles["landmark"] = roles.pop("specimen")  # an "ID" for every row
    has_specimen = bool({"specimen", "image"} & roles.keys())
    if has_specimen and "landmark" in roles:
        return
    in_runs, cycling, distinct = {}, {}, []
    for column in columns.others:
        values, codes = factorised(cells[:, column])
        n_runs = np.count_nonzero(np.diff(codes)) + 1
        label = plain(columns.names[column]) in ("name", "label") or not columns.names[column]
        if len(values) == n_rows:
            distinct += [column] * (label and not is_numeric(cells[:, column]))
        elif 1 < n_runs == len(values) <= n_rows / 3:
            in_runs[column] = len(values)
        elif n_runs == n_rows and (label or _cycles(codes)) and len(values) > 2:
            cycling[column] = len(values)
    if "landmark" not in roles and (cycling or (distinct and not has_specimen and not in_runs)):
        roles["landmark"] = max(cycling, key=cycling.__getitem__) if cycling else distinct[0]
    one_shape = "landmark" in roles and len(set(cells[:, roles["landmark"]].tolist())) == n_rows
    if in_runs and not has_specimen and not one_shape:
        roles["specimen"] = max(in_runs, key=in_runs.__getitem__)
