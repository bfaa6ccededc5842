"""Which sections each tab of the dock holds."""

from collections.abc import Sequence
from typing import NamedTuple

from napari_shapemodel.plugin.widgets import annotate
from napari_shapemodel.plugin.widgets.align import AlignSection
from napari_shapemodel.plugin.widgets.appearance import AppearanceSection
from napari_shapemodel.plugin.widgets.compare import CompareSection
from napari_shapemodel.plugin.widgets.data import DataSection
from napari_shapemodel.plugin.widgets.explore import ExploreSection
from napari_shapemodel.plugin.widgets.export import ExportSection
from napari_shapemodel.plugin.widgets.fit import FitSection
from napari_shapemodel.plugin.widgets.observers import ObserverSection
from napari_shapemodel.plugin.widgets.outlines import OutlinesSection
from napari_shapemodel.plugin.widgets.quality import QualitySection
from napari_shapemodel.plugin.widgets.refine import KindsSection, SlidingSection
from napari_shapemodel.plugin.widgets.report import ReportSection
from napari_shapemodel.plugin.widgets.scores import ScoresSection
from napari_shapemodel.plugin.widgets.section import Section
from napari_shapemodel.plugin.widgets.snap import SnapSection
from napari_shapemodel.plugin.widgets.validation import ValidationSection
from napari_shapemodel.plugin.widgets.warp import WarpSection


class Tab(NamedTuple):
    """The first `n_open` sections start unfolded."""

    tip: str
    sections: Sequence[type[Section]]
    n_open: int


ANNOTATE, MODEL = "Annotate", "Model"
TABS = {
    ANNOTATE: Tab("Place points on a folder of radiographs.", annotate.SECTIONS, annotate.N_OPEN),
    MODEL: Tab(
        "Open landmarks, fit a model and see its modes.",
        (
            DataSection,
            AlignSection,
            FitSection,
            ExploreSection,
            WarpSection,
            ScoresSection,
            ExportSection,
            ReportSection,
        ),
        8,
    ),
    "Refine": Tab(
        "Make points correspond: pseudo-landmarks, sliding, and outlines from masks.",
        (KindsSection, SlidingSection, OutlinesSection, SnapSection),
        3,
    ),
    "Check": Tab(
        "Find mistakes, validate the model, test groups and trends, and compare observers.",
        (QualitySection, ValidationSection, CompareSection, ObserverSection),
        4,
    ),
    "Appearance": Tab("Model the grey values along with the shape.", (AppearanceSection,), 1),
}
