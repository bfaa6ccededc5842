"""The versioned .npz file that models and finders save themselves to. Nothing in it is pickled."""

import json
import zlib
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.atomic import replacing
from napari_shapemodel.base.errors import InputError

MAX_BYTES = 8 * 2**30

Arrays = Mapping[str, NDArray[Any]]
_Stored = TypeVar("_Stored")
_HEADER = "header"
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError, TokenError, SyntaxError, MemoryError),
    *(LookupError, TypeError, ValueError, AttributeError),
)


def save(
    path: str | PathLike[str], kind: str, version: int, settings: Mapping[str, Any], arrays: Arrays
) -> None:
    """Write `arrays`, with `settings` as JSON, to exactly `path`."""
    header = json.dumps({"kind": kind, "format_version": version, "settings": settings})
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **{_HEADER: np.array(header)}, **arrays)


def load(
    path: str | PathLike[str], kind: str, version: int, build: Callable[[dict[str, Any], Arrays], _Stored]
) -> _Stored:
    """Read a file of `kind` and hand its settings and arrays to `build`.

    A missing key or an ill-fitting array that `build` trips over is reported as damage to the file.
    """
    try:
        with Path(path).open("rb") as file:
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_BYTES:
                raise ValueError(f"over the limit of {MAX_BYTES >> 30} GiB")
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                header = json.loads(archive[_HEADER].item())
                if header["kind"] != kind:
                    refusal = f"{path} holds a {header['kind']}, not a {kind}; choose another file."
                elif header["format_version"] > version:
                    refusal = (
                        f"{path} has {kind} format version {header['format_version']}, newer than this "
                        f"program's {version}; upgrade napari-shapemodel."
                    )
                else:
                    return build(header["settings"], {n: archive[n] for n in archive if n != _HEADER})
    except OSError as error:
        raise InputError(f"Could not read {path} ({error.strerror or error}); check the path.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged or is not a saved {kind} ({error}); restore it or make it again."
        ) from error
    raise InputError(refusal)
