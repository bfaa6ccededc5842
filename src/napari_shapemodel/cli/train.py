"""`shapemodel train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import require_writable


@with_groups
def command(
    inputs: Inputs,
    out: Annotated[Path, Option(help="The finder to write, or its folder.")] = Path("finder.npz"),
    method: Annotated[str, Option(help="cascade, or asm for the Active Shape Model.")] = "cascade",
    model: Annotated[Path | None, Option(help="A saved shape model to constrain the search.")] = None,
    unlabelled: Annotated[
        bool, Option(help="Whether to learn from the study's or the images' folder's other radiographs too.")
    ] = True,
) -> None:
    """Learn to place the points from annotated radiographs."""
    from napari_shapemodel.models.model import load_model
    from napari_shapemodel.workflow.finding import train, unlabelled_images

    out = out if out.suffix and not out.is_dir() else out / "finder.npz"
    require_writable(out, [*inputs.source.files, model])
    guide = None if model is None else load_model(model)
    with progress_bar():
        # A finder learns from the points that an image has, so skipped ones are no reason to leave it out.
        inputs = replace(inputs, settings=replace(inputs.settings, keep_skipped=True))
        dataset, finder = inputs.analyse(
            lambda dataset: train(
                dataset,
                method.casefold(),
                guide,
                unlabelled_images(dataset, inputs.source.data) if unlabelled else (),
            )
        )
        finder.save(out)
    typer.echo(finder.summary)
    if dataset.annotations.accepted.any():
        typer.echo("Some points are proposals that were accepted unchanged, so the true error is larger.")
    typer.echo(f"Wrote {out}.")
