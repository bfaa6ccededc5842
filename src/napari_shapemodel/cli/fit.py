"""`shapemodel fit`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Fitting, Inputs, with_inputs
from napari_shapemodel.cli.results import Deviations, FigureFormat, Folder, Format, Results


@with_inputs
def command(
    inputs: Inputs,
    fitting: Fitting,
    out: Folder = Path("results"),
    sd: Deviations = 3.0,
    figure: FigureFormat = Format.PNG,
    aligned: Annotated[bool, Option("--aligned", help="Also write the aligned coordinates.")] = False,
    animate: Annotated[
        list[int] | None, Option(min=1, metavar="MODE", help="Also write this mode as a GIF.")
    ] = None,
) -> None:
    """Fit a model; write it, its scores and a figure of its modes."""
    from napari_shapemodel.base.errors import InputError
    from napari_shapemodel.models.fitting import fit
    from napari_shapemodel.quality.check import check_quality
    from napari_shapemodel.workflow.captions import describe_model, describe_shapes
    from napari_shapemodel.workflow.exports import export_aligned, export_chi_squared, export_scores

    results = Results(out, figure, inputs.files)
    with progress_bar():
        shapes, _, models = inputs.attempt(
            lambda given: [fit(given, **fitting.options(m)) for m in fitting.methods]
        )
        if max(animate or [0]) > (fewest := min(model.n_modes for model in models)):
            raise InputError(f"The model has {fewest} modes; give --animate one of them.")
        typer.echo(describe_shapes(shapes))
        for model in models:
            typer.echo(describe_model(model))
            tag = f"_{model.method}" if len(models) > 1 else ""
            model.save(results.path(f"model{tag}.npz"))
            export_scores(results.path(f"scores{tag}.csv"), model, shapes)
            if model.noise is not None:
                export_chi_squared(results.path("chi_squared.csv"), model, shapes)
            for mode in animate or ():
                from napari_shapemodel.figures.overlay import save_animation

                save_animation(results.path(f"mode_{mode}{tag}.gif"), model, shapes, mode=mode - 1, sds=sd)
        if aligned:
            export_aligned(results.path("aligned.csv"), shapes, fitting.options(fitting.methods[0]))
        if figure is not Format.NONE:
            from napari_shapemodel.figures.modes import modes_figure

            results.figure("modes", modes_figure(models, sd))
        mistakes = check_quality(shapes, fast=True).summary
    results.announce()
    if mistakes:
        typer.echo(f"Warning: {mistakes}", err=True)
