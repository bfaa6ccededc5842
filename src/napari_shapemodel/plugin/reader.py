"""napari's reader for landmark files. It leaves .csv files, images and folders to napari's own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QTimer

from napari_shapemodel.api import read
from napari_shapemodel.plugin.launch import show_dock_soon
from napari_shapemodel.plugin.layers.specimen import layer_data
from napari_shapemodel.plugin.session import OPENING, session_of

_dropped: list[Path] = []


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]]:
    """napari chooses a reader by the file's name alone, so a file that is not landmarks is refused later."""
    return read_layers


def read_layers(path: str | list[str]) -> list[Any]:
    """The first specimen's radiograph and points. The dock steps through the others."""
    paths = [Path(name) for name in ([path] if isinstance(path, str | Path) else path)]
    shapes = read(paths if paths[1:] else paths[0])
    show_dock_soon()
    if len(shapes) == 1 and (viewer := napari.current_viewer()) is not None:
        _dropped.append(paths[0])
        QTimer.singleShot(0, partial(_join_dropped, viewer, len(_dropped)))
    return layer_data(shapes, paths[0].parent.name if paths[1:] else paths[0].name)


def _join_dropped(viewer: Any, count: int) -> None:
    """napari reads files that are dropped together one by one. Those of one specimen each make one set."""
    if count != len(_dropped):
        return
    paths = list(dict.fromkeys(_dropped))
    _dropped.clear()
    if paths[1:] and len({(path.parent, path.suffix.lower()) for path in paths}) == 1:
        session, name = session_of(viewer), paths[0].parent.name
        session.view.take_offered_layers()
        session.run(OPENING, lambda: read(paths), lambda shapes: session.open(shapes, name), stale_on=[])
