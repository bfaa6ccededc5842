"""Where a batch is worked on: this computer's cores, or a dask cluster."""

from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Any

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import report

_PATIENCE = 20  # seconds, for a scheduler to answer or a worker to come back
_GLANCE = 1  # seconds between two looks at a cluster
_LABEL = "Finding the points"


class Cores:
    """Threads of this process."""

    def n_threads(self) -> int:
        from dask.system import CPU_COUNT

        return int(CPU_COUNT)

    def work(self, tasks: Mapping[int, Any], answers: dict[int, Any], done: int, total: int) -> None:
        """Put the result of each of dask's delayed `tasks` in `answers`, which keeps them if this raises."""
        from dask.base import compute

        report(_LABEL, done, total)
        answers.update(zip(tasks, compute(*tasks.values(), scheduler="threads"), strict=True))


class Cluster(Cores):
    """The workers of a scheduler. Waiting for them can be cancelled."""

    def __init__(self, client: Any) -> None:
        self._client = client
        while not client.nthreads():
            report("Waiting for the cluster's first worker", 0, 1)
            sleep(_GLANCE)

    def n_threads(self) -> int:
        return max(int(sum(self._client.nthreads().values())), 1)

    def work(self, tasks: Mapping[int, Any], answers: dict[int, Any], done: int, total: int) -> None:
        pending = dict(zip(tasks, self._client.compute(list(tasks.values())), strict=True))
        last_seen = monotonic()
        while pending:
            if staffed := bool(self._client.nthreads()):
                last_seen = monotonic()
            elif monotonic() - last_seen > _PATIENCE:
                raise InputError(
                    f"The cluster's last worker is gone, with {done + len(answers):,} of {total:,} images "
                    "done; start a worker and run again to resume."
                )
            report(_LABEL if staffed else "The last worker is gone; waiting", done + len(answers), total)
            with suppress(TimeoutError):  # even a finished result may go with its worker
                for row in sorted(pending, key=lambda row: not pending[row].done()):
                    answers[row] = pending[row].result(_GLANCE)
                    del pending[row]


@contextmanager
def workers(address: str | None) -> Iterator[Cores]:
    """The cluster whose scheduler is at `address`, or else this computer's cores."""
    if address is None:
        yield Cores()
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.addressing import get_address_host_port
    except ImportError as error:
        raise InputError("A cluster needs dask.distributed; run `pip install distributed`.") from error
    try:
        get_address_host_port(address)  # a client given a malformed address hangs as it closes
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No dask scheduler answers at {address} ({error}); check the address.") from error
    try:
        yield Cluster(client)
    except (OSError, CancelledError, KilledWorker) as error:
        raise InputError(
            f"The cluster stopped working ({error}); mend it and run again to resume."
        ) from error
    finally:
        client.close()
