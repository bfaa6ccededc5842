"""The folder of tables and figures that a command writes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from napari_shapemodel.base.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Format(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"
    NONE = "none"


Folder = Annotated[Path, Option(metavar="FOLDER", help="The folder to write to.")]
FigureFormat = Annotated[Format, Option(case_sensitive=False, help="The figures' format.")]
Deviations = Annotated[float, Option(min=0.1, max=10, help="Draw the modes at this many SD.")]
Folds = Annotated[int | None, Option(min=2, help="Use k-fold validation, which is quicker.")]


def require_writable(path: Path, inputs: Sequence[Path | None] = ()) -> None:
    """Refuse, before any long work, a `path` that is one of the `inputs` or cannot be made."""
    if path.is_file() and any(given and given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"That would overwrite the input {path}; write under another name.")
    nearest = next(folder for folder in (*path.parents, Path.cwd()) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, not a folder; write somewhere else.")
    if not path.is_dir() and not os.access(nearest, os.W_OK):
        raise InputError(f"The folder {nearest.absolute()} is read-only; write somewhere else.")


@dataclass
class ResultsFolder:
    folder: Path
    format: Format
    inputs: Sequence[Path | None]
    written: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require_writable(self.folder / "any result")

    def path(self, name: str) -> Path:
        """Where to write `name`, which is then announced."""
        require_writable(self.folder / name, self.inputs)
        self.written.append(name)
        return self.folder / name

    def table(self, name: str, columns: "Mapping[str, Any] | DataFrame") -> None:
        from napari_shapemodel.io.results import write_table

        write_table(self.path(name), columns)

    def figure(self, stem: str, figure: "Figure") -> None:
        from napari_shapemodel.figures.style import save_figure

        save_figure(figure, self.path(f"{stem}.{self.format}"), dpi=150)

    def announce(self) -> None:
        typer.echo(f"Wrote {', '.join(self.written)} to {self.folder}.")
