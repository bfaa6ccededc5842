"""The chapter on the observers' error in the points and the modes."""

from napari_shapemodel.figures.observers import observer_figure
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.stats.observers import ObserverStudy

ICC_REFERENCES = [
    "McGraw KO, Wong SP (1996). Forming inferences about some intraclass correlation coefficients. "
    "Psychological Methods 1, 30–46.",
    "Shrout PE, Fleiss JL (1979). Intraclass correlations: uses in assessing rater reliability. "
    "Psychological Bulletin 86, 420–428.",
]
ICC_METHOD = (
    "the intraclass correlation for the absolute agreement of single ratings, ICC(2,1) "
    "(Shrout and Fleiss 1979), with 95% limits (McGraw and Wong 1996)"
)


def chapter(study: ObserverStudy) -> Chapter:
    points, unit = study.point_table.drop(columns="unit"), study.unit or "the file's units"
    kinds = " and ".join(study.correlations)
    return Chapter(
        "Observer error",
        [study.summary],
        [
            Plate(
                "observers", observer_figure(study), "Each point's error, and the repeatability of the modes."
            )
        ],
        [
            Table(
                f"Each point's bias, mean distance between annotations, and error ellipse, in {unit}.", points
            ),
            Table(
                f"Absolute agreement {kinds} observers with its 95% limits, and consistency without bias.",
                study.mode_table,
            ),
        ],
        methods=[f"The repeatability of the scores {kinds} observers is {ICC_METHOD}."],
        references=ICC_REFERENCES,
    )
