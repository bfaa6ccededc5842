"""The annotation on the canvas. Its layers are pictures of the study, and are never read back."""

from collections.abc import Callable, Sequence

import numpy as np
from qtpy.QtCore import QTimer

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.figures.palette import ORANGE, PINK, SKY, VERMILION, YELLOW
from napari_shapemodel.io.radiograph import Radiograph
from napari_shapemodel.plugin.annotate.state import AnnotationState, Tool
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.plugin.layers.canvas import RADIOGRAPH, Canvas, to_layer
from napari_shapemodel.shapes.contours.curves import Spline
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.guide import reference_on
from napari_shapemodel.study.handles import Route, curve
from napari_shapemodel.study.records import State

ANNOTATION, NAMES = "Annotation", "Point names"
_COLOURS = {State.PLACED: SKY, State.PROPOSED: ORANGE, State.ESTIMATED: PINK}
_RIM, _FAINT = "#000000b0", SKY + "80"
_MOST_NAMES = 40
_NAMING_MS = 60
_LETTER_WIDTH, _LINE_HEIGHT = 9, 17  # of a name, in screen pixels


class AnnotationView:
    """Draws the image's annotation, and moves the camera.

    Attributes
    ----------
    underlays
        Each gives what to draw beneath an annotation, also while one of its points is dragged.
    """

    def __init__(self, canvas: Canvas, state: AnnotationState) -> None:
        self._canvas, self._state = canvas, state
        self.zoom_to_step = False
        self.show_names = True
        self.visited: int | None = None
        self.dragged: Annotation | None = None
        self.imported: dict[int, Floats] = {}
        self.underlays: list[Callable[[Annotation], list[glyphs.Glyph]]] = []
        self._extent: Floats | None = None
        self._marks: list[glyphs.Glyph] = []
        # Names cost as much as all the rest, so they follow: once for a click and the refit after it.
        self._naming = QTimer(singleShot=True, interval=_NAMING_MS)
        self._naming.timeout.connect(self._draw_names)
        canvas.viewer.scene.camera.events.zoom.connect(self._on_zoom)
        state.drawing.connect(self.draw)

    def reframe(self) -> None:
        """Fit the view to the next image shown."""
        self._extent = None

    def arrive(self, radiograph: Radiograph | None) -> None:
        """Keep the user's view from image to image, in proportion to their sizes."""
        self.visited = None
        if radiograph is not None:
            self._reframe(radiograph)
        self.follow()

    def follow(self) -> None:
        """Zoom to where the step's points are expected, if the user wants that."""
        state, step = self._state, self._state.step
        if self.zoom_to_step and state.active and state.tool is None:
            self._look_around([*step.ends, *step.points] if step else list(state.study.protocol.step_of))

    def present(self, proposal: Floats) -> None:
        """Bring a whole new proposal into view, so that it is not accepted unseen."""
        if not self._canvas.in_view(proposal):
            self._canvas.look_at(proposal, margin=0.15)
        self.follow()

    def visit(self, index: int) -> None:
        self.visited = index
        self._look_around([index])
        self.draw()

    def preview(self, annotation: Annotation) -> None:
        self.dragged = annotation
        self.draw()

    def hover(self, position: Floats, route: Route | None) -> None:
        """Show what a click at `position` would add to an open trace or a ruler."""
        state = self._state
        if state.tool is Tool.RULER and state.ruler_start is not None:
            line = np.array([state.ruler_start, position])
        elif state.tool is None and state.step is not None and state.tracing:
            knots = state.annotation.knots(state.step)
            line = (
                route(knots[-2], position)
                if route
                else Spline.through([*knots[:-1][-2:], position]).dense()[-9:]
            )
        else:
            return
        self._canvas.draw(ANNOTATION, glyphs.path(line, YELLOW + "b0", 1.2), *self._marks)

    def draw(self) -> None:
        state, canvas = self._state, self._canvas
        if not state.active:
            return
        if canvas.radiograph is not None:  # it may have been removed, or calibrated
            canvas.show_radiograph(canvas.radiograph, self._spacing())
            self._reframe(canvas.radiograph)
        annotation = self.dragged or state.annotation
        self._marks = self._other_structures()
        self._marks += [mark for underlay in self.underlays for mark in underlay(annotation)]
        self._marks += [*self._lines(annotation), *self._highlights(annotation), *self._dots(annotation)]
        canvas.draw(ANNOTATION, *self._marks)
        if self.dragged is None:
            self._naming.start()

    def _other_structures(self) -> list[glyphs.Glyph]:
        found = []
        for other in self._state.others:
            points, protocol = other.points, other.protocol
            found += [
                glyphs.path(points[protocol.scheme.neighbours], _FAINT, 1),
                glyphs.dots(points[~protocol.traced], _FAINT, 5),
            ]
        return found

    def _lines(self, annotation: Annotation) -> list[glyphs.Glyph]:
        protocol, shown = annotation.protocol, annotation.shown
        scheme, lines = protocol.scheme, []
        for stretch in protocol.stretches:
            if annotation.trace(stretch):
                lines.append(glyphs.path(curve(annotation, stretch), SKY, 1.5))
            else:
                colour = ORANGE if annotation.has(State.PROPOSED)[list(stretch.points)].any() else SKY
                along = [stretch.ends[0], *stretch.points, stretch.ends[1]]
                lines.append(glyphs.path(Spline.through(shown[along]).dense(4), colour, 1.2))
        clicked = np.where(annotation.protocol.traced[:, None], np.nan, shown)
        lines.append(glyphs.path(clicked[scheme.neighbours], SKY + "a0", 1.2))
        if (imported := self.imported.get(self._state.position)) is not None:
            lines += [glyphs.path(imported, PINK + "60", 1), glyphs.dots(imported, PINK, 7)]
        return lines

    def _highlights(self, annotation: Annotation) -> list[glyphs.Glyph]:
        state, shown = self._state, annotation.shown
        found, offer, step = [], state.offer, state.step
        if offer is not None and offer.scheme.bare == annotation.protocol.scheme.bare:
            free = annotation.has(State.PROPOSED) & ~annotation.protocol.traced
            found.append(glyphs.ellipses(shown[free], offer.covariances[free], ORANGE + "70", width=1))
        if step is not None and state.tool is None:
            found.append(glyphs.dots(shown[list(step.ends or step.points)], YELLOW + "70", 22))
        if self.visited is not None and self.visited in state.doubtful:
            found.append(glyphs.dots(shown[[self.visited]], YELLOW + "70", 22))
        if (start := state.ruler_start) is not None:
            found.append(glyphs.dots(start[None], YELLOW, 7))
        return found

    def _dots(self, annotation: Annotation) -> list[glyphs.Glyph]:
        shown, small = annotation.shown, annotation.protocol.traced
        dots = [glyphs.dots(shown[~small], _RIM, 9)]
        for state, colour in _COLOURS.items():
            chosen = annotation.has(state)
            dots += [
                glyphs.dots(shown[chosen & small], colour, 4),
                glyphs.dots(shown[chosen & ~small], colour, 7),
            ]
        doubtful = shown[[index for index in self._state.doubtful if annotation.marks[index].x is None]]
        dots += [glyphs.dots(doubtful, "#ffffff", 11), glyphs.dots(doubtful, VERMILION, 9)]
        for stretch in annotation.protocol.stretches:
            controls = annotation.knots(stretch)[1:-1]
            dots += [glyphs.dots(controls, _RIM, 9), glyphs.dots(controls, "#ffffff", 7)]
        return dots

    def _on_zoom(self) -> None:
        if self._state.active:
            self._naming.start()  # other names fit now

    def _draw_names(self) -> None:
        state = self._state
        wanted = self.show_names and state.active and self._canvas.find(RADIOGRAPH) is not None
        if not wanted or len(state.study.protocol.steps) > _MOST_NAMES:
            self._canvas.hide(NAMES)
            return
        annotation = state.annotation
        named = np.flatnonzero(np.isfinite(annotation.shown[:, 0]) & ~annotation.protocol.traced)
        named = named[np.argsort(~np.isin(named, state.step.points if state.step else []), kind="stable")]
        names = ["  " + annotation.protocol.scheme.names[index] for index in named]
        kept = _legible(annotation.shown[named] / self._canvas.screen_pixel, names) if names else []
        named, names = named[kept], [names[index] for index in kept]
        text = {"string": "{name}", "color": SKY, "size": 10, "anchor": "upper_left"}
        hidden = {"size": 0.01, "face_color": "transparent", "border_width": 0}
        self._canvas.points(
            NAMES,
            annotation.shown[named],
            {"name": names},
            text=text,
            blending="translucent_no_depth",
            **hidden,
        )

    def _reframe(self, radiograph: Radiograph) -> None:
        viewer, corner = self._canvas.viewer, np.array(radiograph.shape[::-1], dtype=float)
        before, self._extent = self._extent, to_layer(corner * (self._spacing() or 1.0))
        if before is None:
            self._canvas.look_at(np.array([(0, 0), corner]), margin=0.01)
            viewer.layers.selection.active = self._canvas.find(RADIOGRAPH)  # its controls hold the contrast
        elif (ratio := self._extent / before).tolist() != [1, 1]:
            camera = viewer.scene.camera
            camera.center, camera.zoom = tuple(camera.center[-2:] * ratio), camera.zoom / ratio.max()

    def _look_around(self, indices: list[int]) -> None:
        state = self._state
        expected, guide = (
            state.annotation.shown,
            reference_on(state.study, state.position, hint=True, structure=state.structure),
        )
        if guide is not None:
            expected = np.where(np.isnan(expected), guide, expected)
        known, wanted = expected[np.isfinite(expected[:, 0])], expected[indices]
        if len(known) > 1 and np.isfinite(wanted).all():
            room = 0.2 * np.ptp(known, axis=0).max()
            self._canvas.look_at(np.concatenate([wanted - room, wanted + room]), margin=0.1)

    def _spacing(self) -> tuple[float, float] | None:
        return self._state.study.spacing(self._state.position)


def _legible(anchors: Floats, names: Sequence[str]) -> list[int]:
    """The labels, first ones first, that cover none of the others. `anchors` are in screen pixels."""
    corners = anchors + [(_LETTER_WIDTH * len(name), _LINE_HEIGHT) for name in names]
    kept: list[int] = []
    for index, (anchor, corner) in enumerate(zip(anchors, corners, strict=True)):
        if not ((anchor < corners[kept]) & (anchors[kept] < corner)).all(axis=1).any():
            kept.append(index)
    return kept
