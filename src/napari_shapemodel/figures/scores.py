"""Charts of a model's variances and scores."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.palette import BLUE, GREY, ORANGE, PALETTE, SKY
from napari_shapemodel.figures.style import new_figure, style_axes
from napari_shapemodel.models.deformation import score_points
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.shapes.spellings import unified

_MOST_BARS = 20
_MARKERS = "osD^vP"


def scree_figure(model: ShapeModel) -> Figure:
    """The leading modes' shares of the variance, and their running total."""
    figure = new_figure()
    axes = style_axes(figure.subplots(), "Mode", "Variance (%)")
    shares = 100 * model.variance_share[:_MOST_BARS]
    numbers = np.arange(1, len(shares) + 1)
    axes.bar(numbers, shares, color=SKY, label="each")
    axes.plot(numbers, shares.cumsum(), "o-", color=ORANGE, markersize=3, label="total")
    axes.set_ylim(0, 103)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(frameon=False, loc="center right", fontsize=9)
    return figure


def score_figure(
    model: ShapeModel,
    scores: Floats,
    x_mode: int | None = 0,
    y_mode: int = 1,
    colour_by: tuple[str, NDArray[Any]] | None = None,
) -> Figure:
    """Specimens by two of their scores, coloured by a covariate's name and values."""
    figure = new_figure()
    x_label = "Specimen" if x_mode is None else f"Mode {x_mode + 1} (SD)"
    axes = style_axes(figure.subplots(), x_label, f"Mode {y_mode + 1} (SD)")
    axes.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    if x_mode is not None:
        axes.axvline(0, color=GREY, linewidth=0.5, zorder=0)
    points = score_points(model, scores, x_mode, y_mode)
    size = float(np.clip(50 / np.sqrt(len(points)), 2, 6))
    style: dict[str, Any] = {"linestyle": "", "markersize": size, "markeredgewidth": 0}
    if colour_by is None:
        axes.plot(*points.T, marker="o", color=SKY if len(points) < 500 else BLUE, **style)
        return figure
    name, values = colour_by[0], unified(colour_by[1])
    numeric = values.dtype.kind == "f"
    absent = np.isnan(values) if numeric else values == ""
    axes.plot(*points[absent].T, marker="X", color=GREY, **style)
    groups, counts = np.unique(values[~absent], return_counts=True)
    if numeric and len(groups) > 4:
        x, y = points[~absent].T
        dots = axes.scatter(x, y, c=values[~absent], s=size**2, cmap="viridis", linewidths=0)
        figure.colorbar(dots, label=name).ax.tick_params(labelsize=9)
        return figure
    named = np.sort(groups[np.argsort(-counts, kind="stable")[: len(_MARKERS)]])
    members = [values == group for group in named]
    labels = [f"{group:g}" if numeric else str(group)[:16] for group in named]
    handles = [
        axes.plot(*points[member].T, marker=marker, color=colour, **style)[0]
        for member, marker, colour in zip(members, _MARKERS, PALETTE, strict=False)
    ]
    if len(named) < len(groups):
        others = ~absent & ~np.isin(values, named)
        handles += axes.plot(*points[others].T, marker="o", color=GREY, zorder=1, **style)
        labels.append("others")
    if handles:
        figure.legend(
            handles, labels, title=name, loc="outside right upper", frameon=False, fontsize=9, handletextpad=0
        )
    return figure
