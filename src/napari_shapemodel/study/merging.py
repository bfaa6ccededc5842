"""One scheme from the changes that people made to it, each without seeing the others'."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.scheme import Construction, Contour, Derivation, Kind, Scheme
from napari_shapemodel.study.protocol import EMPTY, Protocol, Run
from napari_shapemodel.study.records import SchemeChange

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


def replayed(changes: Iterable[SchemeChange]) -> Protocol:
    """The protocol after `changes`, which are in order of time."""
    current = EMPTY
    for change in changes:
        if current in (change.before, change.after, EMPTY):
            current = change.after
            continue
        try:
            current = _merged(change.before, change.after, current)
        except InputError:  # the rules contradict each other: the later ones count, and no point is forgotten
            current = replace(change.after, removed=_left_over(change.after.keys, current, change.after))
    return current


def _merged(before: Protocol, after: Protocol, current: Protocol) -> Protocol:
    """`current` with what `after` changed in `before`. It is taken apart by key, merged and put together."""
    resamplings = _three_way(
        *({pair[0].key: pair for pair in each.resamplings} for each in (before, after, current))
    )
    sides = [_at_counts(each, resamplings.values()) for each in (before, after, current)]
    parts = [_taken_apart(each) for each in sides]
    # The change that added a point may arrive after one that builds on it.
    unheard_of = set(sides[1].keys) - {*sides[2].keys, *current.removed_keys}
    parts[0] = {
        aspect: {key: value for key, value in values.items() if key not in unheard_of}
        for aspect, values in parts[0].items()
    }
    merged = {aspect: _three_way(*(each[aspect] for each in parts)) for aspect in parts[0]}
    on_contours = {key for keys, _ in merged["contours"].values() for key in keys}
    dropped = after.removed_keys - before.removed_keys
    keys = [
        key
        for key in _order(*(each.keys for each in sides))
        if key in merged["kinds"].keys() - dropped and key in merged["names"]
        if merged["kinds"][key] is not Kind.CONTOUR or key in on_contours
    ]
    names = dict(zip(keys, _distinct([merged["names"][key] for key in keys]), strict=True))
    measurements = _three_way(*(_measurements(each, names) for each in sides))
    scheme = replace(_put_together(merged, names), measurements=tuple(measurements.values()))
    return Protocol(scheme, tuple(keys), _left_over(keys, sides[2], sides[1]), tuple(resamplings.values()))


def _three_way(
    before: Mapping[_Key, _Value], after: Mapping[_Key, _Value], current: Mapping[_Key, _Value]
) -> dict[_Key, _Value]:
    kept = {key: value for key, value in current.items() if key in after or key not in before}
    return kept | {key: value for key, value in after.items() if key not in before or before[key] != value}


def _at_counts(protocol: Protocol, resamplings: Iterable[tuple[Run, Run]]) -> Protocol:
    for _, last in resamplings:
        for stretch in protocol.stretches:
            if (run := protocol.run(stretch)).key == last.key and set(run.points).isdisjoint(last.points):
                protocol = protocol.with_count(stretch, len(last.points))
                break
    return protocol


def _taken_apart(protocol: Protocol) -> dict[str, dict[Any, Any]]:
    scheme, keys = protocol.scheme, protocol.keys

    def keyed(indices: Iterable[int]) -> tuple[str, ...]:
        return tuple(keys[index] for index in indices)

    contours: dict[tuple[str, int], Any] = {}
    for contour in scheme.contours:
        label = contour.name, sum(name == contour.name for name, _ in contours)
        # Two people who each add a contour get the same default name, so its start tells them apart.
        contours[label] = keyed(contour.points), contour.closed
    return {
        "names": dict(zip(keys, scheme.names, strict=True)),
        "kinds": dict(zip(keys, scheme.kinds, strict=True)),
        "definitions": {key: text for key, text in zip(keys, scheme.definitions, strict=False) if text},
        "diagram": {key: place for key, place in zip(keys, scheme.diagram, strict=False) if place},
        "optional": dict.fromkeys(keyed(scheme.optional)),
        "edges": dict.fromkeys(map(keyed, scheme.edges)),
        "contours": {(*label, contour[0][0]): contour for label, contour in contours.items()},
        "constructions": {
            keys[rule.point]: (keyed((rule.start, rule.end)), rule.fraction) for rule in scheme.constructions
        },
        "derivations": {keys[rule.point]: (keyed(rule.parents), rule.weights) for rule in scheme.derivations},
    }


def _put_together(parts: Mapping[str, Mapping[Any, Any]], names: Mapping[str, str]) -> Scheme:
    at = {key: index for index, key in enumerate(names)}
    contours = [
        Contour(kept, closed and len(kept) > 2, label[0])
        for label, (keys, closed) in parts["contours"].items()
        if len(kept := tuple(at[key] for key in keys if key in at)) > 1
    ]
    covered = {index for contour in contours for index in contour.points}
    # The rules below give their points their kinds again.
    kinds = (
        kind if kind is Kind.SURFACE or (kind is Kind.CONTOUR and index in covered) else Kind.LANDMARK
        for index, kind in enumerate(parts["kinds"][key] for key in names)
    )
    return Scheme(
        tuple(names.values()),
        tuple(dict.fromkeys(contours)),
        tuple(kinds),
        tuple((at[first], at[second]) for first, second in parts["edges"] if {first, second} <= at.keys()),
        tuple(
            Construction(at[key], at[start], at[end], fraction)
            for key, ((start, end), fraction) in parts["constructions"].items()
            if {key, start, end} <= at.keys()
        ),
        tuple(
            Derivation(at[key], tuple(at[parent] for parent in parents), weights)
            for key, (parents, weights) in parts["derivations"].items()
            if {key, *parents} <= at.keys()
        ),
        tuple(parts["definitions"].get(key, "") for key in names),
        tuple(parts["diagram"].get(key) for key in names),
        tuple(at[key] for key in parts["optional"] if key in at),
    )


def _measurements(protocol: Protocol, names: Mapping[str, str]) -> dict[str, Any]:
    """By name: those whose points are still there, in the merged scheme's `names`."""
    if not protocol.scheme.measurements:
        return {}
    kept = [index for index, key in enumerate(protocol.keys) if key in names]
    scheme = protocol.scheme.select(kept).with_names([names[protocol.keys[index]] for index in kept])
    return {measurement.name: measurement for measurement in scheme.measurements}


def _order(before: Sequence[str], after: Sequence[str], current: Sequence[str]) -> list[str]:
    """The order of whoever changed it, with the other's new points after the ones that they followed."""
    common = set(before) & set(after)
    reordered = [key for key in before if key in common] != [key for key in after if key in common]
    leading, other = (after, current) if reordered else (current, after)
    following: dict[str | None, list[str]] = {key: [] for key in (None, *leading)}
    last = None
    for key in other:
        if key in following:
            last = key
        else:
            following[last].append(key)
    return following[None] + [each for key in leading for each in (key, *following[key])]


def _distinct(names: Sequence[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        spare = (other for n in count(2) if (other := f"{name} ({n})") not in found and other not in names)
        found[next(spare) if name in found else name] = None
    return list(found)


def _left_over(keys: Sequence[str], *protocols: Protocol) -> tuple[tuple[str, str], ...]:
    """The name and key of each point that is not among `keys`, but for those of a contour that lost."""
    names = {key: name for each in protocols for name, key in each.removed}
    for each in protocols:
        points = zip(each.scheme.names, each.keys, each.traced, strict=True)
        names |= {key: name for name, key, traced in points if not traced}
    return tuple((name, key) for key, name in names.items() if key not in keys)
