"""`shapemodel convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import Source, with_inputs


@with_inputs
def command(
    source: Source,
    out: Annotated[Path, Argument(help="Ends in .tps, .csv, .tsv, .pts or .mrk.json, or is a folder.")],
    to: Annotated[str | None, Option(help="The format, if OUT has no ending: pts or mrk.json.")] = None,
    wide: Annotated[bool, Option("--wide", help="Write a table with one row a specimen.")] = False,
) -> None:
    """Write landmarks in another format."""
    from napari_shapemodel.api import write
    from napari_shapemodel.io.reading import summary

    if out.resolve() == source.data.resolve() and out.is_file():
        raise InputError(f"That would replace {out.name}, the file being converted; give another name.")
    with progress_bar():
        shapes = source.read()
        paths = write(shapes, out, format=to, layout="wide" if wide else "long")
    echo(summary(shapes))
    echo(f"Wrote {out}." if paths == [out] else f"Wrote {len(paths):,} files in {out}.")
