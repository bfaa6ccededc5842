"""`shapemodel slide`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import require_writable
from napari_shapemodel.workflow.settings import Criterion

Reference = Annotated[
    Path | None,
    Option(metavar="MODEL", help="A saved model. The points are made as its own were, for scoring."),
]


@with_groups
def command(
    inputs: Inputs,
    out: Annotated[Path, Option(help="The landmark file to write, such as slid.csv.")],
    criterion: Annotated[
        Criterion | None,
        Option(
            help="Onto the mean's normals (the default), to the least bending, or evenly between anchors."
        ),
    ] = None,
    reference: Reference = None,
) -> None:
    """Slide pseudo-landmarks along their curves and surfaces."""
    from napari_shapemodel.models.model import load_model
    from napari_shapemodel.shapes.contours.refining import movement
    from napari_shapemodel.workflow.analyses import refine
    from napari_shapemodel.workflow.files import write

    require_writable(out, [reference, *inputs.source.files])
    with progress_bar():
        model = None if reference is None else load_model(reference)
        dataset, after = inputs.analyse(
            lambda dataset: refine(dataset.annotations, criterion, reference=model)
        )
        write(after, out)
    typer.echo(f"{movement(dataset.annotations.with_scheme(after.scheme), after)}\nWrote {out}.")
