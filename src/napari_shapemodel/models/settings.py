"""Every choice that is made in aligning and fitting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.base.settings import built, changed, names_of, setting

METHODS = {"pca": "PCA", "qmaf": "Q-MAF", "rmaf": "R-MAF", "weighted": "Weighted"}
"""Each method's name in the API and in print."""

_MAFS, _RMAF = ("qmaf", "rmaf"), ("rmaf",)


@dataclass(frozen=True, eq=False, kw_only=True)
class AlignSettings:
    """How shapes are superimposed. `align` describes each attribute."""

    keep_size: bool = setting(False, "Remove position and rotation only, and analyse size along with shape.")
    tangent: str = setting("partial", "The tangent projection: partial or full.")
    allow_mirrored: bool = setting(False, "Keep mirror images as they are.")

    @property
    def alignment(self) -> dict[str, Any]:
        """The keyword arguments of `align`."""
        return {name: getattr(self, name) for name in names_of(AlignSettings)}


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelOptions(AlignSettings):
    """The options of all methods, as a form or a command holds them. `fit` describes each attribute."""

    n_modes: int | None = setting(None, "How many modes to keep.", "--modes", "--n-modes")
    variance: float | None = setting(None, "Or the share of variance to keep, such as 0.98.")
    subspace: int | str | None = setting(None, "MAF: how many components to search, or full.", methods=_MAFS)
    cyclic: bool = setting(False, "R-MAF: the last shape leads to the first.", methods=_RMAF)
    order: str | None = setting(
        None, "R-MAF: the column to sort by. Default: file order.", metavar="COLUMN", methods=_RMAF
    )
    series: str | None = setting(
        None, "R-MAF: the column that tells series apart. Default: subjects.", metavar="COLUMN", methods=_RMAF
    )
    permutations: int | None = setting(None, "R-MAF: shuffles for the p-value; 0 for none.", methods=_RMAF)
    noise: str | None = setting(
        None, "Weighted: estimate it from repeats or residuals.", methods=["weighted"]
    )
    seed: int = setting(0, "The seed of shuffles and folds.")

    def __post_init__(self) -> None:
        if isinstance(self.subspace, str) and self.subspace.isdecimal():
            object.__setattr__(self, "subspace", int(self.subspace))
        if self.n_modes is not None and self.variance is not None:
            raise InputError("Both a number of modes and a share of variance are given; give one.")
        if self.n_modes is not None and not (isinstance(self.n_modes, Integral) and self.n_modes >= 1):
            raise InputError(
                f"Cannot keep {self.n_modes!r} modes; give a whole number from 1, or a share of variance."
            )
        if self.variance is not None and not 0 < self.variance <= 1:
            raise InputError(f"{self.variance} is no share of the variance; give a number such as 0.98.")

    def for_method(self, method: str) -> "FitSettings":
        """Take the options that suit one method.

        Parameters
        ----------
        method : {"pca", "qmaf", "rmaf", "weighted"}
            The method.

        Returns
        -------
        FitSettings
            With the other methods' options at their defaults.
        """
        suited = [
            each.name for each in fields(ModelOptions) if method in (each.metadata["methods"] or [method])
        ]
        return FitSettings(method=method, **{name: getattr(self, name) for name in suited})

    def for_methods(self, methods: Sequence[str]) -> "list[FitSettings]":
        """Share the options out among several methods, refusing one that suits none of them.

        Parameters
        ----------
        methods : sequence of str
            The methods.

        Returns
        -------
        list of FitSettings
            One for each distinct method.
        """
        self._require_suited(methods)
        return [self.for_method(method) for method in dict.fromkeys(methods)]

    def _require_suited(self, methods: Sequence[str]) -> None:
        for method in methods:
            require_choice("method", method, METHODS)
        given = changed(self)
        for each in fields(ModelOptions):
            if each.name in given and (suits := each.metadata["methods"]) and not {*suits} & {*methods}:
                theirs, ours = (" or ".join(METHODS[name] for name in names) for names in (suits, methods))
                raise InputError(
                    f"The option {each.name!r} is for {theirs}, not {ours}; drop it, or change the method."
                )


@dataclass(frozen=True, eq=False, kw_only=True)
class FitSettings(ModelOptions):
    """One `method` and its options. An option of another method is refused. See `fit`.

    Attributes
    ----------
    method : str
        "pca", "qmaf", "rmaf" or "weighted".
    """

    method: str = "pca"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_suited([self.method])


def as_settings(method: str | FitSettings, options: Mapping[str, Any]) -> FitSettings:
    """Accept a method's name with keyword arguments wherever settings are expected."""
    return built(
        FitSettings, (vars(method) if isinstance(method, FitSettings) else {"method": method}) | dict(options)
    )
