"""Intraclass correlations for single ratings (Shrout and Fleiss 1979; McGraw and Wong 1996)."""

from typing import NamedTuple

import numpy as np

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.groups import group_means, observer_effects


class IntraclassCorrelation(NamedTuple):
    """Each array has one entry a measure."""

    icc: Floats
    """Absolute agreement, ICC(2,1): the share of the variance that is due to the images."""
    lower: Floats
    upper: Floats
    """The 95% confidence limits of `icc`."""
    consistency: Floats
    """ICC(3,1): the same once each rater's constant bias is removed."""


def icc(values: Floats, images: Ints, raters: Ints) -> IntraclassCorrelation:
    """The repeatability of (n_ratings, n_measures) `values`. Not every rater need rate every image."""
    from scipy.special import fdtri

    count, n_images, n_raters = len(values), images.max() + 1, raters.max() + 1
    _, residuals, freedom = observer_effects(values, images, raters)
    left = (residuals**2).sum(axis=0)
    error = left / freedom + 1e-30 * values.var(axis=0) + 1e-150

    def adjusted(other: Ints, df: int) -> Floats:
        return np.asarray((((values - group_means(values, other)[other]) ** 2).sum(axis=0) - left) / df)

    # In a complete design, k is the number of raters and n that of images.
    rater_df = max(n_raters - 1, 1)
    k, n = (count - n_raters) / (n_images - 1), (count - n_images) / rater_df
    of_images = adjusted(raters, n_images - 1)
    of_raters = adjusted(images, rater_df).clip(0) if n_raters > 1 else error
    unwanted = k * (of_raters - error) / n + (k - 1) * error
    icc = (of_images - error) / (of_images + unwanted)
    share = icc.clip(0, 1 - 1e-12)
    bias_part = k * share / n * of_raters
    error_part = (1 - share + k * share * (n - 1) / n) * error
    mixed_df = (bias_part + error_part) ** 2 / (bias_part**2 / rater_df + error_part**2 / freedom)
    low, high = (
        of_images / fdtri(n_images - 1, mixed_df, 0.975),
        of_images * fdtri(mixed_df, n_images - 1, 0.975),
    )
    return IntraclassCorrelation(
        icc,
        (low - error) / (low + unwanted),
        (high - error) / (high + unwanted),
        (of_images - error) / (of_images + (k - 1) * error),
    )
