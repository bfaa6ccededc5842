"""One point under several keys. Format 1 drew its keys at random, so each copy has its own for a new point.

Nothing is rewritten: keys are translated on reading, so it makes no difference where or when a copy migrated.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from napari_shapemodel.shapes.names import folded
from napari_shapemodel.study.protocol import Protocol, Run
from napari_shapemodel.study.records import Content, SchemeChange

OLD_KEY_LENGTH = 8  # a key that follows from a name is longer


class Namesakes:
    """The keys that mean the same in some `changes` to a scheme."""

    def __init__(self, changes: Sequence[SchemeChange]) -> None:
        self._keys: dict[str, str] = {}
        self._stretches: dict[str, tuple[Run, Run]] = {}
        self._protocols = [change.after for change in changes]
        if any(len(key) == OLD_KEY_LENGTH for each in self._protocols for key in each.keys):
            self._join(self._named(changes))
            self._join(self._placed_alike())  # which needs the anchors joined

    def change(self, change: SchemeChange) -> SchemeChange:
        """A change to the scheme, in the common keys."""
        return SchemeChange(*map(self._protocol, (change.before, change.after))) if self._keys else change

    def settle(self, merged: Protocol) -> None:
        """Find the stretch of `merged` that stands for each one that a copy had at another count."""
        current = defaultdict(list)
        for run in map(merged.run, merged.stretches):
            current[run.start, run.end].append(run)
        for protocol in self._protocols:
            own = [self._run(first) for first, _ in protocol.runs.values()]
            for run in own:
                heirs = current[run.start, run.end]
                rivals = [other for other in own if other[::2] == run[::2]]
                was_old = any(len(each.key.split("-")[1]) == OLD_KEY_LENGTH for each in (run, *heirs))
                if was_old and len(heirs) == len(rivals) == 1 and run.key != heirs[0].key:
                    self._stretches[run.key] = run, merged.runs[heirs[0].key][0]

    def values(self, values: Content, without_runs: bool) -> Content:
        """An annotation's values in the common keys. Format 1 did not store its stretches' runs."""
        if not (self._keys or self._stretches):
            return values
        own: dict[str, dict[str, Any]] = defaultdict(dict)
        for section, items in values.items():
            for key, value in items.items():
                run = section == "runs" and value
                own[section]["-".join(map(self._key, key.split("-")))] = (
                    tuple(map(self._key, value)) if run else value
                )
        for key, (lost, heir) in self._stretches.items():
            for section in ("traces", "original_traces", "runs"):
                if key in own[section]:
                    own[section].setdefault(heir.key, own[section][key])
            # Resampling in format 1 left the earlier points in the file, before the new ones.
            places = {point: at for at, point in enumerate(own["points"])} if without_runs else {}
            ranks = {
                run: (all(point in places for point in run.points), max(found))
                for run in (heir, lost)
                if (found := [places[point] for point in run.points if point in places])
            }
            if ranks:
                own["runs"].setdefault(heir.key, max(ranks, key=ranks.__getitem__).points)
        return {section: items for section, items in own.items() if items}

    @staticmethod
    def _named(changes: Sequence[SchemeChange]) -> Iterator[tuple[Hashable, str]]:
        for change in changes:
            known, new = set(change.before.keys), change.after
            for name, key, traced in zip(new.scheme.names, new.keys, new.traced, strict=True):
                if not traced and key not in known:
                    yield folded(name), key

    def _placed_alike(self) -> list[tuple[Hashable, str]]:
        """A contour's names are reused at every count, so its points are known by their place."""
        runs = (self._run(first) for each in self._protocols for first, _ in each.runs.values())
        return [
            ((run.start, run.end, len(run.points), at), key)
            for run in runs
            for at, key in enumerate(run.points)
        ]

    def _join(self, labelled: Iterable[tuple[Hashable, str]]) -> None:
        """Keys with one label are one point, unless some scheme has held two of them."""
        groups = defaultdict(set)
        for label, key in labelled:
            groups[label].add(key)
        holders = defaultdict(set)
        for at, protocol in enumerate(self._protocols):
            for key in (*protocol.keys, *protocol.removed_keys):
                holders[self._key(key)].add(at)
        for group in groups.values():
            common, *others = sorted(set(map(self._key, group)), key=lambda key: (-len(key), key))
            for key in others:
                if len(key) == OLD_KEY_LENGTH and holders[key].isdisjoint(holders[common]):
                    holders[common] |= holders[key]
                    self._keys[key] = common

    def _key(self, key: str) -> str:
        root, dot, rest = key.partition(".")
        while root in self._keys:
            root = self._keys[root]
        return root + dot + rest

    def _run(self, run: Run) -> Run:
        return Run(self._key(run.start), tuple(map(self._key, run.points)), self._key(run.end))

    def _protocol(self, protocol: Protocol) -> Protocol:
        return replace(
            protocol,
            keys=tuple(map(self._key, protocol.keys)),
            removed=tuple((name, self._key(key)) for name, key in protocol.removed),
            resamplings=tuple((self._run(first), self._run(last)) for first, last in protocol.resamplings),
        )
