"""`shapemodel outline`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_shapemodel.base.errors import InputError, SpecimenError
from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.results import require_writable


def command(
    masks: Annotated[Path, Argument(help="A folder of masks, or a table of images and masks.")],
    out: Annotated[Path, Option(help="The landmark file to write, such as lungs.csv.")],
    images: Annotated[Path | None, Option(help="The radiographs' folder, if not beside the masks'.")] = None,
    pairs: Annotated[Path | None, Option(help="A table with the columns image and mask.")] = None,
    points: Annotated[int | None, Option(help="How many points to put on each outline. Default: 64.")] = None,
    parts: Annotated[int | None, Option(help="How many outlines a specimen has. Default: as found.")] = None,
    criterion: Annotated[str, Option(help="bending, or normal to project onto the normals.")] = "bending",
    separately: Annotated[bool, Option("--separately", help="Make each outline a specimen.")] = False,
    skip_faulty: Annotated[bool, Option("--skip-faulty", help="Leave out empty and broken masks.")] = False,
) -> None:
    """Make corresponding points from masks."""
    from napari_shapemodel.io.masks import pair_masks, trace_files
    from napari_shapemodel.shapes import outlines
    from napari_shapemodel.workflow.files import write

    require_writable(out, [masks, pairs])
    with progress_bar():
        tracings = trace_files(pair_masks(masks, images, pairs))
        tracings = outlines.split_outlines(tracings) if separately else tracings
        tracings, faults = outlines.without_faulty(tracings, parts) if skip_faulty else (tracings, [])
        n_points = outlines.DEFAULT_POINTS if points is None else points
        try:
            shapes = outlines.corresponding_points(tracings, n_points, parts, criterion)
        except SpecimenError as error:
            raise InputError(f"{str(error).removesuffix('.')} (--skip-faulty).") from error
        write(shapes, out)
    typer.echo("\n".join([*faults, outlines.summary(shapes), f"Wrote {out}."]))
