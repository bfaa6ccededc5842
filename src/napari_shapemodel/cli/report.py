"""`shapemodel report`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, Methods, method_names, with_groups
from napari_shapemodel.cli.results import Deviations, Folds, Format, require_writable
from napari_shapemodel.models.settings import ModelOptions
from napari_shapemodel.workflow.questions import Questions


@with_groups
def command(
    inputs: Inputs,
    options: ModelOptions,
    questions: Questions,
    method: Methods = None,
    out: Annotated[Path, Option(help="The page to write, or a folder for it.")] = Path("report.html"),
    title: Annotated[str, Option(help="The page's heading.")] = "Shape model report",
    sd: Deviations = 3.0,
    radiograph: Annotated[bool, Option(help="Whether the page may show part of a radiograph.")] = True,
    figure: Annotated[Format, Option(case_sensitive=False, help="Also save each figure.")] = Format.NONE,
    folds: Folds = None,
) -> None:
    """Write one self-contained HTML page: data, modes, validation, tests, observer error and methods."""
    from napari_shapemodel.report.writing import key_of, write_report

    settings = options.for_methods(method_names(method))
    out = out / "report.html" if out.is_dir() or not out.suffix else out
    require_writable(out, inputs.source.files)
    require_writable(key_of(out), inputs.source.files)
    write = partial(
        write_report,
        path=out,
        method=settings,
        title=title,
        sds=sd,
        radiograph=radiograph,
        figures=None if figure is Format.NONE else figure.value,
        folds=folds,
    )
    with progress_bar():
        _, (page, *figures) = inputs.analyse(
            lambda dataset: write(dataset, results=questions.answers(dataset, settings[0]))
        )
    typer.echo(f"Wrote {page}" + (f", and its figures to {figures[0].parent}." if figures else "."))
    typer.echo(f"Keep {key_of(page)} to yourself: it has the name of each numbered specimen.")
