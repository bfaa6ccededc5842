"""Measurements by group."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from napari_shapemodel.figures.palette import INK, PALETTE
from napari_shapemodel.figures.panels import measurement_panels
from napari_shapemodel.figures.style import style_axes
from napari_shapemodel.stats.measurement_groups import MeasurementGroups
from napari_shapemodel.stats.rounding import p_text


def groups_figure(result: MeasurementGroups, which: Sequence[int] | None = None) -> Figure:
    """Each specimen's value, and each group's mean and SD, for the measurements `which` or all."""
    shown = np.flatnonzero(result.counts.any(axis=0)).tolist() if which is None else which
    figure, panels = measurement_panels(shown)
    places, many = np.arange(len(result.groups)), len(result.values) > 200
    jitter = np.random.default_rng(0).uniform(-0.25, 0.1, len(result.values))
    colours = np.take(PALETTE, result.group_of, mode="wrap")
    crowded = len(places) > 4
    labels = [fill(name, 30 if crowded else 12, max_lines=3, placeholder="…") for name in result.groups]
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if crowded else {}
    for at, axes in panels.items():
        test = f", p {p_text(result.p[at], '= ')}" if np.isfinite(result.p[at]) else ""
        style_axes(
            axes, result.by[:40], result.units[at].replace("°", "degrees"), result.names[at][:30] + test
        )
        style: dict[str, Any] = {
            "s": 6 if many else 22,
            "alpha": 0.6 if many else 1,
            "linewidths": 0,
            "rasterized": many,
        }
        axes.scatter(result.group_of + jitter, result.values[:, at], c=colours, **style)
        means, sds = result.means[:, at], result.sds[:, at]
        axes.vlines(places + 0.25, means - sds, means + sds, color=INK, linewidth=1)
        axes.plot(places + 0.25, means, "o", color=INK, markersize=4)
        axes.set_xticks(places, labels, **slanted)
        axes.set_xlim(-0.6, len(places) - 0.4)
    return figure
