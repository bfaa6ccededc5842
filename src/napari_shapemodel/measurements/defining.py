"""Adding measurements to a scheme: typed, or made of clicked points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from napari_shapemodel.base.errors import InputError, listed, require_choice
from napari_shapemodel.measurements.program import compiled
from napari_shapemodel.shapes.expressions import Names, quoted, renamed
from napari_shapemodel.shapes.scheme import Measurement, Scheme


@dataclass(frozen=True)
class Recipe:
    """A kind of measurement that is defined by clicking points.

    Attributes
    ----------
    label : str
        Its name, for people to read.
    prompts : tuple of str
        What to click, a sentence a point.
    pattern : str
        The expression, with {} for each point or, if it `repeats`, for all.
    repeats : bool
        Whether more points may follow those.
    """

    label: str
    prompts: tuple[str, ...]
    pattern: str
    repeats: bool = False


def _ends(*things: str) -> tuple[str, ...]:
    return tuple(f"Click the {end} of {thing}." for thing in things for end in ("start", "end"))


TOOLS = {
    "angle": Recipe(
        "Angle",
        ("Click the end of one arm.", "Click the angle's vertex.", "Click the end of the other arm."),
        "angle({}, {}, {})",
    ),
    "distance": Recipe("Distance", _ends("the distance"), "distance({}, {})"),
    "lines": Recipe(
        "Line to line", _ends("the first line", "the second line"), "angle(line({}, {}), line({}, {}))"
    ),
    "offset": Recipe("Point to line", ("Click the point.", *_ends("the line")), "distance({}, line({}, {}))"),
    "circle": Recipe(
        "Circle",
        ("Click a point on the circle.", "Click a second point on it.", "Click a third, and any more."),
        "radius(circle({}))",
        repeats=True,
    ),
    "ratio": Recipe(
        "Ratio",
        _ends("the length to divide", "the length to divide by"),
        "distance({}, {}) / distance({}, {})",
    ),
}


def clicked(kind: str, points: Sequence[str]) -> str:
    """Write the expression for some clicked points.

    Parameters
    ----------
    kind : str
        A key of `TOOLS`.
    points : sequence of str
        Their names, in the order of the tool's prompts.

    Returns
    -------
    str
        For `Measurement`.

    Examples
    --------
    >>> clicked("angle", ["S", "N", "point A"])
    'angle(S, N, "point A")'
    """
    require_choice("kind of measurement", kind, TOOLS)
    tool, names = TOOLS[kind], list(map(quoted, points))
    if len(names) < len(tool.prompts) or (len(names) > len(tool.prompts) and not tool.repeats):
        raise InputError(
            f"{tool.label} takes {len(tool.prompts)} points, not {len(names)}; click them again."
        )
    # Two lines or lengths may share a point.
    if any(
        len(set(part)) < len(part)
        for part in ([names[:2], names[2:]] if kind in ("lines", "ratio") else [names])
    ):
        raise InputError("The same point was clicked twice; click different points.")
    return tool.pattern.format(*[", ".join(names)] if tool.repeats else names)


def with_measurement(scheme: Scheme, measurement: Measurement | str, n_dims: int = 2) -> Scheme:
    """Check a measurement, and add it to a scheme or put it in place of the one with its name.

    Parameters
    ----------
    scheme : Scheme
        Whose points it names.
    measurement : Measurement or str
        Such as "SNA = angle(S, N, A)".
    n_dims : int
        Of the shapes.

    Returns
    -------
    Scheme
        A changed copy.
    """
    new = Measurement.parse(measurement) if isinstance(measurement, str) else measurement
    [new] = renamed([new], "figure", scheme.names, {})
    changed = replace(
        scheme,
        measurements=tuple(({each.name: each for each in scheme.measurements} | {new.name: new}).values()),
    )
    faulty = compiled(scheme, scheme.measurements, n_dims).refusals
    for column, refusal in compiled(changed, changed.measurements, n_dims).refusals.items():
        if column not in faulty or changed.measurements[column] is new:
            raise refusal.with_traceback(None)
    return changed


def without_measurement(scheme: Scheme, name: str) -> Scheme:
    """Remove a measurement that no other one builds on.

    Parameters
    ----------
    scheme : Scheme
        That has it.
    name : str
        Its name.

    Returns
    -------
    Scheme
        A changed copy.
    """
    names = [each.name for each in scheme.measurements]
    require_choice("measurement", name, names)
    kept = tuple(each for each in scheme.measurements if each.name != name)
    if users := [each.name for each in kept if name in Names(names).used_by(each, "measurement")]:
        raise InputError(f"The measurement {name!r} is part of {listed(users)}; change or remove that first.")
    return replace(scheme, measurements=kept)
