"""The current specimen on its radiograph. Readers and samples import this where there is no Qt."""

from typing import TYPE_CHECKING, Any

import napari
import numpy as np
from napari.layers import Layer

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.figures.palette import PINK, VERMILION
from napari_shapemodel.io.radiograph import Radiograph, read_radiograph
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.plugin.layers.canvas import RADIOGRAPH, from_layer, image_style, placement, to_layer
from napari_shapemodel.shapes.frame import Affine
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Scheme

if TYPE_CHECKING:
    from napari_shapemodel.plugin.session import Session

POINTS = "Landmarks"
SHAPES_KEY = "shapemodel"
"""The key, in a Points layer's metadata, of the whole set that the layer shows one specimen of."""
_OFFER_KEY = "shapemodel_source"
_OUTLINE = "Specimen outline"
_COLOUR = "#1fd6a0"  # the palette's green, brightened to stand out on a radiograph
_MOST_NAMES = 30


def layer_data(shapes: Landmarks, source: str) -> list[tuple[Any, dict[str, Any], str]]:
    """The first specimen as layers for a reader or a sample. The viewer's session takes them over."""
    path = shapes.images[0] if shapes.n_dims == 2 else None
    try:
        radiograph = None if path is None else read_radiograph(path)
        to_canvas = _to_canvas(shapes, 0, radiograph)
    except InputError:  # the session tries again, and says why
        radiograph, to_canvas = None, _to_canvas(shapes, 0, None)
    spacing = _spacing(shapes, 0)
    where = placement(radiograph.spacing if radiograph and spacing is None else spacing, shapes.n_dims)
    if (viewer := napari.current_viewer()) is not None and len(viewer.layers):
        # napari warns of mixed units. The session sets the right ones when it takes the layers over.
        where["units"] = viewer.layers[0].units[:1] * shapes.n_dims
    points, names = _placed(shapes, 0, to_canvas)
    metadata = {SHAPES_KEY: shapes, _OFFER_KEY: source}
    settings = {"name": POINTS, "features": {"name": names}, "metadata": metadata, "ndim": shapes.n_dims}
    layers = [(to_layer(points), settings | _point_style(points, shapes.scheme) | where, "points")]
    if radiograph is not None:
        settings = {"name": RADIOGRAPH, "metadata": {_OFFER_KEY: source}}
        layers.insert(0, (radiograph.pixels, settings | image_style(radiograph) | where, "image"))
    return layers


class SpecimenView:
    """Draws the session's current specimen. Dragging one of its points is an edit; all else is put back."""

    def __init__(self, session: "Session") -> None:
        self._session = session
        self._ringed: int | None = None
        self._framed: tuple[str, object] | None = None
        self._drawing = False
        self._watched: Layer | None = None
        self.show_names: bool | None = None
        session.drawing.connect(self._draw)
        # A lambda is held strongly, which keeps the session alive as long as the viewer.
        session.viewer.layers.events.inserted.connect(lambda event: self._on_inserted(event.value))
        for layer in session.viewer.layers:
            self._on_inserted(layer)

    def reframe(self) -> None:
        """Fit the view to the next specimen shown."""
        self._framed = None

    def show(self, point: int | None = None) -> None:
        session, self._ringed = self._session, point
        shapes, index = session.shapes, session.index
        if shapes is None:
            session.redraw()
            return
        near = [shapes.images[(index + step) % len(shapes)] for step in (1, -1, 2)]
        session.show_radiograph(
            shapes.images[index] if shapes.n_dims == 2 else None,
            self._on_shown,
            spacing=_spacing(shapes, index),
            ahead=[image for image in near if image is not None],
            n_dims=shapes.n_dims,
        )

    def take_offered_layers(self) -> None:
        """Open the data that a reader or a sample has put in the viewer."""
        session = self._session
        offered = [layer for layer in session.viewer.layers if _OFFER_KEY in layer.metadata]
        sets = []
        with session.viewer.layers.batched_update():  # napari tidies up once, and slowly
            for layer in offered:
                source, shapes = layer.metadata.pop(_OFFER_KEY), layer.metadata.get(SHAPES_KEY)
                session.canvas.adopt(RADIOGRAPH if shapes is None else POINTS, layer)
                if shapes is not None:
                    sets.append((shapes, source))
        if sets:
            with session.refusals():
                session.open(*sets[-1])

    def _on_inserted(self, layer: Layer) -> None:
        if _OFFER_KEY in layer.metadata:
            self._session.jobs.next_turn(self.take_offered_layers)  # napari is still adding it

    def _on_shown(self, radiograph: Radiograph | None) -> None:
        session = self._session
        assert session.shapes is not None
        session.to_canvas = _to_canvas(session.shapes, session.index, radiograph)
        points = session.to_canvas(session.shapes.points[session.index])
        session.redraw()
        if not np.isfinite(points).any():
            return
        name, size = session.shapes.ids[session.index], None if radiograph is None else radiograph.shape
        last_name, last_size = self._framed or (None, None)
        if (
            last_name is None
            or last_size != size
            or (last_name != name and not session.canvas.in_view(points))
        ):
            session.canvas.look_at(points)
        if self._ringed is not None:
            session.canvas.look_at(points[[self._ringed]])
        self._framed = (name, size)

    def _draw(self) -> None:
        session = self._session
        shapes, index, to_canvas = session.shapes, session.index, session.to_canvas
        assert shapes is not None and to_canvas is not None
        whole = to_canvas(shapes.points[index])
        drawn = [glyphs.dots(whole[shapes.estimated[index]], PINK + "a0", 14)]
        if session.model is None:  # else the model's outline lies here, and two would blur each other
            starts, ends = whole[shapes.scheme.neighbours.T]
            drawn.append(glyphs.lines(starts, ends, _COLOUR, 1.5))
        if self._ringed is not None:
            drawn.append(glyphs.dots(whole[[self._ringed]], VERMILION + "b0", 26))
        session.canvas.draw(_OUTLINE, *drawn)
        points, names = _placed(shapes, index, to_canvas)
        style = _point_style(points, shapes.scheme)
        self._drawing = True
        layer = session.canvas.points(POINTS, points, {"name": names}, **style)
        if len(points) and not 0.7 < layer.size[0] / style["size"] < 1.4:
            layer.size, layer.text.translation = style["size"], style["text"]["translation"]
        layer.text.visible = style["text"]["visible"] if self.show_names is None else self.show_names
        layer.metadata[SHAPES_KEY] = shapes
        self._drawing = False
        if layer is not self._watched:
            self._watched = layer
            layer.events.data.connect(self._on_data)

    def _on_data(self, event: Any) -> None:
        if not self._drawing and event.action in ("changed", "added", "removed"):
            self._session.jobs.next_turn(self._take_drag)

    def _take_drag(self) -> None:
        session, layer = self._session, self._watched
        shapes, index, to_canvas = session.shapes, session.index, session.to_canvas
        if shapes is None or to_canvas is None or layer is None:
            return
        before, names = _placed(shapes, index, to_canvas)
        after = from_layer(layer.data)
        if list(layer.features.get("name", ())) != names or not np.isfinite(after).all():
            session.say("Points can be moved here, but not added or deleted; do that in a study.")
            session.redraw()
        elif (moved := (after != before).any(axis=1)).any():
            points, estimated = shapes.points.copy(), shapes.estimated.copy()
            columns = [shapes.scheme.index(name) for name in np.array(names)[moved]]
            points[index, columns], estimated[index, columns] = to_canvas.inverse()(after[moved]), False
            with session.refusals():
                session.edit(shapes.replace(points=points, estimated=estimated), "Move points")


def _to_canvas(shapes: Landmarks, index: int, radiograph: Radiograph | None) -> Affine:
    if radiograph is not None:
        return shapes.to_pixels(index, radiograph.shape, radiograph.spacing)
    factors = np.ones(shapes.n_dims)
    if shapes.n_dims == 2 and shapes.frame.y_up:
        factors[1] = -1
    return Affine.scaling(factors)


def _spacing(shapes: Landmarks, index: int) -> Floats | None:
    """The specimen's own calibration, where its numbers are pixels."""
    in_mm = shapes.frame.scale_unit == "mm" and shapes.frame.unit in ("px", "")
    return shapes.scales[index] if in_mm and not np.isnan(shapes.scales[index, 0]) else None


def _placed(shapes: Landmarks, index: int, to_canvas: Affine) -> tuple[Floats, list[str]]:
    placed = np.flatnonzero(np.isfinite(shapes.points[index]).all(axis=1))
    return to_canvas(shapes.points[index, placed]), [shapes.scheme.names[point] for point in placed]


def _point_style(points: Floats, scheme: Scheme) -> dict[str, Any]:
    extent = float(np.ptp(points, axis=0).max()) if len(points) else 0.0
    size = extent / 70 or 1.0
    aside = to_layer([0.7 * size, -0.5 * size, 0][: points.shape[1]])
    text = {"string": "{name}", "color": _COLOUR, "size": 9, "anchor": "upper_left", "translation": aside}
    return {
        "size": size,
        "face_color": _COLOUR,
        "border_width": 0,
        "blending": "translucent_no_depth",
        "text": text | {"visible": scheme.n_points <= _MOST_NAMES and bool(scheme.isolated.any())},
    }
