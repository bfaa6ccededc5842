"""The figure of a Procrustes ANOVA: group means and fitted trends."""

from itertools import cycle
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from napari_shapemodel.figures.modes import views
from napari_shapemodel.figures.palette import GREY, PALETTE
from napari_shapemodel.figures.style import draw_shape, new_figure, shape_axes, shortened
from napari_shapemodel.stats.procrustes_anova import Effect


def effects_figure(effects: list[Effect], factor: float = 1.0) -> Figure:
    """Each variable's group means, or the two ends of its trend, with differences enlarged by `factor`."""
    figure = new_figure(4 * len(effects), 4.5)
    for axes, effect in zip(figure.subplots(1, len(effects), squeeze=False)[0], effects, strict=True):
        draw_effect(axes, effect, factor)
    return figure


def draw_effect(axes: Axes, effect: Effect, factor: float = 1.0) -> None:
    """One panel of `effects_figure`."""
    shape_axes(axes, effect.frame)
    shapes, alone = views(effect.magnified(factor), effect.mean), effect.scheme.isolated
    for shape, colour in zip(shapes, cycle(PALETTE)):
        draw_shape(axes, shape, effect.scheme, colour)
    tracks = shapes[:, :, alone].reshape(len(shapes), -1, 2).swapaxes(0, 1)
    axes.add_collection(LineCollection(list(tracks), colors=GREY, linewidths=0.6, zorder=0))
    axes.set_title(title_of(effect, factor), fontsize=10)
    if len(shapes) <= len(PALETTE):
        handles = [Line2D([], [], color=colour) for colour in PALETTE[: len(shapes)]]
        labels = [shortened(label) for label in effect.labels]
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
        axes.legend(handles, labels, ncols=2, frameon=False, fontsize=8, handlelength=1, **place)


def title_of(effect: Effect, factor: float) -> str:
    """Its name and any enlargement, in lines that fit over one panel."""
    return fill(shortened(effect.name, 80) + f", differences × {factor:g}" * (factor != 1), 45)
