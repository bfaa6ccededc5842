"""The import dialog: a file's points on their image, beside the choices that the file cannot make."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, LineEdit, SpinBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from napari_shapemodel.base.errors import InputError
from napari_shapemodel.io.formats.registry import OWN_SUFFIXES, SHARED_SUFFIXES
from napari_shapemodel.io.reading import structure_names, summary, table_choices
from napari_shapemodel.io.records import MixedObjects
from napari_shapemodel.io.remarks import collecting
from napari_shapemodel.io.text import number
from napari_shapemodel.plugin.session import OPENING, Session
from napari_shapemodel.plugin.widgets.controls import Dialogs, Note, set_tip
from napari_shapemodel.plugin.widgets.plot import Plot
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study.location import study_folder
from napari_shapemodel.workflow.dataset import Dataset
from napari_shapemodel.workflow.files import read

FILE_FILTER = f"Landmarks ({' '.join('*' + end for end in OWN_SUFFIXES + SHARED_SUFFIXES)});;All files (*)"

_SELF_DESCRIBING = (".tps", ".asf", ".fcsv", ".json", ".xml", ".roi", ".zip")
_READING = "Reading the landmarks"
_PREVIEWING = "Reading the image for the preview"
_AUTOMATIC = ("Automatic", None)
_EVERY = ("Every structure", None)
_CHOICES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "y_up": ("y grows", "Change this if the points are upside down.", {"Down": False, "Up": True}),
    "unit": (
        "Unit",
        "Points in mm need an image with a pixel spacing.",
        {"Pixels": "px", "mm": "mm", "Fractions of the image": "fraction"},
    ),
    "origin": ("Origin", "The first pixel's number: 1 in iBUG and MATLAB.", {"0": 0, "1": 1}),
    "dims": ("Dims", "For a file that does not say, or 3D points in one plane.", {"2D": 2, "3D": 3}),
    "ragged": (
        "Ragged",
        "What to do with specimens that have other points than the rest.",
        {"Refuse": None, "Leave them out": "skip", "Count absent points as missing": "pad"},
    ),
    "layout": (
        "Layout",
        "The order of the coordinates in a table that does not name them.",
        {
            "A row a point": "long",
            "The same, specimens stacked": "stacked",
            "x1 y1 x2 y2 … (interleaved)": "interleaved",
            "x1 x2 … y1 y2 … (blocks)": "blocks",
            "Columns of x1 y1 x2 y2 …": "columns",
            "Columns of x1 x2 … y1 y2 …": "column-blocks",
            "A row an axis": "axes",
        },
    ),
    "decimal": ("Decimal", "The decimal mark, if 1,234 could be read both ways.", {"1.5": ".", "1,5": ","}),
}
_ROLES = {"specimen": "Specimen", "landmark": "Point", "observer": "Observer", "x": "x", "y": "y", "z": "z"}


def open_path(session: Session, path: Path, parent: QWidget) -> None:
    """Open a file or folder: at once if its format leaves no doubt, and otherwise through the dialog."""

    def take(shapes: Landmarks) -> None:
        dialog = parent.findChild(ImportDialog)
        session.open(Dataset(shapes, notes=dialog.remarks if dialog else ()), path.name)

    def ask(_: object = None) -> None:
        import_landmarks(session, parent, path, take)

    def show(dataset: Dataset) -> None:
        session.open(dataset, path.name)

    if study_folder(path):
        session.jobs.run(OPENING, lambda: Dataset.read(path), show)
    elif path.suffix.lower() in _SELF_DESCRIBING:
        session.jobs.run(OPENING, lambda: Dataset.read(path), show, on_error=ask)
    else:
        ask()


def import_landmarks(
    session: Session,
    parent: QWidget,
    path: Path,
    on_done: Callable[[Landmarks], object],
    images: Path | None = None,
) -> "ImportDialog":
    """Show the dialog for `path`, and call `on_done` with the shapes if the user accepts them."""
    dialog = parent.findChild(ImportDialog) or ImportDialog(session, parent)
    dialog.start(path, on_done, images)
    return dialog


class Choices(Section):
    """The options of `read`. `on_change` is called whenever one of them changes."""

    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._paths: dict[str, Path | None] = {}
        self._filling = False
        super().__init__(session)

    def build(self) -> None:
        self.images = self.button("", "The folder of the radiographs.", lambda: self._choose("images"))
        tip = "A sliders, links or curve file, or a list of the points' names."
        self.scheme = self.button("", tip, lambda: self._choose("scheme"))
        self.add(self.images, label="Images")
        self.add(self.scheme, label="Scheme")
        self.missing = self.control(LineEdit(), "The number that marks a missing point. In TPS it is -1.")
        self.missing.native.setPlaceholderText("Automatic")
        self.missing.native.editingFinished.connect(self._on_marker)
        self.add(self.missing, label="Missing")
        self.curves = self.control(
            CheckBox(text="Include curves"), "Take the curves listed after the landmarks."
        )
        self.curves.changed.connect(self._changed)
        self.add(self.curves)
        self.boxes: dict[str, ComboBox] = {}
        self._box_rows: dict[str, QWidget] = {}
        for name, (label, tip, values) in _CHOICES.items():
            self._add_box(
                name, label, tip, [_AUTOMATIC] * (None not in values.values()) + list(values.items())
            )
        self._add_box("sheet", "Sheet", "The sheet or the array that holds the points.", [_AUTOMATIC])
        self._add_box("structure", "Take", "The one structure or kind of object to take.", [_EVERY])
        for role, label in _ROLES.items():
            self._add_box(role, label, f"The column that holds the {label.lower()}.", [_AUTOMATIC])

    def reset(self, path: Path, images: Path | None) -> None:
        self._filling = True
        self._paths = {"images": None if study_folder(path) else images, "scheme": None}
        self.missing.value, self.curves.value = "", True
        for box in self.boxes.values():
            box.value = None
        for name in ("layout", "decimal"):
            self._box_rows[name].setVisible(path.is_dir() or path.suffix.lower() in SHARED_SUFFIXES)
        self.boxes["structure"].choices = [_EVERY]
        self._box_rows["structure"].setVisible(False)
        self.offer([], [])

    def offer(self, sheets: list[str], columns: list[str]) -> None:
        """List the file's sheets and columns."""
        self._filling = True
        for name in ("sheet", *_ROLES):
            names = list(dict.fromkeys(sheets if name == "sheet" else columns[:200]))
            self.boxes[name].choices = [_AUTOMATIC, *((f"‘{each}’", each) for each in names)]
            self._box_rows[name].setVisible(len(names) > 1)
        self._filling = False
        self.update_controls()

    def offer_structures(self, names: Sequence[str]) -> None:
        """List the file's structures, unless one is chosen, which leaves no others to be seen."""
        if self.boxes["structure"].value is None:
            self._filling = True
            self.boxes["structure"].choices = [_EVERY, *((f"‘{name}’", name) for name in names[:200])]
            self._box_rows["structure"].setVisible(len(names) > 1)
            self._filling = False

    def refresh(self) -> None:
        for button, name, usual in (
            (self.images, "images", "Beside the file…"),
            (self.scheme, "scheme", "None…"),
        ):
            path = self._paths.get(name)
            button.text = path.name[:24].replace("&", "&&") if path else usual

    def options(self, path: Path) -> dict[str, Any]:
        """The keyword arguments of `read`."""
        values = {name: box.value for name, box in self.boxes.items() if box.value is not None}
        columns = {role: values.pop(role) for role in _ROLES if role in values}
        marker = number(text, path, None) if (text := self.missing.value.strip()) else None
        return values | self._paths | {"columns": columns, "missing": marker, "curves": self.curves.value}

    def _add_box(self, name: str, label: str, tip: str, choices: list[tuple[str, Any]]) -> None:
        self.boxes[name] = self.control(ComboBox(choices=choices, value=None), tip)
        self.boxes[name].changed.connect(self._changed)
        self._box_rows[name] = self.add(self.boxes[name], label=label)

    def _choose(self, name: str) -> None:
        ask = Dialogs.open_folder if name == "images" else Dialogs.open_file
        self._paths[name] = ask(self, f"Choose the {name}")  # cancelling clears the choice
        self._changed()

    def _on_marker(self) -> None:
        if self.missing.native.isModified():  # and not when the focus merely moves to the Import button
            self.missing.native.setModified(False)
            self._changed()

    def _changed(self, *_: object) -> None:
        if not self._filling:
            self._on_change()


class ImportDialog(QDialog):
    """Reads the file again after each choice. One is kept for each parent, and used for file after file."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._path = Path()
        self._on_done: Callable[[Landmarks], object] = lambda shapes: None
        self.shapes: Landmarks | None = None
        self.remarks: tuple[str, ...] = ()
        self.choices = choices = Choices(session, self._read)
        self.plot = Plot(choices, "Import preview", "", height=300)
        set_tip(self.plot, "The points as they have been read.")
        # The preview shows the whole radiograph, with any text burnt into it, so it offers no saving.
        self.plot.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.message, self.caution = Note(), Note()
        self.specimen = choices.control(SpinBox(min=1, max=1), "The specimen to preview.", self._needs_shapes)
        self.specimen.changed.connect(self._preview)
        self.import_button = choices.button(
            "Import", "Take the points as shown.", self._finish, self._needs_shapes
        )
        cancel = choices.button("Cancel", "Close without importing.", self.reject)
        self._buttons = [self.import_button, cancel]
        for button in (choices.images, choices.scheme, *self._buttons):
            button.native.setAutoDefault(False)
        self._lay_out()
        self.finished.connect(self._stop)

    def start(self, path: Path, on_done: Callable[[Landmarks], object], images: Path | None) -> None:
        self._path, self._on_done = path, on_done
        self.setWindowTitle(f"Import {path.name}")
        self.choices.reset(path, images)
        self.open()
        self._read()

    def _lay_out(self) -> None:
        self.choices.setFixedWidth(300)
        stage = QWidget()  # holds its place while there is nothing to preview
        QVBoxLayout(stage).addWidget(self.plot)
        top, bottom, whole = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        top.addWidget(stage, stretch=1)
        top.addWidget(self.choices, alignment=Qt.AlignmentFlag.AlignTop)
        self.specimen.native.setMinimumWidth(110)
        bottom.addWidget(QLabel("Specimen"))
        bottom.addWidget(self.specimen.native)
        bottom.addStretch()
        for button in self._buttons:
            button.native.setMinimumWidth(90)
            bottom.addWidget(button.native)
        whole.addLayout(top, stretch=1)
        whole.addWidget(self.message)
        whole.addWidget(self.caution)
        whole.addLayout(bottom)
        self.resize(940, 640)

    def _needs_shapes(self) -> str | None:
        return "The file must be read without an error first." if self.shapes is None else None

    def _read(self) -> None:
        self._stop()
        self.message.say("Reading…")
        self.choices.update_controls()
        path = self._path
        try:
            options = self.choices.options(path)
        except InputError as error:
            self._refuse(error)
            return

        def work() -> tuple[Landmarks, str, list[str]]:
            with collecting() as remarks:
                shapes = read(path, **options)
            return shapes, summary(shapes), remarks

        run = self._session.jobs.run
        run(_READING, work, lambda result: self._show(*result), on_error=self._refuse)
        run(
            "Listing the columns",
            lambda: table_choices(path, options.get("sheet")),
            lambda found: self.choices.offer(*found),
            quiet=True,
        )

    def _refuse(self, error: InputError) -> None:
        self.message.say(str(error), warning=True)
        if isinstance(error, MixedObjects):
            self.choices.offer_structures(error.categories)

    def _show(self, shapes: Landmarks, text: str, remarks: list[str]) -> None:
        self.shapes, self.remarks = shapes, tuple(remarks)
        self.message.say(" ".join([text, *remarks]))
        self.choices.offer_structures(structure_names(shapes))
        self.specimen.max = max(len(shapes), 1)
        started = np.isfinite(shapes.points[..., 0]).sum(axis=1) > 0
        if len(shapes) and not started[self.specimen.value - 1]:
            self.specimen.value = int(started.argmax()) + 1
        self.choices.update_controls()
        self._preview()

    def _preview(self, *_: object) -> None:
        if not (shapes := self.shapes):
            return
        index = self.specimen.value - 1

        def work() -> tuple[Callable[[], Any], str]:
            from napari_shapemodel.figures.preview import place_specimen, preview_figure

            points, radiograph, caution = place_specimen(shapes, index)
            return lambda: preview_figure(shapes, index, points, radiograph), caution

        def show(result: tuple[Callable[[], Any], str]) -> None:
            self.plot.show_figure(result[0])
            self.caution.say(result[1], warning=True)

        self._session.jobs.run(_PREVIEWING, work, show, quiet=True)

    def _finish(self) -> None:
        shapes = self.shapes
        assert shapes is not None
        self.accept()
        self._on_done(shapes)

    def _stop(self, *_: object) -> None:
        """Drop the reading, which is out of date."""
        self.shapes = None
        self.plot.clear()
        self.caution.say("")
        for label in (_READING, _PREVIEWING):
            self._session.jobs.cancel(label)
