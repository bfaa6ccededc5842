"""Which of a study's images are done, and in which order to visit the rest."""

from collections.abc import Iterable

from napari_shapemodel.study.study import Study


class Worklist:
    """Images are given by their position in the study.

    Attributes
    ----------
    order
        In which to visit them.
    finished
        Those that this sitting has finished.
    to_repeat
        In a repeat, those that the first sitting finished.
    """

    def __init__(self, n_images: int = 0) -> None:
        self.order = list(range(n_images))
        self.finished: set[int] = set()
        self.to_repeat: set[int] = set()

    def count(self, study: Study, positions: Iterable[int] | None = None) -> None:
        """Bring `finished` up to date for some images, by default all."""
        for at in self.order if positions is None else positions:
            (self.finished.add if study.annotation(at).finished else self.finished.discard)(at)

    def neighbour(self, position: int, distance: int) -> int:
        return self.order[min(max(self.order.index(position) + distance, 0), len(self.order) - 1)]

    def next_unfinished(self, position: int) -> int | None:
        at, due = self.order.index(position), self.to_repeat or range(len(self.order))
        following = self.order[at + 1 :] + self.order[:at]
        return next((each for each in following if each in due and each not in self.finished), None)
