"""The values that a study stores, and the checks on reading them. Points are (x, y) in pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from math import inf, isfinite
from typing import Any, NamedTuple

from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.io.radiograph import DETECTOR
from napari_shapemodel.study.protocol import Protocol

XY = tuple[float, float]
SIDES = ("right", "left")


class State(StrEnum):
    """What is known of one point of one image."""

    EMPTY = "empty"
    PROPOSED = "proposed"
    REMOVED = "removed"
    PLACED = "placed"
    ESTIMATED = "estimated"
    SKIPPED = "skipped"


class Mark(NamedTuple):
    """A point. Its `origin` is clicked, corrected, accepted, traced, imported or adjusted."""

    state: State
    origin: str = ""
    x: float | None = None
    y: float | None = None


@dataclass(frozen=True)
class Trace:
    """The clicks that guide a contour from one anchor to the next."""

    controls: tuple[XY, ...] = ()
    done: bool = False


@dataclass(frozen=True)
class Calibration:
    """The size of a pixel, (x, y) in mm. Its `source` is a DICOM tag, "typed", "ruler" or "imported"."""

    spacing: XY
    source: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "spacing", as_xy(self.spacing))
        if min(self.spacing) <= 0:
            raise InputError(f"A pixel cannot measure {min(self.spacing):g} mm; give a positive size.")

    @property
    def at_detector(self) -> bool:
        """Whether the millimetres include the magnification."""
        return self.source == DETECTOR

    def __str__(self) -> str:
        size = " × ".join(dict.fromkeys(f"{length:.4g}" for length in self.spacing))
        return f"{size} mm a pixel ({'at the detector' if self.at_detector else self.source})"


@dataclass(frozen=True)
class ImageEntry:
    """An image file. `content` tells it after a renaming; an unchanged `stamp` saves reading it again.

    `laterality` is the header's own word on the side. `aspect` is None until the header has been read.
    """

    name: str
    content: str
    stamp: tuple[int, ...]
    shape: tuple[int, ...] | None = None
    calibration: Calibration | None = None
    side: str = SIDES[0]
    laterality: str = ""
    aspect: float | None = None


def as_xy(point: Any) -> XY:
    """Two finite numbers."""
    try:
        x, y = map(float, () if isinstance(point, str) else point)
    except (TypeError, ValueError):
        x = y = float("nan")
    if not (isfinite(x) and isfinite(y)):
        raise InputError(f"{point!r} is not a position; give x and y as two finite numbers.")
    return x, y


def as_side(side: str) -> str:
    require_choice("side", side, SIDES)
    return side


_STATES = {state.value: state.value for state in State}
_ORIGINS = {name: name for name in ("", "clicked", "corrected", "accepted", "traced", "imported", "adjusted")}
_LOCATED = (State.PLACED.value, State.ESTIMATED.value)


def _mark(stored: list[Any]) -> tuple[Any, ...]:
    """A `Mark` as a plain tuple. The garbage collector skips those, so a large study causes no pauses."""
    state, origin, x, y = stored
    if not (isfinite(x) and isfinite(y) if state in _LOCATED else x is None and y is None):
        raise ValueError("the position does not fit the state")
    return _STATES[state], _ORIGINS[origin], x, y


def _trace(stored: dict[str, Any]) -> Trace:
    return Trace(tuple(map(as_xy, stored["controls"])), bool(stored["done"]))


def _calibration(stored: dict[str, Any]) -> Calibration:
    return Calibration(stored["spacing"], str(stored["source"]))


def _image(stored: dict[str, Any]) -> ImageEntry:
    shape, calibration = stored["shape"], stored["calibration"]
    return ImageEntry(
        str(stored["name"]),
        str(stored["content"]),
        tuple(stored["stamp"]),
        shape and (int(shape[0]), int(shape[1])),
        calibration and _calibration(calibration),
        as_side(stored["side"]),
        str(stored.get("laterality", "")),
        None if stored.get("aspect") is None else _positive(stored["aspect"]),
    )


def _positive(stored: float) -> float:
    if not 0 < stored < inf:
        raise ValueError("not a positive number")
    return float(stored)


def _row(stored: dict[str, Any]) -> dict[str, float | str]:
    return {column: value if isinstance(value, str) else float(value) for column, value in stored.items()}


DECODERS: dict[str, Callable[[Any], Any]] = {
    "settings": str,
    "protocol": Protocol.from_dict,
    "images": _image,
    "calibrations": _calibration,
    "sides": as_side,
    "covariates": _row,
    "points": _mark,
    "traces": _trace,
    "original_points": _mark,
    "original_traces": _trace,
    "proposals": as_xy,
    "fingerprints": lambda stored: bytes.fromhex(stored).hex(),
}
