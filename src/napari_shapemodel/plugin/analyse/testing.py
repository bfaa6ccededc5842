"""What the sections that test shape against columns share."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from qtpy.QtWidgets import QComboBox, QLineEdit

from napari_shapemodel.plugin.analyse.fitted import FittedSection, Shown
from napari_shapemodel.stats.procrustes_anova import Anova, Effect
from napari_shapemodel.workflow.files import without_sole_author

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_Kind = TypeVar("_Kind", bound=Any)
_ANOVA_HEADINGS = {"term": "Term", "p": "p", "r_squared": "R²", "df": "Df", "f": "F"}


class ShapeTestSection(FittedSection[_Kind]):
    """A form whose boxes list the data's columns, and can be typed in."""

    def build(self) -> None:
        self._boxes: list[tuple[QComboBox, Sequence[str], Sequence[str]]] = []
        self._magnification = 1.0
        super().build()
        self.factor.changed.connect(self._magnify)
        self._offer_columns()

    def columns_box(
        self, label: str, tip: str, before: Sequence[str] = (), after: Sequence[str] = (), empty: str = ""
    ) -> QComboBox:
        """Add a box with some choices `before` and `after` the columns. `empty` says what no text means."""
        box = self.control(QComboBox(editable=True), tip, self.needs_shapes)
        box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        box.setLineEdit(typed := QLineEdit(placeholderText=empty))
        typed.returnPressed.connect(lambda: self.run.native.click())
        box.currentTextChanged.connect(lambda _: self.update_controls())
        self._boxes.append((box, ["", *before] if empty else before, after))
        self.add(box, label=label)
        return box

    def test(self, analysis: Callable[..., _Kind], *arguments: Any, **options: Any) -> Callable[[], _Kind]:
        """`analysis`, aligned as the Model tab says."""
        own = self.session.options
        return partial(
            analysis, *arguments, **options, keep_size=own.keep_size, allow_mirrored=own.allow_mirrored
        )

    def shapes_figure(self, effect: Effect) -> "Figure":
        """An effect, enlarged as it is on the specimen."""
        from napari_shapemodel.figures.effects import effects_figure

        return effects_figure([effect], self._magnification)

    def chart_and_shapes(
        self, columns: Mapping[str, Sequence[Any]], name: str, chart: Callable[[], "Figure"], effect: Effect
    ) -> Shown:
        """A table, a `chart`, and an effect both as a figure and on the specimen."""
        return Shown(
            columns, {name: chart, "Shapes": partial(self.shapes_figure, effect)}, {effect.name: [effect]}
        )

    def forget(self) -> None:
        super().forget()
        self._offer_columns()

    def _magnify(self) -> None:
        self._magnification = self.factor.value  # figures are made off the interface thread
        self._show_figure()

    def _offer_columns(self) -> None:
        shapes = self.session.shapes
        columns = [] if shapes is None else list(without_sole_author(shapes).covariates)
        columns += [] if shapes is None else [each.name for each in shapes.scheme.measurements]
        for box, before, after in self._boxes:
            names = list(dict.fromkeys([*before, *columns, *after]))
            if names != [box.itemText(row) for row in range(box.count())]:
                box.clear()
                box.addItems(names)


def headed(table: "DataFrame", headings: Mapping[str, str]) -> dict[str, list[Any]]:
    return {heading: table[name].tolist() for name, heading in headings.items()}


def anova_columns(anova: Anova) -> dict[str, list[Any]]:
    """The table with shorter names, so that the p-values stay in sight."""
    columns = headed(anova.table, _ANOVA_HEADINGS)
    return columns | {"Term": [term.replace(" subjects)", ")") for term in columns["Term"]]}
