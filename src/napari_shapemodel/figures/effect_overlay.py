"""Fitted shapes, such as those of low and high risk, drawn on a specimen's radiograph."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from napari_shapemodel.figures.effects import effects_figure, title_of
from napari_shapemodel.figures.overlay import draw_surroundings, with_margin
from napari_shapemodel.figures.palette import ON_RADIOGRAPH
from napari_shapemodel.figures.style import draw_shape, new_figure, shape_axes, shortened
from napari_shapemodel.io.pairing import is_there
from napari_shapemodel.io.radiograph import read_radiograph
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.procrustes import centre, similarity
from napari_shapemodel.stats.procrustes_anova import Effect


def effect_on_radiograph(effect: Effect, shapes: Landmarks, factor: float = 1.0) -> Figure:
    """Draw on the radiograph of the specimen nearest the mean, or on white if none of `shapes` has one."""
    if (index := _typical(effect, shapes)) is None or (path := shapes.images[index]) is None:
        return effects_figure([effect], factor)
    radiograph = read_radiograph(path)
    to_pixels = shapes.to_pixels(index, radiograph.shape, radiograph.spacing)
    drawn = to_pixels(effect.on(shapes, index, factor))
    across, down = np.abs(shapes.corrections()[index] / np.diag(to_pixels.matrix))
    figure = new_figure(4.5, 5)
    axes = figure.subplots()
    rim = [withStroke(linewidth=2.6, foreground="#000000", alpha=0.55)]
    for shape, colour in zip(drawn, ON_RADIOGRAPH, strict=False):
        draw_shape(axes, shape, effect.scheme, colour, 1.5, path_effects=rim)
    (left, top), (right, bottom) = with_margin(drawn)
    axes.set(xlim=(left, right), ylim=(top, bottom))
    shape_axes(axes, Frame())
    draw_surroundings(axes, radiograph, to_pixels(shapes.points[index]), down / across)
    axes.set_title(title_of(effect, factor), fontsize=10)
    handles = [Line2D([], [], color=colour) for colour in ON_RADIOGRAPH[: len(drawn)]]
    labels = [shortened(label) for label in effect.labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def _typical(effect: Effect, shapes: Landmarks) -> int | None:
    rows = np.flatnonzero(shapes.complete & np.array([image is not None for image in shapes.images]))
    if shapes.n_dims != 2 or not len(rows):
        return None
    points = shapes.select(rows).corrected()
    misfits = centre(similarity(points, effect.mean)(points) - effect.mean)[2]
    return next(
        (int(row) for row in rows[misfits.argsort()] if (path := shapes.images[row]) and is_there(path)), None
    )
