"""The observer study: how repeated annotations of the same images differ."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.groups import group_means, observer_effects
from napari_shapemodel.models.fitting import fit
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.noise import compare_repeats
from napari_shapemodel.models.weighted import point_covariances
from napari_shapemodel.shapes.alignment import align
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.landmarks import OBSERVER, SITTING, Landmarks
from napari_shapemodel.shapes.procrustes import similarity
from napari_shapemodel.stats.icc import IntraclassCorrelation, icc

FEWEST_IMAGES = 3


class Scatter(NamedTuple):
    """One kind of disagreement, for each point."""

    covariances: Floats
    """(n_points, n_dims, n_dims) Of a single annotation, without the observers' biases."""
    distances: Floats
    """(n_points,) The mean distance between two annotations, biases included."""


@dataclass(frozen=True, eq=False, repr=False)
class ObserverStudy:
    """The result of `observer_study`. Derived points are left out, and a pseudo-landmark's slip is no error.

    Attributes
    ----------
    shapes
        The annotations that were compared.
    mean : (n_points, n_dims)
        In `unit`. All directions refer to it, and it lies as the specimens do on average.
    bias : (n_observers, n_points, n_dims)
        Each observer's constant offset from the average observer.
    between, within
        Between observers, and between one observer's sittings; None without such repeats.
    modes
        The repeatability of the scores on the leading modes of `model`.
    left_out
        The ids of repeated annotations that have a missing or estimated point.
    """

    shapes: Landmarks
    observers: tuple[str, ...]
    mean: Floats
    unit: str
    bias: Floats
    between: Scatter | None
    within: Scatter | None
    model: ShapeModel
    modes: IntraclassCorrelation
    left_out: tuple[str, ...]

    @property
    def scatters(self) -> dict[str, Scatter]:
        """`between` and `within` by name, where present."""
        both = {"between": self.between, "within": self.within}
        return {name: scatter for name, scatter in both.items() if scatter is not None}

    @property
    def magnification(self) -> float:
        """A round factor by which to enlarge the errors so that they show beside the whole shape."""
        largest = max(scatter.distances.max() for scatter in self.scatters.values())
        room = 0.07 * np.ptp(self.mean, axis=0).max()
        return max(factor for factor in (1, 2, 5, 10, 20, 50) if factor == 1 or factor * largest <= room)

    @property
    def summary(self) -> str:
        """The design and the main figures, in words."""
        unit, names = f" {self.unit}".rstrip(), self.shapes.scheme.without_derived.names
        who = f"{len(self.observers)} observer{'s' * (len(self.observers) > 1)}"
        parts = [f"{len(self.shapes)} annotations of {len(set(self.shapes.ids))} images by {who}."]
        parts += [
            f"{kind.capitalize()} observers, points differ by {distances.mean():.3g}{unit} on average, "
            f"and most at point {names[distances.argmax()]!r} ({distances.max():.3g}{unit})."
            for kind, (_, distances) in self.scatters.items()
        ]
        icc = self.modes.icc
        parts.append(f"ICC of mode 1: {icc[0]:.2f}; lowest of the first {len(icc)}: {icc.min():.2f}.")
        if self.left_out:
            parts.append(f"Left out for a missing or estimated point: {listed(self.left_out)}.")
        return " ".join(parts)

    def pose(self, shapes: Landmarks, index: int) -> Affine:
        """The map from the frame of `mean` to the numbers of one specimen, for drawing on its image."""
        specimen = shapes.select([index])
        pose = similarity(self.mean, specimen.scheme.drop_derived(specimen.corrected())[0])
        return pose.then(Affine.scaling(1 / specimen.corrections()[0]))

    def point_table(self) -> dict[str, list[Any]]:
        """A row a point: the RMS bias, and each ellipse's standard deviations and angle from x towards y."""
        names = self.shapes.scheme.without_derived.names
        columns: dict[str, Any] = {"point": names}
        if self.between is not None:
            columns["bias"] = np.sqrt((self.bias**2).sum(axis=2).mean(axis=0))
        for kind, (covariances, distances) in self.scatters.items():
            variances, axes = np.linalg.eigh(covariances)
            columns[f"{kind}_distance"] = distances
            columns[f"{kind}_long_sd"], columns[f"{kind}_short_sd"] = np.sqrt(variances.clip(0)).T[[-1, 0]]
            if self.shapes.n_dims == 2:
                columns[f"{kind}_degrees"] = np.degrees(np.arctan2(axes[:, 1, -1], axes[:, 0, -1])) % 180
        columns["unit"] = [self.unit] * len(names)
        return {name: np.asarray(values).tolist() for name, values in columns.items()}

    def bias_table(self) -> dict[str, list[Any]]:
        """A row for each observer and point."""
        names = self.shapes.scheme.without_derived.names
        offsets = self.bias.reshape(-1, self.shapes.n_dims).T.tolist()
        return {
            "observer": [observer for observer in self.observers for _ in names],
            "point": list(names) * len(self.observers),
            **dict(zip(("dx", "dy", "dz"), offsets, strict=False)),
            "unit": [self.unit] * len(offsets[0]),
        }

    def mode_table(self) -> dict[str, list[Any]]:
        """A row a mode."""
        count = len(self.modes.icc)
        return {
            "mode": list(range(1, count + 1)),
            "variance_share": self.model.variance_share[:count].tolist(),
            **{name: values.tolist() for name, values in self.modes._asdict().items()},
        }

    def tables(self) -> dict[str, dict[str, list[Any]]]:
        """All three tables, by the name of their file."""
        tables = {"points": self.point_table(), "bias": self.bias_table(), "modes": self.mode_table()}
        return {f"observer_{name}.csv": table for name, table in tables.items()}


def observer_study(shapes: Landmarks, model: ShapeModel | None = None, n_modes: int = 10) -> ObserverStudy:
    """Compare the annotations that share an id, by their "observer" and "sitting" columns.

    The repeatability is that of the first `n_modes` modes of `model`, by default a PCA of the annotations.
    """
    if shapes.repeats is None:
        raise InputError(
            "No image is annotated more than once; give repeats one ID and an observer or sitting column."
        )
    if n_modes < 1:
        raise InputError(f"Cannot compare {n_modes} modes; ask for at least 1.")
    clicked = shapes.complete & ~shapes.estimated[:, shapes.scheme.independent].any(axis=1)
    dropped = ~clicked & (np.bincount(shapes.repeats) > 1)[shapes.repeats]
    left_out = tuple(shapes.ids[index] for index in np.flatnonzero(dropped))
    if model is None:
        model = fit(shapes.select(shapes.complete), n_modes=n_modes)
    shapes = shapes.select(clicked & (np.bincount(shapes.repeats, clicked) > 1)[shapes.repeats])
    if (images := shapes.repeats) is None or images.max() + 1 < FEWEST_IMAGES:
        raise InputError(f"Too few images are completely annotated twice; repeat at least {FEWEST_IMAGES}.")
    names, observers = _levels(shapes, OBSERVER)
    cells = np.unique(images * len(names) + observers, return_inverse=True)[1]
    raters = np.unique(_levels(shapes, SITTING)[1] * len(names) + observers, return_inverse=True)[1]
    if observer_effects(images * 1.0, images, raters)[2] < 1:
        raise InputError("No two images share their observers; have the same people annotate several images.")

    # Millimetres and pixels cannot be pooled.
    alike = shapes if shapes.calibrated.all() else shapes.replace(scales=None)
    space = align(alike, keep_size=True, allow_mirrored=True).space
    deviations = compare_repeats(alike, space).deviations
    bias, residuals, freedom = observer_effects(deviations, images, observers)
    apart, again = _mean_distances(deviations, images, observers)
    within_sums = _sums_of_squares(deviations - group_means(deviations, cells)[cells])
    within_df = len(shapes) - int(cells.max() + 1)
    own = within_sums / max(within_df, 1)
    between = None
    if freedom > within_df:
        # An observer's several sittings share that observer's reading of the image.
        sittings = len(shapes) - (np.bincount(cells)[cells] / np.bincount(images)[images]).sum()
        sittings /= cells.max() - images.max()
        shared = (_sums_of_squares(residuals) - within_sums) / (freedom - within_df)
        between = Scatter(own + (shared - own) / sittings, apart)
    within = Scatter(own, again) if within_df else None
    modes = icc(model.project(shapes)[:, :n_modes], images, raters)
    return ObserverStudy(
        shapes, names, space.mean, alike.size_unit, bias, between, within, model, modes, left_out
    )


def _levels(shapes: Landmarks, column: str) -> tuple[tuple[str, ...], Ints]:
    values: NDArray[Any] = shapes.covariates.get(column, np.full(len(shapes), ""))
    levels, codes = np.unique(values, return_inverse=True)
    return tuple(level if isinstance(level, str) else f"{level:g}" for level in levels.tolist()), codes


def _sums_of_squares(deviations: Floats) -> Floats:
    return point_covariances(deviations.reshape(len(deviations), -1), deviations.shape[2])


def _mean_distances(deviations: Floats, images: Ints, observers: Ints) -> Floats:
    """(2, n_points) Over the pairs of annotations of one image: by two observers, and by the same one."""
    order = np.argsort(images, kind="stable")
    sums, counts = np.zeros((2, deviations.shape[1])), np.zeros((2, 1))
    for gap in range(1, np.bincount(images).max()):
        first, second = np.array([order[:-gap], order[gap:]])[:, images[order[:-gap]] == images[order[gap:]]]
        same = observers[first] == observers[second]
        sums += np.array([~same, same]) @ np.linalg.norm(deviations[first] - deviations[second], axis=2)
        counts[:, 0] += (~same).sum(), same.sum()
    return np.asarray(sums / np.maximum(counts, 1))
