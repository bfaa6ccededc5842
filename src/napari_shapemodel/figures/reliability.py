"""Bland-Altman plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_shapemodel.figures.palette import BLUE, GREY, INK, VERMILION
from napari_shapemodel.figures.panels import measurement_panels
from napari_shapemodel.figures.style import style_axes
from napari_shapemodel.stats.reliability import Comparison, Reliability


def bland_altman_figure(
    result: Reliability, comparison: Comparison, which: Sequence[int] | None = None
) -> Figure:
    """A plot for each of the measurements `which`; by default, those that could be compared."""
    figure, panels = measurement_panels(comparison.rated if which is None else which)
    for at, axes in panels.items():
        unit = f" ({result.units[at]})" if result.units[at] else ""
        style_axes(axes, f"Mean of the two{unit}", f"Difference{unit}", result.names[at][:40])
        _draw(axes, comparison, at)
    figure.suptitle(comparison.title[:70], fontsize=10)
    return figure


def bland_altman_figures(result: Reliability) -> dict[str, Figure]:
    """A figure for each kind of comparison, by the stem of its file."""
    return {f"bland_altman_{each.kind}": bland_altman_figure(result, each) for each in result.overall}


def _draw(axes: Axes, comparison: Comparison, at: int) -> None:
    figures = {name: float(values[at]) for name, values in comparison.figures.items()}
    many = len(comparison.means) > 100
    style: dict[str, Any] = {
        "markersize": 2.5 if many else 5,
        "alpha": 0.6 if many else 1,
        "markeredgewidth": 0,
    }
    axes.plot(
        comparison.means[:, at], comparison.differences[:, at], "o", color=BLUE, rasterized=many, **style
    )
    axes.axhline(0, color=GREY, linewidth=0.6)
    if np.isfinite(figures["bias_lower"]):
        axes.axhspan(figures["bias_lower"], figures["bias_upper"], color=GREY, alpha=0.2, linewidth=0)
    for name, colour, dashes in [
        ("bias", INK, "-"),
        ("loa_lower", VERMILION, "--"),
        ("loa_upper", VERMILION, "--"),
    ]:
        if np.isfinite(height := figures[name]):
            axes.axhline(height, color=colour, linestyle=dashes, linewidth=1)
            place: dict[str, Any] = {
                "xycoords": axes.get_yaxis_transform(),
                "textcoords": "offset points",
                "va": "center",
            }
            axes.annotate(f"{height:z.3g}".replace("-", "−"), (1, height), (3, 0), fontsize=8, **place)
