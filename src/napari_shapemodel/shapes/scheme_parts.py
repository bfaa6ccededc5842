"""What a scheme is made of: kinds of point, contours, and the rules that define some points by others."""

from dataclasses import dataclass
from enum import StrEnum
from operator import index as as_index

from napari_shapemodel.base.errors import InputError


class Kind(StrEnum):
    """In which directions a point carries information."""

    LANDMARK = "landmark"
    CONTOUR = "contour"
    SURFACE = "surface"
    CONSTRUCTED = "constructed"
    DERIVED = "derived"


@dataclass(frozen=True)
class Contour:
    """A curve through some points.

    Attributes
    ----------
    points : tuple of int
        Their indices, in order along it.
    closed : bool
        Whether the last leads back to the first.
    name : str
        For people to read.
    """

    points: tuple[int, ...]
    closed: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", tuple(map(as_index, self.points)))
        fewest = 3 if self.closed else 2
        if len(self.points) < fewest:
            raise InputError(
                f"A contour of {len(self.points)} points is too short; "
                f"give {'a closed' if self.closed else 'an open'} one at least {fewest}."
            )
        if len(set(self.points)) < len(self.points):
            raise InputError("A contour lists a point twice; list each once, and mark a loop as closed.")

    @property
    def segments(self) -> list[tuple[int, int]]:
        """Each pair of consecutive points."""
        following = self.points[1:] + (self.points[:1] if self.closed else ())
        return list(zip(self.points, following, strict=False))


@dataclass(frozen=True)
class Construction:
    """A point that lies where a contour meets a line.

    Attributes
    ----------
    point : int
        Its index.
    start, end : int
        The points that the line runs through.
    fraction : float, optional
        Take instead that line's perpendicular, at this fraction of the way (2D only).
    """

    point: int
    start: int
    end: int
    fraction: float | None = None


@dataclass(frozen=True)
class Derivation:
    """A point that is a fixed weighted average of others.

    Attributes
    ----------
    point : int
        Its index.
    parents : tuple of int
        The indices of the others.
    weights : tuple of float
        One a parent, adding up to 1; equal by default.
    """

    point: int
    parents: tuple[int, ...]
    weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        parents = tuple(map(as_index, self.parents))
        weights = tuple(map(float, self.weights)) or tuple(1 / len(parents) for _ in parents)
        if len(weights) != len(parents) or not abs(sum(weights) - 1) < 1e-9:
            raise InputError(
                f"Derived point {self.point + 1} would not move with the shape; "
                "give it one weight a parent, adding up to 1."
            )
        object.__setattr__(self, "parents", parents)
        object.__setattr__(self, "weights", weights)
