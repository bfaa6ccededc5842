"""The figures of groups, allometry, asymmetry and change over time: a chart beside the shapes."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.effects import draw_effect, effects_figure
from napari_shapemodel.figures.palette import GREY, INK, PALETTE
from napari_shapemodel.figures.style import new_figure, shortened, style_axes
from napari_shapemodel.stats.allometry import Allometry
from napari_shapemodel.stats.asymmetry import Asymmetry
from napari_shapemodel.stats.change import Change
from napari_shapemodel.stats.groups import GroupComparison
from napari_shapemodel.stats.procrustes_anova import Anova, Effect

_MOST_COURSES = 300
_LONGEST_LABEL = 16


def groups_figure(result: GroupComparison, factor: float | None = 1.0) -> Figure:
    """Each group's spread and, unless `factor` is None, its mean with the differences enlarged by that."""
    figure, axes = _beside(result.effect, factor, shortened(result.effect.name), "Distance from fitted shape")
    _strips(axes, result.distances, result.effect.labels)
    return figure


def allometry_figure(result: Allometry, factor: float | None = 1.0) -> Figure:
    """Regression scores with each group's line and, unless `factor` is None, the two ends of the trend."""
    figure, axes = _beside(result.effect, factor, shortened(result.effect.name), "Regression score")
    slope = float(np.linalg.norm(result.effect.scheme.drop_derived(result.slope)))
    levels = np.unique(result.groups).tolist()
    for level, colour in zip(levels, cycle(PALETTE)):
        values, scores = result.values[result.groups == level], result.scores[result.groups == level]
        _dots(axes, values, scores, colour, len(result.values))
        ends = np.array([values.min(), values.max()])
        axes.plot(ends, scores.mean() + slope * (ends - values.mean()), color=colour, zorder=3, gid="mean")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    _legend(axes, levels)
    return figure


def asymmetry_figure(result: Asymmetry, factor: float | None = 1.0) -> Figure:
    """Each subject's indices and, unless `factor` is None, the means of the two sides."""
    figure, axes = _beside(result.effect, factor, "", "Distance between sides")
    table, names = result.table, ("overall", "fluctuating")
    _strips(axes, [table[name].to_numpy() for name in names], names, (GREY,))
    return figure


def change_figure(result: Change, factor: float | None = 1.0) -> Figure:
    """Each structure's course, each group's mean slope and, unless `factor` is None, the changed shapes."""
    figure, axes = _beside(
        result.effect, factor, f"{shortened(result.time, 20)} since first visit", "Change in shape"
    )
    step = -(-(int(result.courses["series"].max()) + 1) // _MOST_COURSES)
    levels = result.groups["group"].tolist()
    for level, slope, colour in zip(levels, result.groups["along_mean"], cycle(PALETTE)):
        own = result.courses[result.courses["group"] == level]
        shown = own[own["series"].rank(method="dense") % step == 0]
        points = shown[["time", "along_mean"]].to_numpy()
        broken = np.insert(points, np.flatnonzero(np.diff(shown["series"])) + 1, np.nan, axis=0)
        axes.plot(*broken.T, color=colour, linewidth=0.6, alpha=0.4)
        ends = np.array([0, own["time"].max()])
        axes.plot(ends, slope * ends, color=colour, linewidth=2.5, zorder=3, gid="mean")
    _legend(axes, levels)
    return figure


def _beside(effect: Effect, factor: float | None, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = new_figure(5 if factor is None else 9, 4.2)
    panels = figure.subplots(1, 1 if factor is None else 2, squeeze=False)[0]
    if factor is not None:
        draw_effect(panels[1], effect, factor)
    return figure, style_axes(panels[0], x_label, y_label)


def _dots(axes: Axes, x: Floats, y: Floats, colour: str, n_in_all: int) -> None:
    size = float(np.clip(40 / np.sqrt(n_in_all), 1, 5))
    axes.plot(
        x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=0.7, rasterized=n_in_all > 5000
    )


def _strips(
    axes: Axes, samples: Sequence[Floats], labels: Sequence[str], colours: Sequence[str] = PALETTE
) -> None:
    """A column of dots for each sample, with a bar at its mean."""
    rng, total = np.random.default_rng(0), sum(map(len, samples))
    for place, (values, colour) in enumerate(zip(samples, cycle(colours))):
        _dots(axes, place + rng.uniform(-0.2, 0.2, len(values)), values, colour, total)
        axes.plot([place - 0.3, place + 0.3], [values.mean()] * 2, color=INK, linewidth=1.5)
    short = [shortened(label, _LONGEST_LABEL) for label in labels]
    crowded = len(short) * max(map(len, short)) > 30
    axes.set_xticks(range(len(short)), short, rotation=45 * crowded, ha="right" if crowded else "center")
    axes.set_xlim(-0.6, len(short) - 0.4)
    axes.set_ylim(bottom=0)


def _legend(axes: Axes, levels: Sequence[str]) -> None:
    if 1 < len(levels) <= len(PALETTE):
        lines = [line for line in axes.lines if line.get_gid() == "mean"]
        labels = [shortened(level, _LONGEST_LABEL) for level in levels]
        axes.legend(lines, labels, frameon=False, fontsize=8, loc="upper left", handlelength=1)


def figure_of(
    result: Anova | GroupComparison | Allometry | Asymmetry | Change, factor: float
) -> Figure | None:
    """The figure of any test of shape; None for an ANOVA of the subjects alone."""
    match result:
        case GroupComparison():
            return groups_figure(result, factor)
        case Allometry():
            return allometry_figure(result, factor)
        case Asymmetry():
            return asymmetry_figure(result, factor)
        case Change():
            return change_figure(result, factor)
    return effects_figure(list(result.effects.values()), factor) if result.effects else None
