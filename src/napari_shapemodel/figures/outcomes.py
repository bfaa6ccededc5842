"""The figures of `associate`, `classify` and `two_blocks`."""

from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from napari_shapemodel.base.text import cell_text
from napari_shapemodel.figures.palette import BLUE, GREY, PALETTE
from napari_shapemodel.figures.style import new_figure, shortened, style_axes
from napari_shapemodel.stats.association import ALPHA, CONTINUOUS, Association
from napari_shapemodel.stats.classification import Classification
from napari_shapemodel.stats.partial_least_squares import TwoBlocks

MOST_ROWS = 40
_MOST_DOTS = 5_000
_MOST_LOADINGS = 16


def forest_figure(result: Association, numbers: bool = True) -> Figure:
    """Each estimate with its limits, filled where q < 0.05. Of very many, those with the lowest p."""
    table = result.table.dropna().nsmallest(MOST_ROWS, "p").sort_index()
    figure = new_figure(7 if numbers else 4, 1.1 + 0.27 * len(table))
    is_ratio, rows = result.kind != CONTINUOUS, np.arange(len(table))
    label = "Odds ratio for one SD" if is_ratio else f"Change in {shortened(result.outcome)} for one SD"
    title = f"The {MOST_ROWS} with the lowest p" if result.table.p.count() > MOST_ROWS else ""
    axes = style_axes(figure.subplots(), label, title=title)
    axes.axvline(int(is_ratio), color=GREY, linewidth=0.8)
    axes.hlines(rows, table.lower, table.upper, color=BLUE, linewidth=1.4)
    for chosen, face in ((table.q < ALPHA, BLUE), (table.q >= ALPHA, "white")):
        axes.plot(table.estimate[chosen], rows[chosen], "s", color=BLUE, markerfacecolor=face, markersize=5)
    axes.set_yticks(rows, [shortened(name, 24) for name in table.predictor])
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    if is_ratio:
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=_ratio_ticks(*axes.get_xlim()), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:.3g}"))
    if numbers:
        cells = table[["estimate", "lower", "upper", "q"]].to_numpy().tolist()
        beside = axes.secondary_yaxis("right")
        beside.set_yticks(rows, [_worded(*row) for row in cells], fontsize=9)
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)
    return figure


def _ratio_ticks(low: float, high: float) -> Locator:
    if high / low < 5:
        return MaxNLocator(5, steps=[1, 2, 5, 10])
    return LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,), numticks=7)


def _worded(estimate: float, lower: float, upper: float, q: float) -> str:
    """With the decimals that give the interval's width two digits."""
    decimals = int(np.clip(1 - np.floor(np.log10(upper - lower)), 2 * (upper < 100), 8))
    values = (
        f"{value:z.{decimals}f}" if abs(value) < 1e6 else cell_text(value)
        for value in (estimate, lower, upper)
    )
    return "{} ({} to {}), ".format(*values) + ("q < 0.001" if q < 0.001 else f"q = {q:.3f}")


def roc_figure(result: Classification) -> Figure:
    """The ROC curves of the left-out specimens: with and without shape, or of each group against the rest."""
    figure = new_figure(4.5, 4.5)
    axes = style_axes(figure.subplots(), "1 − specificity", "Sensitivity")
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    curves, labels = result.roc, result.groups.labels
    if len(labels) == 2:
        for name, rule in result.rules.items():
            own = curves[curves.predictors == name]
            axes.plot(own.false_positive_rate, own.sensitivity, label=f"{name}: AUC {rule.auc.value:.2f}")
    else:
        for label in labels:
            own = curves[(curves.predictors == next(iter(result.rules))) & (curves.group == label)]
            axes.plot(own.false_positive_rate, own.sensitivity, label=shortened(label))
    if len(labels) <= len(PALETTE):
        axes.legend(handles=axes.lines[1:], loc="lower right", frameon=False, fontsize=8, handlelength=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return figure


def variates_figure(result: Classification) -> Figure:
    """The groups on the first two canonical variates, or two groups on their left-out scores."""
    figure = new_figure(5.5, 4)
    axes, labels, codes = figure.subplots(), result.groups.labels, result.groups.codes
    if len(labels) == 2 or result.variates.shape[1] == 1:
        scores = result.validated.scores[1] if len(labels) == 2 else result.variates[:, 0]
        style_axes(axes, "Discriminant score when left out (SD)" if len(labels) == 2 else "CV 1", "Specimens")
        edges = np.histogram_bin_edges(scores, int(np.clip(np.sqrt(len(scores)) * 1.5, 8, 60))).tolist()
        counts = (np.histogram(scores[codes == group], edges)[0] for group in range(len(labels)))
        drawn: list[Artist] = [axes.stairs(each, edges, fill=True, alpha=0.55) for each in counts]
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    else:
        percents = result.canonical.percent
        style_axes(axes, f"CV 1 ({percents[0]:.0f}%)", f"CV 2 ({percents[1]:.0f}%)")
        step, drawn = 1 + len(codes) // _MOST_DOTS, []
        for group, marker in zip(range(len(labels)), cycle("os^vD")):
            drawn += axes.plot(
                *result.variates[codes == group][::step, :2].T, marker, markersize=3.5, alpha=0.8
            )
        axes.set_aspect("equal", adjustable="datalim")
    if len(labels) <= 2 * len(PALETTE):
        names = [shortened(f"{result.column} {label}" if label.isdigit() else label, 16) for label in labels]
        figure.legend(
            drawn, names, loc="outside upper center", ncols=4, frameon=False, fontsize=8, handlelength=1
        )
    return figure


def block_scores_figure(result: TwoBlocks, axis: int = 0) -> Figure:
    """The two blocks' scores on one pair of axes."""
    figure = new_figure(4.5, 4)
    names = (f"{shortened(block.name)} (SD)" for block in result.blocks)
    axes = style_axes(figure.subplots(), *names)
    axes.set_title(f"Axis {axis + 1}: r = {result.table.r[axis]:.2f}", fontsize=10)
    scores = result.scores[:, :, axis]
    shown = (scores / scores.std(axis=1, ddof=1, keepdims=True))[:, :: 1 + scores.shape[1] // _MOST_DOTS]
    axes.plot(*shown, "o", markersize=4, markeredgewidth=0)
    return figure


def loadings_figure(result: TwoBlocks, axis: int = 0) -> Figure:
    """The heaviest columns of a table on one axis."""
    weights = result.vectors[1][axis]
    heaviest = np.argsort(-np.abs(weights))[:_MOST_LOADINGS]
    figure = new_figure(4.5, 1 + 0.25 * len(heaviest))
    axes = style_axes(figure.subplots(), f"Weight on axis {axis + 1}")
    names = [shortened(result.blocks[1].columns[column], 24) for column in heaviest]
    axes.barh(np.arange(len(names)), weights[heaviest], tick_label=names)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.invert_yaxis()
    return figure
