"""`shapemodel convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import ReadFlags, with_groups
from napari_shapemodel.cli.results import require_writable


@with_groups
def command(
    source: ReadFlags,
    out: Annotated[
        Path,
        Argument(help="Ends in .tps, .csv, .tsv, .xlsx, .pts, .mrk.json or .json (COCO), or is a folder."),
    ],
    to: Annotated[str | None, Option(metavar="pts|mrk.json", help="The format, if out is a folder.")] = None,
    wide: Annotated[bool, Option("--wide", help="Write a table with one row a specimen.")] = False,
    observer: Annotated[
        str | None, Option(metavar="NAME", help="Whose annotations to take. Default: everyone's.")
    ] = None,
) -> None:
    """Write landmarks in another format."""
    from napari_shapemodel.io.metadata import axis_maps
    from napari_shapemodel.io.reading import summary
    from napari_shapemodel.io.remarks import collecting
    from napari_shapemodel.workflow.files import read, write

    require_writable(out, source.files)
    with progress_bar(), collecting() as remarks:
        shapes = source.described(read(source.data, observer=observer, **source.options))
        paths = write(shapes, out, format=to and to.lower().lstrip("."), layout="wide" if wide else "long")
    echo("\n".join([summary(shapes), *remarks]))
    pixels = paths[0].suffix.lower() in (".pts", ".json") and shapes.n_dims == 2
    if pixels and axis_maps(shapes.select([0]), y_up=False) is None:
        echo("Warning: without images (--images), the numbers are as read, not pixels with y down.", err=True)
    echo(f"Wrote {out}." if paths == [out] else f"Wrote {len(paths):,} files in {out}.")
