"""The annotator's mouse and keys.

They are bound to the viewer, not to a layer. So they work whichever layer is selected, and nothing that is
done to a layer reaches the study.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import dist
from typing import TYPE_CHECKING, Any

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.plugin.annotate.tools import Tool
from napari_shapemodel.plugin.layers.canvas import RADIOGRAPH
from napari_shapemodel.study.handles import Handle, handle_at

if TYPE_CHECKING:
    from napari_shapemodel.plugin.annotate.annotator import Annotator

KEYS = (
    ("Enter", "finish a trace, accept a point, go on"),
    ("A", "accept all proposals"),
    ("D", "next doubtful point"),
    ("S", "skip the point"),
    ("Delete", "remove the point under the mouse"),
    ("↑ ↓", "previous, next point"),
    ("← →", "previous, next image"),
    ("N", "next unfinished image"),
    ("Ctrl+Z", "undo; with Shift, redo"),
)
_SLIP = 4  # screen pixels that the mouse may move during a click
_LEFT, _RIGHT = 1, 2


class Input:
    """Turns events into the annotator's actions, while it `listen`s."""

    def __init__(self, annotator: "Annotator") -> None:
        self._annotator = annotator
        self._viewer = annotator.session.viewer
        self._displaced: tuple[dict[Any, Any], list[Any]] | None = None
        actions = annotator.actions
        self._keys: dict[str, Callable[[], object]] = {
            "Enter": actions.confirm,
            "Escape": actions.escape,
            "A": actions.accept_all,
            "D": actions.next_doubtful,
            "S": actions.skip,
            "N": actions.next_unfinished,
            "Delete": self._delete,
            "Backspace": self._delete,
            "Up": partial(actions.move_step, -1),
            "Down": partial(actions.move_step, 1),
            "Left": partial(actions.move_image, -1),
            "Right": partial(actions.move_image, 1),
            "Control-Z": actions.undo,
            "Control-Shift-Z": actions.redo,
        }

    def listen(self, listening: bool) -> None:
        """Take over the viewer's keys and clicks, or give them back."""
        viewer = self._viewer
        if listening and self._displaced is None:
            self._displaced = dict(viewer.keymap), viewer.mouse_double_click_callbacks[:]
            self.bind_keys(viewer)
            viewer.mouse_drag_callbacks.append(self._on_press)
            viewer.mouse_move_callbacks.append(self._on_move)
            viewer.mouse_double_click_callbacks[:] = [self._on_double_click]  # napari's would zoom
        elif not listening and self._displaced is not None:
            (keymap, viewer.mouse_double_click_callbacks[:]), self._displaced = self._displaced, None
            for key in self._keys:
                viewer.bind_key(key, None, overwrite=True)
            viewer.keymap.update(keymap)
            viewer.mouse_drag_callbacks.remove(self._on_press)
            viewer.mouse_move_callbacks.remove(self._on_move)

    def bind_keys(self, provider: Any) -> None:
        for key, action in self._keys.items():
            provider.bind_key(key, self._guarded(action), overwrite=True)

    def _guarded(self, action: Callable[[], object]) -> Callable[[Any], None]:
        def on_key(provider: Any) -> None:
            if self._annotator.is_open and self._annotator.session.annotating:
                with self._annotator.session.refusals():
                    action()

        return on_key

    @property
    def _in_use(self) -> bool:
        """Not while the user draws or transforms with a layer's own tools."""
        layer = self._viewer.layers.selection.active
        flat = self._viewer.dims.ndisplay == 2
        return self._annotator.active and flat and (layer is None or layer.mode == "pan_zoom")

    def _handle(self, position: Floats) -> Handle | None:
        annotator = self._annotator
        return handle_at(annotator.annotation, position, annotator.session.canvas.screen_pixel)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        annotator, canvas = self._annotator, self._annotator.session.canvas
        if event.modifiers or event.button not in (_LEFT, _RIGHT):
            return
        if not self._in_use:
            if annotator.active and viewer.layers.selection.active is canvas.find(RADIOGRAPH):
                annotator.session.say("To place points, show the image in 2D and in pan and zoom mode.")
            return
        if canvas.find(RADIOGRAPH) is None:
            annotator.view.draw()  # a click on an empty canvas places nothing; it brings the image back
            return
        start, on_screen, button = canvas.at(event.position), tuple(event.pos), event.button
        image, annotation, handle = annotator.position, annotator.annotation, self._handle(start)
        held = handle if button == _LEFT and annotator.tool is not Tool.RULER else None
        offset = 0.0 if held is None or held.new else held.position(annotation) - start
        # A nudge of a point that is on show must not count as a click for another.
        nudging = held is not None and (held.step == annotator.step or annotator.actions.picks(held))
        slip, moved = _SLIP if not nudging or annotator.actions.tracing else 1, False
        while event.type != "mouse_release":
            moved |= dist(on_screen, event.pos) > slip
            if held is not None:
                event.handled = True  # or the view would pan
                if moved and annotator.active:
                    with annotator.session.refusals():
                        annotator.view.preview(held.dragged(annotation, canvas.at(event.position) + offset))
            yield
        annotator.view.dragged = None
        with annotator.session.refusals():
            try:
                if not annotator.active or annotator.position != image:
                    return
                if button == _RIGHT and handle is not None and not moved:
                    annotator.select(handle.step)
                elif button == _LEFT and not moved:
                    annotator.actions.click(start, handle)
                elif held is not None:
                    end = canvas.at(event.position) + offset
                    annotator.actions.require_on_image(end)
                    annotator.commit("Move", held.dragged(annotation, end))
            finally:
                if held is not None and moved:
                    annotator.view.draw()

    def _on_move(self, viewer: Any, event: Any) -> None:
        annotator = self._annotator
        if self._in_use and not event.is_dragging:
            annotator.view.hover(annotator.session.canvas.at(event.position))

    def _on_double_click(self, viewer: Any, event: Any) -> None:
        if self._in_use and self._annotator.actions.tracing:
            with self._annotator.session.refusals():
                self._annotator.actions.confirm()

    def _delete(self) -> None:
        if self._annotator.active:
            mouse = self._annotator.session.canvas.at(self._viewer.cursor.position)
            self._annotator.actions.delete(self._handle(mouse))
