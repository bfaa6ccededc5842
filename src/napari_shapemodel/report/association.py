"""The report's chapter on an outcome."""

from napari_shapemodel.figures.effect_overlay import effect_on_radiograph
from napari_shapemodel.figures.effects import effects_figure
from napari_shapemodel.figures.outcomes import forest_figure
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.stats.association import CONTINUOUS, RISK, Association

_SANDWICH = (
    "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression with multi-stage "
    "samples. Survey Methodology 28, 169–181."
)
_FALSE_DISCOVERIES = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful "
    "approach to multiple testing. Journal of the Royal Statistical Society B 57, 289–300."
)


def chapter(result: Association, radiograph: bool = True) -> Chapter:
    """The table, the forest plot and the shapes of low and high risk, on a `radiograph` if allowed."""
    caption = f"{result.meaning}, with 95% limits. Filled squares have q < 0.05."
    plates = [Plate("forest", forest_figure(result), caption)]
    if risk := result.effects.get(RISK):
        figure = effect_on_radiograph(risk, result.shapes) if radiograph else effects_figure([risk])
        caption = (
            "The shapes at 2 SD either side of the mean, along these predictors weighted by their effects."
        )
        plates.append(Plate("risk", figure, caption))
    table = Table(f"{result.meaning}. q is p adjusted for the false discovery rate.", result.table)
    corrected = result.is_robust and result.small_sample
    references = [_SANDWICH] * corrected + [_FALSE_DISCOVERIES]
    return Chapter(
        f"Outcome: {result.outcome}", [result.summary], plates, [table], _methods(result), references
    )


def _methods(result: Association) -> list[str]:
    cases = result.cases
    adjusted = f", adjusted for {', '.join(cases.adjusted_for)}" if cases.terms else ""
    sentences = [
        f"Each of {result.table.p.count()} predictors was related to {result.outcome} by its own "
        f"{result.regression} regression on {cases.describe()}{adjusted}."
    ]
    if not result.is_robust:
        sentences.append("Limits and p-values are Wald's.")
    else:
        errors = "Standard errors were robust to unequal spread"
        if cases.n_subjects < len(cases):
            errors = (
                "These were generalised estimating equations with an independent working correlation, and "
                "robust standard errors clustered on the subject"
            )
        allowance = "" if result.kind == CONTINUOUS else ", adjusted for the outcome's kurtosis"
        correction = (
            f", bias-reduced and with Satterthwaite's degrees of freedom (Bell and McCaffrey 2002){allowance}"
        )
        sentences.append(errors + correction * result.small_sample + ".")
    return [*sentences, "The false discovery rate was controlled over them (Benjamini and Hochberg 1995)."]
