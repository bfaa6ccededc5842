"""`shapemodel pseudonymise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from napari_shapemodel.base.errors import listed
from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import ReadFlags, with_groups
from napari_shapemodel.cli.results import require_writable


@with_groups
def command(
    source: ReadFlags,
    out: Annotated[Path, Argument(help="The copy to share.")],
    key: Annotated[Path, Option(help="The key to keep. An existing one is extended.")] = Path(
        "private_key.csv"
    ),
    subject: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that names the subjects.")
    ] = None,
) -> None:
    """Copy landmarks, a study's points or a table, with neutral numbers in place of names."""
    from napari_shapemodel.workflow.sharing import pseudonymise

    require_writable(out, source.files)
    with progress_bar():
        dropped = pseudonymise(source.data, out, key, subject=subject, **source.options)
    if dropped:
        echo(f"Left out, as they could identify someone: {listed(dropped, 20)}.")
    echo(f"Wrote {out}. Keep {key} to yourself.")
