"""The figure of quality control."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.palette import SKY, VERMILION
from napari_shapemodel.figures.style import new_figure, style_axes
from napari_shapemodel.quality.check import Quality

_MOST_LABELS = 5


def misfit_figure(quality: Quality) -> Figure:
    """Each specimen's misfit against that of its worst point. The worst findings show their rank."""
    figure = new_figure(5.5, 4)
    axes = style_axes(figure.subplots(), "Misfit of the shape (× usual)", "Worst point (× usual)")
    positions, flagged = quality.extremes, quality.flagged
    axes.loglog(*positions[~flagged].T, "o", color=SKY, markersize=3.5, rasterized=len(positions) > 2000)
    if flagged.any():
        axes.loglog(*positions[flagged].T, "X", color=VERMILION, markersize=6, label="likely mistake")
        axes.legend(loc="lower right", fontsize=8, frameon=False, handletextpad=0)
    labelled: list[Floats] = []
    reach = 0.08 * np.log(np.nanmax(positions, axis=0) / np.nanmin(positions, axis=0))
    for rank in np.flatnonzero(flagged[quality.ranking])[:_MOST_LABELS]:
        index = quality.ranking[rank]
        place = np.log(positions[index])
        if all((np.abs(place - other) > reach * [3, 1]).any() for other in labelled):
            labelled.append(place)
            name = str(rank + 1)
            axes.annotate(name, positions[index], (-5, 2), textcoords="offset points", ha="right", fontsize=8)
    for axis, values in zip((axes.xaxis, axes.yaxis), positions.T, strict=True):
        narrow = np.nanmax(values) < 8 * np.nanmin(values)
        axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if narrow else (1, 2, 5), numticks=20))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    return figure
