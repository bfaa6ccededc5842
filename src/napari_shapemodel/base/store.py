"""The versioned .npz file that models and finders save themselves to. Nothing in it is pickled."""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

import msgspec
import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.atomic import replacing
from napari_shapemodel.base.errors import InputError, listed

MAX_BYTES = 8 * 2**30

Arrays = Mapping[str, NDArray[Any]]
_Stored = TypeVar("_Stored")
_Settings = TypeVar("_Settings")
_HEADER = "header"
# What zipfile and numpy raise on a damaged archive.
_DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    TokenError,
    SyntaxError,
    MemoryError,
    ValueError,
    KeyError,
)


class DamageError(InputError):
    """The parts of a stored file do not fit each other."""


class OtherKindError(InputError):
    """A stored file is whole, but holds something else."""


class _Header(msgspec.Struct):
    kind: str
    format_version: int
    settings: msgspec.Raw


def save(
    path: str | PathLike[str], kind: str, version: int, settings: Mapping[str, Any], arrays: Arrays
) -> None:
    """Write `arrays`, with `settings` as JSON, to exactly `path`."""
    header = json.dumps({"kind": kind, "format_version": version, "settings": settings})
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **{_HEADER: np.array(header)}, **arrays)


def load(
    path: str | PathLike[str],
    kind: str,
    version: int,
    schema: type[_Settings],
    build: Callable[[_Settings, Arrays], _Stored],
) -> _Stored:
    """Read a file of `kind`, check its settings against `schema`, and hand them and its arrays to `build`.

    Only a refusal that `build` raises is reported as damage to the file, so a bug is not.
    """
    try:
        with Path(path).open("rb") as file:
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_BYTES:
                raise ValueError(f"over the limit of {MAX_BYTES >> 30} GiB")
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                arrays = {name: np.asarray(archive[name]) for name in archive}
        header = msgspec.json.decode(str(arrays.pop(_HEADER)), type=_Header)
    except OSError as error:
        raise InputError(f"Could not read {path} ({error.strerror or error}); check the path.") from error
    except (*_DAMAGE, msgspec.DecodeError) as error:
        raise _damaged(path, kind, error) from error
    if header.kind != kind:
        raise OtherKindError(f"{path} holds a {header.kind}, not a {kind}; choose another file.")
    if header.format_version > version:
        raise InputError(
            f"{path} has {kind} format version {header.format_version}, newer than this "
            f"program's {version}; upgrade napari-shapemodel."
        )
    try:
        return build(msgspec.json.decode(header.settings, type=schema), arrays)
    except (InputError, msgspec.DecodeError) as error:
        raise _damaged(path, kind, error) from error


def require_arrays(arrays: Arrays, names: Iterable[str]) -> None:
    """Refuse a file that lacks one of `names`, or has an array of anything but finite numbers."""
    unusable = [
        name
        for name, array in arrays.items()
        if array.dtype.kind not in "biufc" or not np.isfinite(array).all()
    ]
    if wrong := unusable + [name for name in names if name not in arrays]:
        raise DamageError(f"its {listed(wrong)} are not usable")


def _damaged(path: str | PathLike[str], kind: str, error: Exception) -> InputError:
    return InputError(f"{path} is damaged or is not a saved {kind} ({error}); restore it or make it again.")
