"""`shapemodel score`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import require_writable


@with_groups
def command(
    model: Annotated[Path, Argument(help="A model that `fit`, `appearance` or the panel has saved.")],
    inputs: Inputs,
    out: Annotated[Path, Option(help="The table to write, or a folder for it.")] = Path("scores.csv"),
) -> None:
    """Score new specimens with a saved model, matching points by name and sliding them alike."""
    from napari_shapemodel.base.text import counted
    from napari_shapemodel.workflow.analyses import load_either_model, score
    from napari_shapemodel.workflow.exports import export_scores

    out = out / "scores.csv" if out.is_dir() or not out.suffix else out
    require_writable(out, [model, *inputs.source.files])
    with progress_bar():
        loaded = load_either_model(model)
        _, scores = inputs.analyse(lambda dataset: score(loaded, dataset))
        export_scores(out, scores)
        mistakes = scores.mistakes
    typer.echo(f"Wrote the scores of {counted(len(scores.values), 'specimen')} to {out}.")
    if mistakes:
        typer.echo(f"Warning: {mistakes}", err=True)
