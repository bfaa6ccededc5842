"""Arrays saved by NumPy, MATLAB and R. Nothing is unpickled."""

import bz2
import gzip
import lzma
import struct
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from itertools import permutations
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.io.formats import matlab, table
from napari_shapemodel.io.formats.arrangements import plausible
from napari_shapemodel.io.options import ReadOptions, option
from napari_shapemodel.io.records import Record, mark_missing, require_room, scheme_with_curves
from napari_shapemodel.io.remarks import remark
from napari_shapemodel.io.tables.grid import ZIP_ERRORS, Grid
from napari_shapemodel.io.text import MAX_BYTES, read_bytes, refusal
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.scheme import MAX_POINTS

NAMES = {".npy": "NumPy", ".npz": "NumPy", ".mat": "MATLAB", ".rda": "R", ".rdata": "R", ".rds": "R"}

_DAMAGE = (
    *(*ZIP_ERRORS, lzma.LZMAError, struct.error, TokenError, SyntaxError, MemoryError, RecursionError),
    *(TypeError, LookupError, AttributeError, ArithmeticError, AssertionError, NameError),
)
_DEEPEST = 4
_Axes = tuple[int, ...]
"""Which axes of a stack run over the specimens, the points and the coordinates."""
_AS_NUMPY: _Axes = (0, 1, 2)
_AS_R: _Axes = (2, 0, 1)


def read(path: Path, options: ReadOptions) -> list[Record]:
    name, found = NAMES[path.suffix.lower()], variables(path)
    if options.sheet is not None:
        wanted = options.sheet.casefold()
        chosen = {
            key: own for key, own in found.items() if wanted in (key.casefold(), *key.casefold().split("/"))
        }
        if not chosen:
            raise refusal(
                path, None, f"there is no array {options.sheet!r}; choose among {listed(list(found))}"
            )
        found = chosen
    if not found:
        raise refusal(path, None, f"this {name} file has no array of points; save one of points x 2 or 3")
    stacks = {key: own for key, own in found.items() if own.ndim == 3}
    lone = {
        key: own for key, own in found.items() if own.ndim == 2 and min(own.shape) <= 3 and not _is_frame(own)
    }
    if not stacks and len(lone) > 2 and len({own.shape for own in lone.values()}) == 1:
        records = {key: _single(own, path, options) for key, own in lone.items()}
        for key, record in records.items():
            record.id = key.rpartition("/")[2]
        return list(records.values())
    if len(best := stacks or found) > 1:
        problem = f"the {name} arrays {listed(list(best))} could all be the points"
        raise refusal(path, None, f"{problem}; pass {option('sheet')} to choose")
    ((key, array),) = best.items()
    if stacks:
        return _stack(array, _AS_NUMPY if name == "NumPy" else _AS_R, path, options)
    return [_single(array, path, options)] if key in lone else table.read_grid(_grid(array, path), options)


def variables(path: Path) -> dict[str, Any]:
    """The file's matrices, stacks and data frames, by name."""
    return dict(_variables(_load(path, NAMES[path.suffix.lower()]), "", _DEEPEST))


def _load(path: Path, name: str) -> Any:
    data = read_bytes(path)
    if data.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise refusal(path, None, "this MATLAB file is of version 7.3; save it again with the option -v7")
    try:
        with warnings.catch_warnings(action="ignore"):
            return {"NumPy": _load_numpy, "MATLAB": _load_matlab, "R": _load_r}[name](data, path)
    except InputError:
        raise
    except _DAMAGE as error:
        problem = f"this {name} file is damaged, or holds objects other than numbers"
        raise refusal(path, None, f"{problem}; save the points again as a plain array") from error


def _load_numpy(data: bytes, path: Path) -> Any:
    if not data.startswith(b"PK"):
        return np.load(BytesIO(data), allow_pickle=False)
    with zipfile.ZipFile(BytesIO(data)) as archive:
        _require_small(sum(member.file_size for member in archive.infolist()), path)
    arrays = {}
    with np.load(BytesIO(data), allow_pickle=False) as archive:
        for key in archive:
            with suppress(ValueError):  # pickled, such as a list of names beside the points
                arrays[key] = archive[key]
    return arrays


def _load_matlab(data: bytes, path: Path) -> Any:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        _require_small(matlab.unpacked_size(data, MAX_BYTES), path)
        return loadmat(BytesIO(data), simplify_cells=True)
    except MatReadError as error:
        raise ValueError("not a MATLAB file") from error


def _load_r(data: bytes, path: Path) -> Any:
    from rdata.conversion import convert
    from rdata.parser import parse_data

    for magic, unpack in ((b"\x1f\x8b", gzip.open), (b"BZh", bz2.open), (b"\xfd7zXZ", lzma.open)):
        if data.startswith(magic):
            with unpack(BytesIO(data)) as file:
                data = bytes(file.read(MAX_BYTES + 1))
            _require_small(len(data), path)
            break
    return convert(parse_data(data, extension=".rds" if path.suffix.lower() == ".rds" else ".rda"))


def _require_small(n_bytes: int, path: Path) -> None:
    if n_bytes > MAX_BYTES:
        raise refusal(path, None, f"the file unpacks to over {MAX_BYTES // 10**6} MB; save the points alone")


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns")


def _variables(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    """The numeric matrices, stacks and data frames in `value`, by their paths."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    if isinstance(value, Mapping | list):
        for key, own in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            if depth:
                yield from _variables(own, f"{name}/{key}".lstrip("/"), depth - 1)
    elif _is_frame(value):
        yield name, value
    elif hasattr(value, "dtype") and hasattr(value, "squeeze") and value.dtype.kind in "fiu":
        array = value.squeeze()
        if array.size > 3 and (array.ndim == 2 or (array.ndim == 3 and min(array.shape) <= 3)):
            yield name, array


def _numbers(array: Any, options: ReadOptions, axes: _Axes) -> Floats:
    with np.errstate(all="ignore"):
        points = np.ma.filled(np.ma.asarray(array).astype(float), np.nan).transpose(axes).copy()
    mark_missing(points, options.missing)
    return np.asarray(points)


def _labels(array: Any, axis: int) -> tuple[str, ...]:
    """R's names along one axis, if it has them."""
    labelled = hasattr(array, "coords") and array.dims[axis] in array.coords
    return tuple(map(str, array.coords[array.dims[axis]].values)) if labelled else ()


def _single(array: Any, path: Path, options: ReadOptions) -> Record:
    rows, columns = array.shape
    by_rows = columns <= 3 and not (columns == 3 and rows == 2)
    points = _numbers(array, options, (0, 1) if by_rows else (1, 0))
    return Record(points, scheme_with_curves(_labels(array, 1 - by_rows) or len(points)), Frame(), path)


def _stack(array: Any, usual: _Axes, path: Path, options: ReadOptions) -> list[Record]:
    require_room(1, array.size // 3, path.name)
    dims = [options.dims] if options.dims in array.shape else [2, 3]
    orders = [
        axes
        for axes in permutations(range(3))
        if array.shape[axes[2]] in dims and min(3, max(array.shape)) <= array.shape[axes[1]] <= MAX_POINTS
    ]
    candidates = {axes: _numbers(array, options, axes) for axes in orders}
    left = plausible(candidates) if candidates else []
    customary = [axes for axes in (usual, _AS_NUMPY, _AS_R) if axes in left]
    if not customary and len(left) != 1:
        problem = f"it is not clear which axis of {' x '.join(map(str, array.shape))} is which"
        raise refusal(path, None, f"{problem}; save it as {_described(usual)}")
    axes = (customary or left)[0]
    if axes != usual:
        remark(f"The array was read as {_described(axes)}.")
    shapes, ids = candidates[axes], _labels(array, axes[0])
    scheme = scheme_with_curves(_labels(array, axes[1]) or shapes.shape[1])
    return [
        Record(shape, scheme, Frame(), path, id=ids[at] if ids else "") for at, shape in enumerate(shapes)
    ]


def _described(axes: _Axes) -> str:
    return " x ".join(("specimens", "points", "dimensions")[axes.index(axis)] for axis in range(3))


def _grid(array: Any, path: Path) -> Grid:
    """A matrix or a data frame as a table, with R's names of its rows and columns."""
    require_room(1, array.size // 3, path.name)
    if _is_frame(array):
        header, ids = (
            list(map(str, array.columns)),
            list(array.index) if array.index.dtype.kind not in "iu" else [],
        )
        cells = array.astype(object).where(array.notna(), "NA").to_numpy().astype(str)
    else:
        header, ids = list(_labels(array, 1)), list(_labels(array, 0))
        cells = np.ma.filled(np.ma.asarray(array).astype(float), np.nan).astype(str)
    cells = cells.astype("T")
    whole = np.strings.endswith(cells, ".0")
    cells[whole] = np.strings.rstrip(np.strings.rstrip(cells[whole], "0"), ".")
    if ids:
        cells, header = (
            np.column_stack([np.array(ids, dtype=str).astype("T"), cells]),
            header and ["", *header],
        )
    cells = np.vstack([np.array([header], dtype="T"), cells]) if header else cells
    if not cells.size:
        raise refusal(path, None, "the table is empty; save or copy it again")
    return Grid(cells, np.zeros(len(cells), dtype=int), path)
