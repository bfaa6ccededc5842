"""A stretch of contour at another count than it was annotated with.

Resampling changes only the scheme. Each annotation says, in "runs", which points its stretches were stored
with, and is carried over when it is read. So it makes no difference who resampled, where or when.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.shapes.contours.curves import Spline
from napari_shapemodel.shapes.vectors import lengths
from napari_shapemodel.study.ledger import Address, updated
from napari_shapemodel.study.protocol import Protocol, Run
from napari_shapemodel.study.records import Content, Mark, State, Trace

_Marks = Sequence[Mark | None]
_EMPTY = Mark(State.EMPTY)
_ANYWHERE = Mark(State.PLACED, "traced", 0.0, 0.0)
_SAMPLES = 500
_SAME_PLACE = 1e-6  # of the step from one old point to the next


def along(trace: Trace, knots: Floats, n_points: int) -> _Marks:
    """Points that lie evenly on a trace, through its (k, 2) anchors and controls, once it is done."""
    if not (trace.done and np.isfinite(knots).all()):
        return [None] * n_points
    points = Spline.through(knots).evenly(n_points + 2)[1:-1]
    return [Mark(State.PLACED, "traced", x, y) for x, y in points.tolist()]


def carried_over(protocol: Protocol, stored: Content, exact: bool = True) -> Content:
    """An annotation's values with each stretch at the protocol's count.

    Unless `exact`, only the points' states are right, which is much quicker.
    """
    content = stored
    for key, (first, run) in protocol.runs.items() if stored else ():
        if (old := _other_points(protocol, stored, first, run)) is None:
            continue
        marks, trace = content.get("points", {}), content.get("traces", {}).get(key)
        new = _carried(marks, trace, old, run, exact)
        originals, old_trace = content.get("original_points", {}), content.get("original_traces", {}).get(key)
        clicks: _Marks = [None] * len(new)
        if exact and not originals.keys().isdisjoint((run.start, *old, run.end)):
            clicks = [
                mark or _EMPTY for mark in _carried({**marks, **originals}, old_trace or trace, old, run)
            ]
        content = updated(
            content,
            (
                (section, point, mark)
                for section, values in [("points", new), ("original_points", clicks)]
                for point, mark in zip(run.points, values, strict=True)
            ),
        )
    return content


def fixed(
    protocol: Protocol, stored: Content, edited: Content, changed: Collection[Address]
) -> dict[Address, Any]:
    """What to store beside the `changed` values, so that the stretches they touch stay as `edited`."""
    values: dict[Address, Any] = {}
    touched = {key for section, key in changed if section in ("points", "traces")}
    for key, (first, run) in protocol.runs.items():
        carried = _other_points(protocol, stored, first, run) is not None
        if touched.isdisjoint((key, *run.points, *((run.start, run.end) if carried else ()))):
            continue
        values["runs", key] = run.points
        for section in ("points", "original_points") if carried else ():
            values |= {(section, point): edited.get(section, {}).get(point) for point in run.points}
    return values


def _other_points(protocol: Protocol, stored: Content, first: Run, run: Run) -> tuple[str, ...] | None:
    """The keys with which a stretch was stored, unless they are those of `run` or were merely removed."""
    old: tuple[str, ...] = stored.get("runs", {}).get(run.key, first.points)
    if old == run.points:
        return None
    then, now = ([key for key in keys if key not in protocol.removed_keys] for keys in (old, run.points))
    return None if then == now else old


def _carried(
    marks: Mapping[str, Any], trace: Trace | None, old: Sequence[str], run: Run, exact: bool = True
) -> _Marks:
    path = [marks.get(key, _EMPTY) for key in (run.start, *old, run.end)]
    n_points, known = len(run.points), [mark[2] is not None for mark in path]
    if not exact and ((trace.done and known[0] and known[-1]) if trace else all(known)):
        return [_ANYWHERE] * n_points
    points = np.array([mark[2:] for mark in path], dtype=float)
    if trace:
        cut = State.SKIPPED in (path[0][0], path[-1][0])
        knots = np.array([points[0], *trace.controls, points[-1]])
        return [Mark(State.SKIPPED)] * n_points if cut else along(trace, knots, n_points)
    if len(old) == n_points or marks.keys().isdisjoint(old):
        return [marks.get(key) for key in old] if len(old) == n_points else [None] * n_points
    return _interpolated(path, points, n_points)


def _interpolated(path: Sequence[Any], points: Floats, n_points: int) -> _Marks:
    """New points, evenly along the old ones and the anchors. Each is as well known as its neighbours."""
    known, steps = np.isfinite(points[:, 0]), lengths(np.diff(points, axis=0))
    spanned = np.isfinite(steps)
    steps = np.where(spanned, steps, np.median(steps[spanned]) if spanned.any() else 1.0) + _SAME_PLACE
    distances = np.concatenate([[0], steps.cumsum()])
    wanted = np.linspace(0, distances[-1], n_points + 2)[1:-1]
    if known.all():
        positions = Spline.through(points).evenly(n_points + 2)[1:-1]
    else:
        positions = _between_gaps(points, distances, wanted)
    places = np.interp(wanted, distances, np.arange(len(path)))
    marks: list[Mark | None] = []
    for place, (x, y) in zip(places, positions.tolist(), strict=True):
        around = int(place + _SAME_PLACE), int(np.ceil(place - _SAME_PLACE))
        states = {path[at][0] for at in around}
        if State.EMPTY in states:
            marks.append(None)
        elif gap := states & {State.REMOVED, State.SKIPPED}:
            marks.append(Mark(State(min(gap))))  # a removed point is still to do, so it outweighs
        else:
            origin = path[min(max(round(place), 1), len(path) - 2)][1]
            state = State.ESTIMATED if State.ESTIMATED in states else State.PLACED
            marks.append(Mark(state, origin, x, y))
    return marks


def _between_gaps(points: Floats, distances: Floats, wanted: Floats) -> Floats:
    """(n_wanted, 2) Positions on the curve through the nearest unbroken piece of `points`."""
    positions, nearest = np.zeros((len(wanted), 2)), np.full(len(wanted), np.inf)
    known = np.flatnonzero(np.isfinite(points[:, 0]))
    for piece in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else ():
        start, end = distances[piece[[0, -1]]]
        curve = Spline.through(points[piece]).evenly(_SAMPLES) if len(piece) > 1 else points[piece]
        away = np.abs(wanted - wanted.clip(start, end))
        on_curve = [np.interp(wanted, np.linspace(start, end, len(curve)), axis) for axis in curve.T]
        positions = np.where((away < nearest)[:, None], np.transpose(on_curve), positions)
        nearest = np.minimum(away, nearest)
    return positions
