"""Figures that show whether a model is sound."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_shapemodel.base.arrays import Ints
from napari_shapemodel.figures.palette import GREY, INK, PALETTE
from napari_shapemodel.figures.style import new_figure, style_axes, with_unit
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.stats.validation import Validation

_MOST_BOXES = 30
_MOST_FLIERS = 100
_MODES = "Number of modes"


def error_boxes(validations: Sequence[Validation]) -> Figure:
    """One box plot a method, on one scale: the left-out shapes' errors against model size.

    Whiskers reach at most 1.5 interquartile ranges. A dotted line marks the suggested size.
    """
    figure = new_figure(1 + 4 * len(validations), 3.6)
    panels = figure.subplots(1, len(validations), sharex=True, sharey=True, squeeze=False)[0]
    shown = _shown_sizes(validations)
    step = ceil(len(shown) / _MOST_BOXES)
    for axes, validation in zip(panels, validations, strict=True):
        y_label = with_unit("RMS point error", validation.unit) if axes is panels[0] else ""
        style_axes(axes, "", y_label, METHODS[validation.method])
        sizes, colour = shown[: validation.errors.shape[1] : step], _colour(validation)
        boxes = boxplot_stats(validation.distances[:, sizes], whis=1.5)
        for box in boxes:
            box["fliers"] = np.sort(box["fliers"])[:: -1 - len(box["fliers"]) // _MOST_FLIERS]
        line = {"color": colour, "linewidth": 0.8}
        axes.bxp(
            boxes,
            sizes,
            widths=0.65 * step,
            manage_ticks=False,
            patch_artist=True,
            showcaps=False,
            boxprops={"facecolor": colour + "70", "edgecolor": colour, "linewidth": 0.8},
            whiskerprops=line,
            medianprops={"color": INK, "linewidth": 1.0},
            flierprops={"marker": ".", "markersize": 3, "markerfacecolor": colour, "markeredgewidth": 0},
        )
        axes.axvline(validation.suggested, color=GREY, linestyle=":", zorder=0)
    _count_modes(panels[0], -0.7 * step, shown[-1] + 0.7 * step)
    figure.supxlabel(_MODES, fontsize=10)
    return figure


def quality_curves(validations: Sequence[Validation], stacked: bool = False) -> Figure:
    """Generalisation, compactness and specificity against model size, side by side or `stacked`."""
    figure = new_figure(4, 7) if stacked else new_figure(10, 3.2)
    panels = figure.subplots(*((3, 1) if stacked else (1, 3)), sharex=True)
    unit, shown = validations[0].unit, _shown_sizes(validations)
    style_axes(panels[0], "", with_unit("Mean error", unit), "Generalisation")
    style_axes(panels[1], "", "Variance (%)", "Compactness")
    style_axes(panels[2], "", with_unit("Distance", unit), "Specificity")
    for validation, dashes in zip(validations, ("-", "--", "-.", ":"), strict=False):
        curves = validation.distances.mean(axis=0), 100 * validation.compactness, validation.specificity
        for axes, curve in zip(panels, curves, strict=True):
            label = METHODS[validation.method]
            axes.plot(curve[: len(shown)], dashes, color=_colour(validation), label=label)
    panels[0].legend(frameon=False, fontsize=9)
    for axes in panels:
        _count_modes(axes, 0, shown[-1])
    figure.supxlabel(_MODES, fontsize=10)
    return figure


def _shown_sizes(validations: Sequence[Validation]) -> Ints:
    """All sizes, unless the far end would squeeze the part that matters."""
    enough = max(_MOST_BOXES, 2 * max(validation.suggested for validation in validations))
    return np.arange(min(enough, max(validation.errors.shape[1] for validation in validations)))


def _colour(validation: Validation) -> str:
    return PALETTE[list(METHODS).index(validation.method)]


def _count_modes(axes: Axes, low: float, high: float) -> None:
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlim(low, high)
    axes.set_ylim(bottom=0)
