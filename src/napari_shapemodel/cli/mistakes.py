"""The warning that ends an analysis of points with a gross mistake."""

from typing import TYPE_CHECKING

import typer

from napari_shapemodel.cli.console import progress_bar

if TYPE_CHECKING:
    from napari_shapemodel.workflow.dataset import Dataset


def warn_of_mistakes(dataset: "Dataset") -> None:
    from napari_shapemodel.workflow.analyses import gross_mistakes

    with progress_bar():
        mistakes = gross_mistakes(dataset)
    if mistakes:
        typer.echo(f"Warning: {mistakes}", err=True)
