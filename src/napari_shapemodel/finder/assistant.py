"""The annotator's helper: it learns from finished images and proposes the points of the others."""

from collections.abc import Sequence
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.errors import InputError, MirroredError
from napari_shapemodel.base.threads import in_threads
from napari_shapemodel.finder.finder import Finder, Pins, Search, train_finder
from napari_shapemodel.finder.proposal import Proposal
from napari_shapemodel.io.radiograph.frames import file_of
from napari_shapemodel.shapes.landmarks import Landmarks

_CHANGE = 0.1  # the share of the images that must be new or edited for learning again to pay
_OPEN_IMAGES = 4


class _Image(NamedTuple):
    """An image file as it is now, so that a replaced one is searched anew."""

    path: Path
    mirrored: bool | None
    modified: int | None

    @staticmethod
    def at(path: str | PathLike[str], mirrored: bool | None) -> "_Image":
        side = None if mirrored is None else bool(mirrored)
        try:
            return _Image(Path(path), side, file_of(path).stat().st_mtime_ns)
        except OSError:
            return _Image(Path(path), side, None)


class _Knowledge:
    """A finder, and what it has said so far."""

    def __init__(self, finder: Finder) -> None:
        self.finder = finder
        self.search = lru_cache(_OPEN_IMAGES)(partial(_search, finder))
        self.doubt = lru_cache(None)(partial(_doubt, finder))


class Assistant:
    """Learns from one observer's accepted points. Its methods may be called from any thread.

    Nothing is shared between assistants or written to disk, so one an observer keeps observers blind.
    """

    def __init__(self) -> None:
        self._knowledge: _Knowledge | None = None
        self._studied: frozenset[object] = frozenset()

    @property
    def finder(self) -> Finder | None:
        return self._knowledge.finder if self._knowledge else None

    @property
    def ready(self) -> bool:
        return self._knowledge is not None

    @property
    def n_images(self) -> int:
        return self.finder.n_images if self.finder else 0

    @property
    def summary(self) -> str:
        return self.finder.summary if self.finder else "Finish an image, and the next is proposed."

    def is_behind(self, shapes: Landmarks) -> bool:
        """Whether the finished `shapes` differ enough from the last ones for `learn` to be worth its time."""
        now = _annotations(shapes)
        changes = max(len(now - self._studied), len(self._studied - now))
        if self.finder and self.finder.scheme != shapes.scheme:
            return True
        return changes > 0 and changes >= _CHANGE * len(self._studied)

    def learn(self, shapes: Landmarks) -> None:
        """Learn from finished `shapes` and their images; until that is done, the last finder answers.

        Shapes that are refused are not tried again before they change.
        """
        try:
            self._knowledge = _Knowledge(_train(shapes)) if len(shapes) else None
        except InputError:
            self._studied = _annotations(shapes)
            raise
        self._studied = _annotations(shapes)

    def propose(
        self,
        path: str | PathLike[str],
        pinned: Pins | None = None,
        mirrored: bool | None = False,
        avoid: Sequence[ArrayLike] = (),
    ) -> Proposal:
        """The points of one structure, as from `Finder.find`. Asking again with other pins is quick."""
        taken = tuple(np.asarray(shape, dtype=float).tobytes() for shape in avoid)
        return self._known().search(_Image.at(path, mirrored), taken).propose(pinned)

    def doubts(
        self, paths: Sequence[str | PathLike[str]], mirrored: Sequence[bool | None] | None = None
    ) -> list[float]:
        """Each image's doubt, NaN if it cannot be read. They are remembered until the next `learn`."""
        images = map(_Image.at, paths, [False] * len(paths) if mirrored is None else mirrored)
        return in_threads(self._known().doubt, images, "Rating images")

    def _known(self) -> _Knowledge:
        if (knowledge := self._knowledge) is None:
            raise InputError("Nothing has been learnt yet; finish an image first.")
        return knowledge


def _train(shapes: Landmarks) -> Finder:
    try:
        return train_finder(shapes.images, shapes)
    except MirroredError as error:
        # The points show the side even where it has not been set, and the study is left as it is.
        return train_finder(shapes.images, shapes.mirror(list(error.indices)))


def _search(finder: Finder, image: _Image, taken: tuple[bytes, ...] = ()) -> Search:
    return finder.search(image.path, image.mirrored, [np.frombuffer(shape).reshape(-1, 2) for shape in taken])


def _doubt(finder: Finder, image: _Image) -> float:
    try:
        return _search(finder, image).propose().doubt
    except InputError:
        return np.nan


def _annotations(shapes: Landmarks) -> frozenset[object]:
    points = (hash(shape.tobytes()) for shape in shapes.points)
    return frozenset(zip(shapes.images, shapes.mirrored.tolist(), points, strict=True))
