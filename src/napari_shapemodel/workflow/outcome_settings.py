"""The choices of `associate`, `classify` and `two_blocks`, which describe each. This imports no numpy."""

from dataclasses import dataclass
from numbers import Integral

from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.base.settings import setting

MODES, MEASUREMENTS = "modes", "measurements"
KINDS = ("binary", "ordinal", "continuous")
PRIORS = ("equal", "proportional")


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """What is held fixed."""

    adjust: str = setting("", "The covariates, such as 'age + sex'.", metavar="TERMS")


@dataclass(frozen=True, kw_only=True)
class PredictorSettings(Adjustment):
    """What is set against a column, and how that column's values are ordered."""

    predictors: str = setting(
        MODES, "modes, measurements or columns of numbers, such as 'modes + alpha'.", metavar="TERMS"
    )
    levels: str = setting(
        "", "The values to use, baseline first, such as 'none,mild,severe'.", metavar="VALUES"
    )


@dataclass(frozen=True, kw_only=True)
class AssociationSettings(PredictorSettings):
    """Those of `associate`."""

    kind: str | None = setting(None, "binary, ordinal or continuous. Default: by the values.")
    small_sample: bool = setting(
        True,
        "Whether to correct robust errors for the number of subjects.",
        "--small-sample/--plain-sandwich",
    )

    def __post_init__(self) -> None:
        if self.kind is not None:
            require_choice("kind of outcome", self.kind, KINDS)


@dataclass(frozen=True, kw_only=True)
class ClassificationSettings(PredictorSettings):
    """Those of `classify`."""

    folds: int = setting(10, "How many groups of subjects to leave out in turn.")
    priors: str = setting("equal", "How likely each group is: equal, or proportional to its size.")

    def __post_init__(self) -> None:
        require_choice("priors", self.priors, PRIORS)
        if not (isinstance(self.folds, Integral) and self.folds >= 2):
            raise InputError(f"{self.folds!r} folds cannot be made; give a whole number from 2.")


@dataclass(frozen=True, kw_only=True)
class BlockSettings(Adjustment):
    """Those of `two_blocks`."""

    first: str = setting("", "The first block's points or contours. Default: the others.", metavar="POINTS")
    second: str = setting("", "The second block's points or contours, such as 21-30.", metavar="POINTS")
    table: str = setting("", "Or its columns of numbers, such as 'pain + stiffness'.", metavar="TERMS")
    permutations: int = setting(999, "How many permutations give the p-value.")
    keep_size: bool = setting(False, "Analyse each part's size along with its shape.")
