"""Opening the dock, and napari with it."""

from typing import Any

import napari
from qtpy.QtCore import QTimer

_PLUGIN = "napari-shapemodel"


def show_dock(viewer: Any) -> Any:
    """Bring the dock into view, and return its panel."""
    holder, dock = viewer.window.add_plugin_dock_widget(_PLUGIN, "Shape model")
    holder.show()
    holder.raise_()
    return dock.panel


def show_dock_soon() -> None:
    """Open the dock once a reader's or a sample's layers are in the viewer, if there is a window."""
    if (viewer := napari.current_viewer()) is not None:
        QTimer.singleShot(0, lambda: show_dock(viewer))


def open_window() -> Any:
    """Open napari with the dock, and return its panel."""
    return show_dock(napari.Viewer(title="Shape model"))
