"""JSON of no particular tool: lists and tables of points, by ID or for one specimen, as in the Aariz set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import listed
from napari_shapemodel.io.formats.marks import stated_size
from napari_shapemodel.io.options import ReadOptions
from napari_shapemodel.io.pairing import stem
from napari_shapemodel.io.radiograph import SUFFIXES
from napari_shapemodel.io.records import PointPairing, Record, mark_missing, scheme_with_curves
from napari_shapemodel.io.tables.cells import is_number
from napari_shapemodel.io.tables.columns import named_roles
from napari_shapemodel.io.text import expecting, protocol_order, refusal
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.identity import OBSERVER, STRUCTURE, plain

_PLACE_KEYS = ("value", "point", "position", "coordinates", "coords", "xy", "location")
_NAME_KEYS = ("title", "name", "label", "symbol", "landmark", "landmarkid", "id")
_LIST_KEYS = ("landmarks", "points", "keypoints", "coordinates", "coords")
_DEEPEST = 3

Named = tuple[tuple[str, ...], Floats]
"""The names of some points, if they have any, and their (n_points, n_dims) coordinates."""


def read(document: Any, path: Path, options: ReadOptions) -> list[Record]:
    with expecting("as a list of points", path):
        records = list(_records(document, "", path, _DEEPEST))
    if not records:
        problem = "this JSON is in none of the formats that are read, and holds no lists of x and y"
        raise refusal(path, None, f"{problem}; export it as COCO keypoints or as a table")
    for record in records:
        mark_missing(record.points, options.missing)
    return records


def points_of(value: Any) -> Named | None:
    """The points of one specimen, in any of the ways that a script would store them.

    >>> points_of({"tip": {"x": 1, "y": 2}, "base": [3, 4]})[0], points_of([[1, 2], [3, 4]])[1].shape
    (('tip', 'base'), (2, 2))
    """
    if isinstance(value, dict):
        axes = [own for key, own in sorted(_by_plain_key(value).items()) if key in ("x", "y", "z")]
        if len(axes) > 1 and all(isinstance(own, list | tuple) for own in axes):
            return (), np.array(axes, dtype=float).T
        names, entries = [str(key) for key in value], list(value.values())
    elif isinstance(value, list | tuple):
        entries = list(value)
        names = [_name(entry) for entry in entries]
    else:
        return None
    places = list(map(_place, entries))
    widths = {len(place) for place in places if place}
    if len(widths) != 1 or any(place is None for place in places) or len(places) < 2:
        return None
    absent = [np.nan] * widths.pop()
    points = np.array([place or absent for place in places], dtype=float)
    if points.shape[1] == 3 and set(points[:, 2].tolist()) <= {0, 1, 2} and points[:, 2].any():
        points = np.where(points[:, 2:] > 0, points[:, :2], np.nan)  # a flag of visibility, as in COCO
    if not all(names) or len(set(names)) < len(names):
        return (), points
    rows = {name: row for row, name in enumerate(names)}
    ordered = protocol_order(names)
    return tuple(ordered), points[[rows[name] for name in ordered]]


def _by_plain_key(value: dict[Any, Any]) -> dict[str, Any]:
    return {plain(str(key)): own for key, own in value.items()}


def _place(entry: Any) -> list[Any] | None:
    """A point's coordinates; [] for one that is not placed, and None for what is no point."""
    if isinstance(entry, dict):
        keys = _by_plain_key(entry)
        if "x" not in keys or "y" not in keys:
            return next((_place(keys[key]) for key in _PLACE_KEYS if key in keys), None)
        entry = [keys[axis] for axis in "xyz" if axis in keys]
    if entry is None or entry in ([], ()):
        return []
    is_point = isinstance(entry, list | tuple) and len(entry) in (2, 3) and all(map(_is_number, entry))
    return list(entry) if is_point else None


def _is_number(value: Any) -> bool:
    return value is None or type(value) in (int, float) or (isinstance(value, str) and is_number(value))


def _name(entry: Any) -> str:
    keys = _by_plain_key(entry) if isinstance(entry, dict) else {}
    return next((str(keys[key]) for key in _NAME_KEYS if key in keys), "")


def _records(value: Any, name: str, path: Path, depth: int) -> Iterator[Record]:
    """The specimens in `value`, which its parent calls `name`."""
    facts = value if isinstance(value, dict) else {}
    keys = _by_plain_key(facts)
    found = next(filter(None, (points_of(keys[key]) for key in _LIST_KEYS if key in keys)), None)
    if found or (found := points_of(value)):
        yield _record(found, name, {} if found[0] == tuple(facts) else facts, path)
    elif depth and isinstance(value, list):
        for entry in value:
            yield from _records(entry, "", path, depth - 1)
    elif depth:
        held = {str(key): list(_records(own, str(key), path, depth - 1)) for key, own in facts.items()}
        filled = [key for key, own in held.items() if own]
        if lacking := [key for key, own in facts.items() if filled[1:] and not held[key] and _is_filled(own)]:
            problem = f"the entries {listed(lacking, 3)} are not lists of points like the rest"
            raise refusal(path, None, f"{problem}; correct or remove them")
        for key in filled:
            for record in held[key]:
                if (
                    name
                    and record.id == key
                    and plain(name) not in ("images", "data", "annotations", *_LIST_KEYS)
                ):
                    _identify(record, name)
                    record.covariates[STRUCTURE] = key
                yield record


def _is_filled(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(entry, list) for entry in value)


def _record(found: Named, name: str, facts: dict[Any, Any], path: Path) -> Record:
    names, points = found
    match = PointPairing.SUBSET if names and not names[0].isdecimal() else PointPairing.ORDER
    record = Record(points, scheme_with_curves(names or len(points)), Frame(), path, match=match)
    texts = {str(key): str(own) for key, own in facts.items() if type(own) in (str, int)}
    values, roles = list(texts.values()), named_roles(list(texts))
    other_id = next((own for key, own in texts.items() if plain(key).endswith("id")), "")
    _identify(record, name)
    if "image" in roles:
        record.image = values[roles["image"]]
    record.id = record.id or (
        values[roles["specimen"]] if "specimen" in roles else stem(record.image) or other_id
    )
    if OBSERVER in roles:
        record.covariates[OBSERVER] = values[roles[OBSERVER]]
    keys = _by_plain_key(facts)
    record.image_size = stated_size(
        *(keys.get(f"image{side}", keys.get(side)) for side in ("width", "height"))
    )
    return record


def _identify(record: Record, name: str) -> None:
    is_image = name.lower().endswith(SUFFIXES)
    record.id, record.image = (stem(name), name) if is_image else (name, "")
