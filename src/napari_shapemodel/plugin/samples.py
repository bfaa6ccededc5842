"""The entries of File > Open Sample."""

from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QTimer

from napari_shapemodel.io import samples
from napari_shapemodel.plugin.launch import show_dock, show_dock_soon
from napari_shapemodel.plugin.layers.specimen import layer_data
from napari_shapemodel.plugin.widgets.data import CHESTS, HANDS, VENTRICLE, DataSection


def hands() -> list[Any]:
    show_dock_soon()
    return layer_data(samples.hands(), HANDS)


def ventricle() -> list[Any]:
    show_dock_soon()
    return layer_data(samples.ventricle(), VENTRICLE)


def chests() -> list[Any]:
    """In a window, the download runs in the panel, which shows its progress and can cancel it."""
    if (viewer := napari.current_viewer()) is None:
        return layer_data(samples.chests(), CHESTS)
    show_dock(viewer).section(DataSection).open_sample(CHESTS)
    # napari wants a layer at once, so it gets an empty one for a moment.
    QTimer.singleShot(0, lambda: viewer.layers.remove(CHESTS))
    return [(np.empty((0, 2)), {"name": CHESTS}, "points")]
