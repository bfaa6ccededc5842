"""`shapemodel tabulate`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.mistakes import warn_of_mistakes
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import FigureFormat, Folder, Format, ResultsFolder


@with_groups
def command(
    inputs: Inputs,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="The column whose values are the groups.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Of the permutations.")] = 0,
    out: Folder = Path("results"),
    figure: FigureFormat = Format.PNG,
) -> None:
    """Give each measurement's mean, SD and n by group, and test the groups' differences."""
    from dataclasses import replace

    from napari_shapemodel.base.text import data_frame, text_table
    from napari_shapemodel.workflow.measurement_groups import measure_groups

    results = ResultsFolder(out, figure, inputs.source.files)
    inputs = replace(inputs, settings=replace(inputs.settings, keep_skipped=True))
    with progress_bar():
        dataset, result = inputs.analyse(lambda dataset: measure_groups(dataset, by, seed=seed))
        typer.echo(f"{result.summary}\n{text_table(result.paper_table)}")
        if (pairs := result.paper_pairs())["p"]:
            typer.echo(f"\n{text_table(data_frame(pairs))}")
        for name, table in result.tables.items():
            results.table(name, table)
        if figure is not Format.NONE:
            from napari_shapemodel.figures.measurement_groups import groups_figure

            results.figure("measurement_groups", groups_figure(result))
    results.announce()
    warn_of_mistakes(dataset)
