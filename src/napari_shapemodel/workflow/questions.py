"""The tests that a report is asked for."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.settings import setting
from napari_shapemodel.models.settings import FitSettings

if TYPE_CHECKING:
    from napari_shapemodel.workflow.dataset import Dataset


@dataclass(frozen=True)
class Questions:
    """Each one that is set adds an analysis, with its other options at their defaults."""

    compare: str | None = setting(None, "Test shape against these terms.", metavar="TERMS")
    by: str | None = setting(
        None, "Compare these groups, in shape and in the measurements.", metavar="COLUMN"
    )
    outcome: str | None = setting(None, "Test the modes against this outcome.", metavar="COLUMN")
    classify: str | None = setting(None, "Predict these groups from shape.", metavar="COLUMN")
    second: str | None = setting(None, "Relate these points to the others.", metavar="POINTS")
    adjust: str = setting("", "Covariates for --by, --outcome, --classify and --second.", metavar="TERMS")
    allometry: bool = setting(False, "Regress shape on size.")
    asymmetry: bool = setting(False, "Compare the two sides.")
    time: str | None = setting(None, "Fit each subject's change against this column.", metavar="COLUMN")

    def answers(self, dataset: "Dataset", method: FitSettings) -> list[object]:
        """The results, for `write_report`. Modes are those of `method`."""
        from napari_shapemodel.workflow import blocks, comparing, measurement_groups, outcomes

        if self.adjust and not (self.by or self.outcome or self.classify or self.second):
            raise InputError("There is nothing to adjust; also name the groups or the outcome.")
        shared: dict[str, Any] = {
            "keep_size": method.keep_size,
            "allow_mirrored": method.allow_mirrored,
            "seed": method.seed,
        }
        found: list[object] = []
        if self.compare:
            found.append(comparing.anova(dataset, self.compare, **shared))
        if self.by:
            found.append(comparing.compare_groups(dataset, self.by, adjust=self.adjust, **shared))
            if dataset.everything.scheme.measurements:
                table = measurement_groups.measure_groups(dataset, self.by, seed=method.seed)
                unadjusted = ["These differences are not adjusted for covariates."] * bool(self.adjust)
                found.append(replace(table, notes=(*table.notes, *unadjusted)))
        if self.allometry:
            found.append(comparing.allometry(dataset, by=self.by, **shared))
        if self.asymmetry:
            found.append(comparing.asymmetry(dataset, **shared))
        if self.time:
            found.append(comparing.change(dataset, self.time, by=self.by, **shared))
        if self.second:
            found.append(blocks.two_blocks(dataset, second=self.second, adjust=self.adjust, **shared))
        if self.outcome:
            found.append(outcomes.associate(dataset, self.outcome, adjust=self.adjust, method=method))
        if self.classify:
            found.append(outcomes.classify(dataset, self.classify, adjust=self.adjust, method=method))
        return found
