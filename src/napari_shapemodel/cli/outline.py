"""`shapemodel outline`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from napari_shapemodel.base.errors import InputError, SpecimenError
from napari_shapemodel.cli.console import progress_bar
from napari_shapemodel.cli.options import with_groups
from napari_shapemodel.cli.results import require_writable
from napari_shapemodel.cli.slide import Reference
from napari_shapemodel.workflow.settings import OutlineSettings


@with_groups
def command(
    masks: Annotated[Path, Argument(help="A folder of masks, or a table of images and masks.")],
    out: Annotated[Path, Option(help="The landmark file to write, such as lungs.csv.")],
    settings: OutlineSettings,
    images: Annotated[Path | None, Option(help="The radiographs' folder, if not beside the masks'.")] = None,
    pairs: Annotated[Path | None, Option(help="A table with the columns image and mask.")] = None,
    reference: Reference = None,
) -> None:
    """Make corresponding points from masks."""
    from napari_shapemodel.io.masks import pair_masks, trace_files
    from napari_shapemodel.models.model import load_model
    from napari_shapemodel.shapes import outlines
    from napari_shapemodel.workflow.analyses import outline
    from napari_shapemodel.workflow.files import write

    require_writable(out, [masks, pairs, reference])
    with progress_bar():
        model = None if reference is None else load_model(reference)
        tracings = trace_files(pair_masks(masks, images, pairs))
        try:
            shapes, faults = outline(tracings, settings, model)
        except SpecimenError as error:
            raise InputError(f"{str(error).removesuffix('.')} (--skip-faulty).") from error
        write(shapes, out)
    typer.echo("\n".join([*faults, outlines.summary(shapes), f"Wrote {out}."]))
