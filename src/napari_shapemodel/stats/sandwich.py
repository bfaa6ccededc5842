"""Standard errors that hold for correlated specimens and unequal spread, also with few subjects.

statsmodels has the plain sandwich, whose tests reject too often unless the subjects are many and alike. This
is the bias-reduced one (CR2) of Bell and McCaffrey (2002), with their Satterthwaite degrees of freedom.
"""

from math import inf

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints


def sandwich(
    design: Floats, residuals: Floats, subjects: Ints, corrected: bool = True
) -> tuple[float, float]:
    """The standard error of the last coefficient, and its degrees of freedom.

    Each row of the (n_rows, n_columns) `design` and each residual is divided by the row's SD under the model.
    """
    basis, triangle = np.linalg.qr(design)
    weights = basis[:, -1] / triangle[-1, -1]  # the coefficient is this combination of the rows
    if corrected:
        weights = _bias_reduced(weights, basis, subjects)
    error = float(np.linalg.norm(np.bincount(subjects, weights * residuals)))
    return error, _satterthwaite(weights, basis, subjects) if corrected else inf


def _bias_reduced(weights: Floats, basis: Floats, subjects: Ints) -> Floats:
    """Multiply each subject's weights by (I - H)^(-1/2), where H is its own block of the hat matrix."""
    order, sizes = np.argsort(subjects, kind="stable"), np.bincount(subjects)
    starts, reduced = np.cumsum(sizes) - sizes, weights.copy()
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        if size == 1:
            axes, roots = np.ones((len(rows), 1, 1)), np.linalg.norm(basis[rows], axis=2)
        else:
            axes, roots, _ = np.linalg.svd(basis[rows], full_matrices=False)
        free = 1 - roots**2
        # A subject that alone decides a coefficient leaves no residual in that direction.
        factors = np.where(free > 1e-9, free, inf) ** -0.5
        along = np.einsum("grk,gr->gk", axes, weights[rows])
        reduced[rows] += np.einsum("grk,gk->gr", axes, (factors - 1) * along)
    return reduced


def _satterthwaite(weights: Floats, basis: Floats, subjects: Ints) -> float:
    """tr(C)² / tr(C²), where the subjects' weighted residuals covary as C = diag(own) - shared shared'."""
    own = np.bincount(subjects, weights**2)
    shared = np.column_stack([np.bincount(subjects, weights * column) for column in basis.T])
    lost = np.vecdot(shared, shared)
    trace_of_square = own @ own - 2 * own @ lost + ((shared.T @ shared) ** 2).sum()
    return float((own.sum() - lost.sum()) ** 2 / trace_of_square)
