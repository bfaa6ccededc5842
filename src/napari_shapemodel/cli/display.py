"""Whether napari can open a window here."""

import os
import sys
from importlib.util import find_spec


def window_obstacle() -> str | None:
    """Why no window can open, or None."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "There is no display"
    if not any(map(find_spec, ("PySide6", "PyQt6", "PyQt5"))):
        return "Qt is not installed (pip install PySide6-Essentials)"
    return None
