"""Synthetic radiographs along appearance modes, and reconstructions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.palette import BLUE, ORANGE
from napari_shapemodel.figures.style import new_figure, shape_axes
from napari_shapemodel.models.appearance import AppearanceModel, Reconstruction
from napari_shapemodel.models.warp import Patch
from napari_shapemodel.shapes.frame import Frame
from napari_shapemodel.workflow.captions import describe_mode

_RESIDUAL_COLOURS = LinearSegmentedColormap.from_list("residual", [BLUE, "white", ORANGE])


def appearance_figure(model: AppearanceModel, sds: float = 3.0, n_modes: int = 4) -> Figure:
    """Draw each mode's synthetic radiographs at minus `sds` SD, at the mean, and at plus `sds` SD.

    Parameters
    ----------
    model : AppearanceModel
        A fitted model.
    sds : float
        How far to go along a mode, in standard deviations.
    n_modes : int
        How many of the leading modes to show.

    Returns
    -------
    Figure
        A row a mode.
    """
    modes, positions = range(min(n_modes, model.n_modes)), (-sds, 0, sds)
    patches = [[model.along(mode, position) for position in positions] for mode in modes]
    corners = np.concatenate([patch.box for row in patches for patch in row])
    box = np.array([corners.min(axis=0), corners.max(axis=0)])
    width, height = _inches(box, 2.2)
    # Long shapes stand side by side, and others go one mode a row.
    tall = height > 1.6 * width
    grid = (1, len(modes)) if tall else (len(modes), 1)
    figure = new_figure(grid[1] * (3 * max(width, 0.6) + 0.3), grid[0] * (height + 0.6))
    for mode, part in enumerate(figure.subfigures(*grid, squeeze=False).flat):
        part.suptitle(f"Mode {mode + 1} ({describe_mode(model, mode)})", fontsize=10)
        for axes, patch, position in zip(part.subplots(1, 3), patches[mode], positions, strict=True):
            title = f"{position:+g} SD".replace("-", "−") if position else "mean"
            _show(axes, patch, box, title, cmap="gray", clim=model.window)
    return figure


def reconstruction_figure(result: Reconstruction) -> Figure:
    """Draw a radiograph, the model's version of it, and their difference.

    Parameters
    ----------
    result : Reconstruction
        From `AppearanceModel.reconstruct`.

    Returns
    -------
    Figure
        Of three panels.
    """
    box = result.original.box
    width, height = _inches(box, 3.6)
    figure = new_figure(3 * max(width, 1.3) + 1.1, height + 0.5)
    left, middle, right = figure.subplots(1, 3)
    _show(left, result.original, box, "Radiograph", cmap="gray", clim=result.window)
    _show(
        middle,
        result.synthetic,
        box,
        f"Synthetic, {len(result.scores)} modes",
        cmap="gray",
        clim=result.window,
    )
    shown = _show(
        right, result.residual, box, "Residual", cmap=_RESIDUAL_COLOURS, clim=result.residual_window
    )
    figure.colorbar(shown, ax=right, label="Radiograph − synthetic (grey levels)")
    return figure


def _show(axes: Axes, patch: Patch, box: Floats, title: str, **style: Any) -> AxesImage:
    (left, top), (right, bottom) = patch.box
    shown = axes.imshow(patch.pixels, extent=(left, right, bottom, top), **style)
    axes.set(xlim=box[:, 0], ylim=box[:, 1])
    shape_axes(axes, Frame()).set_title(title, fontsize=9)
    return shown


def _inches(box: Floats, longest: float) -> Floats:
    extent = box[1] - box[0]
    return np.asarray(longest * extent / extent.max())
