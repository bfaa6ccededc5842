"""The shapes that go with a low and a high value of a score, for drawing."""

from collections.abc import Sequence

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.shapes.alignment import Alignment
from napari_shapemodel.stats.cases import Cases
from napari_shapemodel.stats.procrustes_anova import Effect

DRAWN_SDS = 2.0


def shape_trends(
    cases: Cases,
    aligned: Alignment,
    aligned_rows: Ints,
    names: Sequence[str],
    scores: Floats,
    labels: Sequence[str] = ("low", "high"),
) -> list[Effect]:
    """Regress shape on each of the (n_specimens, n_scores) `scores`, with the covariates held fixed.

    The shapes of `aligned` are the specimens at `aligned_rows`. A score that is NaN counts as average.
    The SD is that of what the covariates leave of a score.
    """
    shapes = aligned.shapes
    own = np.ma.masked_invalid(scores[cases.rows])
    left = cases.adjusted((own - own.mean(axis=0)).filled(0))
    # The whole SD of a score that is mostly its covariates would reach far beyond any shape that was seen.
    spread = np.sqrt(np.vecdot(left.T, left.T) / (own.count(axis=0) - 1).clip(1))
    standard = np.zeros(scores.shape)
    standard[cases.rows] = left / spread.clip(1e-300)
    standard = standard[aligned_rows] - standard[aligned_rows].mean(axis=0)
    tangent = shapes.scheme.drop_derived(aligned.tangent)
    slopes = np.tensordot(standard / np.vecdot(standard.T, standard.T).clip(1e-300), tangent, axes=(0, 0))
    ends = tangent.mean(axis=0) + np.multiply.outer([-DRAWN_SDS, DRAWN_SDS], slopes).swapaxes(0, 1)
    drawn = shapes.scheme.add_derived(aligned.space.shapes(ends))
    captions = (f"{labels[0]} (−{DRAWN_SDS:g} SD)", f"{labels[1]} (+{DRAWN_SDS:g} SD)")
    return [
        Effect(name, True, captions, pair, aligned.mean, shapes.scheme, shapes.frame)
        for name, pair in zip(names, drawn, strict=True)
    ]
