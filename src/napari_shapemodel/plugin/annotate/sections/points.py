"""The step at hand: what to click, where it lies, and the proposals."""

from functools import partial

from qtpy.QtWidgets import QComboBox, QGridLayout, QLabel, QWidget

from napari_shapemodel.plugin.annotate.input import KEYS
from napari_shapemodel.plugin.annotate.proposer import SOURCES
from napari_shapemodel.plugin.annotate.sections.base import AnnotateSection
from napari_shapemodel.plugin.annotate.sections.reference import Diagram, ReferencePicture
from napari_shapemodel.plugin.annotate.state import Tool
from napari_shapemodel.plugin.annotate.worklist import progress_mark
from napari_shapemodel.study.records import State


class PointsSection(AnnotateSection):
    title = "Points"

    def build(self) -> None:
        annotator, actions = self.annotator, self.annotator.actions
        self._defining = False
        tip = "The structure that the clicks are for (O). ✓ is finished, and – is left out."
        self.structure = self.choice(
            [],
            tip,
            lambda _: annotator.navigator.go_to(annotator.state.position, self.structure.currentIndex()),
        )
        self.structure.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        tip = "This structure is not on the image, as with a prosthesis. Go on to the next."
        self.absent = self.command("Absent", tip, actions.mark_absent)
        self._structures = self.add(self.structure, self.absent, label="Structure")
        self.prompt = self.note()
        font = self.prompt.font()
        font.setBold(True)
        self.prompt.setFont(font)
        self.definition = self.note()
        self.hint = self.note()
        self.diagram, self.picture = Diagram(annotator), ReferencePicture(annotator, self.session.jobs)
        self._pictures = self.add(self.diagram, self.picture)
        self.confirm = self.command(
            "Done",
            "Finish the trace, accept this proposal, or go to the next image (Enter).",
            actions.confirm,
        )
        self.skip = self.command("Skip", "This point cannot be seen on this image (S).", actions.skip)
        self.undo = self.command(
            "Undo", "Take back the last edit (Ctrl+Z).", annotator.editor.undo, partial(self._needs, True)
        )
        self.redo = self.command(
            "Redo", "Make it again (Ctrl+Shift+Z).", annotator.editor.redo, partial(self._needs, False)
        )
        self.add(self.confirm, self.skip, self.undo, self.redo)
        self.accept = self.command(
            "Accept all",
            "Accept every proposed point, and go to the next image (A).",
            actions.accept_all,
            self._needs_proposals,
        )
        self.source = self.choice(
            SOURCES,
            "Where proposals come from. Both kinds are learnt from your own finished images only.",
            annotator.proposer.set_source,
        )
        self.add(self.source, self.accept)
        self.learnt = self.note()
        self.zoom = self.option("Zoom to next", "Zoom to where the next point is expected.", self._set_zoom)
        self.snap = self.option(
            "Snap to edges",
            "Make a trace follow the image's edge from click to click.",
            actions.set_snap,
        )
        self.names = self.option(
            "Names", "Write each landmark's name beside it.", self._set_names, checked=True
        )
        self.add(self.zoom, self.snap, self.names)

    def refresh(self) -> None:
        annotator = self.annotator
        prompt, hint = self._instructions() if annotator.state.is_open else ("", "")
        self.prompt.say(prompt)
        self._show_structures()
        offer = annotator.state.offer
        suspect = annotator.state.is_open and bool(offer and offer.suspect) and not self._needs_proposals()
        self.hint.say(f"This whole proposal is doubtful. {hint}" if suspect else hint, warning=suspect)
        self.learnt.say(annotator.proposer.summary if annotator.state.is_open else "")
        self.definition.say(self._definition())
        self.diagram.follow()
        self.picture.follow()
        self._pictures.setVisible(self.diagram.points is not None or self.picture.points is not None)
        if self._defining and annotator.state.tool is not Tool.DEFINE:
            self.wanted.emit()
        self._defining = annotator.state.tool is Tool.DEFINE

    def _show_structures(self) -> None:
        state = self.annotator.state
        names = state.study.structures if state.is_open else ()
        self._structures.setVisible(bool(names))
        texts = [f"{progress_mark(state.study, state.position, name)}  {name}" for name in names]
        if texts != [self.structure.itemText(row) for row in range(self.structure.count())]:
            self.structure.clear()
            self.structure.addItems(texts)
        if names:
            self.structure.setCurrentIndex(names.index(str(state.structure)))

    def _definition(self) -> str:
        state = self.annotator.state
        if not state.is_open or state.tool is not None or state.step not in state.study.protocol.steps:
            return ""
        definitions = state.study.scheme.definitions
        return definitions[state.step.points[0]] if definitions else ""

    def _instructions(self) -> tuple[str, str]:
        annotator, step = self.annotator, self.annotator.state.step
        protocol, annotation = annotator.state.study.protocol, annotator.state.annotation
        if annotator.state.tool is Tool.DEFINE:
            return "Click each landmark", "Or choose a template under Scheme, where contours are joined too."
        if annotator.state.tool is Tool.RULER:
            return "Click both ends of the ruler", "Esc cancels."
        if annotator.state.tool is Tool.PICK:
            return annotator.state.request, "Esc cancels."
        if not protocol.steps:
            return "The study has no points yet", "Add or load some under Scheme."
        if exclusion := annotator.state.exclusion:
            return (
                f"Left out: {exclusion.reason}",
                "Enter goes on. To annotate it, include it under Exclusions.",
            )
        if step is None:
            return "Finished", "Drag a point to correct it. Enter goes on."
        if step not in protocol.steps:
            return "The scheme is changing", ""
        name = protocol.describe(step)
        name = (
            f"{'point ' * name.isdigit()}{name} ({protocol.steps.index(step) + 1} of {len(protocol.steps)})"
        )
        state = annotation.states[step.points[0]]
        if annotation.has(State.PROPOSED)[list(step.points)].any():
            doubtful = len(annotator.state.doubtful)
            visit = f"D: {doubtful} in doubt. " if doubtful else ""
            return f"Check {name}", f"Drag to correct. {visit}A: accept all."
        if step.ends:
            done = annotation.is_settled(step) and annotation.trace(step)
            return (
                f"Trace {name}",
                "Drag the curve or its white points." if done else "Click along it; Enter finishes.",
            )
        if state is State.EMPTY and annotator.state.finished:
            return f"Click {name}", "It is optional. Enter goes to the next image without it."
        return f"Click {name}", "S skips it." if state is State.EMPTY else f"It is {state}."

    def _needs(self, undo: bool) -> str | None:
        history = self.annotator.state.study.history
        return (
            None
            if (history.done if undo else history.undone)
            else f"Nothing to {'undo' if undo else 'redo'}."
        )

    def _needs_proposals(self) -> str | None:
        return (
            None
            if State.PROPOSED in self.annotator.state.annotation.states
            else "This image has no proposals."
        )

    def _set_zoom(self, zoom: bool) -> None:
        self.annotator.view.zoom_to_step = zoom
        self.annotator.view.follow()

    def _set_names(self, show: bool) -> None:
        self.annotator.view.show_names = show
        self.annotator.view.draw()


class KeysSection(AnnotateSection):
    title = "Keys"

    def build(self) -> None:
        table = self.append(QWidget())
        grid = QGridLayout(table)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        grid.setColumnStretch(1, 1)
        for row, (key, meaning) in enumerate(KEYS):
            grid.addWidget(QLabel(f"<b>{key}</b>"), row, 0)
            grid.addWidget(QLabel(meaning), row, 1)
