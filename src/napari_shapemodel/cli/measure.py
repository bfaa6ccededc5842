"""`shapemodel measure`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Inputs, with_groups
from napari_shapemodel.cli.results import require_writable

if TYPE_CHECKING:
    from napari_shapemodel.workflow.dataset import Dataset


@with_groups
def command(
    inputs: Inputs,
    define: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT", help="A further measurement, such as 'SNA = angle(S, N, A)'. Repeat it for more."
        ),
    ] = None,
    per: Annotated[str, Option(help="What a row is: structure or subject.")] = "structure",
    model: Annotated[
        Path | None, Option(help="Also write how much each of this model's modes changes each measurement.")
    ] = None,
    out: Annotated[Path, Option(help="The table to write: .csv or .tsv; or a folder.")] = Path(
        "measurements.csv"
    ),
) -> None:
    """Write the angles and lengths of every shape. Name a template with --scheme, such as cephalogram."""
    from dataclasses import replace

    from napari_shapemodel.base.text import text_table
    from napari_shapemodel.io.results import write_table
    from napari_shapemodel.models.model import load_model
    from napari_shapemodel.workflow.measurement_tables import measurement_table
    from napari_shapemodel.workflow.measuring import mode_effects, overview, with_measurements

    out = out if out.suffix else out / "measurements.csv"
    tables = [out, out.with_stem(f"{out.stem}_by_mode")][: 1 + (model is not None)]
    for path in tables:
        require_writable(path, [*inputs.source.files, model])
    fitted = None if model is None else load_model(model)

    def work(dataset: "Dataset") -> str:
        dataset = with_measurements(dataset, define or ())
        results = [measurement_table(dataset, per=per), *([mode_effects(fitted, dataset)] if fitted else [])]
        for path, result in zip(tables, results, strict=True):
            write_table(path, result)
        return text_table(overview(dataset))

    # A skipped point empties only the measurements that need it.
    inputs = replace(inputs, settings=replace(inputs.settings, keep_skipped=True))
    with progress_bar():
        typer.echo(inputs.analyse(work)[1])
    typer.echo(f"Wrote {' and '.join(map(str, tables))}.")
