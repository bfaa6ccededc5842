"""Analytic hips, legs and spines with planted angles, in mm with y down. Lateral is -x."""

import numpy as np

from napari_shapemodel.measurements import template
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study.protocol import Protocol

HEAD = 25.0
FEMUR_LANDMARKS = (1, 5, 9, 12, 18, 27, 33, 37, 40)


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


def hip(alpha=50.0, neck_shaft=130.0, centre_edge=30.0, index=8.0, between=5):
    """A round head, on a neck that is narrowest 38 mm out. `between` points lie from femur 12 to 18."""
    axis = 90 + neck_shaft  # from the head's centre to the neck
    upper = polar(1, axis) * upper_neck(alpha).conj()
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
    counts[3] = between + 2
    femur = [evenly(np.array(curve), count)[:-1] for curve, count in zip(stretches, counts, strict=True)]
    roof = polar(HEAD + 4, np.linspace(90 + centre_edge, 90 - centre_edge - 2 * index, 7))
    return as_points(np.r_[*femur, stretches[-1][-1], roof, 34 - 23j])


def hip_scheme(between):
    """The hip template, with another number of points between femur 12 and 18."""
    protocol = Protocol(Scheme(())).following(template("hip"))
    return protocol.with_count(protocol.stretches[3], between).scheme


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
