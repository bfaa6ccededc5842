"""The undo history of the data that are open."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_shapemodel.shapes.landmarks import Landmarks

_DEPTH = 50


class State(NamedTuple):
    """The data, all that is left out of them, and the part of that which the user has `excluded`."""

    shapes: Landmarks | None
    left_out: Mapping[str, str]
    excluded: Mapping[str, str]


@dataclass(eq=False)
class Step:
    """An edit, and the state on its other side."""

    label: str
    state: State


class History:
    def __init__(self) -> None:
        self.done: deque[Step] = deque(maxlen=_DEPTH)
        self.undone: deque[Step] = deque(maxlen=_DEPTH)

    def record(self, label: str, before: State) -> Step:
        self.done.append(Step(label, before))
        self.undone.clear()
        return self.done[-1]

    def travel(self, now: State, forwards: bool) -> tuple[Step, State] | None:
        """Undo or redo one step, if there is one, and return it with the state to restore."""
        source, target = (self.undone, self.done) if forwards else (self.done, self.undone)
        if not source:
            return None
        step = source.pop()
        restored, step.state = step.state, now
        target.append(step)
        return step, restored


def same_geometry(first: Landmarks | None, second: Landmarks | None) -> bool:
    """Whether a model of the one set is a model of the other."""
    if first is None or second is None:
        return False
    return (first.ids, first.scheme, first.frame) == (second.ids, second.scheme, second.frame) and all(
        getattr(first, name) is getattr(second, name)
        or np.array_equal(getattr(first, name), getattr(second, name), equal_nan=True)
        for name in ("points", "scales", "mirrored")
    )
