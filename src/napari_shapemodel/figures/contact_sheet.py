"""The most doubtful proposals of a batch, side by side."""

from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.figures.overlay import draw_surroundings
from napari_shapemodel.figures.palette import INK, VERMILION, YELLOW
from napari_shapemodel.figures.style import draw_shape, new_figure
from napari_shapemodel.finder.batch import Batch
from napari_shapemodel.finder.proposal import DOUBTFUL, NOT_THERE
from napari_shapemodel.io.radiograph import read_radiograph
from napari_shapemodel.io.radiograph.header import Radiograph

_COLUMNS = 4
_INCHES = 2.6
_PAPER = 0.6  # the share of a page, or of a screen of text, that has one grey


def contact_sheet(batch: Batch, count: int = 12) -> Figure:
    """The `count` most doubtful images, each cropped to its proposal, with doubtful points ringed.

    They are called by their rank, since a file's name may be a patient's.
    """
    rows = batch.by_doubt[:count]
    n_columns, n_rows = min(len(rows), _COLUMNS), -(-len(rows) // _COLUMNS)
    figure = new_figure(max(_INCHES * n_columns, 6), (_INCHES + 0.35) * n_rows + 0.4)
    figure.suptitle(f"The {len(rows)} most doubtful of {len(batch.shapes):,}; doubtful points are ringed")
    for position, row in enumerate(track(rows.tolist(), "Drawing the contact sheet"), 1):
        _draw(figure.add_subplot(n_rows, n_columns, position), batch, row, position)
    return figure


def _draw(axes: Axes, batch: Batch, row: int, rank: int) -> None:
    shapes, doubt = batch.shapes, batch.doubts[row]
    points, path, shown = shapes.points[row], str(shapes.images[row]), False
    with suppress(InputError):  # an image that has gone since the search leaves its proposal to show
        image, found = read_radiograph(path), points[~np.isnan(points[:, 0])]
        if shown := doubt < NOT_THERE and not _may_hold_text(image, found):
            draw_surroundings(axes, image, found)
    title = f"{rank}: doubt {doubt:.2f}" + "\nnot shown: it may not be the anatomy" * (not shown)
    axes.set_title(title, fontsize=9, color=VERMILION if doubt >= DOUBTFUL else INK)
    axes.set_axis_off()
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    (left, top), (right, bottom) = (low + high) / 2 + np.array([[-0.65], [0.65]]) * (high - low).max()
    draw_shape(axes, points, shapes.scheme, YELLOW if shown else INK, width=1)
    ringed = points[batch.point_doubts[row] >= DOUBTFUL]
    axes.plot(*ringed.T, "o", markersize=6, markerfacecolor="none", markeredgecolor=VERMILION)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")


def _may_hold_text(image: Radiograph, points: Floats) -> bool:
    """Whether the header says so, or most of what lies among the points is blank paper."""
    (left, top), (right, bottom) = np.quantile(points, [0, 1], axis=0).clip(0).astype(int)
    greys = image.pixels[top : bottom + 1, left : right + 1].astype(float)
    if image.document or image.burned_in or not greys.size:
        return True
    darkest, middle, brightest = np.quantile(greys, [0.001, 0.5, 0.999])
    return bool(np.mean(np.abs(greys - middle) <= 0.06 * (brightest - darkest)) > _PAPER)
