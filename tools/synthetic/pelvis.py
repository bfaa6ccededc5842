"""Synthetic pelvic radiographs: both hips, with a planted cam and cup coverage, and an outcome of the cam.

A hip's own frame is in mm, with the head's centre at 0, x medial and y up.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline
from xray import Grid, bump, corners, expose, grain, outline, rotation

import napari_shapemodel as sm

DETECTOR_SPACING, BALL_DIAMETER, SHAPE = 0.6, 25.0, (580, 760)
SIDES = ("right", "left")
HEAD_RADIUS, HALF_WIDTH = 25.0, 88.0
CAM_LOG_ODDS = 1.5
"""Of osteoarthritis, for one SD of the cam."""
TRAITS = (
    "cam",
    "coverage",
    "neck_angle",
    "neck_length",
    "neck_width",
    "trochanter",
    "rotation",
    "joint_space",
)

NECK = np.array([-0.766, -0.643])
LATERAL = (
    "-54 -190,-55.5 -140,-57 -100,-59.5 -75,-63 -55,-67.5 -40,-68 -28,-64.5 -14,-57.5 -3,-49.5 1,-45.5 -2.5"
)
LATERAL += ",-43 -7,-39 -9,-34.5 -7.6,-30.5 -4.4,-26.9 -0.2"
MEDIAL = "-2.4 -25.1,-10.2 -29.8,-18 -38,-22.6 -47,-23.6 -55,-21 -61,-18.8 -66,-21 -72,-24.3 -78,-25.2 -88"
MEDIAL += ",-25.3 -100,-25 -140,-24.5 -190"
# Where each of the femur's landmarks lies.
ANCHORS = {
    "lateral shaft": (-57, -100),
    "greater trochanter base": (-67.5, -40),
    "greater trochanter tip": (-49.5, 1),
    "saddle": (-39, -9),
    "head top": (0, 25),
    "head bottom": (-2.4, -25.1),
    "lesser trochanter top": (-23.6, -55),
    "lesser trochanter base": (-24.3, -78),
    "medial shaft": (-25.3, -100),
}

HIP_BONE = "-15 27,-19 36,-24 48,-33 66,-49 88,-56 108,-44 132,-18 150,12 153,38 140,54 118,53 98,47 78,34 66"
HIP_BONE += ",27 48,28 28,36 8,50 -8,68 -17,83 -19,85.5 -34,84 -50,74 -58,60 -72,42 -80,26 -76,16 -62,13 -44"
HIP_BONE += ",10 -28,1 -12,-6 5,-11 18"
FORAMEN = "37 -33,48 -27,62 -31,70 -41,62 -54,47 -62,36 -56,33 -44"
SACRUM = "88 122,66 121,46 126,38 108,44 84,58 66,68 44,79 24,84 6,88 0"
VERTEBRA = "-24 0,0 1.5,24 0,25 3,21.5 13,24.5 24,23 27,0 25.5,-23 27,-24.5 24,-21.5 13,-25 3"


class Cohort(NamedTuple):
    """Rows run subject by subject, right hip first."""

    shapes: sm.Landmarks
    """As traced, in the pixels of the films."""
    true: np.ndarray
    """The same without tracing error."""
    traits: dict
    """Each of `TRAITS`, in SD, a value a hip."""
    poses: list
    """Each hip's matrix and origin, from its own frame to the pixels."""

    @property
    def cam(self):
        return self.traits["cam"]


@cache
def plain_femur():
    """A dense outline from the lateral shaft over the head to the medial one, and its outward normals."""
    angles = np.radians(np.linspace(168, -84, 43))
    knots = np.vstack(
        [corners(LATERAL), HEAD_RADIUS * np.c_[np.cos(angles), np.sin(angles)], corners(MEDIAL)]
    )
    along = arc_length(knots)
    curve, steps = CubicSpline(along, knots), np.arange(0, along[-1], 0.5)
    return curve(steps), curve(steps, 1) @ rotation(-90)


def arc_length(curve):
    return np.r_[0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()]


def nearest(curve, point):
    return int(np.linalg.norm(curve - point, axis=1).argmin())


def femur(traits):
    """The dense outline of one hip. The medial half of the head stays a circle."""
    curve, normals = plain_femur()
    along = arc_length(curve)

    def near(point, reach):
        return np.cos(np.pi / 2 * np.clip((along - along[nearest(curve, point)]) / reach, -1, 1)) ** 2

    swelling = (0.6 + 1.3 * traits["cam"]).clip(0) * near((-24.5, 5), 21)
    swelling += 0.8 * traits["neck_width"] * (near((-33, -6.5), 12) + near((-16, -35.5), 17))
    swelling += 1.3 * traits["trochanter"] * near((-62, -9), 30) + 1.5 * traits["rotation"] * near(
        (-19, -66), 13
    )
    beyond_the_head = np.clip((np.linalg.norm(curve, axis=1) - HEAD_RADIUS - 1) / 22, 0, 1)
    shift = 2.2 * traits["neck_length"] * NECK + 2.6 * traits["neck_angle"] * NECK @ rotation(-90)
    return curve + swelling[:, None] * normals + np.sin(np.pi / 2 * beyond_the_head)[:, None] ** 2 * shift


def sourcil(traits, n_points=7):
    """From the lateral edge, at the centre-edge angle, to the medial end."""
    angles = np.radians(np.linspace(120 + 6 * traits["coverage"], 55, n_points))
    radius = HEAD_RADIUS + 4.4 + 0.5 * traits["joint_space"] + 1.6 * np.cos(angles) ** 2
    return radius[:, None] * np.c_[np.cos(angles), np.sin(angles)]


def teardrop(traits):
    return np.array([34 + 0.8 * traits["joint_space"], -23.0])


def hip_points(traits):
    """The points of the hip template."""
    curve = femur(traits)
    along = arc_length(curve)
    anchors = along[[nearest(plain_femur()[0], place) for place in ANCHORS.values()]]
    landmarks = [sm.template("hip").names.index(name) for name in ANCHORS]
    places = np.interp(np.arange(landmarks[-1] + 1), landmarks, anchors)
    on_femur = np.transpose([np.interp(places, along, axis) for axis in curve.T])
    return np.vstack([on_femur, sourcil(traits), teardrop(traits)])


def cohort(n_subjects=20, seed=0, cam_log_odds=CAM_LOG_ODDS):
    """Both hips of each subject. The two are alike; men have more cam; only age and cam cause the outcome."""
    rng, n_hips = np.random.default_rng(seed), 2 * n_subjects
    male, age = np.arange(n_subjects) % 2, rng.integers(45, 80, n_subjects)
    shared = rng.normal(size=(n_subjects, len(TRAITS)))
    shared[:, 0] = 0.92 * shared[:, 0] + 0.8 * (male - 0.5)
    drawn = 0.8 * shared.repeat(2, axis=0) + 0.6 * rng.normal(size=(n_hips, len(TRAITS)))
    risk = -0.5 + cam_log_odds * drawn[:, 0] + (0.04 * (age - 62) + rng.normal(0, 0.5, n_subjects)).repeat(2)
    spacings = DETECTOR_SPACING / rng.uniform(
        1.08, 1.2, n_subjects
    )  # magnification differs from film to film
    poses = []
    for size, spacing in zip(rng.normal(0.93 + 0.08 * male, 0.025), spacings, strict=True):
        to_image = rotation(rng.normal(0, 1.5)) * [1, -1] * size / spacing
        middle = np.array([SHAPE[1] / 2, 0.53 * SHAPE[0]]) + rng.normal(0, 6, 2)
        poses += [
            (np.diag([sign, 1]) @ to_image, middle - [sign * HALF_WIDTH, 0] @ to_image) for sign in (1, -1)
        ]
    own = np.array([hip_points(dict(zip(TRAITS, row, strict=True))) for row in drawn])
    true, traced = (
        np.array([points @ matrix + origin for points, (matrix, origin) in zip(each, poses, strict=True)])
        for each in (own, own + rng.normal(0, 0.15, own.shape))
    )
    films = [f"synthetic_pelvis_{number:02}" for number in range(1, n_subjects + 1)]
    covariates = {
        "structure": SIDES * n_subjects,
        "subject": np.repeat(films, 2),
        "age": age.repeat(2),
        "sex": np.where(male, "male", "female").repeat(2),
        "oa": (rng.logistic(size=n_hips) < risk).astype(int),
    }
    shapes = sm.Landmarks(
        traced.round(2),
        sm.template("hip"),
        ids=[f"{film} {side}" for film in films for side in SIDES],
        frame=sm.Frame(unit="px"),
        scales=spacings.round(5).repeat(2),
        mirrored=[False, True] * n_subjects,
        covariates=covariates,
    )
    return Cohort(shapes, true, dict(zip(TRAITS, drawn.T, strict=True)), poses)


def body(grid, mask, cortex):
    """A rounded body's thickness, and that of what lies inside its `cortex`."""
    depth = ndimage.distance_transform_edt(mask) * grid.step
    return grid.thickness(mask), grid.thickness(depth > cortex)


def line(grid, curve, width):
    """A dense surface that is seen edge on."""
    off_it = np.ones(grid.shape, dtype=bool)
    off_it[tuple(((curve - grid.low) / grid.step).round().astype(int).T)] = False
    return bump(ndimage.distance_transform_edt(off_it) * grid.step, 0, width)


@cache
def half_of_the_pelvis():
    """The attenuation by a hip bone and by half of the spine, in the hip's frame."""
    grid = Grid(np.array([[-62.0, -86], [118, 200]]), 0.7)
    x, y = np.moveaxis(grid.points, -1, 0)
    edge = outline(corners(HIP_BONE), 1500)
    whole, core = body(grid, grid.inside(edge) & ~grid.inside(outline(corners(FORAMEN))), 1.3)
    wing = bump(x, -8, 24) * bump(y, 108, 26)  # thin in the middle
    bone = 0.30 * np.tanh(whole / 17) * (1 - 0.62 * wing) + 0.013 * (whole - core)
    bone += (whole > 0) * (0.2 * bump(x, 10, 20) * bump(y, 42, 17) + 0.12 * bump(x, 42, 12) * bump(y, 88, 22))
    bone += 0.13 * line(grid, edge[(edge[:, 0] > 20) & (abs(edge[:, 1] - 30) < 48)], 1.6)  # the pelvic brim
    half = corners(SACRUM)
    sacrum = grid.thickness(grid.inside(outline([*half, *([176, 0] + half[-2:0:-1] * [-1, 1])])))
    holes = sum(bump(x, 70 + 2.5 * row, 4.5) * bump(y, 98 - 19 * row, 4) for row in range(4))
    bone += 0.24 * np.tanh(sacrum / 25) * (1 - 0.6 * holes)
    for height in (129, 164):
        whole, core = body(grid, grid.inside(outline(corners(VERTEBRA) + np.array([88, height]))), 1.2)
        bone += 0.26 * np.tanh(whole / 14) + 0.012 * (whole - core)
        bone += 0.1 * bump(np.hypot(x - 72, (y - height - 18) / 1.4), 4, 1)  # a pedicle
        bone += 0.14 * bump(x, 88, 2.5) * bump(y, height + 6, 7)
    return grid, bone * (x <= HALF_WIDTH + 1)


def hip_attenuation(traits, points):
    """By one femur and its half of the pelvis, at `points` of the hip's frame."""
    curve = femur(traits)
    grid = Grid(curve, 0.7, margin=18)
    x, y = np.moveaxis(grid.points, -1, 0)
    shaft = 1 / (1 + np.exp((y + 62) / 13))
    calcar = bump(x, -18, 7) * bump(y, -40, 13)
    whole, core = body(grid, grid.inside(curve), 0.7 + 5.5 * shaft + 2.2 * calcar)
    bone = (0.0098 - 0.0035 * shaft - 0.004 * bump(x, -56, 13) * (1 - shaft)) * core + 0.026 * (whole - core)
    bone *= 1 + 0.22 * bump(x + 0.33 * -y - 4, 0, 7) * bump(y, 0, 24)  # the struts that carry the load
    roof = sourcil(traits, 200)
    bone += 0.2 * line(grid, roof * (1 + 1.3 / HEAD_RADIUS), 1.2) + 0.08 * line(grid, roof * 1.15, 3.5)
    drop = teardrop(traits) + outline(corners("0 0.8,-2.6 4,-2 14,-5 32,0 24,2.5 12,2.8 4"), 300)
    bone += 0.1 * line(grid, drop, 0.8)
    around, pelvis = half_of_the_pelvis()
    radius = np.linalg.norm(points, axis=-1)
    joint = 1 - 0.45 * bump(radius, HEAD_RADIUS + 2, 2.2) * (points[..., 1] > -15)
    socket = 1 - 0.3 / (1 + np.exp(radius - HEAD_RADIUS - 4))
    own_half = points[..., 0] <= HALF_WIDTH
    at_the_rim = bump(np.linalg.norm(points - [-15, 28], axis=-1), 0, 15)
    unmoved = points + at_the_rim[..., None] * [3 * traits["coverage"], 0]
    return grid.sample(bone, points) + around.sample(pelvis, unmoved) * joint * socket * own_half


def radiograph(rng, hips, subject):
    """One subject's film, and the centre of its calibration ball in pixels."""
    pixels = np.moveaxis(np.indices(SHAPE)[::-1], 0, -1)
    bone = np.zeros(SHAPE)
    for row in (2 * subject + 1, 2 * subject):
        matrix, origin = hips.poses[row]
        points = (pixels - origin) @ np.linalg.inv(matrix)
        bone += hip_attenuation({name: values[row] for name, values in hips.traits.items()}, points)
    bone *= rng.uniform(0.9, 1.1) * (1 + 0.035 * grain(rng, SHAPE, 0.8) + 0.025 * grain(rng, SHAPE, 4))
    x, y = points[..., 0] - HALF_WIDTH, points[..., 1]
    width = rng.normal(1, 0.03) * np.interp(y, [-160, -50, 60, 190], [186, 192, 180, 158])
    trunk = np.sqrt((1 - (x / width) ** 2).clip(0))
    thighs = np.sqrt((1 - ((abs(x) - width / 2 - 2) / (width / 2 - 2)) ** 2).clip(0))
    above = 1 / (1 + np.exp(-(y + 82) / 11))
    gas = (grain(rng, SHAPE, 13) - 1).clip(0) ** 0.7 * bump(x, 0, 70) * bump(y, 95, 50)
    flesh = 0.62 * (above * trunk + 0.8 * (1 - above) * thighs) * (1 + 0.02 * grain(rng, SHAPE, 18))
    centre = np.array([HALF_WIDTH + rng.normal(0, 4), rng.normal(-102, 3)]) @ matrix + origin
    from_centre = np.linalg.norm(pixels - centre, axis=-1) * hips.shapes.scales[2 * subject, 0]
    ball = 0.45 * np.sqrt(((BALL_DIAMETER / 2) ** 2 - from_centre**2).clip(0))
    attenuation = ndimage.gaussian_filter(flesh - 0.16 * gas, 2) + bone + np.minimum(ball, 2.5)
    return expose(rng, attenuation, rng.uniform(4000, 6000), rng.uniform(1.85, 2.05)), centre
