"""The one current image."""

from dataclasses import dataclass

import numpy as np

from napari_shapemodel.base.arrays import Bools, Ints


@dataclass
class Cursor:
    """Where the user is. Only the user moves it; each step of the work shows what it has nearest to it.

    Attributes
    ----------
    place
        The position of a study's image, or the row of a file.
    repeat
        Which of the annotations there was chosen, or None if the user came to annotate.
    """

    place: int = 0
    repeat: int | None = None

    def move_to(self, places: Ints, index: int) -> None:
        """Go to one of the annotations that lie at `places`."""
        self.place, self.repeat = int(places[index]), int(np.count_nonzero(places[:index] == places[index]))

    def nearest(self, places: Ints, own: Bools) -> int:
        """The index of the annotation to show, among those that lie at `places`."""
        distances = np.abs(places - self.place - 0.25)  # of two neighbours, the later
        if self.repeat is None:
            # Someone else's points on the image in hand would end the observer's blindness.
            distances += ~own * (1 + (places == self.place)) * (distances.max() + 1)
        closest = np.flatnonzero(distances == distances.min())
        return int(closest[min(self.repeat or 0, len(closest) - 1)])
