"""Writing the HTML report."""

from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, ComboBox

from napari_shapemodel.plugin.widgets.section import Section


class ReportSection(Section):
    title = "Report"

    def build(self) -> None:
        need = self.needs_shapes
        tip = "Set PCA beside the method that is chosen under Fit."
        self.compare = self.control(CheckBox(text="Compare with PCA"), tip, need, self._needs_other_method)
        tip = "Draw the modes on part of one radiograph. Clear this if the images may not be shared."
        self.radiograph = self.control(CheckBox(text="Show a radiograph", value=True), tip, self.needs_images)
        self.add(self.compare, self.radiograph)
        choices = [
            ("Page only", ""),
            *((f"Also {kind.upper()} figures", kind) for kind in ("svg", "pdf", "png")),
        ]
        tip = "Whether to save each figure as a file too, in a folder beside the page."
        self.figures = self.control(ComboBox(choices=choices), tip, need)
        tip = (
            "Fit with the settings under Fit, and save one web page with the modes, the validation, "
            "the outliers, the observer error, the results under Analyse and a methods paragraph. "
            "It names no specimen; a key is saved beside it."
        )
        self.write = self.button("Save report…", tip, self._write, need)
        self.add(self.figures, self.write)

    def _write(self) -> None:
        session, dataset = self.session, self.session.dataset
        methods = dict.fromkeys(["pca"] * self.compare.value + [session.method])
        options: dict[str, Any] = {
            "method": [session.options.for_method(method) for method in methods],
            "results": list(session.results.findings.values()),
            "folds": session.folds,
            "sds": session.view.reach,
            "radiograph": self.radiograph.value,
            "figures": self.figures.value or None,
        }

        def write(path: Path) -> None:
            from napari_shapemodel.report.writing import write_report

            write_report(dataset, path, **options)

        self.save("Save the report", "report.html", "Web pages (*.html)", write)

    def _needs_other_method(self) -> str | None:
        is_pca = self.session.method == "pca"
        return "Choose another method under Fit first." if is_pca else None
