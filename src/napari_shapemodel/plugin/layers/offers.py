"""Taking over the layers that a reader or a sample has put in the viewer."""

from collections.abc import Callable

from napari.layers import Layer

from napari_shapemodel.plugin.jobs import Jobs
from napari_shapemodel.plugin.layers.canvas import RADIOGRAPH, Canvas
from napari_shapemodel.plugin.layers.specimen import OFFER_KEY, POINTS, SHAPES_KEY
from napari_shapemodel.plugin.status import Status
from napari_shapemodel.shapes.landmarks import Landmarks


class Offers:
    """Watches the viewer for such layers, and calls `on_offer` with their shapes and their name."""

    def __init__(
        self, canvas: Canvas, jobs: Jobs, status: Status, on_offer: Callable[[Landmarks, str], object]
    ) -> None:
        self._canvas, self._jobs, self._status, self._on_offer = canvas, jobs, status, on_offer
        canvas.viewer.layers.events.inserted.connect(lambda event: self._on_inserted(event.value))
        for layer in canvas.viewer.layers:
            self._on_inserted(layer)

    def take(self) -> None:
        """Open the data that are on offer now."""
        layers, sets = self._canvas.viewer.layers, []
        with layers.batched_update():  # napari tidies up once, and slowly
            for layer in [layer for layer in layers if OFFER_KEY in layer.metadata]:
                name, shapes = layer.metadata.pop(OFFER_KEY), layer.metadata.get(SHAPES_KEY)
                self._canvas.adopt(RADIOGRAPH if shapes is None else POINTS, layer)
                if shapes is not None:
                    sets.append((shapes, name))
        if sets:
            with self._status.refusals():
                self._on_offer(*sets[-1])

    def _on_inserted(self, layer: Layer) -> None:
        if OFFER_KEY in layer.metadata:
            self._jobs.next_turn(self.take)  # napari is still adding it
