"""Angles and lengths of the data."""

from typing import TYPE_CHECKING, Any

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.measurements.evaluation import Definitions, Measured, evaluate
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.workflow.dataset import Data, Dataset

if TYPE_CHECKING:
    from pandas import DataFrame


def measure(shapes: Data, measurements: Definitions = None, **options: Any) -> "DataFrame":
    """Measure angles, lengths, areas and ratios.

    Lengths are calibrated, pixels are made square, and left sides are mirrored, so that a sign means the
    same on both sides.

    Parameters
    ----------
    shapes : Landmarks, Dataset or array_like
        Each shape of a set is measured, or each specimen of a dataset, in which repeats are averaged.
    measurements : list of str, optional
        Definitions such as "SNA = angle(S, N, A)", or names of the scheme's own. By default, all of those.
    **options
        Those of `Dataset.of`, which make a dataset of the shapes.

    Returns
    -------
    DataFrame
        A row a shape, under its id, and a column a measurement. A value is NaN if it cannot be measured.
        `attrs["units"]` has each column's unit.

    Examples
    --------
    >>> triangle = Landmarks([[[3, 0], [0, 0], [0, 4]]], ids=["a"])
    >>> measure(triangle, ["corner = angle(1, 2, 3)", "side = distance(1, 3)"]).loc["a"].tolist()
    [90.0, 5.0]
    """
    from pandas import DataFrame, Index

    dataset = Dataset.of(shapes, **options)
    rows = dataset.shapes if options or isinstance(shapes, Dataset) else dataset.everything
    result = measured(rows, measurements)
    table = DataFrame(
        result.values, Index(rows.identity.labels, name="specimen"), list(result.names), copy=False
    )
    table.attrs["units"] = dict(zip(result.names, result.units, strict=True))
    return table


def measured(shapes: Landmarks, measurements: Definitions = None) -> Measured:
    """`evaluate` for someone who has asked for values, and so must hear of a faulty measurement."""
    result = evaluate(shapes, shapes.scheme.measurements if measurements is None else measurements)
    if not result.names:
        raise InputError(
            "The shapes have no measurements; lay a template over them, or define one, "
            "such as SNA = angle(S, N, A)."
        )
    return result
