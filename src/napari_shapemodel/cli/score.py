"""`shapemodel score`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_inputs
from napari_shapemodel.cli.results import require_writable


@with_inputs
def command(
    model: Annotated[Path, Argument(help="A model that `fit` or the panel has saved.")],
    inputs: Inputs,
    out: Annotated[Path, Option(help="The table to write, or a folder for it.")] = Path("scores.csv"),
) -> None:
    """Score new specimens with a saved model, matching points by name."""
    from napari_shapemodel.base.text import counted
    from napari_shapemodel.models.storage import load_model
    from napari_shapemodel.workflow.exports import export_scores

    out = out / "scores.csv" if out.is_dir() or not out.suffix else out
    require_writable(out, [model, *inputs.files])
    with progress_bar():
        loaded = load_model(model)
        shapes, _, _ = inputs.attempt(lambda given: export_scores(out, loaded, given))
    typer.echo(f"Wrote the scores of {counted(len(shapes), 'specimen')} to {out}.")
