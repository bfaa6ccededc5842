"""What the points of a shape are: their names, kinds and contours, and what is measured on them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from operator import index as as_index
from typing import Any

import numpy as np

from napari_shapemodel.base.arrays import Bools, Floats, Ints, frozen
from napari_shapemodel.base.errors import InputError, listed, require_choice
from napari_shapemodel.shapes.expressions import (
    MAX_CHARACTERS_IN_ALL,
    MAX_MEASUREMENTS,
    Measurement,
    renamed,
    surviving,
)
from napari_shapemodel.shapes.scheme_parts import Construction, Contour, Derivation, Kind

__all__ = ["MAX_POINTS", "Construction", "Contour", "Derivation", "Kind", "Measurement", "Scheme"]

MAX_POINTS = 100_000


@dataclass(frozen=True)
class Scheme:
    """The protocol that every shape of a set follows. Points are referred to by index, from 0.

    Parameters
    ----------
    names : tuple of str
        One unique name a point.
    contours : tuple of Contour
        Open or closed curves through the points. Only these and `edges` make points neighbours.
    kinds : tuple of Kind
        One a point; landmarks by default. Points in `constructions` and `derivations` take that kind.
    edges : tuple[tuple[int, int], ...]
        Further pairs of neighbours, such as a mesh's edges or a wireframe's links.
    constructions : tuple of Construction
        Points that lie where a contour meets a line.
    derivations : tuple of Derivation
        Points that are computed from others.
    definitions : tuple of str
        A sentence a point, which says where it lies; "" for a point without one.
    diagram : tuple
        Where each point lies in a schematic drawing, as (x, y) with y down; None for one that is not in it.
    optional : tuple of int
        Points that may stay unplaced: an image is finished without them, and models leave them out.
    measurements : tuple of Measurement
        Angles and lengths, each with its own name.

    Examples
    --------
    >>> scheme = Scheme(("a", "b", "middle"), derivations=(Derivation(2, (0, 1)),))
    >>> scheme.kinds[2].value
    'derived'
    """

    names: tuple[str, ...]
    contours: tuple[Contour, ...] = ()
    kinds: tuple[Kind, ...] = ()
    edges: tuple[tuple[int, int], ...] = ()
    constructions: tuple[Construction, ...] = ()
    derivations: tuple[Derivation, ...] = ()
    definitions: tuple[str, ...] = ()
    diagram: tuple[tuple[float, float] | None, ...] = ()
    optional: tuple[int, ...] = ()
    measurements: tuple[Measurement, ...] = ()

    def __post_init__(self) -> None:
        _check_count(len(self.names))
        for name, value in {
            "names": map(str, self.names),
            "contours": self.contours,
            "edges": ((as_index(first), as_index(second)) for first, second in self.edges),
            "constructions": self.constructions,
            "derivations": self.derivations,
            "definitions": self._one_a_point("definitions", map(str, self.definitions), ""),
            "diagram": self._one_a_point("places in its diagram", map(_place, self.diagram), None),
            "optional": sorted(set(map(as_index, self.optional))),
            "measurements": _measurements(self.measurements),
        }.items():
            object.__setattr__(self, name, tuple(value))
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"More than one point is named {listed(repeated)}; give each its own name.")
        self._check_indices(index for contour in self.contours for index in contour.points)
        self._check_indices(index for edge in self.edges for index in edge)
        self._check_indices(i for rule in self.constructions for i in (rule.point, rule.start, rule.end))
        self._check_indices(i for rule in self.derivations for i in (rule.point, *rule.parents))
        self._check_indices(self.optional)
        object.__setattr__(self, "kinds", self._settled_kinds())
        self._check_rules()

    @staticmethod
    @lru_cache(maxsize=8)
    def numbered(n_points: int) -> "Scheme":
        """Landmarks named 1, 2, 3 and so on, with no contour."""
        _check_count(n_points)
        return Scheme(tuple(str(number + 1) for number in range(n_points)))

    @staticmethod
    def outline(n_points: int, closed: bool = True, anchors: Iterable[int] | None = None) -> "Scheme":
        """Make a scheme of numbered points on one contour.

        Parameters
        ----------
        n_points : int
            How many.
        closed : bool
            Whether the last leads back to the first.
        anchors : iterable of int, optional
            The indices of the landmarks; every other point is then a contour pseudo-landmark.

        Returns
        -------
        Scheme
            With names from "1".
        """
        scheme = Scheme.numbered(n_points).with_contours([Contour(tuple(range(n_points)), closed)])
        return scheme if anchors is None else scheme.with_anchors(anchors)

    @property
    def n_points(self) -> int:
        """How many points there are, derived ones too."""
        return len(self.names)

    def index(self, name: str) -> int:
        """Look a point up.

        Parameters
        ----------
        name : str
            Its name.

        Returns
        -------
        int
            From 0.
        """
        if name not in self._indices:
            raise InputError(f"No point is named {name!r}; choose among {listed(self.names)}.")
        return self._indices[name]

    def with_name(self, index: int, name: str) -> "Scheme":
        """Rename a point, in the measurements too.

        Parameters
        ----------
        index : int
            Of the point.
        name : str
            Its new name.

        Returns
        -------
        Scheme
            A changed copy.
        """
        self._check_indices([index])
        return self.with_names((*self.names[:index], name, *self.names[index + 1 :]))

    def with_names(self, names: Sequence[str]) -> "Scheme":
        """Rename all the points, in the measurements too.

        Parameters
        ----------
        names : sequence of str
            One a point.

        Returns
        -------
        Scheme
            A changed copy.
        """
        new = {at: name for at, (old, name) in enumerate(zip(self.names, names, strict=True)) if old != name}
        measurements = renamed(self.measurements, "figure", self.names, new)
        return replace(self, names=tuple(names), measurements=measurements)

    def with_contours(self, contours: Iterable[Contour]) -> "Scheme":
        """Replace the contours. A contour point that is left on none becomes a landmark.

        Parameters
        ----------
        contours : iterable of Contour
            The new ones.

        Returns
        -------
        Scheme
            A changed copy.
        """
        contours = tuple(contours)
        covered = {index for contour in contours for index in contour.points}
        kinds = (
            Kind.LANDMARK if kind is Kind.CONTOUR and index not in covered else kind
            for index, kind in enumerate(self.kinds)
        )
        return replace(self, contours=contours, kinds=tuple(kinds))

    def with_anchors(self, anchors: Iterable[int]) -> "Scheme":
        """Make `anchors` landmarks, and the other plain points on contours contour pseudo-landmarks.

        Parameters
        ----------
        anchors : iterable of int
            Indices.

        Returns
        -------
        Scheme
            A changed copy.
        """
        fixed = set(anchors)
        self._check_indices(fixed)
        kinds = list(self.kinds)
        for index in (index for contour in self.contours for index in contour.points):
            if kinds[index] in (Kind.LANDMARK, Kind.CONTOUR):
                kinds[index] = Kind.LANDMARK if index in fixed else Kind.CONTOUR
        return replace(self, kinds=tuple(kinds))

    def select(self, indices: Sequence[int]) -> "Scheme":
        """Keep some points. One whose rule is lost becomes a landmark; a measurement goes with its points.

        Parameters
        ----------
        indices : sequence of int
            In the new order.

        Returns
        -------
        Scheme
            A smaller scheme.
        """
        self._check_indices(indices)
        new = {old: position for position, old in enumerate(indices)}
        contours = []
        for contour in self.contours:
            kept = tuple(new[index] for index in contour.points if index in new)
            if len(kept) > 1:
                contours.append(Contour(kept, contour.closed and len(kept) > 2, contour.name))
        covered = {index for contour in contours for index in contour.points}
        kinds = (
            kind if kind is Kind.SURFACE or (kind is Kind.CONTOUR and position in covered) else Kind.LANDMARK
            for position, kind in enumerate(self.kinds[index] for index in indices)
        )
        names = tuple(self.names[index] for index in indices)
        return Scheme(
            names,
            tuple(contours),
            tuple(kinds),
            tuple((new[first], new[second]) for first, second in self.edges if {first, second} <= new.keys()),
            tuple(
                Construction(new[rule.point], new[rule.start], new[rule.end], rule.fraction)
                for rule in self.constructions
                if {rule.point, rule.start, rule.end} <= new.keys()
            ),
            tuple(
                Derivation(new[rule.point], tuple(new[parent] for parent in rule.parents), rule.weights)
                for rule in self.derivations
                if {rule.point, *rule.parents} <= new.keys()
            ),
            tuple(self.definitions[index] for index in indices) if self.definitions else (),
            tuple(self.diagram[index] for index in indices) if self.diagram else (),
            tuple(new[index] for index in self.optional if index in new),
            surviving(
                self.measurements,
                (*self.names, *(contour.name for contour in self.contours)),
                (*names, *(contour.name for contour in contours)),
            ),
        )

    def is_kind(self, *kinds: Kind) -> Bools:
        """Tell which points are of some kinds.

        Parameters
        ----------
        *kinds : Kind
            Any of these.

        Returns
        -------
        ndarray of bool, (n_points,)
            A mask.
        """
        return np.array([kind in kinds for kind in self.kinds], dtype=bool)

    @cached_property
    def has_pseudo_landmarks(self) -> bool:
        """Whether some point is measured in some directions and not in others."""
        return not set(self.kinds) <= {Kind.LANDMARK, Kind.DERIVED}

    @cached_property
    def slides(self) -> Bools:
        """(n_points,) Which points are pseudo-landmarks, and so may be moved along a curve or surface."""
        return frozen(~self.is_kind(Kind.LANDMARK, Kind.DERIVED))

    @cached_property
    def independent(self) -> Ints:
        """The indices of the points that are not derived."""
        return frozen(np.flatnonzero(~self.is_kind(Kind.DERIVED)))

    @cached_property
    def without_derived(self) -> "Scheme":
        """The scheme of the `independent` points."""
        return self.select(self.independent.tolist()) if self.derivations else self

    @cached_property
    def required(self) -> Bools:
        """(n_points,) Which points are neither optional nor derived from an optional one."""
        following = [rule.point for rule in self.derivations if set(rule.parents) & set(self.optional)]
        return frozen(~np.isin(np.arange(self.n_points), [*self.optional, *following]))

    @cached_property
    def bare(self) -> "Scheme":
        """The scheme without definitions, diagram and measurements, which change no point."""
        return replace(self, definitions=(), diagram=(), measurements=())

    @cached_property
    def neighbours(self) -> Ints:
        """(n_pairs, 2) Each pair of points joined by a contour or an edge, once."""
        pairs = [*(segment for contour in self.contours for segment in contour.segments), *self.edges]
        return frozen(np.unique(np.sort(np.array(pairs, dtype=np.intp).reshape(-1, 2), axis=1), axis=0))

    @cached_property
    def isolated(self) -> Bools:
        """(n_points,) Which points have no neighbour."""
        return frozen(~np.isin(np.arange(self.n_points), self.neighbours))

    def drop_derived(self, points: Floats) -> Floats:
        """Leave out the derived points.

        Parameters
        ----------
        points : ndarray, (..., n_points, n_dims)
            All the points.

        Returns
        -------
        ndarray, (..., n_independent, n_dims)
            The others.
        """
        return np.take(points, self.independent, axis=-2) if self.derivations else points

    def add_derived(self, points: Floats) -> Floats:
        """Compute the derived points.

        Parameters
        ----------
        points : ndarray, (..., n_independent, n_dims)
            The others.

        Returns
        -------
        ndarray, (..., n_points, n_dims)
            All the points.
        """
        if not self.derivations:
            return points
        whole = np.empty((*points.shape[:-2], self.n_points, points.shape[-1]))
        whole[..., self.independent, :] = points
        for rule in self.derivations:
            whole[..., rule.point, :] = np.array(rule.weights) @ whole[..., list(rule.parents), :]
        return whole

    def with_derived(self, points: Floats) -> Floats:
        """Compute the derived points afresh.

        Parameters
        ----------
        points : ndarray, (..., n_points, n_dims)
            All the points.

        Returns
        -------
        ndarray, (..., n_points, n_dims)
            Changed only in the derived ones.
        """
        with np.errstate(invalid="ignore"):
            return self.add_derived(self.drop_derived(points))

    def add_derived_noise(self, blocks: Floats) -> Floats:
        """Extend the independent points' covariances to the derived ones.

        Parameters
        ----------
        blocks : ndarray, (n_independent, n_dims, n_dims)
            One a point.

        Returns
        -------
        ndarray, (n_points, n_dims, n_dims)
            One a point.
        """
        whole = np.empty((self.n_points, *blocks.shape[1:]))
        whole[self.independent] = blocks
        for rule in self.derivations:
            whole[rule.point] = np.tensordot(np.square(rule.weights), whole[list(rule.parents)], axes=1)
        return whole

    def to_dict(self) -> dict[str, Any]:
        """Express the scheme as plain values.

        Returns
        -------
        dict
            For JSON.
        """
        return asdict(self)

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Scheme":
        """Make a scheme of plain values.

        Parameters
        ----------
        stored : dict
            From `to_dict`.

        Returns
        -------
        Scheme
            Equal to the one that was stored.
        """
        try:
            return Scheme(
                stored["names"],
                tuple(Contour(**contour) for contour in stored.get("contours", ())),
                stored.get("kinds", ()),
                stored.get("edges", ()),
                tuple(Construction(**rule) for rule in stored.get("constructions", ())),
                tuple(Derivation(**rule) for rule in stored.get("derivations", ())),
                stored.get("definitions", ()),
                stored.get("diagram", ()),
                stored.get("optional", ()),
                tuple(Measurement(**each) for each in stored.get("measurements", ())),
            )
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise InputError(f"The scheme is damaged ({error}); restore it or define it again.") from error

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def _check_indices(self, indices: Iterable[int]) -> None:
        for index in indices:
            if not 0 <= as_index(index) < self.n_points:
                raise InputError(
                    f"The scheme refers to point {index + 1} (index {index}), "
                    f"but has {self.n_points} points; correct the point numbers."
                )

    def _one_a_point(self, what: str, values: Iterable[object], blank: object) -> list[object]:
        """Nothing if all `values` are blank. Otherwise the points that were added after them get a blank."""
        given = list(values)
        if len(given) > self.n_points:
            raise InputError(f"The scheme has {self.n_points} points and {len(given)} {what}; give one each.")
        return given + [blank] * (self.n_points - len(given)) if any(given) else []

    def _settled_kinds(self) -> tuple[Kind, ...]:
        for kind in set(self.kinds):
            require_choice("kind of point", kind, (known.value for known in Kind))
        kinds = [Kind(kind) for kind in self.kinds] or [Kind.LANDMARK] * self.n_points
        if len(kinds) != self.n_points:
            raise InputError(f"The scheme has {self.n_points} points and {len(kinds)} kinds; give one each.")
        for construction in self.constructions:
            kinds[construction.point] = Kind.CONSTRUCTED
        for derivation in self.derivations:
            kinds[derivation.point] = Kind.DERIVED
        return tuple(kinds)

    def _check_rules(self) -> None:
        defined = {
            Kind.CONTOUR: ({i for contour in self.contours for i in contour.points}, "put it on a contour"),
            Kind.CONSTRUCTED: ({rule.point for rule in self.constructions}, "give its line's two landmarks"),
            Kind.DERIVED: ({rule.point for rule in self.derivations}, "give its parents"),
        }
        for index, kind in enumerate(self.kinds):
            if kind in defined and index not in defined[kind][0]:
                raise InputError(
                    f"Point {self.names[index]!r} is marked as a {kind} point; "
                    f"{defined[kind][1]}, or make it a landmark."
                )
        sources = [(rule.point, (rule.start, rule.end)) for rule in self.constructions]
        for point, parents in sources + [(rule.point, rule.parents) for rule in self.derivations]:
            derived = any(self.kinds[parent] is Kind.DERIVED for parent in parents)
            if derived or len({point, *parents}) <= len(parents):
                raise InputError(
                    f"Point {self.names[point]!r} is defined by itself, a repeated point or a derived point; "
                    "define it by distinct points that are placed."
                )


def _check_count(n_points: int) -> None:
    if n_points > MAX_POINTS:
        raise InputError(f"A shape of {n_points:,} points is over the limit; use at most {MAX_POINTS:,}.")


def _place(place: Sequence[float] | None) -> tuple[float, ...] | None:
    if place is not None and (len(place) != 2 or not np.isfinite(place).all()):
        raise InputError(
            "A place in the scheme's diagram is not usable; give each point two numbers, x and y."
        )
    return None if place is None else tuple(map(float, place))


def _measurements(given: Iterable[Measurement | str]) -> list[Measurement]:
    measurements = [Measurement.parse(each) if isinstance(each, str) else each for each in given]
    if len(measurements) > MAX_MEASUREMENTS:
        raise InputError(
            f"{len(measurements):,} measurements are too many; use at most {MAX_MEASUREMENTS:,}."
        )
    if sum(len(each.expression) for each in measurements) > MAX_CHARACTERS_IN_ALL:
        raise InputError(
            f"The measurements are too long; use at most {MAX_CHARACTERS_IN_ALL:,} characters in all."
        )
    if repeated := [name for name, count in Counter(each.name for each in measurements).items() if count > 1]:
        raise InputError(f"More than one measurement is named {listed(repeated)}; give each its own name.")
    return measurements
