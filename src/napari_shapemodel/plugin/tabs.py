"""Which sections each tab of the dock holds."""

from collections.abc import Sequence
from typing import NamedTuple

from napari_shapemodel.plugin.analyse.allometry import AllometrySection
from napari_shapemodel.plugin.analyse.asymmetry import AsymmetrySection
from napari_shapemodel.plugin.analyse.blocks import BlocksSection
from napari_shapemodel.plugin.analyse.change import ChangeSection
from napari_shapemodel.plugin.analyse.compare import CompareSection
from napari_shapemodel.plugin.analyse.groups import GroupsSection
from napari_shapemodel.plugin.analyse.measurement_groups import MeasurementGroupsSection
from napari_shapemodel.plugin.analyse.measurements import MeasurementTableSection
from napari_shapemodel.plugin.analyse.outcome import OutcomeSection
from napari_shapemodel.plugin.analyse.prediction import PredictionSection
from napari_shapemodel.plugin.analyse.reliability import ReliabilitySection
from napari_shapemodel.plugin.annotate import sections as annotate
from napari_shapemodel.plugin.export.files import ExportSection
from napari_shapemodel.plugin.export.report import ReportSection
from napari_shapemodel.plugin.export.sharing import SharingSection
from napari_shapemodel.plugin.model.align import AlignSection
from napari_shapemodel.plugin.model.appearance import AppearanceSection
from napari_shapemodel.plugin.model.explore import ExploreSection
from napari_shapemodel.plugin.model.fit import FitSection
from napari_shapemodel.plugin.model.refine import KindsSection, SlidingSection
from napari_shapemodel.plugin.model.scores import ScoresSection
from napari_shapemodel.plugin.model.snap import SnapSection
from napari_shapemodel.plugin.model.validation import ValidationSection
from napari_shapemodel.plugin.model.warp import WarpSection
from napari_shapemodel.plugin.review.observers import ObserverSection
from napari_shapemodel.plugin.review.quality import QualitySection
from napari_shapemodel.plugin.setup.data import DataSection
from napari_shapemodel.plugin.setup.outlines import OutlinesSection
from napari_shapemodel.plugin.widgets.section import Section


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
            SharingSection,
            AppearanceSection,
        ),
        8,
    ),
    "Refine": Tab(
        "Make points correspond: pseudo-landmarks, sliding, and outlines from masks.",
        (KindsSection, SlidingSection, OutlinesSection, SnapSection),
        3,
    ),
    "Check": Tab(
        "Find mistakes, validate the model, and compare observers.",
        (QualitySection, ValidationSection, ObserverSection),
        3,
    ),
    "Analyse": Tab(
        "Measure, compare groups, and relate shape to outcomes.",
        (
            MeasurementTableSection,
            MeasurementGroupsSection,
            ReliabilitySection,
            CompareSection,
            GroupsSection,
            AllometrySection,
            AsymmetrySection,
            ChangeSection,
            OutcomeSection,
            PredictionSection,
            BlocksSection,
        ),
        4,
    ),
}
