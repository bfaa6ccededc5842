"""Angles and lengths of the data."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.text import data_frame
from napari_shapemodel.measurements.defining import with_measurement
from napari_shapemodel.measurements.evaluation import Definitions, Measured, evaluate
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.optional import without_optional
from napari_shapemodel.shapes.scheme import Measurement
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


def mode_effects(model: ShapeModel, shapes: Data, n_modes: int = 10) -> "DataFrame":
    """Tell which measurements each mode changes, and by how much for one SD.

    Each measurement is regressed on each mode's scores, over the specimens that have both. So lengths keep
    their unit, and measurements that use optional points or the other side are included.

    Parameters
    ----------
    model : ShapeModel
        Whose modes to describe.
    shapes : Landmarks, Dataset or array_like
        Specimens with measurements, usually those that it was fitted to.
    n_modes : int
        How many of the leading modes.

    Returns
    -------
    DataFrame
        A row for each mode, from 1, and measurement: its `unit`, its `change_per_sd` of the mode, and the
        `variance_share` of it that goes with the mode. Within a mode, the largest share comes first.
    """
    if n_modes < 1:
        raise InputError(f"{n_modes} modes cannot be described; ask for at least 1.")
    specimens, count = Dataset.of(shapes).shapes, min(n_modes, model.n_modes)
    result = measured(specimens)
    modelled = without_optional(specimens)
    scores = model.project(modelled.select(modelled.complete))[:, :count] / model.std[:count]
    slopes, shares = np.full((2, count, len(result.names)), np.nan)
    for column, values in enumerate(result.values[modelled.complete].T):
        if (known := ~np.isnan(values)).sum() > 2:
            x, y = scores[known] - scores[known].mean(axis=0), values[known] - values[known].mean()
            varies = np.abs(y).max() > 1e-12 * np.abs(values[known]).max()
            with np.errstate(invalid="ignore"):
                slopes[:, column] = varies * (y @ x) / (x**2).sum(axis=0)
                shares[:, column] = slopes[:, column] * (y @ x) / (y @ y) if varies else 0
    order = np.argsort(-shares, axis=1, kind="stable")
    return data_frame(
        {
            "mode": np.arange(1, count + 1).repeat(len(result.names)),
            "measurement": np.array(result.names)[order].ravel(),
            "unit": np.array(result.units)[order].ravel(),
            "change_per_sd": np.take_along_axis(slopes, order, axis=1).ravel(),
            "variance_share": np.take_along_axis(shares, order, axis=1).ravel(),
        }
    )


def overview(dataset: Dataset) -> "DataFrame":
    """Each measurement's count, mean and range, and the commonest reason for an empty value."""
    from pandas import DataFrame

    result = measured(dataset.shapes)
    values = DataFrame(result.values)
    why = [Counter(filter(None, reasons)).most_common(1) for reasons in result.reasons.T.tolist()]
    columns: dict[str, Any] = {"measurement": result.names, "unit": result.units, "n": values.count()}
    columns |= {"mean": values.mean(), "least": values.min(), "most": values.max()}
    return data_frame(columns | {"empty because": [found[0][0] if found else "" for found in why]})


def with_measurements(dataset: Dataset, measurements: Iterable[Measurement | str]) -> Dataset:
    """The dataset with more measurements in its scheme."""
    scheme, shapes = dataset.everything.scheme, dataset.everything
    for measurement in measurements:
        scheme = with_measurement(scheme, measurement, shapes.n_dims)
    return dataset if scheme is shapes.scheme else replace(dataset, everything=shapes.replace(scheme=scheme))


def measured(shapes: Landmarks, measurements: Definitions = None) -> Measured:
    """`evaluate` for someone who has asked for values, and so must hear of a faulty measurement."""
    result = evaluate(shapes, shapes.scheme.measurements if measurements is None else measurements)
    if not result.names:
        raise InputError(
            "The shapes have no measurements; lay a template over them, or define one, "
            "such as SNA = angle(S, N, A)."
        )
    return result
