"""The report's chapter on predicting groups."""

from napari_shapemodel.figures.effect_overlay import effect_on_radiograph
from napari_shapemodel.figures.effects import effects_figure
from napari_shapemodel.figures.outcomes import roc_figure, variates_figure
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.stats.classification import Classification

_CLUSTERED_ROC = (
    "Obuchowski NA (1997). Nonparametric analysis of clustered ROC curve data. Biometrics 53, 567–578."
)


def chapter(result: Classification, radiograph: bool = True) -> Chapter:
    """The AUC, the confusion table, the ROC curve and the canonical variates."""
    many = len(result.groups.labels) > 2
    variates = (
        "Canonical variates. Fitted to these specimens, they part them more than they would new ones."
        if many
        else "Each specimen's score on the discriminant that was fitted without its subject."
    )
    plates = [
        Plate(
            "roc",
            roc_figure(result),
            "ROC curves of left-out subjects" + ", each group against the rest" * many + ".",
        ),
        Plate("variates", variates_figure(result), variates),
    ]
    if first := next(iter(result.effects.values()), None):
        figure = effect_on_radiograph(first, result.shapes) if radiograph else effects_figure([first])
        plates.append(Plate("discriminant", figure, "The shapes along the first canonical variate."))
    labels = result.groups.labels
    counts = {f"Predicted {label}": result.confusion[label].tolist() for label in labels}
    areas = zip(("From", "AUC", "Lower", "Upper"), result.table.to_dict("list").values(), strict=True)
    tables = [
        Table("The area under the ROC curve, with 95% limits.", dict(areas)),
        Table("Specimens by true and predicted group.", {"True": labels, **counts}),
        Table("Canonical variates.", result.canonical),
        Table("Distances between the groups' means.", result.distances),
    ]
    title = f"Prediction: {result.column}"
    return Chapter(title, [result.summary], plates, tables, _methods(result), [_CLUSTERED_ROC])


def _methods(result: Classification) -> list[str]:
    features, steps = result.features, []
    if features.settings is not None:
        steps += ["the alignment", f"the {METHODS[features.settings.method]} model"]
    if features.scorer is not None and features.n_modes is None:
        steps.append("the number of modes")
    refitted = f"{', '.join(steps)} and the discriminant were" if steps else "the discriminant was"
    return [
        f"{result.column} was predicted by linear discriminant analysis with {result.priors} priors, in "
        f"{len(result.modes_by_fold)} folds of whole subjects; {refitted} found anew in each fold.",
        "Limits of the area under the ROC curve are clustered on the subject (Obuchowski 1997), and widened "
        "for the variation of the discriminant between folds.",
    ]
