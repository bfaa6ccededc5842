"""A set of shapes that follow one scheme."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_shapemodel.base.arrays import Bools, Floats, Ints, frozen
from napari_shapemodel.base.errors import InputError, SpecimenError, listed
from napari_shapemodel.shapes.frame import Affine, Frame
from napari_shapemodel.shapes.scheme import Scheme

OBSERVER = "observer"
SITTING = "sitting"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Landmarks:
    """Shapes as their source gave them, with what is needed to interpret the numbers.

    Attributes
    ----------
    points : (n_shapes, n_points, n_dims)
        x first; NaN where a point is not placed.
    ids
        One a shape, not necessarily unique. With an "observer" or "sitting" covariate, shapes that
        share an id are repeated annotations of one image.
    scales : (n_shapes, n_dims)
        The length of one coordinate unit along each axis, in `frame.scale_unit`; NaN if uncalibrated.
        May be given as (n_shapes,).
    images
        The path of each shape's radiograph, or None.
    mirrored : (n_shapes,)
        Shapes of the other side. They are reflected for analysis; `points` stay on their image.
    estimated : (n_shapes, n_points)
        Points that a model filled in.
    covariates
        Columns with one value a shape: floats (NaN if absent) or text ("" if absent).

    Examples
    --------
    >>> shapes = Landmarks([[[0, 0], [4, 0], [0, 3]], [[0, 0], [5, 0], [0, 2]]], ids=["a", "b"])
    >>> shapes.select([1]).ids
    ('b',)
    """

    points: Floats
    scheme: Scheme
    ids: tuple[str, ...]
    frame: Frame
    scales: Floats
    images: tuple[Path | None, ...]
    mirrored: Bools
    estimated: Bools
    covariates: Mapping[str, NDArray[Any]]

    def __init__(
        self,
        points: ArrayLike,
        scheme: Scheme | None = None,
        *,
        ids: Iterable[object] | None = None,
        frame: Frame | None = None,
        scales: ArrayLike | None = None,
        images: Iterable[str | PathLike[str] | None] | None = None,
        mirrored: ArrayLike | None = None,
        estimated: ArrayLike | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        names = None if ids is None else tuple(map(str, ids))
        array = _stacked(points, names)
        n_shapes, n_points, n_dims = array.shape
        if scheme is not None and scheme.n_points != n_points:
            raise InputError(
                f"The scheme has {scheme.n_points} points and the shapes have {n_points}; "
                "use the scheme that they were annotated with."
            )
        per_shape: dict[str, Any] = {
            "ids": tuple(map(str, range(1, n_shapes + 1))) if names is None else names,
            "scales": _scales(scales, n_shapes, n_dims),
            "images": (None,) * n_shapes if images is None else tuple(map(_path, images)),
            "mirrored": _flags("mirrored", mirrored, (n_shapes,)),
            "estimated": _flags("estimated", estimated, (n_shapes, n_points)),
        }
        columns = {str(name): _column(values) for name, values in (covariates or {}).items()}
        for name, values in (*per_shape.items(), *columns.items()):
            if len(values) != n_shapes:
                raise InputError(f"{name!r} has {len(values)} values for {n_shapes} shapes; give one each.")
        vars(self).update(
            per_shape,
            points=array,
            scheme=scheme or Scheme.numbered(n_points),
            frame=frame or Frame(),
            covariates=columns,
        )

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<Landmarks: {len(self)} shapes of {self.n_points} points in {self.n_dims}D>"

    @property
    def n_points(self) -> int:
        return int(self.points.shape[1])

    @property
    def n_dims(self) -> int:
        return int(self.points.shape[2])

    @property
    def complete(self) -> Bools:
        """(n_shapes,) Which shapes have all their points. Derived points need not be placed."""
        return np.asarray(~np.isnan(self.scheme.drop_derived(self.points)).any(axis=(1, 2)))

    @property
    def calibrated(self) -> Bools:
        """(n_shapes,) Which shapes have a scale."""
        return np.asarray(~np.isnan(self.scales[:, 0]))

    @property
    def size_unit(self) -> str:
        """The unit of lengths after `corrections`; "" when the source does not say."""
        return self.frame.scale_unit if self.calibrated.any() else self.frame.unit

    @property
    def repeats(self) -> Ints | None:
        """(n_shapes,) A number shared by the annotations of one image, or None if none is repeated."""
        if not {OBSERVER, SITTING} & self.covariates.keys() or len(set(self.ids)) == len(self):
            return None
        return np.unique(self.ids, return_inverse=True)[1]

    def covariate(self, name: str) -> NDArray[Any]:
        """The column called `name`, in any letter case."""
        for known in (name, *self.covariates):
            if known in self.covariates and known.casefold() == name.strip().casefold():
                return self.covariates[known]
        known_names = list(self.covariates)
        remedy = f"choose among {listed(known_names, 10)}" if known_names else "attach a table that has it"
        raise InputError(f"The data have no column {name!r}; {remedy}.")

    def replace(self, **changes: Any) -> "Landmarks":
        """A copy with some attributes changed."""
        return Landmarks(**{field.name: getattr(self, field.name) for field in fields(self)} | changes)

    def select(self, which: ArrayLike | slice) -> "Landmarks":
        """The shapes at some indices, or where a mask is true."""
        rows = self._rows(which)
        return self.replace(
            points=frozen(self.points[rows]),
            ids=[self.ids[row] for row in rows],
            scales=self.scales[rows],
            images=[self.images[row] for row in rows],
            mirrored=self.mirrored[rows],
            estimated=self.estimated[rows],
            covariates={name: values[rows] for name, values in self.covariates.items()},
        )

    def without(self, which: ArrayLike | slice) -> "Landmarks":
        """All shapes but those at some indices."""
        return self.select(np.delete(np.arange(len(self)), self._rows(which)))

    def mirror(self, which: ArrayLike | slice) -> "Landmarks":
        """Move the shapes at some indices to the other side."""
        return self.replace(mirrored=self.mirrored ^ np.isin(np.arange(len(self)), self._rows(which)))

    def select_points(self, names: Sequence[str]) -> "Landmarks":
        """Only the points called `names`, in that order."""
        columns = [self.scheme.index(name) for name in names]
        return self.replace(
            points=self.points[:, columns],
            scheme=self.scheme.select(columns),
            estimated=self.estimated[:, columns],
        )

    def corrections(self, like: Frame | None = None) -> Floats:
        """(n_shapes, n_dims) Factors that make `points` fit for analysis.

        They apply the calibration, which squares the pixels, and reflect the mirrored shapes. With `like`,
        they also turn the axes to point as in that frame.
        """
        if self.frame.unit == "fraction" and len(rows := np.flatnonzero(~self.calibrated)):
            raise SpecimenError(
                f"The points of {listed([self.ids[row] for row in rows])} are fractions of an image that was "
                "not found, so the shape would be stretched; name the folder of images, or leave out.",
                rows,
            )
        factors = np.where(np.isnan(self.scales), 1.0, self.scales)
        factors[self.mirrored, 0] *= -1
        if like is not None and self.n_dims == 2 and like.y_up != self.frame.y_up:
            factors[:, 1] *= -1
        if like is not None and {like.axes, self.frame.axes} == {"RAS", "LPS"}:
            factors[:, :2] *= -1
        return factors

    def corrected(self, like: Frame | None = None) -> Floats:
        """`points` times their `corrections`."""
        factors = self.corrections(like)
        return self.points if (factors == 1).all() else self.points * factors[:, None, :]

    def to_pixels(self, index: int, image_shape: Sequence[int], spacing: ArrayLike | None = None) -> Affine:
        """The map from one shape's numbers to pixels (x, y) of an image of (rows, columns).

        Points in millimetres need the image's `spacing`, (x, y) in mm.
        """
        if self.n_dims != 2:
            raise InputError(f"Specimen {self.ids[index]!r} is 3D; only 2D points lie on a radiograph.")
        height, width = image_shape[:2]
        factors = np.ones(2)
        if self.frame.unit == "fraction":
            factors = np.array([width, height], dtype=float)
        elif self.frame.unit == "mm":
            if spacing is None:
                raise InputError(
                    f"Specimen {self.ids[index]!r} is in mm but its image has no pixel spacing; "
                    "calibrate the image, or read the points as pixels."
                )
            factors = 1 / np.asarray(spacing, dtype=float)
        shift = np.full(2, -float(self.frame.origin))
        if self.frame.y_up:
            factors[1], shift[1] = -factors[1], height - shift[1]
        return Affine(np.diag(factors), shift)

    def _rows(self, which: ArrayLike | slice) -> Ints:
        if not isinstance(which, slice):
            chosen = np.atleast_1d(which)
            return np.arange(len(self))[chosen if chosen.size else slice(0)]
        return np.arange(len(self))[which]


def as_landmarks(shapes: Landmarks | ArrayLike) -> Landmarks:
    """Accept a bare (n_shapes, n_points, n_dims) array wherever a set is expected."""
    return shapes if isinstance(shapes, Landmarks) else Landmarks(shapes)


def _stacked(points: Any, ids: tuple[str, ...] | None) -> Floats:
    if isinstance(points, list | tuple) and all(hasattr(shape, "__len__") for shape in points):
        counts = [len(shape) for shape in points]
        usual = mode(counts or [0])
        for index, count in enumerate(counts):
            if count != usual:
                name = ids[index] if ids and index < len(ids) else str(index + 1)
                raise InputError(
                    f"Specimen {name!r} has {count} points where the others have {usual}; "
                    "complete it or leave it out."
                )
    shareable = isinstance(points, np.ndarray) and not points.flags.writeable and points.flags.owndata
    try:
        array = np.array(points, dtype=float, order="C", copy=None if shareable else True)
    except (TypeError, ValueError) as error:
        raise InputError(f"The points are not a block of numbers ({error}); give x, y (z) each.") from error
    if array.ndim != 3 or array.shape[2] not in (2, 3):
        raise InputError(f"The points have shape {array.shape}; give them as (n_shapes, n_points, 2 or 3).")
    return frozen(array)


def _scales(scales: ArrayLike | None, n_shapes: int, n_dims: int) -> Floats:
    if scales is None:
        return frozen(np.full((n_shapes, n_dims), np.nan))
    array = np.array(scales, dtype=float)
    if array.shape == (n_shapes,):
        array = np.repeat(array[:, None], n_dims, axis=1)
    if array.shape != (n_shapes, n_dims) or (array <= 0).any() or np.isinf(array).any():
        raise InputError("The scales are not usable; give each shape a positive number, or NaN for none.")
    return frozen(array)


def _flags(name: str, flags: ArrayLike | None, shape: tuple[int, ...]) -> Bools:
    array = np.zeros(shape, dtype=bool) if flags is None else np.array(flags, dtype=bool)
    if array.shape != shape:
        raise InputError(f"{name!r} has shape {array.shape}; give it as {shape}.")
    return frozen(array)


def _path(image: str | PathLike[str] | None) -> Path | None:
    return image if image is None or isinstance(image, Path) else Path(image)


def _column(values: ArrayLike) -> NDArray[Any]:
    column = np.atleast_1d(values)
    return frozen(column.astype(float if column.dtype.kind in "iuf" else str))
