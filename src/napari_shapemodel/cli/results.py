"""The folder of tables and figures that a command writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Format(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"
    NONE = "none"


Folder = Annotated[Path, Option(help="The folder to write to.")]
FigureFormat = Annotated[Format, Option(case_sensitive=False, help="The figures' format.")]
Subject = Annotated[
    str | None,
    Option(help="The column that says whose each specimen is. Default: one named subject or patient."),
]


@dataclass
class Results:
    folder: Path
    format: Format
    written: list[str] = field(default_factory=list)

    def table(self, name: str, columns: Mapping[str, Any]) -> None:
        from napari_shapemodel.io.results import write_table

        write_table(self.folder / name, columns)
        self.written.append(name)

    def figure(self, stem: str, figure: "Figure") -> None:
        from napari_shapemodel.figures.style import save_figure

        save_figure(figure, self.folder / f"{stem}.{self.format}", dpi=150)
        self.written.append(f"{stem}.{self.format}")

    def announce(self) -> None:
        typer.echo(f"Wrote {', '.join(self.written)} to {self.folder}.")
