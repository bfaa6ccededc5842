"""`shapemodel train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_inputs
from napari_shapemodel.cli.results import require_writable


@with_inputs
def command(
    inputs: Inputs,
    out: Annotated[Path, Option(help="The finder to write, or its folder.")] = Path("finder.npz"),
    method: Annotated[str, Option(help="cascade, or asm for the Active Shape Model.")] = "cascade",
    model: Annotated[Path | None, Option(help="A saved shape model to constrain the search.")] = None,
) -> None:
    """Learn to place the points from annotated radiographs."""
    from napari_shapemodel.finder.finder import train_finder
    from napari_shapemodel.models.storage import load_model
    from napari_shapemodel.study.catalogue import study_folder

    out = out if out.suffix and not out.is_dir() else out / "finder.npz"
    require_writable(out, [*inputs.files, model])
    guide = None if model is None else load_model(model)
    with progress_bar():
        *_, finder = inputs.attempt(
            lambda shapes: train_finder(shapes.images, shapes, method.casefold(), model=guide)
        )
        finder.save(out)
    typer.echo(finder.summary)
    if study_folder(inputs.data):
        typer.echo("If proposals were accepted unchanged in this study, the true error is larger.")
    typer.echo(f"Wrote {out}.")
