"""A scheme whose points keep their identity while it changes, and the order in which to annotate it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import count, islice, pairwise
from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Bools
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.names import folded, match_point_names
from napari_shapemodel.shapes.scheme import Contour, Kind, Scheme


@dataclass(frozen=True)
class Step:
    """One thing to do on an image: click one point, or trace the `points` between two anchors, its `ends`."""

    points: tuple[int, ...]
    ends: tuple[int, ...] = ()
    contour: int | None = None


class Run(NamedTuple):
    """A stretch of contour by the keys of its anchors and of the points between them."""

    start: str
    points: tuple[str, ...]
    end: str

    @property
    def key(self) -> str:
        """The same for any count of points. With other anchors it is another stretch."""
        return f"{self.start}-{self.points[0].partition('.')[0]}-{self.end}"


@dataclass(frozen=True)
class Protocol:
    """A scheme, and the key under which annotation files store each of its points.

    A key follows from the point's first name, so people who add the same point on two copies add one point.
    `removed` holds the name and key of each point that has left the scheme. Its positions stay in the
    files, and come back when a point of that name is added. `resamplings` holds each stretch whose count
    has changed, as it was at first and as it was made last.
    """

    scheme: Scheme
    keys: tuple[str, ...] = ()
    removed: tuple[tuple[str, str], ...] = ()
    resamplings: tuple[tuple[Run, Run], ...] = ()

    def __post_init__(self) -> None:
        fitting = len(self.keys) == len(set(self.keys)) == self.scheme.n_points
        if not (fitting and all(run.points for pair in self.resamplings for run in pair)):
            raise InputError("The points' keys do not fit the scheme; define it again.")

    @cached_property
    def stretches(self) -> tuple[Step, ...]:
        """Each run of contour pseudo-landmarks. An open contour's ends always count as anchors."""
        found = []
        for number, contour in enumerate(self.scheme.contours):
            points = contour.points
            stops = {at for at, index in enumerate(points) if self.scheme.kinds[index] is not Kind.CONTOUR}
            ordered = sorted((stops or {0}) if contour.closed else stops | {0, len(points) - 1})
            for start, end in pairwise(ordered + [ordered[0] + len(points)] * contour.closed):
                first, *between, last = (points * 2)[start : end + 1]
                if between:
                    found.append(Step(tuple(between), (first, last), number))
        return tuple(found)

    @cached_property
    def traced(self) -> Bools:
        """(n_points,) Which points lie on a stretch."""
        return np.isin(np.arange(len(self.keys)), [i for stretch in self.stretches for i in stretch.points])

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The points to click, in the scheme's order. A contour is traced once its anchors are known."""
        clicks = [Step((index,)) for index in self.scheme.independent.tolist() if not self.traced[index]]
        last_anchor = {stretch.contour: 0 for stretch in self.stretches}
        for stretch in self.stretches:
            last_anchor[stretch.contour] = max(last_anchor[stretch.contour], *stretch.ends)
        return tuple(
            sorted(
                [*clicks, *self.stretches],
                key=lambda step: last_anchor[step.contour] if step.ends else step.points[0],
            )
        )

    @cached_property
    def step_of(self) -> dict[int, Step]:
        """The step that places each point that is not derived."""
        return {index: step for step in self.steps for index in step.points}

    @cached_property
    def placeable(self) -> frozenset[str]:
        """The keys of the points that are not derived."""
        return frozenset(self.keys[index] for index in self.step_of)

    @cached_property
    def needed(self) -> frozenset[str]:
        """Those of them that are not optional."""
        return self.placeable - {self.keys[index] for index in self.scheme.optional}

    @cached_property
    def removed_keys(self) -> frozenset[str]:
        return frozenset(key for _, key in self.removed)

    @cached_property
    def runs(self) -> dict[str, tuple[Run, Run]]:
        """Each stretch as it was at first and as it is now, by key.

        One that was resampled stays here after a new anchor has split it, and comes before its pieces.
        """
        runs = {first.key: (first, last) for first, last in self.resamplings}
        for run in map(self.run, self.stretches):
            first, last = runs.get(run.key, (run, run))
            runs[run.key] = first, last if set(run.points) <= set(last.points) else run
        return runs

    @property
    def unjoined(self) -> list[int]:
        """The points to click that are on no contour."""
        return sorted(self.step_of.keys() - {i for contour in self.scheme.contours for i in contour.points})

    def describe(self, step: Step) -> str:
        names = self.scheme.names
        if step.contour is None:
            return names[step.points[0]]
        contour = self.scheme.contours[step.contour].name or f"contour {step.contour + 1}"
        start, end = step.ends
        return f"{contour}: " + (
            f"round from {names[start]}" if start == end else f"{names[start]} to {names[end]}"
        )

    def run(self, stretch: Step) -> Run:
        start, end = (self.keys[index] for index in stretch.ends)
        return Run(start, tuple(self.keys[index] for index in stretch.points), end)

    def following(self, scheme: Scheme) -> "Protocol":
        """Change to `scheme`. Points are matched by name, in any letter case.

        Numbered points and as many named ones are matched in order, if no name says otherwise.
        """
        known = dict(self.removed) | dict(zip(self.scheme.names, self.keys, strict=True))
        names, found = list(known), match_point_names(scheme.names, list(known))
        numbered = any(all(map(str.isdecimal, each.names)) for each in (scheme, self.scheme))
        if numbered and scheme.n_points == len(self.keys) and set(found) == {None}:
            return replace(self, scheme=scheme)
        taken, uses, keys = {*known.values(), *self.removed_keys}, Counter(map(folded, scheme.names)), []
        for name, at in zip(scheme.names, found, strict=True):
            if at is None:
                spelling = folded(name) if uses[folded(name)] == 1 else f"={name}"  # such as "A" beside "a"
                keys.append(next(key for n in count() if (key := _digest(spelling, n)) not in taken))
                taken.add(keys[-1])
            else:
                keys.append(known.pop(names[at]))
        everything, kept = (*self.removed, *zip(self.scheme.names, self.keys, strict=True)), set(keys)
        removed = tuple(item for item in everything if item[1] not in kept)
        return Protocol(scheme, tuple(keys), removed, self.resamplings)

    def with_name(self, index: int, name: str) -> "Protocol":
        return replace(self, scheme=self.scheme.with_name(index, _name(name)))

    def with_point(self, name: str = "") -> "Protocol":
        """Add a landmark at the end; by default it is named by its number, or the next free one."""
        name = name.strip() or next(self._free_names("", first=int((~self.traced).sum()) + 1))
        return self.following(_extended(self.scheme, [name]))

    def without(self, indices: Collection[int]) -> "Protocol":
        """Remove points, and the stretches of contour that end at them."""
        gone = {*indices, *(i for s in self.stretches if set(s.ends) & {*indices} for i in s.points)}
        return self.following(self.scheme.select([i for i in range(len(self.keys)) if i not in gone]))

    def with_contour(self, anchors: Sequence[int], between: int, closed: bool, name: str = "") -> "Protocol":
        """Join `anchors` in order, with `between` new pseudo-landmarks from each to the next."""
        if len(anchors) < 2 - closed:
            raise InputError(
                "An open contour needs two points and a closed one at least one; click them first."
            )
        name = name.strip() or f"contour {chr(ord('A') + len(self.scheme.contours) % 26)}"
        runs = len(anchors) - (not closed)
        scheme = _extended(self.scheme, islice(self._free_names(f"{name} "), between * runs))
        new = range(len(self.keys), scheme.n_points)
        after = {anchor: new[at * between : (at + 1) * between] for at, anchor in enumerate(anchors)}
        contour = Contour(tuple(i for anchor in anchors for i in (anchor, *after[anchor])), closed, name)
        return self._with_runs(scheme, (*scheme.contours, contour), after)

    def with_count(self, stretch: Step, n_points: int) -> "Protocol":
        """Give a stretch `n_points` new points in place of its own."""
        assert stretch.contour is not None
        if n_points < 1:
            raise InputError("A stretch of contour needs at least one point; remove it instead.")
        contours = list(self.scheme.contours)
        old = contours[stretch.contour]
        prefix = f"{old.name or 'contour'} "
        names = self._free_names(prefix)
        scheme = _extended(self.scheme, islice(names, n_points))
        after = {stretch.ends[0]: range(len(self.keys), scheme.n_points)}
        points = (
            i for kept in old.points if kept not in stretch.points for i in (kept, *after.get(kept, ()))
        )
        contours[stretch.contour] = replace(old, points=tuple(points))
        changed = self._with_runs(scheme, contours, after, stretch.points)
        # The old points are replaced, not removed, which frees their names for the new ones.
        changed = replace(changed, removed=self.removed)
        new, before = set(scheme.names[len(self.keys) :]), self.run(stretch)
        root = before.points[0].partition(".")[0]
        run = before._replace(
            points=tuple(f"{root}.{_digest(before.key, n_points, n)}" for n in range(n_points))
        )
        free, unused = changed._free_names(prefix, new), iter(run.points)
        pairs = list(zip(changed.scheme.names, changed.keys, strict=True))
        resamplings = {first.key: (first, last) for first, last in self.resamplings}
        resamplings[run.key] = resamplings.get(run.key, (before,))[0], run
        return Protocol(
            changed.scheme.with_names([next(free) if name in new else name for name, _ in pairs]),
            tuple(next(unused) if name in new else key for name, key in pairs),
            tuple(item for item in self.removed if item[1] not in run.points),
            tuple(resamplings.values()),
        )

    def _with_runs(
        self,
        scheme: Scheme,
        contours: Sequence[Contour],
        after: Mapping[int, range],
        dropped: Collection[int] = (),
    ) -> "Protocol":
        """Make the points appended to `scheme` pseudo-landmarks, each run listed `after` its anchor."""
        kinds = self.scheme.kinds + (Kind.CONTOUR,) * (scheme.n_points - len(self.keys))
        kinds = tuple(Kind.LANDMARK if index in dropped else kind for index, kind in enumerate(kinds))
        order = [i for old in range(len(self.keys)) if old not in dropped for i in (old, *after.get(old, ()))]
        return self.following(replace(scheme, contours=tuple(contours), kinds=kinds).select(order))

    def _free_names(self, prefix: str, released: Collection[str] = (), first: int = 1) -> Iterator[str]:
        taken = {*self.scheme.names, *dict(self.removed)}.difference(released)
        return (name for number in count(first) if (name := f"{prefix}{number}") not in taken)


EMPTY = Protocol(Scheme(()))


def _extended(scheme: Scheme, names: Iterable[str]) -> Scheme:
    added = tuple(names)
    return replace(scheme, names=scheme.names + added, kinds=scheme.kinds + (Kind.LANDMARK,) * len(added))


def _digest(*parts: object) -> str:
    return sha256("\n".join(map(str, parts)).encode(errors="replace")).hexdigest()[:10]


def _name(name: str) -> str:
    if not name.strip():
        raise InputError("A point's name cannot be blank; type one.")
    return name.strip()
