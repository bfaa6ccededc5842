"""What every test asks of its data before it starts."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from napari_shapemodel.base.arrays import Ints
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.alignment import superimpose
from napari_shapemodel.shapes.identity import NO_COLUMN, plain
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.stats.design import Term, parse, source_column
from napari_shapemodel.stats.procrustes_anova import Sample
from napari_shapemodel.workflow.dataset import Dataset, renumbering

ESTIMATED = "has estimated points"
_FEWEST_SPECIMENS = 3


def terms_of(dataset: Dataset, formula: str | Sequence[str]) -> list[Term]:
    """Read a model in the names of the dataset's columns."""
    return parse(formula, list(_columns(dataset)))


def one_term(dataset: Dataset, typed: str, crossed: bool = False) -> Term:
    """Read the name of one variable or, if they may be `crossed`, of several as in "species:site"."""
    terms = terms_of(dataset, typed)
    if len(terms) > 1 or (len(terms[0]) > 1 and not crossed):
        raise InputError(f"{typed!r} names several variables; give one column{', or a:b' * crossed}.")
    return terms[0]


def columns_in(dataset: Dataset, terms: Sequence[Term]) -> dict[str, str]:
    """The covariate behind each variable, or "" for the centroid size."""
    return {name: source_column(name, _columns(dataset)) for term in terms for name in term}


def sample_for(
    dataset: Dataset,
    terms: Sequence[Term],
    *,
    keep_size: bool = False,
    allow_mirrored: bool = False,
    replicates: bool = False,
) -> Sample:
    """Align the specimens that a test of `terms` can use.

    Repeats are kept as `replicates` if so asked, or if the subject is a term, which is tested against them.
    """
    columns = columns_in(dataset, terms)
    whose = dataset.everything.identity.subject_column(dataset.settings.subject)
    # Beside other variables, a column of groups may be meant as the subject, which needs its own error term.
    trends = [name for name, values in dataset.everything.covariates.items() if values.dtype.kind == "f"]
    grouped = {column for name, column in columns.items() if name.casefold().startswith(("group", "factor"))}
    fixed = {column for column in columns.values() if len(columns) == 1 or column in set(trends) - grouped}
    require_known_subjects(dataset, fixed)
    if replicates or whose in columns.values():
        dataset = Dataset.of(dataset, average_repeats=False)
    else:
        dataset = dataset.keeping_apart(*sorted(set(columns.values())))
    placed = without_estimates(dataset)
    # A refusal names rows of the dataset that the caller knows.
    with (
        renumbering(lambda indices: np.searchsorted(dataset.rows, placed.rows[indices])),
        placed.analysing(allow_mirrored) as specimens,
    ):
        aligned = superimpose(specimens, keep_size=keep_size, allow_mirrored=allow_mirrored)
    estimated = dict.fromkeys(dataset.everything.ids[row] for row in np.setdiff1d(dataset.rows, placed.rows))
    return Sample(aligned, placed.specimen_subjects, whose, tuple(estimated))


def require_known_subjects(dataset: Dataset, tested: Collection[str] = ()) -> None:
    """Ask about a column that looks as if it names the subjects, unless it is among those `tested`."""
    if dataset.settings.subject is not None:
        return
    for name in dataset.annotations.identity.possible_subject_columns:
        if name not in tested:
            raise InputError(
                f"The column {name!r} looks as if it names subjects, whose shapes are not independent. If it "
                f"does, choose it as the subject (--subject, subject=, or Subject under Data); if not, "
                f"choose {NO_COLUMN!r} there."
            )


def naming_subjects(dataset: Dataset, shapes: Landmarks, subjects: Ints) -> Landmarks:
    """Some of the dataset's `shapes`, with their `subjects` in the usual column if the user chose another.

    Shapes alone do not know that choice. A column that has the usual name is kept as "subject (given)".
    """
    if shapes.identity.subject_column() == dataset.everything.identity.subject_column(
        dataset.settings.subject
    ):
        return shapes
    columns = {
        name + " (given)" * (plain(name) == "subject"): cells for name, cells in shapes.covariates.items()
    }
    return shapes.replace(covariates=columns | {"subject": subjects + 1.0})


def without_estimates(dataset: Dataset) -> Dataset:
    """Leave out the specimens that have estimated points, with the reason `ESTIMATED`.

    An estimate made without the tested variables shrinks their effect, and one made with them counts the
    other specimens' evidence twice.
    """
    shapes = dataset.shapes
    estimated = shapes.complete & ~shapes.placed_whole
    if not estimated.any():
        return dataset
    if (~estimated).sum() < _FEWEST_SPECIMENS:
        raise InputError(
            f"{estimated.sum():,} of the {len(shapes):,} specimens have estimated points, which would shrink "
            "any effect, and too few are left without them; place those points, or test the other points."
        )
    return dataset.without(np.flatnonzero(estimated[dataset.specimen_of]), ESTIMATED)


def _columns(dataset: Dataset) -> Mapping[str, object]:
    return {**dataset.everything.covariates, **dataset.shapes.covariates}
