"""A synthetic ventriculogram: one heartbeat of a left ventricle filled with contrast."""

import numpy as np
from scipy import ndimage
from xray import Grid, bump, expose, grain, outline, rotation, traced

SPACING = 0.5
SHAPE = (320, 352)
# Full, with the long axis along y, from the aortic valve round by the apex.
CHAMBER = [(2, 42), (16, 37), (26, 22), (29, 2), (25, -20), (15, -39), (2, -48), (-11, -42), (-22, -24)]
CHAMBER += [(-28, -2), (-28, 18), (-21, 32), (-10, 40)]
TO_IMAGE = rotation(-48) * [1, -1] / SPACING
CENTRE = np.array([190, 176])


def contraction(phase):
    """From 0, full, to 1, empty. Emptying is quicker than filling."""
    turn = 2 * np.pi * phase
    return (1 - np.cos(turn + 0.45 * (1 - np.cos(turn)))) / 2


def chamber(phase, n_points):
    """The outline at a phase of the beat. The apex swings a quarter of a beat after the walls move."""
    x, y = outline(CHAMBER, n_points).T
    squeeze = contraction(phase)
    x = x * (1 - squeeze * (0.16 + 0.28 * bump(y, -12, 26)))
    swing = 3.5 * (contraction(phase - 0.25) - 0.5) * ((y - 42) / 90) ** 2
    return np.transpose([x + swing, y - 0.13 * squeeze * (y + 30)])


def frames(rng, n_frames=30):
    """Yield each image, with the true and the traced outline in its pixels (x, y)."""
    rows, columns = np.indices(SHAPE)
    points = (np.stack([columns, rows], axis=-1) - CENTRE) @ np.linalg.inv(TO_IMAGE)
    ribs = np.sin((rows - 0.0016 * (columns - 90) ** 2) / 9.5).clip(0) ** 0.6
    spine = np.exp(-(((columns - 38) / 34) ** 6)) * (1 - 0.3 * np.sin(rows / 17) ** 12)
    belly = 1 / (1 + np.exp((268 + 0.0012 * (columns - 150) ** 2 - rows) / 5))
    chest = 0.1 + 0.07 * ribs + 0.3 * spine + 0.3 * belly + 0.015 * grain(rng, SHAPE, 3)
    grid = Grid(np.array([[-60.0, -70], [75, 140]]), 0.5)
    aorta = grid.inside(
        outline([(-8, 36), (14, 34), (22, 52), (40, 80), (66, 120), (42, 126), (14, 86), (-6, 56)])
    )
    root, trabeculae = grid.thickness(aorta), 1 + 0.05 * grain(rng, grid.shape, (3, 6))
    for phase in np.arange(n_frames) / n_frames:
        wall = grid.inside(0.5 * chamber(phase, 200) + 0.82 * chamber(0, 200))
        depth = grid.thickness(grid.inside(chamber(phase, 200))) * trabeculae
        heart = 0.017 * np.maximum(depth, 0.75 * root) + 0.003 * grid.thickness(wall)
        image = expose(rng, chest + grid.sample(ndimage.gaussian_filter(heart, 1.5), points), 700, 1.6)
        true = chamber(phase, 40)
        error = 0.3 + 0.9 * bump(true[:, 1], 42, 9)
        yield image, *(curve @ TO_IMAGE + CENTRE for curve in (true, traced(rng, true, error)))
