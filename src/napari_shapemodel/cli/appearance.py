"""`shapemodel appearance`"""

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
    reconstruct: Annotated[
        list[str] | None, Option(metavar="ID", help="Also draw this specimen's reconstruction and residual.")
    ] = None,
    held_out: Annotated[bool, Option("--held-out", help="Fit without the specimens to reconstruct.")] = False,
) -> None:
    """Model shape and texture together, by pca or rmaf; write the scores and synthetic radiographs."""
    from napari_shapemodel.base.errors import InputError, listed
    from napari_shapemodel.figures.appearance import appearance_figure, reconstruction_figure
    from napari_shapemodel.io.results import write_scores
    from napari_shapemodel.models.appearance import appearance_options, fit_appearance

    if len(fitting.methods) > 1:
        raise InputError("An appearance model has one method; give --method once.")
    names = reconstruct or []
    results = Results(out, figure, inputs.files)
    with progress_bar():
        shapes, _ = inputs.usable(fitting.allow_mirrored)
        if unknown := [name for name in names if name not in shapes.ids]:
            raise InputError(f"No specimen is called {listed(unknown)}; choose among {listed(shapes.ids)}.")
        training = shapes.select([not (held_out and name in names) for name in shapes.ids])
        model = fit_appearance(training, **appearance_options(fitting.options(fitting.methods[0])))
        typer.echo(model.summary)
        write_scores(results.path("appearance_scores.csv"), training, model.scores)
        if figure is not Format.NONE:
            results.figure("appearance_modes", appearance_figure(model, sd))
        for number, name in enumerate(names, 1):
            result = model.reconstruct(shapes, shapes.ids.index(name))
            typer.echo(f"{name}: {result.summary}")
            if figure is not Format.NONE:
                results.figure(f"reconstruction_{number}", reconstruction_figure(result))
    results.announce()
