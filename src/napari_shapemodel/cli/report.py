"""`shapemodel report`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Fitting, Inputs, with_inputs
from napari_shapemodel.cli.results import Deviations, Folds, Format, Subject, require_writable


@with_inputs
def command(
    inputs: Inputs,
    fitting: Fitting,
    out: Annotated[Path, Option(help="The page to write, or a folder for it.")] = Path("report.html"),
    title: Annotated[str | None, Option(help="The page's heading. Default: the data's name.")] = None,
    sd: Deviations = 3.0,
    radiograph: Annotated[bool, Option(help="Whether the page may show part of a radiograph.")] = True,
    figure: Annotated[Format, Option(case_sensitive=False, help="Also save each figure.")] = Format.NONE,
    folds: Folds = None,
    subject: Subject = None,
) -> None:
    """Write one self-contained HTML page: data, modes, validation, outliers, observer error and methods."""
    from napari_shapemodel.report.writing import write_report

    options = fitting.options("pca")
    options["method"] = fitting.methods
    out = out / "report.html" if out.is_dir() or not out.suffix else out
    require_writable(out, inputs.files)
    with progress_bar():
        shapes, left_out = inputs.usable(fitting.allow_mirrored)
        page, *figures = write_report(
            shapes,
            out,
            title=title or f"Shape model of {inputs.data.resolve().name}",
            left_out=left_out,
            notes=inputs.selection.notes if inputs.selection else (),
            sds=sd,
            radiograph=radiograph,
            figures=None if figure is Format.NONE else figure.value,
            folds=folds,
            subject=subject,
            **options,
        )
    typer.echo(f"Wrote {page}" + (f", and its figures to {figures[0].parent}." if figures else "."))
