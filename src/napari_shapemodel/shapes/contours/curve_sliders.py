"""Points that move along their specimens' own curves, and keep their order."""

from dataclasses import dataclass

import numpy as np

from napari_shapemodel.base.arrays import Bools, Floats, Ints
from napari_shapemodel.shapes.contours.curves import Spline
from napari_shapemodel.shapes.scheme import Contour, Kind, Scheme
from napari_shapemodel.shapes.vectors import dot, lengths

_LEAST_GAP = 0.05  # between neighbours, as a share of their first spacing
_LEAST_COSINE = 0.8  # a normal that only grazes the curve would draw its point away from a tip
_SEARCH_STEPS = 10
_LAST_STEP = 0.02  # of the reach; the error after such a step is about its square


@dataclass(eq=False)
class CurveSliders:
    """Where the points of one contour are on each specimen's curve.

    Attributes
    ----------
    contour
    curves
        One a specimen. It may have been drawn through more points than the contour has.
    places : (n_shapes, len(contour.points))
        Counted in points of the contour, so `i` is where its point `i` began.
    free : (len(contour.points),)
        Which points slide.
    """

    contour: Contour
    curves: Spline
    places: Floats
    free: Bools

    @staticmethod
    def on(curves: Spline, contour: Contour, scheme: Scheme) -> "CurveSliders":
        """The contour's points at equal steps of the parameter of `curves`."""
        places = np.tile(np.arange(len(contour.points), dtype=float), (curves.coefficients.shape[1], 1))
        return CurveSliders(contour, curves, places, can_slide(contour, scheme))

    @property
    def moving(self) -> Ints:
        """The indices in the shape of the points that slide."""
        return np.array(self.contour.points)[self.free]

    def points(self) -> Floats:
        """(n_shapes, len(moving), n_dims)"""
        return self.curves.at(self.places[:, self.free] * self._stride)

    def move(self, distances: Floats) -> None:
        """Slide by (n_shapes, len(moving), 1) lengths along the curves."""
        # The speed over a whole spacing, since two nearly coinciding points leave almost none between them.
        here = self.places[:, self.free] * self._stride
        half = self._stride / 2
        behind, middle, ahead = (self.curves.at(here + offset) for offset in (-half, 0, half))
        steps = distances[..., 0] / np.maximum(lengths(ahead - middle) + lengths(middle - behind), 1e-300)
        self.places[:, self.free] += np.clip(steps, -2 * self._reach, 2 * self._reach)
        self.places = self._in_order(self.places)

    def project(self, targets: Floats, tangents: Floats, least_cosine: float = _LEAST_COSINE) -> None:
        """Move each point to where its curve crosses the normal line or plane through its target.

        `targets` and `tangents` are (n_shapes, len(moving), n_dims). A point is carried along by its
        neighbours if it finds no crossing nearby, or one out of order, or one where the cosine between the
        curve and its tangent is too low.
        """
        start = self.places[:, self.free] * self._stride
        found, hit = crossings(self.curves, start, targets, tangents, self._reach * self._stride)
        heading = self._chords(found)
        hit &= dot(heading, tangents) >= least_cosine * lengths(heading) * lengths(tangents)
        places, known = self.places.copy(), np.ones(self.places.shape, dtype=bool)
        places[:, self.free], known[:, self.free] = found / self._stride, hit
        places = self._carried(places, known)
        ordered = self._in_order(places)
        disordered = (ordered != places) & self.free
        self.places = self._in_order(self._carried(ordered, ~disordered)) if disordered.any() else ordered

    @property
    def _stride(self) -> float:
        """The spline's parameter from one point of the contour to the next."""
        return self.curves.n_segments / (len(self.contour.points) - (not self.contour.closed))

    @property
    def _reach(self) -> float:
        """The longest single step, in spacings. On a dense contour it is 1% of the way round."""
        return max(0.5, len(self.contour.points) / 100)

    def _chords(self, parameters: Floats) -> Floats:
        """From one spacing before each parameter to one after, as the mean's tangents are taken."""
        return self.curves.at(parameters + self._stride) - self.curves.at(parameters - self._stride)

    def _carried(self, places: Floats, known: Bools) -> Floats:
        """Space the points that are not `known` evenly between those that are."""
        count = places.shape[1]
        order, lap = np.arange(count), count if self.contour.closed else None
        for shape in np.flatnonzero(~known.all(axis=1)):
            given = known[shape]
            if given.any():
                shifts = np.interp(order[~given], order[given], (places[shape] - order)[given], period=lap)
                places[shape, ~given] = order[~given] + shifts
            else:
                places[shape] = self.places[shape]
        return places

    def _in_order(self, places: Floats) -> Floats:
        """Push apart the points that have met or passed one another. Fixed points stay."""
        count = places.shape[1]
        laps = np.hstack([places, places[:, :1] + count]) if self.contour.closed else places
        wrong = (np.diff(laps, axis=1) < _LEAST_GAP * (1 - 1e-9)).any(axis=1)
        if not wrong.any():
            return places
        # A closed contour is unrolled to three laps, of which the middle one has all its neighbours.
        first = count if self.contour.closed else 0
        laps = np.hstack([places[wrong] + lap for lap in range(-first, first + 1, count)])
        gaps = _LEAST_GAP * np.arange(laps.shape[1])  # without these, "far enough apart" is "not decreasing"
        mended = (_isotonic(laps - gaps, np.resize(~self.free, laps.shape[1])) + gaps)[
            :, first : first + count
        ]
        places = places.copy()
        places[wrong] = np.where(np.abs(mended - places[wrong]) > 1e-9, mended, places[wrong])
        return places


def can_slide(contour: Contour, scheme: Scheme) -> Bools:
    """Which of a contour's points can slide: not its ends, nor a point that another contour shares."""
    shared = {index for other in scheme.contours if other is not contour for index in other.points}
    free = np.array([scheme.kinds[index] is Kind.CONTOUR and index not in shared for index in contour.points])
    if not contour.closed:
        free[[0, -1]] = False
    return free


def crossings(
    curves: Spline, start: Floats, origins: Floats, across: Floats, reach: float
) -> tuple[Floats, Bools]:
    """Where each curve, followed from `start`, passes its line or plane in the direction `across`.

    Parameters
    ----------
    curves
        A stack of n_shapes.
    start : (n_shapes, k)
        Parameters.
    origins, across : (n_shapes, k, n_dims)
        A point of each line or plane, and a vector perpendicular to it.
    reach
        The longest step of the parameter.

    Returns
    -------
    parameters, found : (n_shapes, k)
    """
    across = across.reshape(start.size, -1)
    level = dot(origins.reshape(across.shape), across)
    hit = dot(across, across) > 0
    found = np.array(start, order="C").ravel()
    searching = np.arange(start.size)
    limit, last = np.full(start.size, reach), np.zeros(start.size)
    for _ in range(_SEARCH_STEPS):
        position, velocity = curves.motion(found[searching], searching // start.shape[1])
        # Newton's step, but always towards the plane, and shorter each time that it has turned back.
        step = (level - dot(position, across)) / np.maximum(dot(velocity, across), 1e-100)
        limit = np.where(step * last < 0, np.minimum(limit, np.abs(last)) / 2, limit)
        last = np.clip(step, -limit, limit)
        found[searching] += last
        going = np.flatnonzero(np.abs(step) > _LAST_STEP * reach)
        searching, across = searching[going], across.take(going, axis=0)
        level, limit, last = level[going], limit[going], last[going]
        if not going.size:
            break
    hit[searching] = False
    return found.reshape(start.shape), hit.reshape(start.shape)


def _isotonic(values: Floats, fixed: Bools) -> Floats:
    """The non-decreasing rows that keep the `fixed` columns, and move no value further than is needed.

    This is isotonic regression in the maximum norm: halfway between the greatest value so far and the least
    one to come.
    """
    values = np.clip(
        values,
        _most_so_far(np.where(fixed, values, -np.inf)),
        _least_to_come(np.where(fixed, values, np.inf)),
    )
    return (_most_so_far(values) + _least_to_come(values)) / 2


def _most_so_far(values: Floats) -> Floats:
    return np.maximum.accumulate(values, axis=1)


def _least_to_come(values: Floats) -> Floats:
    return np.minimum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
