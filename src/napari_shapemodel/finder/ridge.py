"""Ridge regression, together with its cross-validation at little extra cost."""

from itertools import pairwise

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.finder.kernels import Singles


def ridge(features: Singles, targets: Floats, bounds: Ints, penalty: float) -> tuple[Singles, Singles]:
    """Fit all rows, and all rows but each fold's.

    Parameters
    ----------
    features : (n_rows, n_features)
        Centred in place.
    targets : (n_rows, n_targets)
    bounds : (n_folds + 1,)
        The row at which each fold starts, and n_rows.
    penalty
        In units of the average feature's sum of squares.

    Returns
    -------
    weights : (n_folds + 1, n_features + 1, n_targets)
        The last set is fitted to all rows. The last row of a set is its constant.
    residuals : (n_rows, n_targets)
        Each from the fit that left out its fold; from the whole fit where one fold holds every row.
    """
    from scipy.linalg.lapack import sposv

    centre, average = features.mean(axis=0), targets.mean(axis=0)
    features -= centre
    centred = (targets - average).astype(np.float32)
    folds = [slice(*pair) for pair in pairwise(bounds)]
    grams = [features[fold].T @ features[fold] for fold in folds]
    moments = [features[fold].T @ centred[fold] for fold in folds]
    gram, moment = sum(grams[1:], grams[0].copy()), sum(moments[1:], moments[0])
    gram[np.diag_indices(len(gram))] += penalty * np.trace(gram) / len(gram) + 1

    def solve(gram: Singles, moment: Singles, shift: Singles, offset: Singles) -> Singles:
        slope = sposv(gram.T, moment, lower=True)[1]
        return np.vstack([slope, offset - shift @ slope], dtype=np.float32)

    whole = solve(gram, moment, np.zeros_like(centre), np.zeros_like(centred[0]))
    fits = []
    for fold, own_gram, own_moment in zip(folds, grams, moments, strict=True):
        count = len(features) - len(features[fold])
        if count in (0, len(features)):
            fits.append(whole)
            continue
        # Centre on the other rows alone: the mean of all rows would give away the fold's own.
        shift, offset = -features[fold].sum(axis=0) / count, -centred[fold].sum(axis=0) / count
        own_gram += np.outer(count * shift, shift)
        fits.append(
            solve(gram - own_gram, moment - own_moment - np.outer(count * shift, offset), shift, offset)
        )
    fitted = np.concatenate(
        [features[fold] @ fit[:-1] + fit[-1] for fold, fit in zip(folds, fits, strict=True)]
    )
    weights = np.array([*fits, whole])
    weights[:, -1] += average - centre @ weights[:, :-1]
    return weights, centred - fitted
