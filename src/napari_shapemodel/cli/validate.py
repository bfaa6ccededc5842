"""`shapemodel validate`"""

from pathlib import Path

import typer

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Fitting, Inputs, with_inputs
from napari_shapemodel.cli.results import Deviations, FigureFormat, Folder, Folds, Format, Results, Subject


@with_inputs
def command(
    inputs: Inputs,
    fitting: Fitting,
    folds: Folds = None,
    subject: Subject = None,
    sd: Deviations = 5.0,
    out: Folder = Path("results"),
    figure: FigureFormat = Format.PNG,
) -> None:
    """Measure the error on left-out specimens against the number of modes."""
    from napari_shapemodel.io.results import specimen_columns
    from napari_shapemodel.stats.validation import joined_table, leave_one_out

    results = Results(out, figure, inputs.files)
    with progress_bar():
        shapes, _ = inputs.usable(fitting.allow_mirrored)
        validations = [
            leave_one_out(shapes, folds=folds, subject=subject, **fitting.options(method))
            for method in fitting.methods
        ]
        results.table("validation.csv", joined_table(validations))
        for validation in validations:
            typer.echo(validation.summary)
            errors = {f"modes_{size}": column for size, column in enumerate(validation.distances.T)}
            results.table(f"errors_{validation.method}.csv", specimen_columns(shapes, errors) | errors)
        if figure is not Format.NONE:
            from napari_shapemodel.figures.modes import modes_figure
            from napari_shapemodel.figures.validation import error_boxes, quality_curves

            results.figure("errors", error_boxes(validations))
            results.figure("curves", quality_curves(validations))
            results.figure("all_modes", modes_figure([validation.model for validation in validations], sd))
    results.announce()
