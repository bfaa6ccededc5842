"""Testing shape against groups, numbers or size, and seeing the differences on the radiograph."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

from magicgui.widgets import ComboBox
from qtpy.QtWidgets import QComboBox, QLineEdit

from napari_shapemodel.figures.palette import GREY, PALETTE
from napari_shapemodel.io.results import write_table
from napari_shapemodel.plugin.layers import glyphs
from napari_shapemodel.plugin.widgets.plot import Plot
from napari_shapemodel.plugin.widgets.remedies import RemedyButtons
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.plugin.widgets.table import ResultTable
from napari_shapemodel.stats.procrustes_anova import Anova
from napari_shapemodel.workflow.comparing import anova
from napari_shapemodel.workflow.files import without_sole_author

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADINGS = {"term": "Term", "df": "Df", "ss": "SS", "r_squared": "R²", "f": "F", "p": "p"}


class CompareSection(Section):
    title = "Groups and trends"

    def build(self) -> None:
        tip = (
            "Choose a column, or type a model: log(size) + sex * group. Text gives groups and numbers "
            "give a trend; write group(code) for numbered groups. Each term is tested after those before it."
        )
        self.terms = self.control(QComboBox(editable=True), tip, self.needs_shapes)
        self.terms.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.terms.setLineEdit(typed := QLineEdit())
        typed.returnPressed.connect(self.guarded(self.start))
        self.add(self.terms, label="Against")
        self.test = self.button("Test", "Run a permutation Procrustes ANOVA.", self.start, self.needs_shapes)
        self.export = self.button("Save…", "Save the table.", self._save, self._needs_result)
        self.add(self.test, self.export)
        self.remedies = self.append(RemedyButtons(self.session))
        self.summary = self.note()
        tip = "Sequential sums of squares. p is the share of permutations with an F at least as large."
        self.table = self.append(self.control(ResultTable(), tip))
        self.shown = self.control(ComboBox(), "Whose group means or fitted trend to draw on the specimen.")
        self.factor = self.control(
            ComboBox(choices=[(f"× {factor}", factor) for factor in (1, 2, 3, 5, 10)]),
            "Enlarge the differences.",
        )
        self._overlay_row = self.add(self.shown, self.factor, label="Draw")
        self.plot = self.append(Plot(self, "Group means and trends", "The shapes drawn on the specimen."))
        self.shown.changed.connect(self._on_choice)
        self.factor.changed.connect(self._on_choice)
        self.forget()

    @property
    def result(self) -> Anova | None:
        return self.session.results.anova

    def forget(self) -> None:
        shapes = self.session.shapes
        columns = () if shapes is None else without_sole_author(shapes).covariates
        names = [*columns, "log(size)", "size"]
        if names != [self.terms.itemText(row) for row in range(self.terms.count())]:
            self.terms.clear()
            self.terms.addItems(names)
        self._take(None)

    def start(self) -> None:
        dataset, terms, options = self.session.dataset, self.terms.currentText(), self.session.options
        self.remedies.forget()
        self._take(None)
        self.session.view.redraw()
        self.session.run(
            "Testing shape",
            lambda: anova(dataset, terms, keep_size=options.keep_size, allow_mirrored=options.allow_mirrored),
            self._take,
            on_error=lambda error: self.remedies.offer(error, self.start),
        )

    def draw(self) -> None:
        to_canvas, shapes = self.session.view.to_canvas, self.session.shapes
        if self.result is None or to_canvas is None or shapes is None:
            return
        effect = self.result.effects[self.shown.value]
        fitted = to_canvas(effect.on(shapes, self.session.index, self.factor.value))
        drawn = [glyphs.path(fitted[:, shapes.scheme.isolated].swapaxes(0, 1), GREY, 1.0)]
        for shape, colour in zip(fitted, cycle(PALETTE)):
            drawn += glyphs.outline(shape, shapes.scheme, colour)
        self.session.canvas.draw("Groups and trends", *drawn)

    def _take(self, result: Anova | None) -> None:
        self.session.results.anova = None
        self.summary.say("" if result is None else result.summary)
        table: dict[Any, Any] = {} if result is None else result.table.to_dict("list")
        if "term" in table:  # shorter, so that the p-values stay in sight
            table["term"] = [term.replace(" subjects)", ")") for term in table["term"]]
        self.table.show_columns({_HEADINGS[name]: table[name] for name in _HEADINGS if name in table})
        self._overlay_row.setVisible(result is not None)
        self.plot.clear()
        if result is not None:
            self.shown.choices = list(result.effects)
            self.session.results.anova = result
            self._on_choice()

    def _on_choice(self) -> None:
        if self.result is None:
            return
        effect, factor = self.result.effects[self.shown.value], self.factor.value

        def figure() -> "Figure":
            from napari_shapemodel.figures.effects import effects_figure

            return effects_figure([effect], factor)

        self.plot.show_figure(figure)
        self.session.view.redraw()

    def _save(self) -> None:
        if (result := self.result) is not None:
            self.save(
                "Save the table", "anova.csv", "CSV (*.csv)", lambda path: write_table(path, result.table)
            )

    def _needs_result(self) -> str | None:
        return "Press Test first." if self.result is None else None
