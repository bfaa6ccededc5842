"""Ready-made protocols, and schemes that people save as their own."""

import json
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from napari_shapemodel.base.atomic import write_text
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.io.options import Location
from napari_shapemodel.io.text import parse_json, read_text
from napari_shapemodel.measurements.diagrams import with_diagram
from napari_shapemodel.measurements.evaluation import program_of
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Contour, Measurement, Scheme

FORMAT = 1
_NAMES = ("cephalogram", "hip", "long leg", "spine", "metacarpal")


@dataclass(frozen=True)
class TemplateFacts:
    """What a ready-made template says beside its scheme.

    Attributes
    ----------
    summary : str
        One line, for a list to choose from.
    structures : tuple of str
        Those that an image usually shows, such as "right" and "left"; none if it shows one.
    sources : tuple of str
        What its definitions were checked against.
    aliases : dict
        The other names by which some of its points are known.
    """

    summary: str
    structures: tuple[str, ...]
    sources: tuple[str, ...]
    aliases: dict[str, list[str]]


def template_names() -> tuple[str, ...]:
    """The names of the ready-made templates."""
    return _NAMES


def is_template_name(name: object) -> bool:
    """Whether `name` stands for a ready-made template. A file of that name comes first; a folder does not."""
    return isinstance(name, str | Path) and _spelt(name) is not None and not os.path.isfile(name)  # noqa: PTH113


def template(name: Location) -> Scheme:
    """Open a protocol: points with their definitions, a diagram, links to draw, and measurements.

    Parameters
    ----------
    name : str or path
        "cephalogram", "hip", "long leg", "spine" or "metacarpal", or a file from `save_template`.

    Returns
    -------
    Scheme
        To start a study with, or to lay over existing data with `with_template`.

    Examples
    --------
    >>> template("cephalogram").measurements[0].expression
    'angle(S, N, A)'
    """
    if is_template_name(name) and (known := _spelt(name)):
        return _ready_made(known)[0]
    if not os.path.isfile(name):  # noqa: PTH113 (never raises)
        raise InputError(
            f"There is no template {str(name)!r}; choose one of {listed(_NAMES)}, or give a template's file."
        )
    path = Path(name)
    stored = parse_json(read_text(path), path)
    if not isinstance(stored, dict) or "names" not in stored:
        raise InputError(f"{path.name} is not a template; choose a file that was saved as one.")
    if stored.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{path.name} was saved by a newer version of napari-shapemodel; upgrade to open it."
        )
    try:
        scheme = Scheme.from_dict(stored)
        program_of(scheme, scheme.measurements)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    return scheme


def as_template(source: Location) -> Scheme | None:
    """The template that `source` names or holds; None if it is something else, such as a landmark file."""
    if is_template_name(source):
        return template(source)
    if Path(source).suffix.lower() != ".json" or not os.path.isfile(source):  # noqa: PTH113
        return None
    stored = parse_json(read_text(Path(source)), Path(source))
    return template(source) if isinstance(stored, dict) and {"format", "names"} <= stored.keys() else None


def template_facts(name: str) -> TemplateFacts:
    """The summary, usual structures and sources of a ready-made template."""
    if (known := _spelt(name)) is None:
        raise InputError(f"There is no template {name!r}; choose one of {listed(_NAMES)}.")
    return _ready_made(known)[1]


def save_template(scheme: Scheme | Landmarks, path: Location) -> None:
    """Save a scheme for `template` to open. It holds no specimen's name or image.

    Parameters
    ----------
    scheme : Scheme or Landmarks
        With its definitions and measurements. Give shapes to have their typical one as the diagram.
    path : path
        A .json file.
    """
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"A template cannot be saved as {Path(path).name}; end the name in .json.")
    scheme = with_diagram(scheme) if isinstance(scheme, Landmarks) else scheme
    program_of(scheme, scheme.measurements)
    stored = {"format": FORMAT} | scheme.to_dict()
    write_text(
        path, "{\n" + ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in stored.items()) + "\n}\n"
    )


def _spelt(name: Location) -> str | None:
    return next(
        (
            known
            for known in _NAMES
            if str(name).casefold().strip().replace("_", " ").replace("-", " ") == known
        ),
        None,
    )


@cache
def _ready_made(name: str) -> tuple[Scheme, TemplateFacts]:
    path = Path(__file__).with_name("protocols") / f"{name.replace(' ', '_')}.toml"
    stored: dict[str, Any] = tomllib.loads(path.read_text("utf-8"))
    points = stored["points"]
    index = {point["name"]: at for at, point in enumerate(points)}
    parts: dict[str, str] = {}
    for key, text in stored.get("parts", {}).items():
        parts[key] = " ".join(text.format_map(parts).split())
    scheme = Scheme(
        tuple(index),
        tuple(
            Contour(tuple(range(index[each["from"]], index[each["to"]] + 1)), each["closed"], each["name"])
            for each in stored.get("contours", ())
        ),
        tuple(point.get("kind", "landmark") for point in points),
        tuple((index[first], index[second]) for first, second in stored.get("links", ())),
        definitions=tuple(point["definition"] for point in points),
        diagram=tuple(point["at"] for point in points),
        optional=tuple(at for at, point in enumerate(points) if point.get("optional")),
        measurements=tuple(
            Measurement(each["name"], each["expression"].format_map(parts), each["description"])
            for each in stored["measurements"]
        ),
    )
    aliases = {point["name"]: point["aliases"] for point in points if "aliases" in point}
    facts = TemplateFacts(
        stored["summary"], tuple(stored.get("structures", ())), tuple(stored["sources"]), aliases
    )
    return scheme, facts
