"""The list of a study's images."""

from functools import partial
from typing import Any

from qtpy.QtCore import QAbstractListModel, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtWidgets import QListView

from napari_shapemodel.plugin.annotate.annotator import Annotator
from napari_shapemodel.plugin.annotate.sections.base import AnnotateSection
from napari_shapemodel.plugin.annotate.worklist import progress_mark

BY_NAME, BY_DOUBT = "By name", "By doubt"
_MOST_MARKS = 4


class _Rows(QAbstractListModel):
    """Makes a row's text only when it is on screen, so the number of images does not matter."""

    def __init__(self, annotator: Annotator) -> None:
        super().__init__()
        self._annotator = annotator
        self.order: list[int] = []

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        annotator = self._annotator
        if (
            role != Qt.ItemDataRole.DisplayRole
            or not annotator.state.is_open
            or self.order is not annotator.state.worklist.order
        ):
            return None
        study, at = annotator.state.study, self.order[index.row()]
        ids, names = study.ids, study.structures or (None,)
        done = sum(study.is_done(at, name) for name in names)
        marks = [progress_mark(study, at, name) for name in names]
        parts = [f"{''.join(marks) if len(marks) <= _MOST_MARKS else f'{done}/{len(marks)}'}  {ids[at]}"]
        parts += dict.fromkeys(found.reason for name in names if (found := study.exclusion(at, name)))
        if done < len(names):
            settled = sum(study.annotation(at, name).n_settled for name in names)
            parts += [f"{settled} of {len(study.protocol.needed) * len(names)}"] * (settled > 0)
            if at in annotator.proposer.doubts:
                parts.append(f"doubt {annotator.proposer.doubts[at]:.0%}")
        parts += [" ".join(note.split()) for name in {None, *names} if (note := study.note(at, name))][:1]
        parts += [f"same as {ids[sum(pair) - at]}" for pair in annotator.opener.duplicates if at in pair][:1]
        return "  ·  ".join(parts)

    def take(self, order: list[int]) -> None:
        self.beginResetModel()
        self.order = order
        self.endResetModel()


class ImagesSection(AnnotateSection):
    title = "Images"

    def build(self) -> None:
        annotator = self.annotator
        self.progress = self.note()
        self.rows = _Rows(annotator)
        self.list = self.append(
            self.control(
                QListView(), "Click an image to go to it; Shift or Ctrl selects several. ✓ is finished."
            )
        )
        self.list.setModel(self.rows)
        self.list.setUniformItemSizes(True)
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.setFixedHeight(96)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.pressed.connect(self._on_pressed)
        selection = self.list.selectionModel()
        assert selection is not None
        self._selection = selection
        selection.selectionChanged.connect(self._on_selected)
        self.next = self.command(
            "Next to do", "Go to the next unfinished image (N).", annotator.navigator.next_unfinished
        )
        self.sorting = self.choice(
            [BY_NAME, BY_DOUBT], "The order of the images. Doubt is the proposal's.", self._sort
        )
        self.repeat = self.command(
            "Repeat blind",
            "Annotate this image again in a new sitting, without seeing your earlier points.",
            annotator.opener.repeat,
            self._needs_finished,
        )
        self.back = self.command(
            "End the repeat", "Go back to your first sitting.", annotator.opener.end_repeat
        )
        self.add(self.next, self.sorting, self.repeat)
        self.append(self.back)

    def refresh(self) -> None:
        annotator = self.annotator
        self.back.native.setVisible(annotator.state.is_open and annotator.state.study.sitting > 1)
        if not annotator.state.is_open:
            self.progress.say("")
            self.rows.take([])
            return
        study = annotator.state.study
        if self.rows.order is not annotator.state.worklist.order:
            self.rows.take(annotator.state.worklist.order)
            self.sorting.setCurrentText(BY_DOUBT if annotator.proposer.doubts else BY_NAME)
        if due := annotator.state.worklist.to_repeat:
            done = annotator.state.worklist.finished & due
            self.progress.say(f"{len(done)} of {len(due)} repeated, sitting {study.sitting}")
        else:
            self.progress.say(f"{len(annotator.state.worklist.finished)} of {len(study.images)} finished")
        if not annotator.state.worklist.selected:
            current = self.rows.index(annotator.state.worklist.order.index(annotator.state.position))
            self._selection.setCurrentIndex(current, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if viewport := self.list.viewport():
            viewport.update()

    def _on_pressed(self, index: QModelIndex) -> None:
        if not self.annotator.state.worklist.selected:
            self.guarded(partial(self.annotator.navigator.go_to, self.rows.order[index.row()]))()

    def _on_selected(self) -> None:
        state = self.annotator.state
        chosen = [self.rows.order[index.row()] for index in self._selection.selectedIndexes()]
        if (several := chosen if len(chosen) > 1 else []) != state.worklist.selected:
            state.worklist.selected = several
            if several:
                state.changed.emit()

    def _sort(self, how: str) -> None:
        self.sorting.setCurrentText(BY_NAME)  # until the doubts are known
        if how == BY_DOUBT:
            self.annotator.proposer.sort_by_doubt()
        else:
            self.annotator.proposer.doubts = {}
            self.annotator.state.worklist.order = sorted(self.annotator.state.worklist.order)

    def _needs_finished(self) -> str | None:
        return None if self.annotator.state.finished else "Finish this image first."
