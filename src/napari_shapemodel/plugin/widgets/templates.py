"""Choosing a template: one that comes with the package, or a file."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox

from napari_shapemodel.measurements import template, template_names
from napari_shapemodel.plugin.widgets.controls import Dialogs, Need
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.shapes.scheme import Scheme

TEMPLATE_FILES = "Templates (*.json)"
_FILE = "From a file…"


def template_menu(
    section: Section, title: str, tip: str, on_choose: Callable[[Scheme, str], object], need: Need
) -> QComboBox:
    """A menu that always shows its `title`. `on_choose` also gets the name of a ready-made template."""
    box = section.control(QComboBox(), tip, need)
    box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    box.addItems([title, *template_names(), _FILE])

    def choose() -> None:
        name = box.currentText()
        box.setCurrentIndex(0)
        source = Dialogs.open_file(section, "Open a template", TEMPLATE_FILES) if name == _FILE else name
        if name != title and source is not None:
            on_choose(template(source), name if name != _FILE else "")

    box.activated.connect(section.guarded(choose))
    return box
