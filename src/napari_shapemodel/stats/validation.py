"""How well a method describes shapes that it has not seen: generalisation, compactness and specificity.

The last two are as in Davies, *Learning shape: optimal models for analysing natural variability*, 2002.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Floats, Ints, chunks, frozen
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import quietly, track
from napari_shapemodel.models.fitting import METHODS, fit
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.shapes.identity import group_folds, subject_numbers
from napari_shapemodel.shapes.landmarks import Landmarks, as_landmarks
from napari_shapemodel.stats import pca_folds

MOST_SUBJECTS = 1000
"""With more subjects than this, the default is `DEFAULT_FOLDS` folds."""
DEFAULT_FOLDS = 10

_RANDOM_SHAPES = 300
_MOST_COMPARED = 2000
_SPECIFICITY_SIZES = 30


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """The result of `leave_one_out`. In each curve, entry t belongs to the model with t modes.

    Attributes
    ----------
    model
        Fitted to all the shapes.
    errors : (n_shapes, n_sizes)
        The RMS distance between a left-out shape's points and their fit, in the input's own numbers.
    distances : (n_shapes, n_sizes)
        `errors` in `unit`: calibrated, if every shape is.
    folds : (n_shapes,)
        Shapes with the same number were left out together.
    """

    shapes: Landmarks
    model: ShapeModel
    errors: Floats
    distances: Floats
    folds: Ints
    n_subjects: int

    @property
    def method(self) -> str:
        return self.model.method

    @property
    def unit(self) -> str:
        return self.shapes.size_unit if self.shapes.calibrated.all() else self.shapes.frame.unit

    @cached_property
    def compactness(self) -> Floats:
        """(n_sizes,) The share of the training set's variance that the leading modes reproduce."""
        count = self.errors.shape[1] - 1
        data = self._coordinates.reshape(len(self.shapes), -1) - self.model.offset.ravel()
        modes, scores = self.model.basis[:count].reshape(count, -1), self.model.scores[:, :count]
        # Modes need not be orthogonal, nor scores uncorrelated, so the variances do not simply add up.
        overlap = (scores.T @ scores) * (modes @ modes.T)
        gains = 2 * np.vecdot(scores.T @ data, modes) - 2 * np.tril(overlap).sum(axis=1) + overlap.diagonal()
        return np.append(0, np.cumsum(gains) / np.vdot(data, data))

    @cached_property
    def specificity(self) -> Floats:
        """(n_sizes,) The mean RMS distance, in `unit`, from a random shape to the nearest real one.

        It is computed for up to 30 sizes and interpolated between them.
        """
        model, sizes = self.model, np.arange(self.errors.shape[1])
        chosen = np.unique(np.geomspace(1, len(sizes), _SPECIFICITY_SIZES).round().astype(int) - 1)
        chosen = sizes if len(sizes) <= _SPECIFICITY_SIZES else chosen
        real = model.space.shapes(self._coordinates[:: 1 + len(self.shapes) // (_MOST_COMPARED + 1)])
        real = real.reshape(len(real), -1)
        scores, nearest = model.random_scores(_RANDOM_SHAPES, seed=0), []
        for size in track(chosen, "Drawing random shapes"):
            drawn = self.shapes.scheme.drop_derived(model.instance(scores[:, :size])).reshape(len(scores), -1)
            squares = (np.vecdot(real, real) - 2 * drawn @ real.T).min(axis=1) + np.vecdot(drawn, drawn)
            nearest.append(np.sqrt(squares.clip(0) / len(model.offset)).mean())
        to_unit = model.pose(self.shapes).matrix
        if self.shapes.calibrated.all():
            to_unit = to_unit * self.shapes.scales[:, None, :]
        scale = np.median(np.abs(np.linalg.det(to_unit))) ** (1 / self.shapes.n_dims)
        return np.asarray(np.interp(sizes, chosen, nearest) * scale)

    @cached_property
    def suggested(self) -> int:
        """The size beyond which modes remove less of the left-out error than an average component would."""
        squared = (self.distances**2).mean(axis=0)
        price = squared[0] / min(self.n_subjects - 1, self.model.space.dimension)
        return max(1, int(np.argmin(squared + price * np.arange(len(squared)))))

    @property
    def design(self) -> str:
        """How shapes were left out, in words."""
        n_folds, whole = int(self.folds.max()) + 1, self.n_subjects < len(self.shapes)
        if n_folds < self.n_subjects:
            return f"{n_folds}-fold" + (
                f", keeping each of {self.n_subjects} subjects whole" if whole else ""
            )
        return f"leaving out each of {n_folds} {'subjects' if whole else 'shapes'}"

    @property
    def summary(self) -> str:
        """The suggested number of modes and its error, as a sentence."""
        medians, unit = np.median(self.distances, axis=0), f" {self.unit}".rstrip()
        modes = f"{self.suggested} mode{'s' * (self.suggested > 1)}"
        return (
            f"{METHODS[self.method]}, {self.design}: {modes} suggested, "
            f"median error {medians[self.suggested]:.3g}{unit} (mean shape alone: {medians[0]:.3g}{unit})."
        )

    def table(self) -> dict[str, list[Any]]:
        """A row a model size."""
        n_sizes = self.errors.shape[1]
        quartiles = np.quantile(self.distances, [0.25, 0.5, 0.75], axis=0).tolist()
        return {
            "method": [self.method] * n_sizes,
            "modes": list(range(n_sizes)),
            "mean_error": self.distances.mean(axis=0).tolist(),
            **dict(zip(("lower_quartile", "median_error", "upper_quartile"), quartiles, strict=True)),
            "compactness": self.compactness.tolist(),
            "specificity": self.specificity.tolist(),
            "unit": [self.unit] * n_sizes,
        }

    @cached_property
    def _coordinates(self) -> Floats:
        return self.model.space.coordinates(self.shapes.scheme.drop_derived(self.shapes.corrected()))[0]


def joined_table(validations: list[Validation]) -> dict[str, list[Any]]:
    """The tables of several methods, one under another."""
    tables = [validation.table() for validation in validations]
    return {name: [value for table in tables for value in table[name]] for name in tables[0]}


def leave_one_out(
    shapes: Landmarks | ArrayLike,
    method: str = "pca",
    *,
    folds: int | None = None,
    subject: str | None = None,
    **options: Any,
) -> Validation:
    """Leave out each subject, fit alignment and model to the rest, and reconstruct what was left out.

    Model sizes run from 0 to the most modes that every fold's model has.

    Parameters
    ----------
    folds
        Leave out this many groups of subjects in turn. By default each subject is its own group, or there
        are 10 groups if there are over 1,000 subjects.
    subject
        The column that says whose each shape is; see `subject_numbers`.
    **options
        As for `fit`.

    Examples
    --------
    >>> boxes = [[[0, 0], [width, 0], [width, 5], [0, 5]] for width in (8, 9, 10, 12)]
    >>> leave_one_out(boxes).errors.round(2)[0].tolist()
    [0.49, 0.0]
    """
    shapes = as_landmarks(shapes)
    options |= {"permutations": 0}
    model = fit(shapes, method, **options)
    subjects = subject_numbers(shapes, subject)
    n_subjects = int(subjects.max()) + 1
    if folds is None:
        folds = n_subjects if n_subjects <= MOST_SUBJECTS else DEFAULT_FOLDS
    elif folds < 2:
        raise InputError(f"Cannot validate with {folds} folds; give at least 2.")
    numbers = group_folds(subjects, folds, options.get("seed", 0))
    if (fewest := len(shapes) - np.bincount(numbers).max()) < 3:
        raise InputError(f"Leaving out a subject or fold leaves {fewest} shapes to fit; it must leave 3.")

    if pca_folds.applies(model, shapes):
        parts = list(pca_folds.fold_errors(shapes, numbers))
    else:
        parts = list(_refitted_errors(shapes, numbers, method, options))
    n_sizes = min(model.n_modes + 1, *(part.shape[2] for part in parts))
    both = np.empty((2, len(shapes), n_sizes))
    both[:, np.argsort(numbers, kind="stable")] = np.concatenate([part[..., :n_sizes] for part in parts], 1)
    distances = both[int(shapes.calibrated.all())]
    return Validation(shapes, model, frozen(both[0]), frozen(distances), numbers, n_subjects)


def _refitted_errors(
    shapes: Landmarks, folds: Ints, method: str, options: dict[str, Any]
) -> Iterator[Floats]:
    # Whether a shape is mirrored has been settled on the whole set.
    options = options | {"allow_mirrored": True}
    columns = {name: options[name] for name in ("order", "series") if np.ndim(options.get(name, 0)) == 1}
    for fold in track(range(folds.max() + 1), f"Validating {METHODS[method]}"):
        kept = folds != fold
        given: dict[str, Any] = {name: np.asarray(values)[kept] for name, values in columns.items()}
        if (repeats := options.get("repeats")) is not None:
            given["repeats"] = repeats.without(np.isin(repeats.ids, np.array(shapes.ids)[~kept]))
        try:
            with quietly():
                model = fit(shapes.select(kept), method, **options | given)
        except InputError as error:
            raise InputError(f"Without specimen {shapes.ids[np.argmin(kept)]!r}: {error}") from error
        yield _errors(model, shapes.select(~kept))


def _errors(model: ShapeModel, shapes: Landmarks) -> Floats:
    """(2, n_shapes, n_modes + 1) The error of `model.reconstruct` at every size: as given, and calibrated."""
    own, poses = model.space.coordinates(shapes.scheme.drop_derived(shapes.corrected()))
    scores = (own - model.offset).reshape(len(own), -1) @ model.filters.reshape(model.n_modes, -1).T
    errors = np.empty((2, len(own), model.n_modes + 1))
    for rows in chunks(scores, (1 << 16) // own[0].size):
        steps = np.empty((len(own[rows]), model.n_modes + 1, *model.offset.shape))
        steps[:, 0], steps[:, 1:] = model.offset, scores[rows, :, None, None] * model.basis
        misses = model.space.shapes(np.cumsum(steps, axis=1)) - model.space.shapes(own[rows, None])
        misses = shapes.scheme.add_derived(misses) @ poses.matrix[rows, None]
        squares = np.einsum("stnd,stnd->std", misses, misses) / shapes.n_points
        errors[0, rows] = (squares / shapes.corrections()[rows, None] ** 2).sum(axis=2)
        errors[1, rows] = squares.sum(axis=2)
    return np.sqrt(errors)
