"""Figures of shapes in the frame of their mean: the aligned cloud, and the modes."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.palette import BLUE, GREY, SKY, VERMILION
from napari_shapemodel.figures.style import draw_shape, new_figure, shape_axes
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.shapes.alignment import Alignment
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.workflow.captions import describe_mode

MOST_MODES = 100
FAN_COLOURS = (BLUE, GREY, VERMILION)
_MOST_DOTS = 20_000
_CELL_INCHES = 1.5


def alignment_figure(aligned: Alignment) -> Figure:
    """Draw the aligned points of all specimens, or of an even sample of a large set, and their mean.

    Parameters
    ----------
    aligned : Alignment
        From `align`.

    Returns
    -------
    Figure
        With a panel a view.
    """
    figure = new_figure(5, 5)
    axes = shape_axes(figure.subplots(), aligned.shapes.frame)
    step = min(ceil(aligned.points[..., 0].size / _MOST_DOTS), len(aligned.points))
    cloud = views(aligned.points[::step], aligned.mean).reshape(-1, 2)
    opacity = float(np.clip(60 / np.sqrt(len(cloud)) - 0.25, 0.15, 0.8))
    axes.plot(*cloud.T, "o", color=SKY, markersize=2.5, markeredgewidth=0, alpha=opacity)
    draw_shape(axes, views(aligned.mean, aligned.mean), aligned.shapes.scheme, zorder=3)
    if step > 1:
        axes.set_title(f"One specimen in {step}", fontsize=9)
    return figure


def modes_figure(
    models: ShapeModel | Sequence[ShapeModel], sds: float = 3.0, n_modes: int | None = None
) -> Figure:
    """Draw each mode as the mean, and minus and plus `sds` standard deviations.

    Parameters
    ----------
    models : ShapeModel or sequence of ShapeModel
        One, or several to show side by side.
    sds : float
        How far to go along a mode, in standard deviations.
    n_modes : int, optional
        How many of the leading modes to show; by default all, up to `MOST_MODES`.

    Returns
    -------
    Figure
        With a panel a mode and view.
    """
    models = [models] if isinstance(models, ShapeModel) else models
    fans = [_fans(model, sds, min(model.n_modes, n_modes or MOST_MODES)) for model in models]
    corners = np.concatenate([fan.reshape(-1, 2) for fan in fans])
    low, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    # Every cell leaves room for its caption, however thin the shape.
    inch = max(np.sqrt(extent.prod()), extent.max() / 1.7) / _CELL_INCHES
    cell = np.maximum(extent / inch + [0.15, 0.5], [1.1, 0.0])
    most = max(map(len, fans))
    columns = int(np.clip(round(np.sqrt(1.5 * most * cell[1] / cell[0] / len(models))), 1, most))
    size = cell * [columns, ceil(most / columns)]
    block = np.array([max(size[0] + 0.2, 4 / len(models)), size[1] + 0.8])
    figure = new_figure(block[0] * len(models), block[1])
    figure.set_layout_engine("none")
    for number, (model, fan) in enumerate(zip(models, fans, strict=True)):
        width, height = size / figure.get_size_inches()
        axes = figure.add_axes(((number + 0.5) / len(models) - width / 2, 0.42 / block[1], width, height))
        shape_axes(axes, model.frame)
        rows, places = np.divmod(np.arange(len(fan)), columns)
        down = 1 if axes.yaxis_inverted() else -1
        centres = np.stack([(places + 0.5) * cell[0], down * ((rows + 0.5) * cell[1] + 0.18)], axis=1)
        placed = (fan - low - extent / 2) / inch + centres[:, None, None, None, :]
        draw_fan(axes, np.moveaxis(placed, 2, 0), model.scheme)
        for mode, (x, row) in enumerate(zip(centres[:, 0], rows, strict=True)):
            caption = f"Mode {mode + 1}\n{describe_mode(model, mode)}"
            axes.text(x, down * (row * cell[1] + 0.08), caption, ha="center", va="top", fontsize=8)
        if len(models) > 1:
            axes.add_patch(Rectangle((0, 0), 1, 1, transform=axes.transAxes, fill=False, edgecolor=GREY))
        shown = "" if len(fan) == model.n_modes else f" (first {len(fan)} of {model.n_modes} modes)"
        axes.set(xlim=(0, size[0]), ylim=(down * size[1], 0), title=METHODS[model.method] + shown)
    add_fan_legend(figure, sds)
    return figure


def views(points: Floats, mean: Floats) -> Floats:
    """Flatten shapes for drawing. 3D is seen from two sides.

    Parameters
    ----------
    points : ndarray, (..., n_points, n_dims)
        The shapes.
    mean : ndarray, (n_points, n_dims)
        Decides the directions of view.

    Returns
    -------
    ndarray, (..., n_views, n_points, 2)
        As seen.
    """
    if points.shape[-1] == 2:
        return points[..., None, :, :]
    turn = np.linalg.svd(mean, full_matrices=False)[2].T
    turned, gap = points @ turn, 1.25 * np.ptp(mean @ turn[:, 1])
    return np.stack([turned[..., [1, 0]], turned[..., [2, 0]] + [gap, 0]], axis=-3)


def draw_fan(
    axes: Axes,
    fan: Floats,
    scheme: Scheme,
    colours: Sequence[str] = FAN_COLOURS,
    width: float = 1.2,
    **style: Any,
) -> None:
    """Draw a mode's extremes and the mean. A lone point's three places are joined.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    fan : ndarray, (3, ..., n_points, 2)
        Minus, mean and plus.
    scheme : Scheme
        The points' names, contours and kinds.
    colours : sequence of str
        For minus, the mean and plus.
    width : float
        Of lines, in points.
    **style
        For matplotlib's `plot`.
    """
    alone = fan[..., scheme.isolated, :].reshape(3, -1, 2)
    tracks = np.concatenate([alone, np.full_like(alone[:1], np.nan)]).swapaxes(0, 1).reshape(-1, 2)
    axes.plot(*tracks.T, color=colours[1], linewidth=width / 2, **style)
    for which in (1, 0, 2):
        draw_shape(axes, fan[which], scheme, colours[which], width, **style)


def add_fan_legend(figure: Figure, sds: float, colours: Sequence[str] = FAN_COLOURS) -> None:
    """Explain the colours of `draw_fan`.

    Parameters
    ----------
    figure : Figure
        From `new_figure`.
    sds : float
        How far to go along a mode, in standard deviations.
    colours : sequence of str
        For minus, the mean and plus.
    """
    handles = [Line2D([], [], color=colour) for colour in colours]
    labels = [f"−{sds:g} SD", "mean", f"+{sds:g} SD"]
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)


def _fans(model: ShapeModel, sds: float, count: int) -> Floats:
    """(count, n_views, 3, n_points, 2)"""
    scores = np.diag(model.std[:count])[:, None, :] * np.array([-sds, 0, sds])[:, None]
    return views(model.instance(scores), model.mean).swapaxes(1, 2)
