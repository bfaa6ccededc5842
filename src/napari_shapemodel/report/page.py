"""What a report holds, and turning it into HTML."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from pandas import DataFrame

from napari_shapemodel.base.progress import track
from napari_shapemodel.base.text import cell_text

_DPI = 150
_CSS_PIXELS_PER_INCH = 100
_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:[A-Za-z]:|~)?[\\/]+(?:[^\s\\/][^\\/\n]*[\\/]+)+""")


class Plate(NamedTuple):
    """A figure, with the stem of its file when it is exported."""

    stem: str
    figure: Figure
    caption: str


class Table(NamedTuple):
    """Rows past `shown` are folded away."""

    caption: str
    columns: Mapping[str, Sequence[Any]] | DataFrame
    shown: int = 25


@dataclass
class Chapter:
    """`methods` are its sentences for the methods paragraph, and `references` the works that they cite."""

    title: str
    paragraphs: list[str]
    plates: list[Plate] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)


def without_folders(text: str) -> str:
    r"""Cut each absolute path down to its file's name, since folders name people and machines.

    >>> without_folders(r"Could not read C:\Users\A B\hand 1.png"), without_folders("L/R, 1 / 2 / 3")
    ('Could not read hand 1.png', 'L/R, 1 / 2 / 3')
    """
    return _FOLDERS.sub("", text)


def render(title: str, chapters: Sequence[Chapter], references: Sequence[str]) -> str:
    """The page. It has no script and loads nothing, and all text is escaped."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"text": _text, "width": _width, "headed": _headed}
    plates = [plate for chapter in chapters for plate in chapter.plates]
    pictures = {plate.stem: _png(plate.figure) for plate in track(plates, "Drawing the figures")}
    page = environment.get_template("page.html")
    return page.render(title=title, chapters=chapters, references=references, pictures=pictures, zip=zip)


def _text(value: object) -> str:
    return without_folders(cell_text(value))


def _headed(columns: Mapping[str, Sequence[Any]] | DataFrame) -> Mapping[str, Sequence[Any]]:
    if not isinstance(columns, DataFrame):
        return columns
    return {_header(str(name)): values.tolist() for name, values in columns.items()}


def _png(figure: Figure) -> str:
    figure.savefig(buffer := BytesIO(), format="png", dpi=_DPI, metadata={"Software": None})
    return b64encode(buffer.getvalue()).decode()


def _width(figure: Figure) -> int:
    return round(figure.get_figwidth() * _CSS_PIXELS_PER_INCH)


def _header(name: str) -> str:
    return name.replace("_", " ").capitalize().replace(" sd", " SD").replace("Icc", "ICC")
