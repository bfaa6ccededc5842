"""The `shapemodel` command. Its modules import the library inside their functions, so help is instant."""

import pkgutil
import sys
from importlib import import_module

import typer

from napari_shapemodel.base.errors import InputError

app = typer.Typer(
    help="Statistical shape models for radiographs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _group() -> None: ...


for _module in pkgutil.iter_modules(__path__):
    if _command := getattr(import_module(f"{__name__}.{_module.name}"), "command", None):
        app.command(_module.name)(_command)


def main() -> None:
    """Run the command, showing a refusal as one sentence."""
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
