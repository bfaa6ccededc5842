"""The coordinates of a table whose header, if it has one, names no axes."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.formats.arrangements import (
    FEWEST_SPECIMENS,
    fit,
    plausible,
    repeated_size,
    resemble_each_other,
    stacked_size,
)
from napari_shapemodel.io.options import ReadOptions, option
from napari_shapemodel.io.pairing import find_images, header_of
from napari_shapemodel.io.records import Record
from napari_shapemodel.io.remarks import remark
from napari_shapemodel.io.tables.cells import is_numeric, numbers
from napari_shapemodel.io.tables.columns import SLIDER_HEADERS, Columns
from napari_shapemodel.io.tables.grid import Cells, Grid
from napari_shapemodel.io.text import NotCoordinates, filled_lines, read_text, refusal
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.identity import plain
from napari_shapemodel.shapes.scheme import Scheme

_FEWEST_WIDE = 6
_ROWS_TO_TELL = 5
"""So many whole numbers in a column, beside decimals in the others, are no chance."""
_MOST_LABELS = 4
_FEW_NUMBERS = 48
_IMAGES_TRIED = 20
_DESCRIPTIONS = {
    "interleaved": "a row a specimen, point by point",
    "blocks": "a row a specimen, every x and then every y",
    "columns": "a column a specimen, point by point",
    "column-blocks": "a column a specimen, every x and then every y",
}


class UnclearLayout(InputError):
    """The numbers fit several layouts. Another file of the same set may settle it."""


class Reading(NamedTuple):
    """One way to read the numbers: a layout, the dimensions, and how many leading numbers are an ID."""

    layout: str
    n_dims: int
    n_keys: int = 0

    @property
    def by_columns(self) -> bool:
        return self.layout.startswith("column")

    def places(self, count: int) -> list[list[int]]:
        """For each point, the places of its coordinates among a specimen's `count` numbers."""
        order = np.arange(count)
        blocks = self.layout.endswith("blocks")
        return list((order.reshape(self.n_dims, -1).T if blocks else order.reshape(-1, self.n_dims)).tolist())

    def shapes(self, values: Floats) -> Floats:
        rows = values.T if self.by_columns else values[:, self.n_keys :]
        return rows[:, self.places(rows.shape[1])]


def place_coordinates(columns: Columns, body: Grid, options: ReadOptions) -> tuple[Columns, Grid]:
    """Find the coordinates in the longest run of numeric columns. The table may be turned or shortened."""
    if set(SLIDER_HEADERS) <= set(map(plain, columns.names)):
        raise NotCoordinates.of(body.path, "sliding points")
    body = _without_class_codes(body)
    run = _numeric_run(columns, body, options)
    if options.layout == "axes":
        return _turned(body, run, [""] * len(run), Columns([""] * (len(body.cells) + 1)), long=True)
    is_long = options.layout in ("long", "stacked") or (options.layout is None and len(run) < _FEWEST_WIDE)
    if is_long and (options.layout or not _columns_are_alike(body, run, options)):
        return _long(columns, body, run, options)
    return _wide(columns, body, run, options)


def _without_class_codes(body: Grid) -> Grid:
    """The ISBI cephalograms close with one whole number a line, for each class of the anatomy."""
    lone = (body.cells[:, 1:] == "").all(axis=1) & np.strings.isdigit(body.cells[:, 0])
    if body.cells.shape[1] not in (2, 3) or not lone.any() or lone.all():
        return body
    first = int(lone.argmax())
    if first and lone[first:].all() and (np.strings.str_len(body.cells[first:, 0]) < 2).all():
        remark("The closing lines of one digit each were taken for class codes, not points.")
        return body.rows(slice(first))
    if first == 0 and lone.sum() == 1 and body.cells[0, 0] == str(len(lone) - 1):
        return body.rows(slice(1, None))
    raise refusal(body.path, body.lines[first], "this row has one number; give each point x and y, or NA")


def _numeric_run(columns: Columns, body: Grid, options: ReadOptions) -> list[int]:
    numeric = "".join("n" if is_numeric(body.cells[:, c]) else " " for c in range(len(columns.names)))
    start, end = max(
        (m.span() for m in re.finditer("n+", numeric)), key=lambda s: s[1] - s[0], default=(0, 0)
    )
    roles = set(columns.roles.values())
    run = [column for column in range(start, end) if column not in roles]
    # A header such as MorphoJ's numbers its coordinates: RawCoord1, RawCoord2 and so on.
    stems = {column: re.sub(r"\d+$", "#", columns.names[column]) for column in run}
    usual, n_alike = Counter(stems.values()).most_common(1)[0] if run else ("", 0)
    if usual.endswith("#") and n_alike > 1:
        run = [column for column in run if stems[column] == usual]
    elif any(stems.values()) and options.layout is None and len(run) < max(6, len(columns.names) - 1):
        run = []  # named columns of numbers, such as age and weight
    if len(run) < 2:
        remedy = f"head them x and y, or x1, y1 and so on, or pass {option('columns')}"
        raise refusal(body.path, body.lines[0], f"no columns can be told to be coordinates; {remedy}")
    return run


def _whole(body: Grid, run: list[int]) -> list[bool]:
    """For each column, whether it holds whole numbers only while the coordinates have decimals."""
    cells = body.cells[:200, run]
    digits = np.strings.isdigit(np.strings.lstrip(cells, "-"))
    whole = digits.all(axis=0)
    if len(cells) < _ROWS_TO_TELL - 2 or (~whole).sum() < 2 or whole.sum() > _MOST_LABELS:
        return [False] * len(run)
    by_chance = (digits[:, ~whole].mean() + 0.05) ** len(cells)
    return list((whole & (by_chance < 0.01) & (digits[:, ~whole].mean() < 0.5)).tolist())


def _long(columns: Columns, body: Grid, run: list[int], options: ReadOptions) -> tuple[Columns, Grid]:
    if options.dims is None and len(run) == 3 and _is_chain(body.cells[:, run]):
        raise NotCoordinates.of(body.path, "sliding points")
    while run[2:] and _counts(body.cells[:, run[0]]):
        run = run[1:]
    decimals = [column for column, whole in zip(run, _whole(body, run), strict=True) if not whole]
    flat = len(run) == 3 and len(set(body.cells[:, run[2]].tolist())) == 1
    if len(run) == 3 and len(decimals) == 2 and options.dims is None and not flat:
        problem = "one of three unnamed columns has whole numbers only, and may be a coordinate or a label"
        raise refusal(body.path, body.lines[0], f"{problem}; add a header, or pass {option('dims', 2, 3)}")
    if len(decimals) == (options.dims or 3) or (len(decimals) == 2 and run[3:] and options.dims is None):
        run = decimals
    if run[3:] or (run[2:] and options.dims == 2 and not flat):
        problem = f"{len(run)} columns of numbers have no header"
        raise refusal(body.path, body.lines[0], f"{problem}; head the coordinates x, y and perhaps z")
    columns.axes = run
    if options.layout == "stacked" or (options.layout is None and len(run) == len(columns.names)):
        values = numbers(body, run, options.decimal)
        size = stacked_size(values)
        if not size and (size := repeated_size(values)) and not options.layout:
            problem = f"the rows repeat every {size}, so they may be many specimens or the parts of one"
            raise refusal(body.path, None, f"{problem}; pass {option('layout', 'stacked', 'long')}")
        if size:
            remark(f"The rows were read as one specimen after another, of {size} points each.")
            specimens = (np.arange(len(body.cells)) // size + 1).astype("T")
            columns.roles["specimen"], columns.names = len(columns.names), [*columns.names, ""]
            return columns, replace(body, cells=np.column_stack([body.cells, specimens]))
        if options.layout:
            raise refusal(body.path, None, "the rows do not repeat as specimens; add a 'specimen' column")
    return columns, body


def _columns_are_alike(body: Grid, run: list[int], options: ReadOptions) -> bool:
    """Whether a few columns hold nearly the same numbers, as those of specimens do and axes do not."""
    values = numbers(body.rows(slice(2000)), run, options.decimal)
    values = values[(abs(values) < 1e100).all(axis=1)]
    if len(values) < 8 or not values.std(axis=0).all() or any(_counts(body.cells[:, c]) for c in run):
        return False
    if len(run) > 2:
        return bool(np.corrcoef(values.T).min() > 0.9)
    return bool(np.ptp(values, axis=1).mean() < 0.1 * values.std())


def _wide(columns: Columns, body: Grid, run: list[int], options: ReadOptions) -> tuple[Columns, Grid]:
    if options.layout in (None, "interleaved") and (flagged := _with_visibility(columns, body, run)):
        return flagged
    whole = _whole(body, run)
    varies = [len(set(body.cells[:200, column].tolist())) > 1 for column in run]
    kept = [at for at in range(len(run)) if not (whole[at] and varies[at])]
    if len(body.cells) >= _ROWS_TO_TELL - 1:
        run = run[kept[0] : kept[-1] + 1]
    elif whole[0] and varies[0]:
        run = run[1:]
    may_be_id = run[0] == 0 and all(cell.isdigit() for cell in body.cells[:, 0].tolist())
    if may_be_id and _identifies(body.cells[:, :3], len(run)):
        run, may_be_id = run[1:], False
    names = _image_list(body) if run[0] == 0 and not may_be_id else None
    readings = _readings(columns, body, run, may_be_id, options)
    reading = readings[0]
    if readings[1:] or options.layout is None:
        ids = names or (body.cells[:, 0].tolist() if run[0] else [])
        reading = _chosen(readings, columns, body, run, ids, options)
    if reading.by_columns:
        turned = Columns([""] * (len(body.cells) + 1), layout=reading[:2])
        places = reading.places(len(body.cells))
        turned.points = {str(n): [at + 1 for at in point] for n, point in enumerate(places, 1)}
        return _turned(body, run, [columns.names[column] for column in run], turned)
    run = run[reading.n_keys :]
    columns.points = {
        str(n): [run[at] for at in point] for n, point in enumerate(reading.places(len(run)), 1)
    }
    columns.layout = reading[:2]
    if names:
        columns.roles["image"], columns.names = len(columns.names), [*columns.names, ""]
        body = replace(body, cells=np.column_stack([body.cells, np.array(names, dtype="T")]))
    return columns, body


def _readings(
    columns: Columns, body: Grid, run: list[int], may_be_id: bool, options: ReadOptions
) -> list[Reading]:
    """Every reading that the counts and the options allow."""
    n_rows, readings = len(body.cells), []
    numbered_coordinates = "coord" in columns.names[run[0]].lower()  # MorphoJ's header settles the order
    for layout in [options.layout] if options.layout else _DESCRIPTIONS:
        for n_dims in [options.dims] if options.dims else (2, 3):
            for n_keys in range(1 + may_be_id):
                reading = Reading(layout, n_dims, n_keys)
                count = n_rows if reading.by_columns else len(run) - n_keys
                if count % n_dims or (reading.by_columns and n_keys):
                    continue
                other_layout_fits = count >= 3 * n_dims and not numbered_coordinates
                if options.layout or other_layout_fits or (layout == "interleaved" and count > n_dims):
                    readings.append(reading)
    if not readings:
        problem = f"{len(run)} columns of numbers do not make whole points"
        raise refusal(body.path, body.lines[0], f"{problem}; head them x1, y1 and so on")
    return readings


def _chosen(
    readings: list[Reading],
    columns: Columns,
    body: Grid,
    run: list[int],
    ids: list[str],
    options: ReadOptions,
) -> Reading:
    """The clear winner among `readings`; otherwise ask."""
    values = numbers(body, run, options.decimal)
    if options.missing is not None:
        values[values == options.missing] = np.nan
    candidates = {reading: reading.shapes(values) for reading in readings}

    @cache
    def image_sizes() -> Floats:
        wanted = [Record(values[:0], Scheme.numbered(0), Frame(), body.path, id=name) for name in ids]
        headers = map(header_of, find_images(wanted[:_IMAGES_TRIED], options.images))
        return np.array([header.shape[::-1] if header else (np.inf,) * 2 for header in headers]).reshape(
            -1, 2
        )

    def lies_on_images(reading: Reading) -> bool:
        if not np.isfinite(sizes := image_sizes()).any():
            return True
        on_a_plane = reading.n_dims == 2 and not reading.by_columns
        return on_a_plane and not (candidates[reading][: len(sizes)] > sizes[:, None] + 1).any()

    left = plausible(candidates, lies_on_images)
    layouts = list(dict.fromkeys(reading.layout for reading in left))
    too_few = len(values) < FEWEST_SPECIMENS or (bool(ids) and values.size <= _FEW_NUMBERS)
    if len(values) in (2, 3) and not ids and not options.layout and len(run) > _FEWEST_WIDE + 1:
        if not any(resemble_each_other(candidates[reading]) for reading in left):
            layouts.append("axes")
    elif too_few and "interleaved" in layouts and layouts[1:]:
        # Too little to test, so MorphoJ's convention holds, unless something speaks against it.
        usual = [reading for reading in left if reading.layout == "interleaved"]
        if not any(_is_doubtful(candidates[reading], [candidates[r] for r in left]) for reading in usual):
            left, layouts = usual, ["interleaved"]
    if left[1:] or layouts[1:]:
        wanted = [option("layout", *layouts)] * bool(layouts[1:])
        if len(dims := sorted({reading.n_dims for reading in left})) > 1:
            wanted.append(option("dims", *dims))
        problem = "no header says how the numbers are laid out, and they fit more than one way"
        remedy = "head the columns x1, y1 and so on" + (f", or pass {' and '.join(wanted)}" if wanted else "")
        raise UnclearLayout(str(refusal(body.path, None, f"{problem}; {remedy}")))
    if readings[1:]:
        why = "as is usual" if too_few else "the only layout that fits them"
        remark(
            f"The unnamed numbers were read in {left[0].n_dims}D as {_DESCRIPTIONS[left[0].layout]}, {why}."
        )
    return left[0]


def _is_doubtful(shapes: Floats, rivals: list[Floats]) -> bool:
    """Whether a rival aligns better at all, or the reading seems to pair every x with the next."""
    own = fit(shapes) if len(shapes) >= FEWEST_SPECIMENS else None
    if own and any(other.deviance < own.deviance for other in map(fit, rivals) if other):
        return True
    x, y = np.nan_to_num(np.clip(shapes[0, :, :2], -1e100, 1e100)).T
    return len(x) > 4 and bool(((x - y) ** 2).mean() < 0.5 * (x.var() + y.var()))


def _turned(
    body: Grid, run: list[int], ids: list[str], columns: Columns, long: bool = False
) -> tuple[Columns, Grid]:
    """The table with its columns as rows, each after its header."""
    if long:
        if len(body.cells) not in (2, 3):
            raise refusal(body.path, None, "a row an axis needs two or three rows; choose another layout")
        columns.axes = list(range(1, len(body.cells) + 1))
    columns.roles["specimen"] = 0
    cells = np.column_stack([np.array(ids, dtype="T"), body.cells[:, run].T])
    return columns, replace(body, cells=cells, lines=np.zeros(len(run), dtype=int))


def _with_visibility(columns: Columns, body: Grid, run: list[int]) -> tuple[Columns, Grid] | None:
    """x, y and a flag for each point, as in COCO: 0 for a point that is not placed, or else 1 or 2."""
    run = run[len(run) % 3 :] if len(run) % 3 == 1 else run
    flags = set(body.cells[:, run[2::3]].ravel().tolist()) if len(run) % 3 == 0 else {""}
    if not flags <= {"0", "1", "2", "0.0", "1.0", "2.0"} or flags <= {"0", "0.0"} or len(run) < 9:
        return None
    cells = body.cells.copy()
    for number, at in enumerate(range(0, len(run), 3), 1):
        columns.points[str(number)] = run[at : at + 2]
        cells[np.strings.startswith(cells[:, run[at + 2]], "0"), run[at] : run[at + 1] + 1] = "NA"
    remark("Every third number was taken for a point's visibility, not its z.")
    return columns, replace(body, cells=cells)


def _image_list(body: Grid) -> list[str] | None:
    """The names in a `filenames` file beside the table, one a row, as the AASCE spines have them."""
    for path in body.path.parent.glob("[Ff]ile[Nn]ames.[ct][sx][vt]"):
        names = [name.strip('",') for _, name in filled_lines(read_text(path).replace("\r", "\n"))]
        if len(names) == len(body.cells):
            return names
    return None


def _identifies(cells: Cells, n_columns: int) -> bool:
    """Whether the first column, of whole numbers, is unlike the coordinates that follow it."""
    first = cells[:, 0].tolist()
    rising = len(first) > 6 and first == sorted(set(first), key=lambda cell: (len(cell), cell))
    running = (
        len(first) > 2 and len(first[0]) < 18 and first == [str(int(first[0]) + n) for n in range(len(first))]
    )
    left_over = n_columns % 2 == 1 and n_columns % 3 != 0
    return rising or running or left_over or any(re.match(r"0\d", cell) for cell in first)


def _counts(column: Cells) -> bool:
    """Whether a column numbers specimens or points: most rows repeat the one above, or add 1."""
    cells = column[:1000].tolist()
    if not all(cell.isdecimal() and len(cell) < 18 for cell in cells) or len(cells) < 2:
        return False
    return bool(np.isin(np.diff(list(map(int, cells))), (0, 1)).mean() > 0.6)


def _is_chain(cells: Cells) -> bool:
    """Whether most rows continue the row above, as the sliders along a curve do."""
    return len(cells) > 2 and (cells[1:, :2] == cells[:-1, 1:]).all(axis=1).mean() > 0.5
