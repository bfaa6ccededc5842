"""Even spacing along contours."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.shapes.contours.curve_sliders import can_slide
from napari_shapemodel.shapes.contours.curves import Spline
from napari_shapemodel.shapes.contours.sliding import placed_points
from napari_shapemodel.shapes.landmarks import Landmarks, as_landmarks
from napari_shapemodel.shapes.subsets import on_required_points


def resample(shapes: Landmarks | ArrayLike, contours: Iterable[int] | None = None) -> Landmarks:
    """Space the contour points evenly along each specimen's own curve, between the points that stay.

    Anchors, constructed points and the ends of open contours stay, as does the first point of a closed
    contour that has none of them.

    Parameters
    ----------
    shapes : Landmarks or array_like
        The specimens.
    contours : iterable of int, optional
        Indices into `shapes.scheme.contours`; all by default.

    Returns
    -------
    Landmarks
        With the moved points marked as `slid`.

    Examples
    --------
    >>> from napari_shapemodel.shapes.scheme import Scheme
    >>> line = Landmarks([[[0, 0], [1, 0], [8, 0]]], Scheme.outline(3, closed=False, anchors=[0, 2]))
    >>> resample(line).points[0, 1].round(6).tolist()
    [4.0, 0.0]
    """
    shapes = as_landmarks(shapes)
    chosen = shapes.scheme.contours if contours is None else [shapes.scheme.contours[i] for i in contours]
    wanted = {shapes.scheme.names[index] for contour in chosen for index in contour.points}
    return on_required_points(shapes, lambda required: _resampled(required, wanted))


def _resampled(shapes: Landmarks, wanted: set[str]) -> Landmarks:
    original = placed_points(shapes)
    points, scheme = original.copy(), shapes.scheme.without_derived
    jobs = [
        (contour, free)
        for contour in scheme.contours
        if (
            free := can_slide(contour, scheme) & [scheme.names[index] in wanted for index in contour.points]
        ).any()
    ]
    if not jobs:
        raise InputError("No contour point lies between anchors; mark a contour's anchors first.")
    for contour, free in track(jobs, "Resampling"):
        count = len(free)
        free[0] &= not free.all()
        stops = np.flatnonzero(~free)
        stops = np.append(stops, stops[0] + count)
        places = np.flatnonzero(free)
        places[places < stops[0]] += count
        following = np.searchsorted(stops, places)
        start, end = stops[following - 1], stops[following]
        curves = Spline.along(contour, original, scheme)
        spaced = curves.at(curves.between(start, end, (places - start) / (end - start)))
        points[:, np.array(contour.points)[free]] = spaced
    return shapes.with_configurations(points, "slid")
