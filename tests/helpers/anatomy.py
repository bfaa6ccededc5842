"""Analytic hips, legs and spines with planted angles, in mm with y down. Lateral is -x."""

from functools import partial

import numpy as np

HEAD = 25.0
FEMUR_LANDMARKS = (1, 5, 9, 12, 36, 45, 51, 55, 58)
TRACING_ERRORS = ((0, 0), (0.15, 0), (0.3, 0), (0.5, 0), (0.3, 4), (0.5, 4))
"""The `sd` and `reach` of `jitter`."""


def polar(radius, degrees):
    """With y up, as everything is until `as_points`."""
    return radius * np.exp(1j * np.radians(degrees))


def as_points(places):
    return np.conj(places)[:, None].view(float)


def evenly(curve, count):
    along = np.r_[0, np.abs(np.diff(curve)).cumsum()]
    return np.interp(np.linspace(0, along[-1], count), along, curve)


def arc(start, through, end):
    t = np.linspace(0, 1, 300)
    return (start * (1 - t) * (end - through) + end * t * (through - start)) / (
        (1 - t) * (end - through) + t * (through - start)
    )


def upper_neck(alpha, steepness=25.0):
    """An arc that leaves the head at `alpha`, `steepness` degrees off its tangent. The neck's axis is +x."""
    start, saddle, heading = polar(HEAD, alpha), 38 + 15j, polar(1, alpha - 90 + steepness)
    bend = np.angle(heading / (saddle - start))
    return arc(start, (start + saddle) / 2 + 0.5j * (saddle - start) * np.tan(bend / 2), saddle)


def bump(alpha, height=3.0, rise=15.0, power=1):
    """A cam that rises from `alpha` by `height` mm over `rise` degrees, then runs level into the neck.

    With a `power` of 1 it starts at a corner, and with 2 along the head's tangent.
    """
    degrees = np.linspace(alpha, 40, 300)
    cam = polar(HEAD + height * np.sin(np.pi / 2 * ((alpha - degrees) / rise).clip(0, 1)) ** power, degrees)
    return np.r_[cam, 30 + 16j, 38 + 15j]


def cams(count):
    """Random alpha angles, each with an upper edge that leaves the head at a corner of 17 to 45 degrees."""
    rng = np.random.default_rng(1)
    for _ in range(count // 2):
        yield rng.uniform(45, 95), partial(upper_neck, steepness=rng.uniform(17, 45))
        yield rng.uniform(60, 95), partial(bump, height=rng.uniform(2.5, 5), rise=rng.uniform(12, 18))


def jitter(points, count, sd, reach=0.0):
    """`count` tracings. The error is independent or, with a `reach` in mm, smooth along the outline."""
    noise = np.random.default_rng(0).normal(0, sd, (count, *points.shape))
    if not reach:
        return points + noise
    along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    weights = np.exp(-0.5 * ((along[:, None] - along) / reach) ** 2)
    return points + (weights / np.linalg.norm(weights, axis=1, keepdims=True)) @ noise


def hip(alpha=50.0, neck_shaft=130.0, centre_edge=30.0, index=8.0, upper_edge=upper_neck):
    """A round head, on a neck that is narrowest 38 mm out."""
    axis = 90 + neck_shaft  # from the head's centre to the neck
    upper = polar(1, axis) * upper_edge(alpha).conj()
    lower = polar(1, axis) * arc(polar(HEAD, 50), 38 + 15j, 44 + 15.3j)
    head = polar(HEAD, np.linspace(90, axis - alpha, 300))
    shaft, floor = upper[-1].real - 5, lower[-1].imag
    stretches = [
        [complex(shaft - 15, floor - 60), complex(shaft - 15, floor - 25), complex(shaft - 24, floor - 5)],
        [complex(shaft - 24, floor - 5), upper[-1] - 14 + 12j],
        [upper[-1] - 14 + 12j, upper[-1]],
        np.r_[head, upper][::-1],
        polar(HEAD, np.linspace(90, axis + 50 - 360, 300)),
        np.r_[lower, complex(shaft + 17, floor - 15)],
        arc(
            complex(shaft + 17, floor - 15), complex(shaft + 22, floor - 25), complex(shaft + 15, floor - 38)
        ),
        [complex(shaft + 15, floor - 38), complex(shaft + 15, floor - 60)],
    ]
    counts = np.diff(FEMUR_LANDMARKS) + 1
    femur = [evenly(np.array(curve), count)[:-1] for curve, count in zip(stretches, counts, strict=True)]
    roof = polar(HEAD + 4, np.linspace(90 + centre_edge, 90 - centre_edge - 2 * index, 7))
    return as_points(np.r_[*femur, stretches[-1][-1], roof, 34 - 23j])


def leg(ldfa=88.0, mpta=87.0, convergence=1.0):
    """Its hip-knee-ankle angle is mpta - ldfa - convergence."""
    condyles = polar(1, 90 + ldfa)  # the lateral direction, with the femur's axis straight up
    plateau = condyles * polar(1, convergence)
    tibia = -plateau * polar(1, -mpta)
    notch, spines = -420j, -434j
    ankle = spines + 350 * tibia
    knee = [notch, *(notch - 10j + 25 * side * condyles for side in (1, -1))]
    knee += [spines, *(spines - 5j + 27 * side * plateau for side in (1, -1))]
    return as_points(np.r_[polar(HEAD, np.array([135, 90, 0, -90])), knee, ankle - 15, ankle + 15])


def spine(cobb=30.0, upper=5, lower=11):
    """Rectangular vertebrae whose tilts follow a wave, with its crest and trough at the end vertebrae."""
    levels = np.arange(1, 18)
    phase = (levels - upper) / (lower - upper)
    tilts = cobb / 2 * np.cos(np.pi * phase.clip(-0.5, 1.5))
    widths, heights = np.interp(levels, [1, 5, 12, 17], [31, 29, 40, 50]), np.linspace(14, 27, 17)
    across = polar(1, tilts)
    centres = np.cumsum(-1j * across * 1.3 * heights)
    corners = np.outer(widths, [-1, 1, -1, 1]) + 1j * np.outer(heights, [1, 1, -1, -1])
    return as_points((centres[:, None] + across[:, None] * corners / 2).ravel())
