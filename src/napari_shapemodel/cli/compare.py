"""`shapemodel compare`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import FigureFormat, Folder, Format, ResultsFolder


@with_groups
def command(
    inputs: Inputs,
    by: Annotated[
        list[str],
        Option(metavar="TERMS", help="A column, 'size', or a model such as 'log(size) + sex * group'."),
    ],
    permutations: Annotated[int, Option(help="How many permutations give the p-values.")] = 999,
    keep_size: Annotated[bool, Option("--keep-size", help="Test size along with shape.")] = False,
    magnify: Annotated[float, Option(min=1, max=100, help="Enlarge the drawn differences.")] = 1.0,
    out: Folder = Path("results"),
    figure: FigureFormat = Format.PNG,
) -> None:
    """Test shape against groups, age or size, by permutation Procrustes ANOVA."""
    from napari_shapemodel.base.text import text_table
    from napari_shapemodel.workflow.comparing import anova

    results = ResultsFolder(out, figure, inputs.source.files)
    with progress_bar():
        _, result = inputs.analyse(
            lambda dataset: anova(dataset, by, permutations=permutations, keep_size=keep_size)
        )
        typer.echo(f"{result.summary}\n{text_table(result.table)}")
        results.table("anova.csv", result.table)
        if figure is not Format.NONE:
            from napari_shapemodel.figures.effects import effects_figure

            results.figure("effects", effects_figure(list(result.effects.values()), magnify))
    results.announce()
