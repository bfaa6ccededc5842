"""The chapter on the measurements: by group, and as the modes change them."""

from collections.abc import Sequence
from math import isnan

from pandas import DataFrame

from napari_shapemodel.figures.measurement_groups import groups_figure
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.shapes.scheme import Measurement
from napari_shapemodel.stats.measurement_groups import PERMUTATIONS, MeasurementGroups
from napari_shapemodel.stats.rounding import decimals_for, labelled

_WELCH = (
    'Welch BL (1947). The generalization of "Student\'s" problem when several different population variances '
    "are involved. Biometrika 34, 28–35."
)


def chapter(
    result: MeasurementGroups, definitions: Sequence[Measurement] = (), effects: DataFrame | None = None
) -> Chapter:
    """`effects` is what `mode_effects` gives."""
    grouped = f" by {result.by}" if result.by else ""
    stem = "measurements" + "".join(each if each.isalnum() else "_" for each in grouped)
    tested = result.paper_pairs()
    adjusted = " q is p adjusted over the measurements." * bool(tested["p"])
    made = Chapter(
        f"Measurements{grouped}",
        [result.summary] * bool(result.summary),
        [Plate(stem, groups_figure(result), "Each specimen's value, and the mean ± SD.")],
        [Table(f"Mean ± SD; n counts specimens.{adjusted}", result.paper_columns)],
    )
    if tested["p"]:
        made.tables.append(
            Table("Differences of means, with 95% limits; p is adjusted over the pairs.", tested)
        )
        made.methods.append(_methods(result))
        made.references.append(_WELCH)
    if effects is not None:
        caption = (
            "How much each measurement changes for one SD of each mode, and in brackets the share of its "
            "variance that goes with the mode."
        )
        made.tables.append(Table(caption, _by_mode(effects, result)))
    if definitions:
        columns = {
            "Measurement": [each.name for each in definitions],
            "Expression": [each.expression for each in definitions],
            "Meaning": [each.description for each in definitions],
        }
        made.tables.append(Table("Definitions.", columns))
    return made


def _by_mode(effects: DataFrame, result: MeasurementGroups) -> dict[str, list[str]]:
    """A row a measurement, and a column a mode."""
    columns = {"Measurement": list(map(labelled, result.names, result.units))}
    decimals = list(map(decimals_for, result.values.T, result.units))
    for mode, rows in effects.groupby("mode"):
        own = rows.set_index("measurement").reindex(result.names)
        columns[f"Mode {mode}"] = [
            "" if isnan(change) else f"{change:+z.{places}f} ({share:.0%})"
            for change, share, places in zip(
                own["change_per_sd"], own["variance_share"], decimals, strict=True
            )
        ]
    return columns


def _methods(result: MeasurementGroups) -> str:
    several = (
        " Their p-values were adjusted by Holm's method, and the groups were tested together by "
        f"{PERMUTATIONS:,} permutations of a studentised F."
    )
    return (
        f"Measurements were compared between the groups of {result.by!r} on each subject's mean, by "
        "t tests for unequal variances (Welch 1947) that were paired for subjects in both groups."
        + several * (len(result.groups) > 2)
        + " False discovery rates (q) over the measurements follow Benjamini and Hochberg's method."
    )
