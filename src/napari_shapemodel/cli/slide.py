"""`shapemodel slide`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_inputs
from napari_shapemodel.cli.results import require_writable


class Criterion(StrEnum):
    NORMAL = "normal"
    BENDING = "bending"
    EVEN = "even"


@with_inputs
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
    from napari_shapemodel.shapes.contours.resampling import resample
    from napari_shapemodel.shapes.contours.sliding import slide
    from napari_shapemodel.workflow.files import write

    require_writable(out, inputs.files)
    with progress_bar():
        before, _, after = inputs.attempt(
            resample if criterion is Criterion.EVEN else lambda shapes: slide(shapes, criterion.value)
        )
        write(after, out)
    typer.echo(f"{movement(before, after)}\nWrote {out}.")
