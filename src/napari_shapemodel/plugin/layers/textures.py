"""Pictures on the canvas as textured surfaces, which the graphics card stretches."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from napari.layers import Surface
from napari.utils.colormaps import Colormap
from numpy.typing import NDArray
from PIL import Image

from napari_shapemodel.base.arrays import Floats, Ints
from napari_shapemodel.models.warp import Mesh, Patch
from napari_shapemodel.plugin.layers.canvas import Canvas, to_layer

# napari uploads the texture again at every move and does not smooth it, so it is about a screen in size.
_SIDE = 1100
_VEIL = (0, 0, 0, 200)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A `texture` that fills the (2, 2) `box`, on `triangles` of `rest` vertices. Its edge repeats beyond."""

    texture: NDArray[np.uint8]
    box: Floats
    rest: Floats
    triangles: Ints

    @staticmethod
    def of_patch(
        patch: Patch, window: tuple[float, float], colours: tuple[str, ...], dimmed: tuple[int, int]
    ) -> "Sheet":
        """`colours` run from the low end of `window` to the high.

        The rest of an image of shape `dimmed` is darkened, so that the patch cannot pass for part of it.
        """
        pixels = np.pad(patch.pixels, 1, constant_values=np.nan)
        texture = _ramp(colours).take(_levels(np.nan_to_num(pixels), window), axis=0)
        texture[np.isnan(pixels)] = _VEIL
        box = patch.box + patch.step * np.array([[-1], [1]])
        left, top = np.minimum(box[0], -0.5)
        right, bottom = np.maximum(box[1], np.array(dimmed[::-1]) - 0.5)
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        return Sheet(texture, box, corners, np.array([(0, 1, 2), (0, 2, 3)]))

    @staticmethod
    def of_image(pixels: NDArray[Any], mesh: Mesh, window: tuple[float, float], gamma: float) -> "Sheet":
        """The part of an image that lies under `mesh`."""
        box = np.array([mesh.rest.min(axis=0), mesh.rest.max(axis=0)])
        size = np.ceil((box[1] - box[0]) * _SIDE / (box[1] - box[0]).max()).astype(int)
        image = Image.fromarray(np.ascontiguousarray(pixels, dtype=np.float32))
        part = image.resize(tuple(size), Image.Resampling.BILINEAR, tuple(box.ravel() + 0.5))
        return Sheet(_levels(np.asarray(part), window, gamma), box, mesh.rest, mesh.triangles)

    def show(self, canvas: Canvas, name: str, vertices: Floats | None = None, low: bool = False) -> None:
        """Draw the sheet in the layer called `name`, at rest or with its `vertices` moved."""
        data = (
            to_layer(self.rest if vertices is None else vertices),
            self.triangles,
            np.ones(len(self.rest)),
        )
        style = {"contrast_limits": (0, 1), "shading": "none", "blending": "translucent_no_depth"}
        layer = canvas.layer(name, lambda: Surface(data, **style), low)
        if layer.texture is self.texture:
            layer.vertices = data[0]
            return
        across, down = ((self.rest - self.box[0]) / (self.box[1] - self.box[0])).T
        layer.data = data
        layer.texture = self.texture
        layer.texcoords = np.stack([across, 1 - down], axis=1)


@cache
def _ramp(colours: tuple[str, ...]) -> NDArray[np.uint8]:
    return np.asarray(255 * Colormap(list(colours)).map(np.linspace(0, 1, 256)) + 0.5).astype(np.uint8)


def _levels(values: Floats, window: tuple[float, float], gamma: float = 1.0) -> NDArray[np.uint8]:
    shares = ((values - window[0]) / (window[1] - window[0])).clip(0, 1)
    return np.asarray(255 * shares**gamma + 0.5).astype(np.uint8)
