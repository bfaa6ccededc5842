"""Slide pseudo-landmarks along each specimen's own curves and surfaces until they correspond.

Projection onto normals follows Thacker and Ragheb, *Measurement covariance structure for pseudo
landmarks*, 2011; sliding by bending energy follows Bookstein, *Landmark methods for forms without
landmarks*, 1997.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, SpecimenError, require_choice
from napari_shapemodel.base.progress import quietly, report
from napari_shapemodel.shapes.alignment import superimpose
from napari_shapemodel.shapes.contours.bending import bending_matrix, least_bending
from napari_shapemodel.shapes.contours.curve_sliders import CurveSliders
from napari_shapemodel.shapes.contours.curves import Spline
from napari_shapemodel.shapes.contours.surface_sliders import SurfaceSliders
from napari_shapemodel.shapes.directions import (
    construction_lines,
    measured_directions,
    per_point,
    surface_normals,
    tangents,
)
from napari_shapemodel.shapes.landmarks import Landmarks, as_landmarks
from napari_shapemodel.shapes.procrustes import centre, procrustes_mean
from napari_shapemodel.shapes.scheme import Kind, Scheme
from napari_shapemodel.shapes.screening import centre_usable, named
from napari_shapemodel.shapes.tangent import TangentSpace
from napari_shapemodel.shapes.vectors import dot, lengths, unit

CRITERIA = ("normal", "bending")

_Sliders = CurveSliders | SurfaceSliders
_MOST_PASSES = 20
_SETTLED = 2e-4  # a pass's mean movement of a point, as a share of the shape's radius


def slide(shapes: Landmarks | ArrayLike, criterion: str = "normal") -> Landmarks:
    """Move the pseudo-landmarks to where they correspond best, without changing any specimen's outline.

    Contour points stay on a spline through the specimen's own points, and keep their order. Surface points
    stay on a patch through their neighbours. Constructed points go to where their line meets their contour,
    and derived points follow their parents. Landmarks and the ends of open contours do not move.

    Parameters
    ----------
    shapes : Landmarks or array_like
        With a scheme that has contour, surface or constructed points.
    criterion : str
        "normal" puts each point on the mean shape's normal. "bending" puts the points where the thin-plate
        spline from the mean bends least.

    Returns
    -------
    Landmarks
        In the frame of `shapes`.

    References
    ----------
    F. L. Bookstein, *Landmark methods for forms without landmarks*, 1997.

    P. Gunz, P. Mitteroecker and F. L. Bookstein, *Semilandmarks in three dimensions*, 2005.

    Examples
    --------
    >>> arcs = [[[0, 0], [x, 0], [10, 0], [5, 8]] for x in (4, 6)]
    >>> from napari_shapemodel.shapes.scheme import Contour
    >>> scheme = Scheme.numbered(4).with_contours([Contour((0, 1, 2))]).with_anchors([0, 2])
    >>> slide(Landmarks(arcs, scheme)).points[:, 1].round(1).tolist()
    [[5.0, 0.0], [5.0, 0.0]]
    """
    require_choice("sliding criterion", criterion, CRITERIA)
    shapes = as_landmarks(shapes)
    scheme = shapes.scheme.without_derived
    original = placed_points(shapes)
    points = original.copy()
    curves = [
        CurveSliders.on(Spline.along(contour, original, scheme), contour, scheme)
        for contour in scheme.contours
    ]
    on_surface = np.flatnonzero(scheme.is_kind(Kind.SURFACE))
    if not (any(curve.free.any() for curve in curves) or on_surface.size or scheme.constructions):
        raise InputError(
            "No point can slide, since landmarks and the ends of open contours stay; "
            "mark anchors on a contour of three or more points, or mark surface points."
        )
    _refuse_collapsed(shapes, curves)
    with quietly():
        aligned = superimpose(shapes)
    _construct(points, curves, scheme)
    sliders: list[_Sliders] = [curve for curve in curves if curve.free.any()]
    if on_surface.size:
        mean, pose = aligned.space.mean, aligned.placed.to_mean.inverse()
        sliders.append(SurfaceSliders.fitted(original, on_surface, mean, surface_normals(mean, scheme), pose))
    return shapes.with_configurations(
        iterate_sliding(points, sliders, scheme, criterion) if sliders else points, "slid"
    )


def iterate_sliding(points: Floats, sliders: Sequence[_Sliders], scheme: Scheme, criterion: str) -> Floats:
    """Fit each pose, slide, and update the mean, until the (n_shapes, n_points, n_dims) points rest."""
    centred, _, sizes = centre(points)
    with quietly():
        mean = procrustes_mean(centred, sizes)
    start, radii = points, sizes[:, None] / np.sqrt(scheme.n_points)
    for done in range(_MOST_PASSES):
        report("Sliding", done, _MOST_PASSES)
        if criterion == "normal":
            mean = _project(points, sliders, mean, scheme)
        else:
            mean = _unbend(points, start, sliders, mean, scheme)
        previous, points = points, points.copy()
        for group in sliders:
            points[:, group.moving] = group.points()
        if np.mean(lengths(points - previous) / radii) < _SETTLED:
            break
    return points


def placed_points(shapes: Landmarks) -> Floats:
    """The corrected points that are not derived, refusing specimens that lack some."""
    points = shapes.configurations()
    centre_usable(shapes, points)
    return points


def _project(points: Floats, sliders: Sequence[_Sliders], mean: Floats, scheme: Scheme) -> Floats:
    """Move the sliders onto the normals of the updated mean, which is returned."""
    measured = measured_directions(mean, scheme)
    placed = TangentSpace(mean, measured=measured).place(*centre(points))
    aligned = placed.points / placed.heights[:, None, None]
    mean = _updated(mean, aligned, measured)
    back = placed.to_mean.inverse().matrix * placed.heights[:, None, None]
    targets = points + per_point(np.eye(mean.shape[1]) - measured, mean - aligned) @ back
    along = tangents(mean, scheme)
    for group in sliders:
        group.project(targets.take(group.moving, axis=1), along[group.moving] @ back)
    return _normalised(mean)


def _unbend(
    points: Floats, start: Floats, sliders: Sequence[_Sliders], mean: Floats, scheme: Scheme
) -> Floats:
    """Move the sliders one Gauss-Newton step towards the least bending from the updated mean."""
    placed = TangentSpace(mean).place(*centre(points))
    mean = _normalised(_updated(mean, placed.points, measured_directions(mean, scheme)))
    energy, turn = bending_matrix(mean), placed.to_mean.matrix
    own = [group.directions() for group in sliders]
    moving = np.concatenate([np.repeat(t.moving, d.shape[2]) for t, d in zip(sliders, own, strict=True)])
    scale = lengths(turn[:, :1])
    directions = np.hstack([d.reshape(len(points), -1, d.shape[-1]) for d in own]) @ (turn / scale[..., None])
    moved = dot(directions, ((points - start) @ turn).take(moving, axis=1))
    # Sliding round an ellipse bends nothing, so the points are tethered to where they began, about a
    # tenth as stiffly as the softest way of bending.
    tether = 1 / (len(mean) * lengths(mean).max() ** (4 - mean.shape[1]))
    steps = least_bending(
        placed.points, energy, moving, directions, tether=tether, moved=moved, tolerance=0.03
    )
    # A slide that all specimens share would only move the mean, and never come to rest.
    steps -= dot(directions, ((moved + steps)[..., None] * directions).mean(axis=0))
    ends = np.cumsum([d.shape[1] * d.shape[2] for d in own])[:-1]
    for group, d, part in zip(sliders, own, np.split(steps / scale, ends, axis=1), strict=True):
        group.move(part.reshape(d.shape[:3]))
    return mean


def _updated(mean: Floats, aligned: Floats, measured: Floats) -> Floats:
    """The mean follows the shapes only where it is measured. Its points would otherwise creep and bunch."""
    return np.asarray(mean + per_point(measured, (aligned.mean(axis=0) - mean)[None])[0])


def _normalised(mean: Floats) -> Floats:
    centred, _, size = centre(mean[None])
    return np.asarray(centred[0] / size)


def _construct(points: Floats, curves: Sequence[CurveSliders], scheme: Scheme) -> None:
    """Put each constructed point on its line: along its contour if it has one, or else straight onto it."""
    if not scheme.constructions:
        return
    lines, origins = construction_lines(points, scheme), points.copy()
    for rule in scheme.constructions:
        start, end = points[:, rule.start], points[:, rule.end]
        origins[:, rule.point] = start + (rule.fraction or 0.0) * (end - start)
    heading = tangents(points, scheme)
    across = unit(heading - dot(heading, lines)[..., None] * lines)
    constructed = scheme.is_kind(Kind.CONSTRUCTED)
    points[:, constructed] = (origins + dot(points - origins, lines)[..., None] * lines)[:, constructed]
    for curve in curves:
        own = constructed[list(curve.contour.points)]
        if own.any():
            built = CurveSliders(curve.contour, curve.curves, curve.places, curve.free | own)
            # A vector of zero leaves a point with no crossing, so the contour points are carried along.
            for _ in range(2):  # the second search polishes the first
                built.project(origins[:, built.moving], (across * constructed[:, None])[:, built.moving], 0.0)
            points[:, built.moving], curve.places = built.points(), built.places


def _refuse_collapsed(shapes: Landmarks, curves: Sequence[CurveSliders]) -> None:
    for curve in curves:
        rows = np.flatnonzero(~curve.curves.coefficients[1:].any(axis=(0, 2, 3)))
        if curve.free.any() and rows.size:
            first = shapes.scheme.without_derived.names[curve.contour.points[0]]
            raise SpecimenError(
                f"{named(shapes, rows)}: all points coincide on the contour that starts at point {first!r}; "
                "annotate it again or leave out.",
                rows,
            )
