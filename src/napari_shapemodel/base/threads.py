"""Spreading work over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from napari_shapemodel.base.progress import track

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 8  # each holds a decoded image or a table of descriptors
_lock = Lock()
_limits: list[Any] = []


@contextmanager
def plain_blas() -> Iterator[None]:
    """Keep BLAS to one thread, whose own threads would only fight ours over these small matrices.

    The setting belongs to the whole process, so the last caller to leave restores what the first found.
    """
    with _lock:
        _limits.append(_limits[0] if _limits else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  Its own BLAS must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item], label: str) -> list[_Result]:
    """`work` of each item, in order, with progress. Cancelling waits only for the items in hand."""
    from dask.system import CPU_COUNT

    pool = ThreadPoolExecutor(min(CPU_COUNT, _MOST_THREADS))
    try:
        return [future.result() for future in track([pool.submit(work, item) for item in items], label)]
    finally:
        pool.shutdown(cancel_futures=True)
