"""Synthetic hand radiographs whose second metacarpal varies by four planted modes."""

from functools import cache

import numpy as np
from scipy import ndimage
from xray import Grid, bump, corners, expose, grain, outline, rotation, traced

SPACING = 0.25
MODES = ("width", "bending", "head", "base")

# Long bones: half-width and position along the bone, from the middle of the base to that of the head.
METACARPAL = [(0, 1.3), (3.5, 0.3), (6.8, 0.6), (8, 4), (6.9, 9), (5, 16), (4.1, 26), (4, 36), (4.6, 46)]
METACARPAL += [(6.2, 53), (7.6, 57.5), (7.2, 62), (5, 66.3), (0, 68)]
PHALANX = [(0, 1.6), (4, 0.9), (7.2, 0), (8.1, 2.6), (6.9, 7), (5.2, 13), (4.5, 22), (4.4, 30), (5.5, 35)]
PHALANX += [(5.7, 38), (3.6, 40), (0, 39.4)]
TIP = [
    (0, 0.5),
    (3, 0.1),
    (5, 0.6),
    (5, 2.6),
    (3.2, 5.2),
    (2.2, 9),
    (2.3, 12),
    (3.5, 13.8),
    (2.9, 16),
    (0, 17),
]
# A ray: its base, direction, breadth, and the lengths of its bones.
RAYS = [
    ((-23.5, 30), -39, 1.04, (45, 30, 21)),
    ((-13.5, 32), -9, 1.0, (68, 39, 23, 16)),
    ((-0.5, 31), 0, 0.97, (65, 44, 27, 17)),
    ((10, 30), 8.5, 0.83, (57, 41, 26, 17)),
    ((18, 27), 19, 0.84, (53, 32, 19, 16)),
]
RADIUS = "-20 5,-12 1,-2 -1.5,8 -3.5,11 -5,11 -13,7 -23,4 -42,3 -85,-12 -85,-13 -42,-17 -21,-22 -8,-22.5 0"
ULNA = "12 -6,18 -4.5,24 -5.5,26 -1,29 -3,29 -12,26 -24,25 -45,26 -85,14 -85,14 -45,15 -23,11 -13"
CARPALS = [
    "-3 1,-4 7,-7.5 12,-9 19,-14 22,-20 20,-20.5 13,-16 7,-10 2.5",
    "-1.5 0.8,6 -1.5,13 -0.8,14 4,10 10,3 10.5,-2 7",
    "15 2,21 5,24 12,21.5 18,16 14,12 9",
    "21 4,25.5 8,24 13.5,18.5 13.5,16.5 8",
    "-3 9,2 7.5,6 11,7 20,7 29.5,1 31,-5 31,-7 24,-6 16",
    "8 11,13 13.5,19 19.5,20.5 25,15 29.5,8.5 30,7.8 20",
    "13 20.5,16 23,14.5 27,11 25.5",
    "-15.5 23.5,-8.8 21.5,-7.2 27,-7.8 32,-12.5 35,-17.5 31",
    "-22 20.5,-15 22.5,-13 28,-16.5 35,-21.5 32,-28.5 27,-27 22",
]
PALM = (
    "-27 -95,-27 -50,-28 -10,-31 10,-41 30,-52 52,-44 66,-37 84,-35 106,-22 116,-10 120,10 116,28 104,44 88"
)
PALM += ",46 66,41 36,34 10,34 -12,35 -50,38 -95"


def both_sides(profile, ulnar=1.0):
    return [*((-x, y) for x, y in profile), *((ulnar * x, y) for x, y in profile[-2:0:-1])]


class Bone:
    """Attenuation by a cortex around marrow, which gives way to trabecular bone where the cortex is thin."""

    def __init__(self, points, cortex=0.0, shaft=(0.0, 1.0)):
        self.curve = outline(points)
        self.length = self.curve[:, 1].max()
        self.grid = grid = Grid(self.curve, 0.16)
        mask = grid.inside(self.curve)
        self.shaft = np.exp(-(((grid.points[..., 1] - shaft[0]) / shaft[1]) ** 4)) * (cortex > 0)
        depth = ndimage.distance_transform_edt(mask) * grid.step
        self.whole = grid.thickness(mask)
        self.core = grid.thickness(depth > 0.38 + cortex * self.shaft)

    def attenuation(self, rng, density):
        fine, struts = grain(rng, self.grid.shape, 1.4), grain(rng, self.grid.shape, (1.3, 6))
        texture = 0.11 * fine + 0.12 * struts + 0.05 * grain(rng, self.grid.shape, 9)
        spongy = 0.105 * np.sqrt(self.core) * (1 - 0.9 * self.shaft) * (1 + texture)
        return density * (0.082 * (self.whole - self.core) + spongy)


@cache
def bones():
    return {
        "metacarpal": Bone(both_sides(METACARPAL, 0.94), 1.7, (31, 20)),
        "phalanx": Bone(both_sides(PHALANX), 1.35, (20, 13)),
        "tip": Bone(both_sides(TIP), 0.6, (8, 4)),
        "sesamoid": Bone(corners("0 0,2.2 2,0 4.6,-2.2 2")),
        "wrist": [Bone(corners(text), 2.0, (-62, 42)) for text in (RADIUS, ULNA)]
        + [Bone(corners(text)) for text in CARPALS],
    }


def deformation(along, scores):
    """At positions along the metacarpal: the factor on its width, its sideways shift and its new position."""
    width, bending, head, base = scores
    factor = 1 + 0.13 * width * bump(along, 31, 17) + 0.085 * head * bump(along, 62, 7)
    factor += 0.085 * base * bump(along, 2, 7)
    shift = 0.75 * bending * (1 - ((along - 34) / 34) ** 2)
    return factor, shift, along - 0.5 * head * bump(along, 52, 6) + 0.4 * base * bump(along, 12, 5)


def metacarpal(scores):
    """(50, 2) The true outline in the bone's own frame. It is linear in the `scores`."""
    across, along = outline(both_sides(METACARPAL, 0.94), 50).T
    factor, shift, moved = deformation(along, scores)
    return np.transpose([across * factor + shift, moved])


def skeleton(rng, scores):
    """Each bone with the matrix and origin that place it and its deformation; and each finger's joints."""
    parts = [(bone, np.eye(2), rng.normal(0, 0.2, 2), None) for bone in bones()["wrist"]]
    fingers, spread = [], rng.uniform(0.1, 1)
    for ray, (start, angle, breadth, lengths) in enumerate(RAYS):
        angle += rng.normal(0, 4 if ray == 0 else 0.7)
        joints = [np.array(start, dtype=float)]
        for level, length in enumerate(lengths):
            last = level == len(lengths) - 1
            bone = bones()["metacarpal" if level == 0 else "tip" if last else "phalanx"]
            if level == 1:
                angle += (8 if ray == 0 else (ray - 2.2) * 3.5 * spread - 0.2 * angle) + rng.normal(0, 0.8)
            elif level:
                angle += rng.normal(0, 1.5)
            outlined = (ray, level) == (1, 0)
            wide = breadth * (1.15 if last and ray == 0 else 0.84 if level == 2 else 1)
            long = length / bone.length * rng.normal(1, 0.02)
            matrix = np.diag([1, 1] if outlined else [wide, long]) @ rotation(angle)
            own = scores if outlined else np.array([0.5, 0.2, 0.4, 0.4]) * (scores + rng.normal(0, 0.5, 4))
            parts.append((bone, matrix, joints[-1], own if level == 0 else None))
            if outlined:
                pose = matrix, joints[-1]
            if (ray, level) == (0, 0):
                parts += [
                    (bones()["sesamoid"], np.eye(2), joints[0] + [x, 60] @ matrix, None) for x in (-2, 7)
                ]
            joints.append(joints[-1] + [0, bone.length + (0.1 if level == 0 else 0.9)] @ matrix)
        fingers.append((np.array(joints), breadth))
    return parts, fingers, pose


def flesh(rng, fingers, points):
    """The attenuation by soft tissue at `points`."""
    grid = Grid(np.array([[-115.0, -90], [100, 215]]), 0.5)
    mask, plump = grid.inside(outline(corners(PALM))), rng.normal(1, 0.04)
    for joints, breadth in fingers:
        radii = plump * breadth**0.6 * np.r_[12, 12, [9.8, 8.4, 7][5 - len(joints) :]]
        for step in np.linspace(0, len(joints) - 1.12, 70):
            x, y, radius = (np.interp(step, range(len(joints)), values) for values in (*joints.T, radii))
            radius *= 1 + 0.035 * np.cos(2 * np.pi * step)
            mask |= np.hypot(grid.points[..., 0] - x, grid.points[..., 1] - y) < radius
    mask = ndimage.gaussian_filter(mask.astype(float), 2.5) > 0.5
    depth = ndimage.gaussian_filter(grid.thickness(mask), 1.0)
    ceiling = np.interp(grid.points[..., 1], [-50, 0, 35, 100, 140], [44, 38, 36, 24, 22])
    depth = ceiling * np.tanh(depth / ceiling)
    muscles = 1 + 0.018 * grain(rng, grid.shape, (5, 22)) + 0.01 * grain(rng, grid.shape, (1.5, 6))
    return grid.sample(0.0165 * depth * muscles, points)


def radiograph(rng, scores, size, density):
    """One image, with the true and the traced outline in its pixels (x, y)."""
    parts, fingers, (matrix, origin) = skeleton(rng, scores)
    shape = (int(size * rng.uniform(950, 1000)), int(size * rng.uniform(720, 780)))
    to_image = rotation(rng.normal(2, 6)) * [1, -1] * size / SPACING
    shift = np.array(shape[::-1]) / 2 + rng.normal(0, 9, 2) - [-8, 84] @ to_image
    pixels = np.moveaxis(np.indices(shape)[::-1], 0, -1)
    points = (pixels - shift) @ np.linalg.inv(to_image)
    attenuation = flesh(rng, fingers, points)
    for bone, placing, start, own in parts:
        reach = (bone.curve @ placing + start) @ to_image + shift
        (left, top), (right, bottom) = (
            (reach.min(0) - 25).clip(0).astype(int),
            (reach.max(0) + 25).astype(int),
        )
        local = (points[top:bottom, left:right] - start) @ np.linalg.inv(placing)
        if own is not None:
            along = np.linspace(-20, 90, 500)
            local[..., 1] = np.interp(local[..., 1], deformation(along, own)[2], along)
            factor, sideways, _ = deformation(local[..., 1], own)
            local[..., 0] = (local[..., 0] - sideways) / factor
        depth = np.linalg.norm(placing[0])
        attenuation[top:bottom, left:right] += depth * bone.grid.sample(bone.attenuation(rng, density), local)
    attenuation += 0.03 * pixels[..., 1] / shape[0]  # the anode's heel effect
    image = expose(rng, attenuation, rng.uniform(2500, 4000), rng.uniform(1.5, 1.7))
    true = metacarpal(scores)
    error = 0.07 + 0.42 * bump(true[:, 1], 0, 6) + 0.25 * bump(true[:, 1], 68, 6)
    return image, *(
        (curve @ matrix + origin) @ to_image + shift for curve in (true, traced(rng, true, error))
    )


def cohort(rng, n_hands=24):
    """Uncorrelated scores of unit SD, and covariates. Men's bones are wider and larger; age bends them."""
    male, age = np.arange(n_hands) % 2, rng.integers(22, 80, n_hands)
    drawn = rng.normal(size=(n_hands, 4)) + np.outer(male, [2.2, 0, 0, 0]) + np.outer(age, [0, 0.06, 0, 0])
    basis, triangle = np.linalg.qr(drawn - drawn.mean(axis=0))
    scores = basis * np.sign(np.diag(triangle)) * np.sqrt(n_hands - 1)
    sizes = rng.normal(0.94 + 0.07 * male, 0.025)
    return scores, sizes, 1.2 - 0.004 * age, {"sex": np.where(male, "male", "female"), "age": age}
