"""`shapemodel associate`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.mistakes import warn_of_mistakes
from napari_shapemodel.cli.modes import ModeSource
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import FigureFormat, Folder, Format, ResultsFolder
from napari_shapemodel.workflow.outcome_settings import AssociationSettings


@with_groups
def command(
    inputs: Inputs,
    outcome: Annotated[str, Option(metavar="COLUMN", help="A binary, ordinal or continuous outcome.")],
    settings: AssociationSettings,
    modes: ModeSource,
    out: Folder = Path("results"),
    figure: FigureFormat = Format.PNG,
) -> None:
    """Test each mode or measurement against an outcome, adjusted and clustered by subject."""
    from napari_shapemodel.base.text import text_table
    from napari_shapemodel.stats.association import RISK
    from napari_shapemodel.workflow.outcomes import associate

    results = ResultsFolder(out, figure, [*inputs.source.files, modes.model])
    with progress_bar():
        options = vars(settings) | modes.arguments()
        dataset, result = inputs.analyse(lambda dataset: associate(dataset, outcome, **options))
        typer.echo(f"{result.summary}\n{text_table(result.table)}")
        results.table("outcome.csv", result.table)
        if figure is not Format.NONE:
            from napari_shapemodel.figures.effect_overlay import effect_on_radiograph
            from napari_shapemodel.figures.outcomes import forest_figure

            results.figure("forest", forest_figure(result))
            if result.effects:
                results.figure("risk", effect_on_radiograph(result.effects[RISK], result.shapes))
    results.announce()
    warn_of_mistakes(dataset)
