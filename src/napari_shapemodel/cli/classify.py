"""`shapemodel classify`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.mistakes import warn_of_mistakes
from napari_shapemodel.cli.modes import ModeSource
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import FigureFormat, Folder, Format, ResultsFolder
from napari_shapemodel.workflow.outcome_settings import ClassificationSettings


@with_groups
def command(
    inputs: Inputs,
    by: Annotated[str, Option(metavar="COLUMN", help="The groups to predict.")],
    settings: ClassificationSettings,
    modes: ModeSource,
    out: Folder = Path("results"),
    figure: FigureFormat = Format.PNG,
) -> None:
    """Predict groups from shape, with everything refitted in each fold of subjects."""
    from napari_shapemodel.base.text import text_table
    from napari_shapemodel.workflow.outcomes import classify

    results = ResultsFolder(out, figure, [*inputs.source.files, modes.model])
    with progress_bar():
        options = vars(settings) | modes.arguments()
        dataset, result = inputs.analyse(lambda dataset: classify(dataset, by, **options))
        tables = result.tables
        typer.echo(f"{result.summary}\n{text_table(tables['confusion'])}")
        for name, table in tables.items():
            results.table(f"{name}.csv", table)
        if figure is not Format.NONE:
            from napari_shapemodel.figures.effect_overlay import effect_on_radiograph
            from napari_shapemodel.figures.outcomes import roc_figure, variates_figure

            results.figure("roc", roc_figure(result))
            results.figure("variates", variates_figure(result))
            if first := next(iter(result.effects.values()), None):
                results.figure("discriminant", effect_on_radiograph(first, result.shapes))
    results.announce()
    warn_of_mistakes(dataset)
