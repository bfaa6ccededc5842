"""Outlines from the user's own Labels and Shapes layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.masks import on_image
from napari_shapemodel.io.radiograph import SUFFIXES, list_radiographs
from napari_shapemodel.io.radiograph.files import images_in
from napari_shapemodel.plugin.layers.canvas import RADIOGRAPH, from_layer
from napari_shapemodel.plugin.session import Session
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.masks import trace_mask
from napari_shapemodel.shapes.outlines import Tracing

_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 128, endpoint=False)


@dataclass(frozen=True)
class _Plane:
    """One slice of a layer. `size` is None for polygons."""

    name: str
    outlines: Callable[[], Sequence[Floats]]
    size: Sequence[int] | None
    image: Path | None


def outline_layers(session: Session) -> list[Layer]:
    """The selected Labels and Shapes layers or, if none is selected, the only such layer."""
    layers = [layer for layer in session.viewer.layers if isinstance(layer, Labels | Shapes)]
    selected = [layer for layer in layers if layer in session.viewer.layers.selection]
    return selected or (layers if len(layers) == 1 else [])


def layer_tracer(
    session: Session, layers: Sequence[Layer], images: Path | None
) -> Callable[[], list[Tracing]]:
    """Take what the layers hold now, and return the slow part of tracing them, for another thread.

    Each layer, or each slice of a stack, is one specimen. The slices
    pair in order with the radiographs in `images`, by default those that the Image layer below came from.
    """
    planes = [plane for layer in layers for plane in _planes(session, layer)]

    def trace() -> list[Tracing]:
        files = [plane.image for plane in planes] if images is None else list(list_radiographs(images))
        if len(files) != len(planes):
            raise InputError(
                f"{images} has {len(files)} radiographs for {len(planes)} slices; they pair in order, "
                "so give one a slice."
            )
        tracings = []
        for plane, file in track(list(zip(planes, files, strict=True)), "Tracing the layers"):
            name = file.stem if file and files.count(file) == 1 else plane.name
            tracings.append(on_image(name, plane.outlines(), file, plane.size))
        return tracings

    return trace


def hide_sources(session: Session, layers: Sequence[Layer], shapes: Landmarks) -> None:
    """Hide the layers that `shapes` were made from, which would not follow from specimen to specimen."""
    if len(layers) == 1 and layers[0].ndim == 2 and not any(shapes.images):
        return  # they are the only picture of every specimen
    for layer in (layer for layer in layers if layer in session.viewer.layers):
        for source in (layer, _image_below(session, layer)):
            if source is not None and source is not session.canvas.find(RADIOGRAPH):
                source.visible = False


def _planes(session: Session, layer: Layer) -> list[_Plane]:
    if layer.ndim > 3:
        raise InputError(f"Layer {layer.name!r} has {layer.ndim} axes; give one slice or a stack of slices.")
    below = _image_below(session, layer)
    files = _files(session, below)
    if isinstance(layer, Labels):
        data = layer.data[0] if layer.multiscale else layer.data
        slices = dict(enumerate([data] if layer.ndim == 2 else [data[index] for index in range(len(data))]))
        size, outlines = data.shape[-2:], {index: _tracer(mask, layer.name) for index, mask in slices.items()}
    else:
        size, outlines = None, {index: drawn.copy for index, drawn in _polygons(layer, below).items()}
    return [
        _Plane(
            layer.name if layer.ndim == 2 else f"{layer.name} {index}",
            trace,
            size,
            files[index] if 0 <= index < len(files) else None,
        )
        for index, trace in sorted(outlines.items())
    ]


def _tracer(mask: Any, name: str) -> Callable[[], list[Floats]]:
    return lambda: trace_mask(mask, f"Layer {name!r}")


def _polygons(layer: Any, image: Image | None) -> dict[int, list[Floats]]:
    """The closed shapes of each slice, in the pixels of `image`."""
    moved = image is not None and not np.allclose(
        *(each.data_to_world(np.arange(1, layer.ndim + 1)) for each in (layer, image))
    )
    found: dict[int, list[Floats]] = {}
    for vertices, kind in zip(layer.data, layer.shape_type, strict=True):
        if kind == "line":
            continue
        if image is not None and moved:
            vertices = np.array([image.world_to_data(layer.data_to_world(vertex)) for vertex in vertices])
        polygon = from_layer(vertices)[:, :2]
        if kind == "ellipse":  # stored as the corners of its box
            half_axes = (polygon[[1, 3]] - polygon[0]) / 2
            polygon = (
                polygon.mean(axis=0) + np.c_[np.cos(_ELLIPSE_ANGLES), np.sin(_ELLIPSE_ANGLES)] @ half_axes
            )
        found.setdefault(round(vertices[0, 0]) if layer.ndim == 3 else 0, []).append(polygon)
    if not found:
        raise InputError(f"Layer {layer.name!r} has no polygon; draw one round each bone.")
    return found


def _image_below(session: Session, layer: Layer) -> Image | None:
    layers = list(session.viewer.layers)
    below = reversed(layers[: layers.index(layer)])
    return next((each for each in below if isinstance(each, Image) and each.ndim == layer.ndim), None)


def _files(session: Session, image: Image | None) -> Sequence[Path | None]:
    """The file of each slice of an Image layer, where that is known."""
    if image is None:
        return []
    if image is session.canvas.find(RADIOGRAPH) and session.shapes is not None:
        return [session.shapes.images[session.index]]
    if not image.source.path:
        return []
    path = Path(image.source.path)
    if image.ndim == 2:
        return images_in(path) if path.is_file() and path.suffix.lower() in SUFFIXES else []
    files = list_radiographs(path) if path.is_dir() else []
    return files if len(files) == image.data.shape[0] else []
