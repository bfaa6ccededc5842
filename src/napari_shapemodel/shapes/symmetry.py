"""Which points of a symmetric structure are each other's counterparts."""

from collections.abc import Iterable, Sequence
from operator import index

import numpy as np

from napari_shapemodel.base.arrays import Ints
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.shapes.notation import parse_points
from napari_shapemodel.shapes.scheme import Scheme

Pairs = str | Iterable[Sequence[int | str]]
"""Text such as "1=2; 3-10=18-11", which counts from 1, or pairs of names or of indices from 0."""


def partners_of(pairs: Pairs, scheme: Scheme) -> Ints:
    """(n_points,) Each point's counterpart. A point in no pair lies on the midline, and is its own.

    >>> partners_of("1-2=5-4", Scheme.numbered(5)).tolist()
    [4, 3, 2, 1, 0]
    """
    found = _typed(pairs, scheme) if isinstance(pairs, str) else [_given(pair, scheme) for pair in pairs]
    if not found:
        raise InputError("No pair of points is given; write them like '1=2; 3-10=18-11'.")
    left, right = np.array(found).T
    if len(twice := np.flatnonzero(np.bincount(np.concatenate([left, right])) > 1)):
        raise InputError(
            f"Point {listed([scheme.names[point] for point in twice])} is named twice; pair each point once, "
            "and leave out those on the midline."
        )
    if unlike := [scheme.names[one] for one, other in found if scheme.kinds[one] is not scheme.kinds[other]]:
        raise InputError(f"Point {listed(unlike)} is paired with another kind of point; give both one kind.")
    partners = np.arange(scheme.n_points)
    partners[left], partners[right] = right, left
    return partners


def _typed(text: str, scheme: Scheme) -> list[tuple[int, int]]:
    parts = [part for run in text.split(";") for part in (run.split(",") if run.count("=") > 1 else [run])]
    found: list[tuple[int, int]] = []
    for part in filter(str.strip, parts):
        sides = [parse_points(side, scheme) for side in part.split("=")]
        if len(sides) != 2 or len(sides[0]) != len(sides[1]):
            raise InputError(
                f"{part.strip()[:60]!r} does not pair points; put as many on each side of '=', as in "
                "'1=2; 3-10=18-11'."
            )
        found += zip(*sides, strict=True)
    return found


def _given(pair: Sequence[int | str], scheme: Scheme) -> tuple[int, int]:
    points = [scheme.index(point) if isinstance(point, str) else index(point) for point in pair]
    if len(points) != 2 or not 0 <= min(points) <= max(points) < scheme.n_points:
        raise InputError(
            f"{points} is not a pair of points; give two indices from 0 to {scheme.n_points - 1}."
        )
    return points[0], points[1]
