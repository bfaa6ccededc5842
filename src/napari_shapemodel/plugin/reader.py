"""napari's reader for landmark files. It leaves .csv files, images and folders to napari's own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import napari
from napari.utils.notifications import show_info

from napari_shapemodel.io.remarks import collecting
from napari_shapemodel.plugin.layers.specimen import layer_data
from napari_shapemodel.workflow.files import read

if TYPE_CHECKING:
    from napari_shapemodel.plugin.session import Session

_PAUSE_MS = 50
_dropped: list[Path] = []


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]]:
    """napari chooses a reader by the file's name alone, so a file that is not landmarks is refused later."""
    return read_layers


def read_layers(path: str | list[str]) -> list[Any]:
    """The first specimen's radiograph and points. The dock steps through the others."""
    paths = [Path(name) for name in ([path] if isinstance(path, str | Path) else path)]
    with collecting() as remarks:
        shapes = read(paths if paths[1:] else paths[0])
    if remarks:
        show_info(" ".join(remarks))
    if (viewer := napari.current_viewer()) is not None:  # without a window there may be no Qt
        from napari_shapemodel.plugin.launch import show_dock_soon
        from napari_shapemodel.plugin.session import session_of

        show_dock_soon()
        if len(shapes) == 1:
            _gather(session_of(viewer), paths[0])
    return layer_data(shapes, paths[0].parent.name if paths[1:] else paths[0].name)


def _gather(session: "Session", path: Path) -> None:
    """Make one set of a folder's one-specimen files. napari reads them singly, even if dropped together."""
    from qtpy.QtCore import QTimer

    session.offers.take()
    last = _dropped[-1] if _dropped else path
    still_open = session.document.name in (last.name, last.parent.name)
    if not still_open or path in _dropped or (last.parent, last.suffix) != (path.parent, path.suffix):
        _dropped.clear()
    _dropped.append(path)
    if _dropped[1:]:
        QTimer.singleShot(_PAUSE_MS, partial(_open_gathered, session, list(_dropped)))


def _open_gathered(session: "Session", paths: list[Path]) -> None:
    from napari_shapemodel.plugin.session import OPENING
    from napari_shapemodel.workflow.dataset import Dataset

    session.offers.take()
    if paths == _dropped and session.document.name == paths[-1].name:
        name = paths[0].parent.name
        session.jobs.run(OPENING, lambda: Dataset.read(paths), lambda dataset: session.open(dataset, name))
