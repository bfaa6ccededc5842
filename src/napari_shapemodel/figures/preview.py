"""One specimen on its radiograph, to check how a file was read."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.figures.palette import SKY, VERMILION
from napari_shapemodel.figures.style import draw_shape, new_figure, shape_axes
from napari_shapemodel.io.radiograph import Radiograph, read_radiograph
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks

_MOST_NAMES = 20
_MOST_PIXELS = 900


def place_specimen(shapes: Landmarks, index: int) -> tuple[Floats, Radiograph | None, str]:
    """A specimen's (n_points, 2) points, the radiograph that they are pixels of if any, and any caution."""
    points, path = shapes.points[index, :, :2], shapes.images[index]
    if shapes.n_dims == 3 or not isinstance(path, Path):
        return points, None, ""
    try:
        radiograph = read_radiograph(path)
        pixels = shapes.to_pixels(index, radiograph.shape, radiograph.spacing)(points)
    except InputError as error:
        return points, None, str(error)
    outside = int(((pixels < -1) | (pixels > radiograph.shape[::-1])).any(axis=1).sum())
    caution = f"{outside} of the points lie outside the image; check the choices." if outside else ""
    return pixels, radiograph, caution


def preview_figure(shapes: Landmarks, index: int, points: Floats, radiograph: Radiograph | None) -> Figure:
    """Draw the result of `place_specimen`, with the names of some points."""
    figure = new_figure()
    axes = shape_axes(figure.add_subplot(), shapes.frame if radiograph is None else Frame())
    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    if radiograph is not None:
        size = np.array(radiograph.shape[::-1], dtype=float)
        low, high = np.zeros(2), size
        if len(placed) > 1:  # near enough to see whether the points lie on the bone
            low, high = points[placed].min(axis=0), points[placed].max(axis=0)
            margin = 0.6 * (high - low).max() + 5
            low, high = (
                np.minimum(low, np.maximum(low - margin, 0)),
                np.maximum(high, np.minimum(high + margin, size)),
            )
        step = 1 + int(np.minimum(high - low, size).max()) // _MOST_PIXELS
        pixels = radiograph.pixels[::step, ::step]
        right, bottom = np.array(pixels.shape[::-1]) * step - step / 2
        black, white = radiograph.window
        axes.imshow(pixels, cmap="gray", vmin=black, vmax=white, extent=(-step / 2, right, bottom, -step / 2))
        axes.set(xlim=(low[0] - 0.5, high[0]), ylim=(high[1], low[1] - 0.5))
    draw_shape(axes, points, shapes.scheme, SKY)
    axes.plot(*points[placed].T, "o", color=SKY, markersize=5, markeredgecolor="#101010", markeredgewidth=0.6)
    for point in placed[:: 1 + len(placed) // (_MOST_NAMES + 1)]:
        name = shapes.scheme.names[point][:20]
        axes.annotate(name, points[point], (3, 3), textcoords="offset points", color=VERMILION, size=9)
    axes.set_title(shapes.ids[index][:60], size=10)
    return figure
