"""Choosing the data, and saying which points form which contours."""

from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QMenu

from napari_shapemodel.io import samples
from napari_shapemodel.io.samples import CHESTS, HANDS, VENTRICLE
from napari_shapemodel.io.tables.covariates import attach_covariates
from napari_shapemodel.plugin.layers.specimen import POINTS
from napari_shapemodel.plugin.session import OPENING
from napari_shapemodel.plugin.setup.importing import FILE_FILTER, open_path
from napari_shapemodel.plugin.widgets.controls import Dialogs
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.notation import describe_contours, parse_contours
from napari_shapemodel.workflow.captions import describe_left_out, describe_shapes
from napari_shapemodel.workflow.files import write

_CONTOURS = {"None": "", "One closed outline": "closed", "One open curve": "open", "As listed": None}
_WELCOME = (
    "Open a landmark file, or try a sample. "
    "To place points on radiographs, go to the Annotate tab; to start from masks, to Refine."
)


class DataSection(Section):
    title = "Data"

    def build(self) -> None:
        self._described: Landmarks | None = None
        self.open_file = self.button(
            "Open file…", "Open a landmark file, such as TPS or CSV.", self._ask_file
        )
        self.open_folder = self.button(
            "Open folder…", "Open a folder with one landmark file a specimen, or a study.", self._ask_folder
        )
        self.sample = self.button("Sample…", "Try the panel on sample data.", self._offer_samples)
        self.add(self.open_file, self.open_folder, self.sample)
        self.summary, self.cautions = self.note(_WELCOME), self.note()
        tip = "Use every finished image again, also those with skipped points, which Fit can then estimate."
        self.bring_back = self.append(self.button("Bring back finished images", tip, self.session.bring_back))
        tip = "Other data have replaced some whose edited points were not saved. Open those again."
        self.recover = self.append(self.button("Back to the edited data", tip, self._recover))
        tip = "Which points follow one another along a curve. Q-MAF needs this, and it draws the lines."
        self.contours = self.control(ComboBox(choices=list(_CONTOURS)), tip, self.needs_shapes)
        self.contours.native.activated.connect(self.guarded(self._choose_contours))
        self.names = self.control(CheckBox(text="Names"), "Label the points on the image.", self.needs_shapes)
        self.names.native.clicked.connect(self.guarded(self._show_names))
        self.add(self.contours, self.names, label="Contours").layout().setStretch(2, 0)
        tip = "Point numbers from 1, or names; a semicolon between contours. Press Enter to apply."
        self.listing = self.append(self.control(LineEdit(), tip, self.needs_shapes))
        self.listing.native.setPlaceholderText("1-40 closed; 41-60 open")
        self.listing.native.editingFinished.connect(self.guarded(self._take_listing))
        tip = "Attach a table of covariates, such as group or age, with one row a specimen."
        self.covariates = self.button("Covariates…", tip, self._attach, self.needs_shapes)
        tip = "Save the points with their edits, as TPS, CSV or another format."
        self.save_points = self.button("Save points…", tip, self._save, self.needs_shapes)
        self.add(self.covariates, self.save_points)
        self.listing.native.hide()

    def refresh(self) -> None:
        session, shapes = self.session, self.session.shapes
        self.bring_back.native.setVisible(session.can_bring_back)
        self.recover.native.setVisible(bool(session.set_aside))
        unsaved = ["The edited points are not in the file; keep them with Save points."] * session.edited
        self.cautions.say(
            " ".join([describe_left_out(session.left_out), *session.notes, *unsaved]).strip(), warning=True
        )
        if (layer := session.canvas.find(POINTS)) is not None:
            self.names.value = layer.text.visible
        if shapes is None:
            self.summary.say(
                _WELCOME if session.study is None else f"{session.source}: no image is ready yet."
            )
        elif shapes is not self._described:
            self.summary.say(f"{session.source}: {describe_shapes(shapes)}")
            self._show_contours(shapes)
        self._described = shapes

    def open_path(self, path: Path) -> None:
        """Open a landmark file, a folder of them or a study."""
        open_path(self.session, path, self)

    def open_sample(self, name: str) -> None:
        load = {HANDS: samples.hands, VENTRICLE: samples.ventricle, CHESTS: samples.chests}[name]
        notes = [samples.CHESTS_CREDIT] if name == CHESTS else []
        self.session.run(OPENING, load, lambda shapes: self.session.open(shapes, name, notes), stale_on=[])

    def _recover(self) -> None:
        session, aside = self.session, self.session.set_aside[-1]
        session.open(*aside)
        session.set_aside.pop()  # the data that it has replaced, if they were edited too, are now first
        session.edited = True

    def _ask_file(self) -> None:
        if (path := Dialogs.open_file(self, "Open landmarks", FILE_FILTER)) is not None:
            self.open_path(path)

    def _ask_folder(self) -> None:
        if (path := Dialogs.open_folder(self, "Open a folder of landmark files, or a study")) is not None:
            self.open_path(path)

    def _offer_samples(self) -> None:
        menu = QMenu(self)
        for name in (HANDS, VENTRICLE, CHESTS):
            menu.addAction(name, self.guarded(partial(self.open_sample, name)))
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(self.sample.native.mapToGlobal(self.sample.native.rect().bottomLeft()))

    def _show_contours(self, shapes: Landmarks) -> None:
        text = describe_contours(shapes.scheme)
        simple = text.removeprefix(f"1-{shapes.n_points} ")
        self.contours.value = next((name for name, own in _CONTOURS.items() if own == simple), "As listed")
        with QSignalBlocker(self.listing.native):
            self.listing.native.setText(text)
            self.listing.native.setCursorPosition(0)
            self.listing.native.setVisible(self.contours.value == "As listed")

    def _choose_contours(self) -> None:
        if (text := _CONTOURS[self.contours.value]) is None:
            self.listing.native.show()
            self.listing.native.setFocus()
        else:
            self._set_contours(text)

    def _take_listing(self) -> None:
        if self.session.shapes is not None and self.listing.value != describe_contours(
            self.session.shapes.scheme
        ):
            self._set_contours(self.listing.value)

    def _set_contours(self, text: str) -> None:
        shapes = self.session.shapes
        assert shapes is not None
        scheme = shapes.scheme.with_contours(parse_contours(text, shapes.scheme))
        self.session.say("")
        if describe_contours(scheme) != describe_contours(shapes.scheme):
            self.session.edit(shapes.replace(scheme=scheme), "Set the contours")
        else:
            self._show_contours(shapes)

    def _show_names(self) -> None:
        self.session.view.show_names = self.names.value
        self.session.redraw()

    def _attach(self) -> None:
        path = Dialogs.open_file(
            self, "Attach covariates", "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"
        )
        if path is None or (shapes := self.session.shapes) is None:
            return

        def take(joined: Landmarks) -> None:
            self.session.edit(joined, "Attach covariates")
            self.session.say(f"Covariates: {', '.join(joined.covariates)}.")

        self.session.run("Attaching covariates", lambda: attach_covariates(shapes, path), take)

    def _save(self) -> None:
        session, shapes = self.session, self.session.shapes
        assert shapes is not None

        def saved() -> None:
            session.edited &= session.shapes is not shapes

        kinds = "Landmarks (*.tps *.csv *.pts *.json)"
        self.save("Save the points", "landmarks.tps", kinds, lambda path: write(shapes, path), saved)
