"""`shapemodel open`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.text import comma_separated
from napari_shapemodel.cli.display import window_obstacle


def command(
    path: Annotated[Path | None, Argument(help="A folder of radiographs, a study, or landmarks.")] = None,
    observer: Annotated[str | None, Option(help="Who is annotating.")] = None,
    model: Annotated[Path | None, Option(help="A saved model to load.")] = None,
    structures: Annotated[
        str, Option(metavar="NAMES", help="For a new study: what each image shows, such as right,left.")
    ] = "",
) -> None:
    """Open napari with the panel: to annotate a folder, or to model a landmark file."""
    for given in (path, model):
        if given is not None and not given.exists():
            raise InputError(f"{given} does not exist; check the path.")
    if obstacle := window_obstacle():
        raise InputError(f"{obstacle}, so napari cannot open; the other commands need no window.")
    from napari_shapemodel.plugin.launch import run_window, show_paths

    run_window(lambda panel: show_paths(panel, path, observer, model, comma_separated(structures)))
