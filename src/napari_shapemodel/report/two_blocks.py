"""The report's chapter on two blocks."""

from napari_shapemodel.figures.effects import effects_figure
from napari_shapemodel.figures.outcomes import block_scores_figure, loadings_figure
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.stats.partial_least_squares import TwoBlocks

_PLS = (
    "Rohlf FJ, Corti M (2000). Use of two-block partial least-squares to study covariation in shape. "
    "Systematic Biology 49, 740–753."
)


def chapter(result: TwoBlocks) -> Chapter:
    """The pairs of axes, and the scores, shapes and loadings of the first."""
    plates = [
        Plate("block_scores", block_scores_figure(result), "The blocks' scores on the first pair of axes."),
        Plate("block_shapes", effects_figure(result.effects()), "The shapes along the first pair of axes."),
    ]
    if result.loadings is not None:
        plates.append(
            Plate("block_loadings", loadings_figure(result), "The columns' weights on the first axis.")
        )
    table = Table("Pairs of axes. Percent is of the squared covariance.", result.table, shown=5)
    first, second = result.blocks
    treated = "each column in SD" if second.columns else "each aligned by itself"
    removed = (
        f", after removing {', '.join(result.cases.adjusted_for)} from both" if result.cases.terms else ""
    )
    methods = [
        f"Two-block partial least squares (Rohlf and Corti 2000) related {first.name} to {second.name}, "
        f"{treated}{removed}.",
        f"Their RV coefficient was tested by {result.permutations:,} permutations of whole subjects.",
    ]
    return Chapter("Two blocks", [result.summary], plates, [table], methods, [_PLS])
