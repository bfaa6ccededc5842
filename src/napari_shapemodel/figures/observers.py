"""The figures of an observer study."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from napari_shapemodel.figures.observer_colours import OBSERVER_COLOURS, SCATTER_COLOURS
from napari_shapemodel.figures.palette import GREY, INK
from napari_shapemodel.figures.style import draw_shape, new_figure, shape_axes, style_axes, with_unit
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.stats.observers import ObserverStudy

_MOST_NAMES = 40


def observer_figure(study: ObserverStudy, stacked: bool = False) -> Figure:
    """Each point's ellipses and biases on the mean shape, beside or above the repeatability of the modes."""
    figure = new_figure(5, 8) if stacked else new_figure(10, 5)
    grid = {"height_ratios" if stacked else "width_ratios": [5, 2] if stacked else [3, 2]}
    points, modes = figure.subplots(*((2, 1) if stacked else (1, 2)), gridspec_kw=grid)
    _draw_points(points, study)
    _draw_modes(modes, study)
    return figure


def _draw_points(axes: Axes, study: ObserverStudy) -> None:
    shape_axes(axes, study.shapes.frame).set_axis_on()
    factor, mean, scheme = study.magnification, study.mean[:, :2], study.shapes.scheme.without_derived
    title = "2 SD ellipses" + (f", enlarged {factor:g} times" if factor > 1 else "")
    style_axes(axes, with_unit("x", study.unit), with_unit("y", study.unit), title)
    axes.set_adjustable("datalim")
    draw_shape(axes, mean, scheme, GREY, width=0.8)
    legend = {}
    for kind, scatter in study.scatters.items():
        variances, directions = np.linalg.eigh(scatter.covariances[:, :2, :2])
        short, long = 4 * factor * np.sqrt(variances.clip(0)).T
        angles = np.degrees(np.arctan2(directions[:, 1, 1], directions[:, 0, 1]))
        style = {
            "facecolors": "none",
            "edgecolors": SCATTER_COLOURS[kind],
            "offset_transform": axes.transData,
        }
        axes.add_collection(EllipseCollection(long, short, angles, units="xy", offsets=mean, **style))
        axes.update_datalim([*(mean + long[:, None] / 2), *(mean - long[:, None] / 2)])
        legend[f"{kind} observers"] = SCATTER_COLOURS[kind]
    if study.between is not None:
        few = len(study.observers) <= len(OBSERVER_COLOURS)
        for name, bias, colour in zip(study.observers, study.bias, cycle(OBSERVER_COLOURS if few else [INK])):
            sticks = np.stack([mean, mean + factor * bias[:, :2]], axis=1)
            axes.add_collection(LineCollection(list(sticks), colors=colour, linewidths=1.6 if few else 0.7))
            legend[f"bias of {name[:20]}" if few else "each observer's bias"] = colour
    if len(mean) <= _MOST_NAMES:
        for name, place in zip(scheme.names, mean, strict=True):
            axes.annotate(name[:20], place, (5, 5), textcoords="offset points", fontsize=7)
    axes.autoscale_view()
    handles = [Line2D([], [], color=colour) for colour in legend.values()]
    axes.figure.legend(handles, legend, loc="outside upper center", ncols=2, frameon=False, fontsize=8)


def _draw_modes(axes: Axes, study: ObserverStudy) -> None:
    style_axes(axes, f"{METHODS[study.model.method]} mode", "ICC", "Repeatability, with 95% limits")
    numbers = np.arange(1, len(study.modes.icc) + 1)
    shifts = (-0.15, 0.15) if len(study.correlations) > 1 else (0,)
    for shift, (kind, rated) in zip(shifts, study.correlations.items(), strict=True):
        axes.vlines(numbers + shift, rated.lower, rated.upper, color=SCATTER_COLOURS[kind], linewidth=1)
        axes.plot(numbers + shift, rated.icc, "o", color=SCATTER_COLOURS[kind], markersize=4, label=kind)
    axes.plot(
        numbers + shifts[0], study.modes.consistency, "_", color=INK, markersize=8, label="without bias"
    )
    lowest = min(rated.lower.min() for rated in study.correlations.values())
    axes.set_ylim(np.clip(lowest, -1, 0) - 0.35, 1.03)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.legend(loc="lower left", frameon=False, fontsize=8, ncols=3, handletextpad=0.1, columnspacing=0.8)
