"""The one dock: tabs of sections, between the specimen stepper and the status line."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

from napari.components import ViewerModel
from napari.layers import Points
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import (
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from napari_shapemodel.plugin.session import Session, session_of
from napari_shapemodel.plugin.tabs import ANNOTATE, MODEL, TABS
from napari_shapemodel.plugin.widgets.bars import StatusBar, Stepper
from napari_shapemodel.plugin.widgets.controls import Note, set_tip
from napari_shapemodel.plugin.widgets.section import SAVING, Section

_Section = TypeVar("_Section", bound=Section)
_WIDTH = 380
_HEADING_STYLE = (
    "QPushButton { text-align: left; font-weight: bold; padding: 5px 2px 2px 2px; background: transparent;"
    " border: none; border-radius: 0; border-bottom: 1px solid rgba(128, 128, 128, 140); }"
)


class ShapeModelDock(QWidget):
    """What napari docks. A viewer has one panel, which moves here with all its state."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        session = session_of(napari_viewer)
        self._surface: Any = None
        if session.dock is None:
            self.panel = Panel(session)
        else:
            self.panel = session.dock.panel
            session.dock.layout().addWidget(Note("The panel has moved to the dock that was opened last."))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.panel)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        session.dock = self

    def showEvent(self, event: Any) -> None:
        window: Any = self
        while window.parentWidget() is not None:  # the dock may be floating
            window = window.parentWidget()
        window.installEventFilter(self)
        surfaces = window.findChildren(QOpenGLWidget)
        if surfaces and self._surface is None:
            self._surface = max(surfaces, key=lambda surface: surface.width() * surface.height())
            self._surface.destroyed.connect(self._on_closed)
            self.panel.session.viewer.layers.events.removing.connect(self._before_removal)

    def _before_removal(self) -> None:
        """Removal flushes napari's OpenGL queue, which leads to a crash if another context is current."""
        if self._surface is not None:
            self._surface.makeCurrent()

    def _on_closed(self) -> None:
        self._surface = None

    def eventFilter(self, watched: Any, event: Any) -> bool:
        """Ask before napari closes on work that is not on disk."""
        session = self.panel.session
        if event.type() != QEvent.Type.Close:
            return False
        by_user = event.spontaneous() or len(session.viewer.layers)  # a script's `close` clears them first
        if session.study is not None and session.document.unsaved:
            loss = "Some points could not be saved, and would be lost."
        elif by_user and (session.document.unsaved or session.set_aside):
            loss = "Edited points would be lost; Save points, on the Model tab, keeps them."
        elif by_user and any(job.label.startswith(SAVING) for job in session.jobs.running):
            loss = "A file is still being saved."
        else:
            return False
        question = f"{loss} Close all the same?"
        if QMessageBox.question(watched, "Shape model", question) == QMessageBox.StandardButton.Yes:
            return False
        event.ignore()
        return True


class Page(QScrollArea):
    """One tab: sections under headings that fold them away."""

    def __init__(self, sections: Sequence[Section], n_open: int, numbered: bool) -> None:
        super().__init__()
        self.headings: dict[Section, QPushButton] = {}
        self._scrolling = QTimer(self, singleShot=True, interval=50)  # lets the layout settle first
        self._scrolling.timeout.connect(self._scroll)
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 0, 4, 0)
        column.setSpacing(5)
        for number, section in enumerate(sections):
            heading = self.headings[section] = QPushButton()
            heading.setCheckable(True)
            heading.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the canvas
            heading.setChecked(number < n_open)
            heading.setStyleSheet(_HEADING_STYLE)
            set_tip(heading, "Click to show or hide this step.")
            title = f"{number + 1}. {section.title}" if numbered else section.title
            heading.toggled.connect(partial(self._fold, section, title))
            heading.clicked.connect(partial(self._follow, section))
            column.addWidget(heading)
            column.addWidget(section)
            self._fold(section, title, heading.isChecked())
            if len(sections) == 1:
                heading.hide()
        column.addStretch()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QScrollArea.Shape.NoFrame)

    def reveal(self, section: Section) -> None:
        """Open a section, and scroll its heading to the top."""
        self._revealed = self.headings[section]
        self._revealed.setChecked(True)
        self._scrolling.start()

    def _follow(self, section: Section, *_: object) -> None:
        """Scroll to a section that the user has opened, if it does not fit below its heading."""
        heading = self.headings[section]
        foot = heading.geometry().bottom() + section.sizeHint().height() - self.verticalScrollBar().value()
        if heading.isChecked() and foot > self.viewport().height():
            self.reveal(section)

    def _scroll(self) -> None:
        self.verticalScrollBar().setValue(self._revealed.y())

    def _fold(self, section: Section, title: str, is_open: bool) -> None:
        self.headings[section].setText(f"{'▾' if is_open else '▸'}  {title.replace('&', '&&')}")
        section.setVisible(is_open)


class Panel(QWidget):
    """All sections of one session."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        Points()  # a first layer loads pandas and the units; better now than when the user opens data
        self.tabs, self._stack = QTabBar(), QStackedWidget()
        self.tabs.setDrawBase(False)
        self.pages: dict[str, Page] = {}
        for name, tab in TABS.items():
            page = Page([kind(session) for kind in tab.sections], tab.n_open, numbered=name == MODEL)
            self.pages[name] = page
            self._stack.addWidget(page)
            self.tabs.setTabToolTip(self.tabs.addTab(name), tab.tip)
            for section, heading in page.headings.items():
                heading.toggled.connect(self._activate)
                section.wanted.connect(partial(self.reveal, section))
        self.stepper, self.status = Stepper(session), StatusBar(session)
        column = QVBoxLayout(self)
        column.setContentsMargins(4, 2, 4, 4)
        column.setSpacing(5)
        for widget in (self.tabs, self.stepper, self._stack, self.status):
            column.addWidget(widget, stretch=int(widget is self._stack))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.show_tab(ANNOTATE if session.annotating else MODEL)
        self._activate()
        self.tabs.currentChanged.connect(self._activate)
        session.annotating_changed.connect(self._follow_session)
        self.destroyed.connect(partial(_stand_down, session))

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 600)

    def minimumSizeHint(self) -> QSize:
        return QSize(_WIDTH, 240)

    def section(self, kind: type[_Section]) -> _Section:
        """The section of a class."""
        return next(each for page in self.pages.values() for each in page.headings if isinstance(each, kind))

    def show_tab(self, name: str) -> None:
        self.tabs.setCurrentIndex(list(self.pages).index(name))

    def reveal(self, section: Section) -> None:
        """Open a section and scroll to it, without leaving the tab in front."""
        next(page for page in self.pages.values() if section in page.headings).reveal(section)

    def _activate(self, *_: object) -> None:
        self._stack.setCurrentIndex(self.tabs.currentIndex())
        front = list(self.pages)[self.tabs.currentIndex()]
        for name, page in self.pages.items():
            for section, heading in page.headings.items():
                section.active = name == front and heading.isChecked()
        self.stepper.setVisible(front != ANNOTATE)
        with self.session.status.refusals():
            self.session.set_annotating(front == ANNOTATE and self.session.study is not None)
            self.session.view.redraw()

    def _follow_session(self) -> None:
        annotate_in_front = self._stack.currentWidget() is self.pages[ANNOTATE]
        if self.session.annotating != annotate_in_front:
            self.show_tab(ANNOTATE if self.session.annotating else MODEL)


def _stand_down(session: Session, *_: object) -> None:
    """The window has closed, so no result has anywhere to go."""
    session.dock = None
    session.jobs.cancel()
    session.jobs.changed.disconnect()
    session.jobs.progressed.disconnect()
