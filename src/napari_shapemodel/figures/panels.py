"""A figure with a small plot for each measurement."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_shapemodel.figures.style import new_figure

MOST_PANELS = 24
_COLUMNS = 3


def measurement_panels(which: Sequence[int]) -> tuple[Figure, dict[int, Axes]]:
    """Empty axes for the first `MOST_PANELS` of the measurements `which`."""
    which = which[:MOST_PANELS]
    columns = max(min(len(which), _COLUMNS), 1)
    rows = max(-(-len(which) // columns), 1)
    figure = new_figure(5.5, 4) if len(which) == 1 else new_figure(3.4 * columns, 2.6 * rows + 0.3)
    return figure, {at: figure.add_subplot(rows, columns, place) for place, at in enumerate(which, 1)}
