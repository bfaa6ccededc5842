"""Work that runs off the interface thread, and hands its result back on it."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from psygnal import Signal, SignalInstance
from qtpy.QtCore import QTimer

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import watching

_POLL_MS = 10
_THREADS = ThreadPoolExecutor(max_workers=8, thread_name_prefix="shapemodel")


@dataclass(eq=False)
class Job:
    """One piece of work. A `quiet` one shows no progress, and the Cancel button leaves it running."""

    label: str
    on_done: Callable[[Any], object]
    on_error: Callable[[InputError], object]
    stale_on: Sequence[SignalInstance]
    quiet: bool
    progress: tuple[str, int, int] = ("", 0, 0)
    stop: Event = field(default_factory=Event)

    def cancel(self) -> None:
        """Stop the work at its next report of progress, and drop its result."""
        self.stop.set()

    def perform(self, work: Callable[[], object]) -> object:
        with watching(self._record, self.stop):
            return None if self.stop.is_set() else work()

    def _record(self, label: str, done: int, total: int) -> None:
        self.progress = (label, done, total)


class Jobs:
    """The running jobs. They are polled, so a worker never touches Qt and cannot flood it with progress."""

    changed = Signal()
    progressed = Signal()

    def __init__(self) -> None:
        self._futures: dict[Job, Future[object]] = {}
        self._polling = self._delivered = False

    @property
    def running(self) -> list[Job]:
        """The jobs whose result is still wanted, oldest first."""
        return [job for job in self._futures if not job.stop.is_set()]

    def start(self, job: Job, work: Callable[[], object]) -> None:
        """Start `work`, in place of any job with the same label."""
        self.cancel(job.label)
        for signal in job.stale_on:
            signal.connect(job.cancel, priority=1)
        self._futures[job] = _THREADS.submit(job.perform, work)
        self._poll_soon()
        if not job.quiet:
            self.changed.emit()

    def next_turn(self, action: Callable[[], object]) -> None:
        """Call `action` on this thread, once the event in hand has been dealt with."""
        QTimer.singleShot(0, action)

    def is_running(self, label: str) -> bool:
        return any(job.label == label for job in self.running)

    def cancel(self, label: str | None = None) -> None:
        """Cancel the job called `label`, or all of them."""
        for job in self.running:
            if label in (None, job.label):
                job.cancel()

    def wait(self) -> None:
        """Block until every job, and every job that it starts, has been delivered. For scripts and tests."""
        while self._futures:
            wait(self._futures.values(), return_when=FIRST_COMPLETED)
            self._deliver()

    def _poll_soon(self) -> None:
        if self._futures and not self._polling:
            self._polling = True
            QTimer.singleShot(_POLL_MS, self._poll)

    def _poll(self) -> None:
        self._polling = False
        self._poll_soon()
        # After a result the window repaints, which can be as slow, so the next one skips a turn.
        self._delivered = not self._delivered and any(future.done() for future in self._futures.values())
        if self._delivered:
            self._deliver()
        self.progressed.emit()

    def _deliver(self) -> None:
        job = next((job for job, future in self._futures.items() if future.done()), None)
        if job is None:
            return
        future = self._futures.pop(job)
        for signal in job.stale_on:
            signal.disconnect(job.cancel)
        try:
            if not job.stop.is_set():
                job.on_done(future.result())
        except InputError as error:
            job.on_error(error)
        except MemoryError:
            job.on_error(InputError(f"{job.label} ran out of memory; use fewer specimens or points."))
        finally:
            if not job.quiet:
                self.changed.emit()
