"""Putting shapes in order, for R-MAF."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Ints
from napari_shapemodel.base.errors import InputError, SpecimenError
from napari_shapemodel.base.groups import numbered
from napari_shapemodel.shapes.identity import STRUCTURE, as_texts
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.screening import named

_SHORTEST_SERIES = 3  # two shapes are as smooth in one order as in the other


def ordered_series(shapes: Landmarks, order: str | None = None, series: str | None = None) -> list[Ints]:
    """The indices of each series' shapes, sorted by `order`. Ties, and no `order`, keep the file's order.

    By default each subject is a series, or else unchanging subjects would pass for a smooth one. If no
    subject has a second shape, they make one series together.
    """
    rows = np.arange(len(shapes))
    if order is not None:
        rows = np.argsort(_sortable(_values(shapes, order)), kind="stable")
    runs: list[Ints] = [rows]
    labels: Ints
    if series is not None:
        labels = np.unique(_values(shapes, series), return_inverse=True)[1]
    else:
        labels = shapes.identity.subjects()
    if series is not None or labels.max() + 1 < len(shapes):
        labels = _by_structure(shapes, labels)
        runs = np.split(rows[np.argsort(labels[rows], kind="stable")], np.cumsum(np.bincount(labels))[:-1])
    repeats = shapes.repeats
    if repeats is not None and any(len(np.unique(repeats[run])) < len(run) for run in runs):
        raise InputError(
            "Repeated annotations of one image would pass for a smooth series; "
            "average them, keep one observer, or make each observer a series."
        )
    if series is None and len(runs) > 1 and max(map(len, runs)) < _SHORTEST_SERIES:
        raise InputError(
            f"Each subject is a series, and none has {_SHORTEST_SERIES} shapes of one structure; "
            "keep one shape a subject to order the subjects themselves, or name the series column."
        )
    return runs


def _by_structure(shapes: Landmarks, labels: Ints) -> Ints:
    """Split series that follow several structures or both sides, unless they run across the structures."""
    names = as_texts(shapes.covariates[STRUCTURE]) if STRUCTURE in shapes.covariates else [""] * len(shapes)
    split = numbered(zip(labels.tolist(), names, shapes.mirrored.tolist(), strict=True))
    return split if np.median(np.bincount(split)[split]) > 1 else labels


def _values(shapes: Landmarks, column: str) -> NDArray[Any]:
    values = shapes.covariate(column)
    if len(rows := np.flatnonzero(np.isnan(values) if values.dtype.kind == "f" else values == "")):
        raise SpecimenError(
            f"{named(shapes, rows)}: no order or series is given; fill in or leave out.", rows
        )
    return values


def _sortable(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return values
    with suppress(ValueError):
        return values.astype(float)
    if all(re.match(r"\d{4}-\d\d", value) for value in values):
        return values
    parts = [re.fullmatch(r"(\D*)(\d+(?:\.\d+)?)(\D*)", value.casefold()) for value in values]
    if not all(parts) or len({part.group(1, 3) for part in parts if part}) > 1:
        raise InputError(
            f"Values such as {str(values[0])!r} have no certain order; "
            "use numbers, labels such as 'frame 12', or dates such as 2024-03-31."
        )
    return np.array([float(part[2]) for part in parts if part])
