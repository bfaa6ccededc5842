"""The model drawn on the current specimen."""

from dataclasses import dataclass, replace

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.palette import GREY, INK, ORANGE, PINK, SKY, VERMILION, YELLOW
from napari_shapemodel.models.deformation import Deformation
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.shapes.frame import Affine

OVERLAY = "Shape model"
_MOST_ARROWS = 200
_ELLIPSE_SDS = 2.0
_MISFIT = 3.0**2


@dataclass(frozen=True)
class OverlayStyle:
    """What to draw besides the instance. The fan spreads `mode` by `reach` standard deviations each way."""

    from_specimen: bool = False
    mode: int = 0
    reach: float = 3.0
    fan: bool = False
    arrows: bool = False
    errors: bool = False
    on_pale: bool = False


class Overlay:
    """The marks for one specimen and style. All but the instance and its arrows are worked out once."""

    def __init__(self, deformation: Deformation, to_canvas: Affine, style: OverlayStyle) -> None:
        self.style = style
        self._to_canvas, self._scheme = to_canvas, deformation.model.scheme
        fan = to_canvas(deformation.along(style.mode, [-style.reach, 0, style.reach], style.from_specimen))
        self._start = fan[1]
        self._fixed: list[glyphs.Glyph] = []
        if style.fan:
            middle = GREY if style.on_pale else "#ffffff"
            self._fixed.append(glyphs.path(fan[:, self._scheme.isolated].swapaxes(0, 1), middle + "a0", 1))
            for points, colour in zip(fan, (SKY, middle, ORANGE), strict=True):
                self._fixed += glyphs.outline(points, self._scheme, colour, 1.8)
        if style.errors and (noise := deformation.model.noise) is not None:
            centres = to_canvas(deformation.points)
            blocks = deformation.pose.then(to_canvas).covariances(noise)
            misfit = deformation.chi_squared.per_point[0] > _MISFIT
            for chosen, colour, width in ((~misfit, PINK, 1.5), (misfit, VERMILION, 3)):
                self._fixed.append(
                    glyphs.ellipses(centres[chosen], blocks[chosen], colour, _ELLIPSE_SDS, width)
                )

    def around(self, instance: Floats) -> list[glyphs.Glyph]:
        """Everything to draw for an (n_points, n_dims) `instance` in the specimen's numbers."""
        points, drawn = self._to_canvas(instance), list(self._fixed)
        outline = glyphs.outline(points, self._scheme, INK if self.style.on_pale else YELLOW, 2.2)
        if self.style.arrows:
            step = int(np.ceil(len(points) / _MOST_ARROWS))
            drawn.append(glyphs.arrows(self._start[::step], points[::step], VERMILION, 2))
        if points.shape[1] == 3 or self.style.on_pale:
            return drawn + outline
        # A dark rim keeps the line visible on bright bone.
        rim = [replace(mark, colour="#00000080", width=mark.width + 2) for mark in outline]
        return drawn + rim + outline
