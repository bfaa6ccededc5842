"""Progress on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from napari_shapemodel.base.progress import watching


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the progress of the enclosed work on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def show(label: str, done: int, total: int) -> None:
            bar.update(task, description=escape(label), completed=done, total=total)

        with watching(show):
            yield
