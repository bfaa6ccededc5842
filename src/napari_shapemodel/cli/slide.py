"""`shapemodel slide`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import require_writable
from napari_shapemodel.workflow.settings import Criterion


@with_groups
def command(
    inputs: Inputs,
    out: Annotated[Path, Option(help="The landmark file to write, such as slid.csv.")],
    criterion: Annotated[
        Criterion,
        Option(help="Onto the mean's normals, to the least bending energy, or evenly between anchors."),
    ] = Criterion.NORMAL,
) -> None:
    """Slide pseudo-landmarks along their curves and surfaces."""
    from napari_shapemodel.shapes.contours.refining import movement
    from napari_shapemodel.workflow.analyses import refine
    from napari_shapemodel.workflow.files import write

    require_writable(out, inputs.source.files)
    with progress_bar():
        dataset, after = inputs.analyse(lambda dataset: refine(dataset.annotations, criterion))
        write(after, out)
    typer.echo(f"{movement(dataset.annotations, after)}\nWrote {out}.")
