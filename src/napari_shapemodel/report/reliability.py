"""The chapter on the reliability of the measurements."""

from napari_shapemodel.figures.reliability import bland_altman_figures
from napari_shapemodel.report.observers import ICC_METHOD, ICC_REFERENCES
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.stats.reliability import TITLES, Reliability

_MOST_TABLES = 12
_BLAND_ALTMAN = (
    "Bland JM, Altman DG (1986). Statistical methods for assessing agreement between two methods of "
    "clinical measurement. Lancet 1, 307–310."
)
_PLOTS = "each pair's difference against its mean, the bias with its 95% limits, and the limits of agreement."


def chapter(result: Reliability) -> Chapter:
    shown = result.comparisons if len(result.comparisons) <= _MOST_TABLES else result.overall
    kinds = ", ".join(TITLES[each.kind].lower() for each in result.overall)
    return Chapter(
        "Reliability of the measurements",
        [result.summary],
        [
            Plate(stem, figure, f"{TITLES[each.kind]}: {_PLOTS}")
            for each, (stem, figure) in zip(result.overall, bland_altman_figures(result).items(), strict=True)
        ],
        [Table(f"{each.title}. Limits are 95%.", result.paper_columns(each)) for each in shown],
        methods=[
            f"The reliability of the measurements ({kinds}) is {ICC_METHOD}; the bias, with limits of "
            "agreement at 1.96 SD of the differences (Bland and Altman 1986); Dahlberg's error; and the "
            "smallest detectable change, which is 1.96 √2 times that error."
        ],
        references=[_BLAND_ALTMAN, *ICC_REFERENCES],
    )
