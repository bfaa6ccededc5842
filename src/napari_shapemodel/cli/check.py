"""`shapemodel check`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import DataFlags, with_inputs
from napari_shapemodel.cli.results import FigureFormat, Folder, Format, Results, Subject, require_writable

_MOST_PRINTED = 50


@with_inputs
def command(
    source: DataFlags,
    repaired: Annotated[Path | None, Option(help="Write the data with the obvious repairs here.")] = None,
    subject: Subject = None,
    out: Folder = Path("results"),
    figure: FigureFormat = Format.PNG,
) -> None:
    """Rank the specimens by misfit, and name likely mistakes in their points."""
    from napari_shapemodel.quality.check import check_quality
    from napari_shapemodel.quality.repairs import repair
    from napari_shapemodel.workflow.files import write

    if repaired is not None:
        require_writable(repaired, source.files)
    results = Results(out, figure, source.files)
    with progress_bar():
        quality = check_quality(source.read(), subject=subject)
        flagged = [index for index, found in quality.by_specimen.items() if found]
        for index in flagged[:_MOST_PRINTED]:
            typer.echo(quality.describe(index))
        typer.echo(quality.summary or f"No mistake found in {len(quality.shapes)} specimens.")
        results.table("quality.csv", quality.table())
        if figure is not Format.NONE:
            from napari_shapemodel.figures.quality import misfit_figure

            results.figure("misfit", misfit_figure(quality))
        if repaired is not None:
            write(repair(quality.shapes, quality.obvious), repaired)
            typer.echo(f"Repaired {len(quality.obvious)} of {len(quality.findings)} findings in {repaired}.")
    results.announce()
