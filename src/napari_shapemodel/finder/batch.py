"""Finding the points on many images, with dask: on this computer's cores or on a cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import report
from napari_shapemodel.base.text import data_frame
from napari_shapemodel.finder.checkpoint import Checkpoint, Found, as_columns
from napari_shapemodel.finder.finder import Finder
from napari_shapemodel.finder.proposal import DOUBTFUL
from napari_shapemodel.io.pairing import file_id, with_true_proportions
from napari_shapemodel.io.radiograph import read_header
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks

if TYPE_CHECKING:
    from pandas import DataFrame

_IMAGES_A_THREAD = 12  # between two saves of the progress
_PATIENCE = 20  # seconds


@dataclass(frozen=True, eq=False)
class Batch:
    """The proposals for the images that could be read.

    Attributes
    ----------
    shapes
        In pixels, with each image's path, side and pixel spacing, and the covariate "doubt".
    covariances, point_doubts : (n_shapes, n_points, 2, 2) and (n_shapes, n_points)
    failures
        Why each other image has no proposal.
    n_resumed
        How many proposals were taken over from an earlier run.
    """

    shapes: Landmarks
    covariances: Floats
    point_doubts: Floats
    failures: dict[Path, str]
    n_resumed: int

    @property
    def doubts(self) -> Floats:
        """(n_shapes,) Each proposal's doubt."""
        return self.shapes.covariates["doubt"]

    @property
    def by_doubt(self) -> Ints:
        """The indices of the shapes, the most doubtful first."""
        return np.argsort(-self.doubts, kind="stable")

    @property
    def table(self) -> "DataFrame":
        """For review: the unreadable images, and then the others by falling doubt."""
        names, order, blank = np.array(self.shapes.scheme.names), self.by_doubt, [""] * len(self.failures)
        return data_frame(
            {
                "image": [path.name for path in self.failures] + [self.shapes.ids[row] for row in order],
                "doubt": [np.nan] * len(blank) + self.doubts[order].round(4).tolist(),
                "doubtful_points": blank
                + ["; ".join(names[self.point_doubts[row] >= DOUBTFUL]) for row in order],
                "problem": [*self.failures.values()] + [""] * len(order),
            }
        )


def find_all(
    finder: Finder,
    images: Sequence[str | PathLike[str]],
    *,
    mirrored: Sequence[bool | None] | None = None,
    progress: str | PathLike[str] | None = None,
    scheduler: str | None = None,
) -> Batch:
    """Place the points on every image. One that cannot be read is listed, and does not stop the rest.

    Parameters
    ----------
    finder : Finder
        From `train_finder` or `load_finder`.
    images : sequence of path
        The radiographs' paths.
    mirrored : Sequence[bool, optional], optional
        Each image's side, as for `Finder.find`.
    progress : path, optional
        A folder in which results are kept as they come, so that a second call resumes. A result is used
        again only for the same finder, side and unchanged file.
    scheduler : str, optional
        The address of a dask scheduler whose workers have this package and see the images at the same
        paths. By default the work is done on this computer's cores.

    Returns
    -------
    Batch
        The points, their expected errors, and the images that failed.
    """
    from dask.base import compute
    from dask.delayed import delayed

    paths = [Path(image).absolute() for image in images]
    sides = [None] * len(paths) if mirrored is None else mirrored
    if len(sides) != len(paths):
        raise InputError(f"There are {len(sides)} sides for {len(paths)} images; give one each.")
    checkpoint = Checkpoint(progress, finder)
    keys = [checkpoint.key(path, side) for path, side in zip(paths, sides, strict=True)]
    waiting = [row for row, key in enumerate(keys) if key not in checkpoint.found]
    n_resumed = len(paths) - len(waiting)
    failures: dict[Path, str] = {}
    shared = delayed(finder, name=f"finder-{checkpoint.finder_digest}", traverse=False)
    with _workers(scheduler) as (engine, count_threads):
        while waiting:
            report("Finding the points", len(paths) - len(waiting), len(paths))
            count = _IMAGES_A_THREAD * count_threads()
            wave, waiting = waiting[:count], waiting[count:]
            tasks = [delayed(_find)(shared, str(paths[row]), sides[row]) for row in wave]
            answers = dict(zip(wave, compute(*tasks, scheduler=engine), strict=True))
            failures |= {paths[row]: text for row, text in answers.items() if isinstance(text, str)}
            checkpoint.add({keys[row]: found for row, found in answers.items() if not isinstance(found, str)})
    done = {row: checkpoint.found[key] for row, key in enumerate(keys) if key in checkpoint.found}
    if not done:
        reason = f" {next(iter(failures.values()))}" if failures else ""
        raise InputError(f"There is no image that can be searched.{reason}")
    columns = as_columns(done.values())
    ids = _ids(paths)
    shapes = Landmarks(
        columns["points"],
        finder.scheme,
        ids=[ids[row] for row in done],
        frame=Frame(unit="px"),
        scales=columns["spacing"],
        images=[paths[row] for row in done],
        mirrored=columns["mirrored"],
        covariates={"doubt": columns["doubt"]},
    )
    shapes = with_true_proportions(shapes)
    return Batch(shapes, columns["covariances"], columns["point_doubts"], failures, n_resumed)


def _find(finder: Finder, path: str, mirrored: bool | None) -> Found | str:
    try:
        proposal, spacing = finder.find(path, mirrored=mirrored), read_header(path).spacing
    except InputError as error:
        return str(error).replace(path, Path(path).name)
    return Found(**vars(proposal), spacing=np.array(spacing or (np.nan, np.nan)))


def _ids(paths: Sequence[Path]) -> list[str]:
    """The shortest kind of name that tells the images apart."""
    for name in (file_id, lambda path: path.name, lambda path: f"{path.parent.name}/{path.name}"):
        if len(set(ids := list(map(name, paths)))) == len(paths):
            return ids
    return list(map(str, paths))


@contextmanager
def _workers(address: str | None) -> Iterator[tuple[Any, Any]]:
    """What dask is to compute with, and a function that says how many threads that has now."""
    if address is None:
        from dask.system import CPU_COUNT

        yield "threads", lambda: CPU_COUNT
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
    with client:
        if not client.nthreads():
            report("Waiting for the cluster's first worker", 0, 1)
            client.wait_for_workers(1)
        try:
            yield client, lambda: max(sum(client.nthreads().values()), 1)
        except (OSError, CancelledError, KilledWorker) as error:
            raise InputError(
                f"The cluster stopped working ({error}); mend it and run again to resume."
            ) from error
