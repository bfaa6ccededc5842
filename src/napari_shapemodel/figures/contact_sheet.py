"""The most doubtful proposals of a batch, side by side."""

from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.figures.overlay import draw_surroundings
from napari_shapemodel.figures.palette import INK, VERMILION, YELLOW
from napari_shapemodel.figures.style import draw_shape, new_figure
from napari_shapemodel.finder.batch import Batch
from napari_shapemodel.finder.proposal import DOUBTFUL
from napari_shapemodel.io.radiograph import read_radiograph

_COLUMNS = 4
_INCHES = 2.6
_LONGEST_NAME = 28


def contact_sheet(batch: Batch, count: int = 12) -> Figure:
    """The `count` most doubtful images, each cropped to its proposal, with doubtful points ringed."""
    rows = batch.by_doubt[:count]
    n_columns, n_rows = min(len(rows), _COLUMNS), -(-len(rows) // _COLUMNS)
    figure = new_figure(max(_INCHES * n_columns, 6), (_INCHES + 0.35) * n_rows + 0.4)
    figure.suptitle(f"The {len(rows)} most doubtful of {len(batch.shapes):,}; doubtful points are ringed")
    for position, row in enumerate(track(rows.tolist(), "Drawing the contact sheet"), 1):
        _draw(figure.add_subplot(n_rows, n_columns, position), batch, row)
    return figure


def _draw(axes: Axes, batch: Batch, row: int) -> None:
    shapes, doubt = batch.shapes, batch.doubts[row]
    points, name, path = shapes.points[row], shapes.ids[row], shapes.images[row]
    name = name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]
    axes.set_title(f"{name}\ndoubt {doubt:.2f}", fontsize=9, color=VERMILION if doubt >= DOUBTFUL else INK)
    axes.set_axis_off()
    with suppress(InputError):  # an image that has gone since the search leaves its proposal to show
        draw_surroundings(axes, read_radiograph(str(path)), points[~np.isnan(points[:, 0])])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    (left, top), (right, bottom) = (low + high) / 2 + np.array([[-0.65], [0.65]]) * (high - low).max()
    draw_shape(axes, points, shapes.scheme, YELLOW, width=1)
    ringed = points[batch.point_doubts[row] >= DOUBTFUL]
    axes.plot(*ringed.T, "o", markersize=6, markerfacecolor="none", markeredgecolor=VERMILION)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
