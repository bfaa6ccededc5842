"""The most doubtful proposals of a batch, side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.figures.palette import INK, VERMILION, YELLOW
from napari_shapemodel.figures.style import draw_shape, new_figure
from napari_shapemodel.io.radiograph import read_radiograph
from napari_shapemodel.search.batch import Batch
from napari_shapemodel.search.proposal import DOUBTFUL

_COLUMNS = 4
_INCHES = 2.6
_PIXELS = 500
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
    try:
        radiograph = read_radiograph(str(path))
    except InputError:  # it has gone since the search; the proposal is still worth showing
        return
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    corners = (low + high) / 2 + np.array([[-0.65], [0.65]]) * (high - low).max()
    if doubt >= DOUBTFUL:  # the anatomy may lie elsewhere
        corners = np.array([[0, 0], radiograph.shape[::-1]])
    (left, top), (right, bottom) = corners
    step = max(1, int(max(right - left, bottom - top)) // _PIXELS)
    (x0, y0), (x1, y1) = np.clip(corners.astype(int), 0, radiograph.shape[::-1])
    if (crop := radiograph.pixels[y0:y1:step, x0:x1:step]).size:
        extent = np.array([x0, x0 + crop.shape[1] * step, y0 + crop.shape[0] * step, y0]) - step / 2
        axes.imshow(crop, cmap="gray", clim=radiograph.window, extent=tuple(extent))
    draw_shape(axes, points, shapes.scheme, YELLOW, width=1)
    ringed = points[batch.point_doubts[row] >= DOUBTFUL]
    axes.plot(*ringed.T, "o", markersize=6, markerfacecolor="none", markeredgecolor=VERMILION)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
