"""Shape against groups, numbers and size."""

from collections.abc import Sequence

from napari_shapemodel.shapes.identity import column_named
from napari_shapemodel.stats.design import parse, source_column
from napari_shapemodel.stats.procrustes_anova import Anova, procrustes_anova
from napari_shapemodel.workflow.analyses import align
from napari_shapemodel.workflow.dataset import Data, Dataset


def anova(
    shapes: Data,
    terms: str | Sequence[str],
    *,
    subject: str | None = None,
    permutations: int = 999,
    keep_size: bool = False,
    allow_mirrored: bool = False,
    seed: int = 0,
) -> Anova:
    """Test shape against groups, numbers or size, by a Procrustes ANOVA with permuted residuals.

    Shapes of one subject that agree in every variable are averaged first. If a variable still changes
    within subjects, the table has two parts, between and within subjects, each with its own residuals.
    A model that names the subject column itself is fitted to the shapes as they are.

    Parameters
    ----------
    shapes : Landmarks, Dataset or array_like
        The data, with their covariates.
    terms : str or sequence of str
        Such as "log(size) + species * site". A column of text gives groups and one of numbers a trend;
        `group(code)` treats numbers as groups. "size" is the centroid size.
    subject : str, optional
        The column that says whose each shape is; see `Identity.subjects`.
    permutations : int
        How many shuffles give the p-values.
    keep_size, allow_mirrored : bool
        As for `align`.
    seed : int
        Of the shuffles.

    Returns
    -------
    Anova
        The table, and each variable's effect on shape.

    References
    ----------
    C. Goodall, *Procrustes methods in the statistical analysis of shape*, 1991.

    D. Freedman and D. Lane, *A nonstochastic interpretation of reported significance levels*, 1983.
    """
    dataset = Dataset.of(shapes, subject=subject)
    covariates, named = dataset.everything.covariates, dataset.settings.subject
    model = parse(terms, list(covariates))
    columns = {source_column(name, covariates) for term in model for name in term}
    whose = column_named(covariates, named) if named else dataset.everything.identity.columns.get("subject")
    # Where the subject is a term, repeats are the replicates that it is tested against.
    dataset = (
        Dataset.of(dataset, average_repeats=False)
        if whose in columns
        else dataset.keeping_apart(*sorted(columns))
    )
    aligned = align(dataset, keep_size=keep_size, allow_mirrored=allow_mirrored)
    return procrustes_anova(aligned, model, dataset.specimen_subjects, whose, permutations, seed)
