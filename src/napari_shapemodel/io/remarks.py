"""What a reader decided for itself, which the user should be told.

A remark reaches the report, so it names no specimen, image or file.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("remarks", default=None)


def remark(sentence: str) -> None:
    """Hand a sentence to whoever is `collecting`, or else log it as a warning."""
    if (collected := _collected.get()) is None:
        logging.getLogger("napari_shapemodel").warning(sentence)
    elif sentence not in collected:
        collected.append(sentence)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather the distinct remarks of the enclosed code."""
    remarks: list[str] = []
    token = _collected.set(remarks)
    try:
        yield remarks
    finally:
        _collected.reset(token)
