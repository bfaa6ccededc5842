"""Writing a file so that a failure or a crash leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from napari_shapemodel.base.errors import SaveError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` once it is complete and on disk."""
    target = Path(path)
    temporary = target.parent / f".{uuid4().hex}.tmp"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise SaveError(
            f"Could not write {target} ({error.strerror or error}); "
            "free some space, check the permissions, or save elsewhere."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Replace `path` with `text`, as UTF-8."""
    with replacing(path) as file:
        file.write(text.encode())
