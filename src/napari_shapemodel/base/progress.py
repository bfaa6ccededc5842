"""Progress and cancelling, for the panel and the command alike.

Long work calls `track` or `report`. Whoever started it listens with `watching`. The listener belongs to
the calling thread's context, so no function between the two has to pass it on.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

Listener = Callable[[str, int, int], None]
"""Called with a label, the steps done and the steps in all."""

_Item = TypeVar("_Item")
_watcher: ContextVar[tuple[Listener | None, Event | None]] = ContextVar("watcher", default=(None, None))


class Cancelled(Exception):
    """Raised inside long work once its watcher has asked it to stop."""


@contextmanager
def watching(listener: Listener | None, cancel: Event | None = None) -> Iterator[None]:
    """Send the progress of the enclosed work to `listener`, and stop the work when `cancel` is set."""
    token = _watcher.set((listener, cancel))
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the progress of one step of a longer job. The step can still be cancelled."""
    with watching(None, _watcher.get()[1]):
        yield


def report(label: str, done: int, total: int) -> None:
    """Tell the watcher how far the work is, or raise `Cancelled`."""
    listener, cancel = _watcher.get()
    if cancel is not None and cancel.is_set():
        raise Cancelled
    if listener is not None:
        listener(label, done, total)


def track(items: Collection[_Item], label: str) -> Iterator[_Item]:
    """Iterate over `items`, reporting each."""
    for done, item in enumerate(items):
        report(label, done, len(items))
        yield item
    report(label, len(items), len(items))
