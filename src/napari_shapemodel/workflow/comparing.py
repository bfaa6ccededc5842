"""Shape against groups, numbers and size."""

from collections.abc import Sequence

from napari_shapemodel.stats.permutation import Shuffles
from napari_shapemodel.stats.procrustes_anova import Anova, procrustes_anova
from napari_shapemodel.workflow.dataset import Data, Dataset
from napari_shapemodel.workflow.inference import sample_for, terms_of


def anova(
    shapes: Data,
    terms: str | Sequence[str],
    *,
    sums: str = "adjusted",
    subject: str | None = None,
    permutations: int = 999,
    keep_size: bool = False,
    allow_mirrored: bool = False,
    seed: int = 0,
) -> Anova:
    """Test shape against groups, numbers or size, by a Procrustes ANOVA with permuted residuals.

    The subject is the unit, and all weigh equally. Shapes of one subject that agree in every variable are
    averaged. If a variable still changes within subjects, each term is tested where it varies: between
    subjects, within them, or both. A model that names the subject column takes it as a random effect.
    The tests allow groups to differ in spread. Specimens with estimated points are left out.

    Parameters
    ----------
    shapes : Landmarks, Dataset or array_like
        The data, with their covariates.
    terms : str or sequence of str
        Such as "log(size) + species * site". A column of text gives groups and one of numbers a trend;
        `group(code)` treats numbers as groups. "size" is the centroid size.
    sums : {"adjusted", "sequential"}
        Adjust each term for all that do not contain it (type II), or for those before it (type I).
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
        The table, and each variable's adjusted effect on shape.

    References
    ----------
    C. Goodall, *Procrustes methods in the statistical analysis of shape*, 1991.

    D. Freedman and D. Lane, *A nonstochastic interpretation of reported significance levels*, 1983.
    """
    dataset, shuffles = Dataset.of(shapes, subject=subject), Shuffles.seeded(permutations, seed)
    model = terms_of(dataset, terms)
    sample = sample_for(dataset, model, keep_size=keep_size, allow_mirrored=allow_mirrored)
    return procrustes_anova(sample, model, shuffles, sums)
