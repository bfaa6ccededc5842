"""The kinds of the points, and the tools that move pseudo-landmarks."""

from collections import Counter

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, LineEdit

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.figures import palette
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.shapes.contours.curves import drawn
from napari_shapemodel.shapes.contours.refining import measured_bars, movement, where_complete, with_kind
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.notation import parse_points
from napari_shapemodel.shapes.scheme import Kind
from napari_shapemodel.workflow.analyses import refine
from napari_shapemodel.workflow.captions import counted_points
from napari_shapemodel.workflow.settings import Criterion

KINDS_LAYER = "Kinds of point"
SLIDING_LAYER = "Normals and clicks"
_SLIDING = "Moving the pseudo-landmarks"
_NORMALS = "Finding the normals"
_COLOURS = {
    Kind.LANDMARK: (palette.VERMILION, "orange"),
    Kind.SURFACE: (palette.GREEN, "green"),
    Kind.CONSTRUCTED: (palette.BLUE, "blue"),
    Kind.DERIVED: (palette.GREY, "grey"),
}


class KindsSection(Section):
    """Says in which directions each point is measured."""

    title = "Kinds of point"

    def build(self) -> None:
        self.counts = self.note()
        self.points = self.control(LineEdit(), "Numbers, ranges or names, such as 1, 5-9.", self.needs_shapes)
        self.points.native.setPlaceholderText("1, 26")
        self.anchor = self.button(
            "Make anchors",
            "Make these points landmarks, and all other points on contours contour points. "
            "With no points typed, every point on a contour can slide.",
            self._anchor,
            self._needs_contours,
        )
        self.add(self.points, self.anchor, label="Points")
        self.kind = self.control(
            ComboBox(choices=[(kind.value, kind) for kind in Kind]),
            "landmark: measured in every direction.\ncontour: only across its contour.\n"
            "surface: only across its surface (3D).\nconstructed: only along a line set by two landmarks.\n"
            "derived: computed from other points, and not measured.",
            self.needs_shapes,
        )
        self.apply = self.button(
            "Set kind", "Give the points above this kind.", self._apply, self.needs_shapes
        )
        self.add(self.kind, self.apply, label="Kind")
        self.parents = self.control(
            LineEdit(), "The two landmarks that set a constructed point's line, or a derived point's parents."
        )
        self.partway = self.control(
            CheckBox(text="at"),
            "A constructed point lies on the perpendicular at this fraction of the way between the two. "
            "A derived point lies at this fraction of the way, and not halfway.",
        )
        self.fraction = self.control(
            FloatSpinBox(value=0.5, min=-10, max=10, step=0.05),
            "The fraction of the way from the first point to the second.",
            lambda: None if self.partway.value else "Tick 'at' first.",
        )
        self._rule = self.add(self.parents, self.partway, self.fraction, label="From")
        for control in (self.kind, self.partway):
            control.changed.connect(self.update_controls)

    def refresh(self) -> None:
        self._rule.setVisible(self.kind.value in (Kind.CONSTRUCTED, Kind.DERIVED))
        shapes = self.session.shapes
        counts = Counter(() if shapes is None else shapes.scheme.kinds)
        keys = {kind: f" ({name})" for kind, (_, name) in _COLOURS.items() if len(counts) > 1}
        self.counts.say(
            ", ".join(
                counted_points(counts[kind], kind) + keys.get(kind, "") for kind in Kind if counts[kind]
            )
        )

    def draw(self) -> None:
        shapes, to_canvas = self.session.shapes, self.session.view.to_canvas
        assert shapes is not None and to_canvas is not None
        if len(set(shapes.scheme.kinds)) == 1:
            return
        points = to_canvas(shapes.points[self.session.index])
        dots = (
            glyphs.dots(points[shapes.scheme.is_kind(kind)], colour, 11)
            for kind, (colour, _) in _COLOURS.items()
        )
        self.session.canvas.draw(KINDS_LAYER, *dots)

    def _needs_contours(self) -> str | None:
        shapes = self.session.shapes
        no_contour = shapes is not None and not shapes.scheme.contours
        return (
            "Say which points form contours first, on the Model tab." if no_contour else self.needs_shapes()
        )

    def _anchor(self) -> None:
        shapes = self.session.shapes
        assert shapes is not None
        scheme = shapes.scheme.with_anchors(parse_points(self.points.value, shapes.scheme))
        self.session.edit(shapes.replace(scheme=scheme), "Set anchors")

    def _apply(self) -> None:
        shapes, kind = self.session.shapes, Kind(self.kind.value)
        assert shapes is not None
        points = parse_points(self.points.value, shapes.scheme)
        parents = parse_points("" if self._rule.isHidden() else self.parents.value, shapes.scheme)
        fraction = self.fraction.value if self.partway.value else None
        self.session.edit(with_kind(shapes, points, kind, parents, fraction), "Set kind")


class SlidingSection(Section):
    """Moves pseudo-landmarks along their curves, and shows where they were."""

    title = "Slide and resample"

    def build(self) -> None:
        self._news = ""
        ready = (self.needs_shapes, self._needs_pseudo_landmarks)
        self.project = self.button(
            "Project onto normals",
            "Move each pseudo-landmark along its specimen's own curve, to the mean shape's normal.",
            lambda: self._refine("Project", Criterion.NORMAL),
            *ready,
        )
        self.bend = self.button(
            "Slide by bending",
            "Move the pseudo-landmarks along their curves, to the least bending from the mean shape.",
            lambda: self._refine("Slide", Criterion.BENDING),
            *ready,
        )
        self.add(self.project, self.bend)
        self.like_model = self.button(
            "Slide like the loaded model",
            "Slide to the loaded model's mean, as its own shapes were slid, so that the cohorts compare.",
            lambda: self._refine("Slide", None),
            self.needs_shapes,
            self._needs_reference,
        )
        self.add(self.like_model)
        self.resample = self.button(
            "Resample evenly",
            "Space the contour points evenly along each specimen's curve, between its anchors.",
            self._resample,
            *ready,
        )
        self.contour = self.control(
            ComboBox(choices=lambda _: self._contours()), "Which contour to resample.", *ready
        )
        self.add(self.resample, self.contour)
        self.show_normals = self.control(
            CheckBox(value=True, text="Normals"),
            "Draw the directions in which the points are measured.",
            *ready,
        )
        self.show_clicks = self.control(
            CheckBox(value=True, text="Before"),
            "Draw the original clicks and their curve in pink, joined to the present points in yellow.",
            self._needs_moved,
        )
        self.restore = self.button(
            "Restore clicks", "Put the points back where they were clicked.", self._restore, self._needs_moved
        )
        self.add(self.show_normals, self.show_clicks, self.restore)
        self.outcome = self.note()
        for box in (self.show_normals, self.show_clicks):
            box.changed.connect(self.guarded(self.session.view.redraw))

    def forget(self) -> None:
        self.contour.reset_choices()
        self.outcome.say(self._news)
        self._news = ""

    def draw(self) -> None:
        shapes, index, to_canvas = self.session.shapes, self.session.index, self.session.view.to_canvas
        assert shapes is not None and to_canvas is not None
        points, drawing = to_canvas(shapes.points[index]), []
        if self.show_normals.value and shapes.scheme.has_pseudo_landmarks:
            if (normals := self.session.results.normals) is None:
                self._find_normals(shapes)
            else:
                shown = normals[index].any(axis=(1, 2))
                bars = to_canvas.covariances(normals[index, shown])
                drawing.append(glyphs.ellipses(points[shown], bars, palette.YELLOW, sds=1))
        if self.show_clicks.value and (clicks := self._clicks()) is not None:
            clicks = to_canvas(clicks)
            drawing += [glyphs.path(line, palette.PINK, 1) for line in drawn(clicks, shapes.scheme, steps=4)]
            drawing += [glyphs.lines(clicks, points, palette.PINK, 3), glyphs.dots(clicks, palette.PINK, 7)]
            drawing.append(glyphs.dots(points, palette.YELLOW, 5))
        self.session.canvas.draw(SLIDING_LAYER, *drawing)

    def _find_normals(self, shapes: Landmarks) -> None:
        def show(bars: Floats) -> None:
            self.session.results.normals = bars
            self.session.view.redraw()

        def explain(error: InputError) -> None:
            self.outcome.say(f"No normals: {error}", warning=True)

        if not self.session.jobs.is_running(_NORMALS):
            self.session.run(_NORMALS, lambda: measured_bars(shapes), show, on_error=explain, quiet=True)

    def _contours(self) -> list[tuple[str, int]]:
        contours = () if self.session.shapes is None else self.session.shapes.scheme.contours
        named = [(contour.name or f"contour {index + 1}", index) for index, contour in enumerate(contours)]
        return [("all contours", -1), *named]

    def _needs_pseudo_landmarks(self) -> str | None:
        shapes = self.session.shapes
        if shapes is not None and not shapes.scheme.has_pseudo_landmarks:
            return "Mark anchors, or surface points, under 'Kinds of point' first."
        return "Wait for the points to settle." if self.session.jobs.is_running(_SLIDING) else None

    def _needs_reference(self) -> str | None:
        model = self.session.model
        if model is None or not self.session.results.model_is_loaded:
            return "Load a model on the Model tab first."
        if not (model.sliding or model.scheme.has_pseudo_landmarks):
            return "The loaded model has no points that slide."
        return "Wait for the points to settle." if self.session.jobs.is_running(_SLIDING) else None

    def _needs_moved(self) -> str | None:
        return "Project, slide or resample first." if self._clicks() is None else None

    def _clicks(self) -> Floats | None:
        """The original clicks of the annotation on show, if it has been moved since."""
        session = self.session
        if session.shapes is None or session.is_reading or session.annotating or not self.active:
            return None
        clicks, points = session.document.clicks(session.index), session.shapes.points[session.index]
        return None if np.array_equal(clicks, points, equal_nan=True) else clicks

    def _resample(self) -> None:
        chosen = None if self.contour.value < 0 else [self.contour.value]
        self._refine("Resample", Criterion.EVEN, chosen)

    def _refine(self, label: str, criterion: Criterion | None, contours: list[int] | None = None) -> None:
        """Without a `criterion`, follow the loaded model."""
        before, reference = self.session.dataset.annotations, None if criterion else self.session.model
        if reference is not None and not set(reference.scheme.names) <= set(before.scheme.names):
            raise InputError("The loaded model's points have other names than these; name them alike.")

        def work() -> tuple[Landmarks, str]:
            after = where_complete(before, lambda shapes: refine(shapes, criterion, contours, reference))
            return after, movement(before, after)

        def take(result: tuple[Landmarks, str]) -> None:
            self._news = result[1]  # to be shown along with the moved points
            self.session.edit(result[0], label)

        self.session.run(_SLIDING, work, take)

    def _restore(self) -> None:
        self.session.change(lambda document: document.restore_clicks())
