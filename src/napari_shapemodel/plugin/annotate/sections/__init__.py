"""The sections of the Annotate tab."""

from napari_shapemodel.plugin.annotate.sections.calibration import CalibrationSection
from napari_shapemodel.plugin.annotate.sections.decisions import DecisionsSection
from napari_shapemodel.plugin.annotate.sections.exchange import ExchangeSection
from napari_shapemodel.plugin.annotate.sections.images import ImagesSection
from napari_shapemodel.plugin.annotate.sections.measurements import MeasurementsSection
from napari_shapemodel.plugin.annotate.sections.points import KeysSection, PointsSection
from napari_shapemodel.plugin.annotate.sections.scheme import SchemeSection
from napari_shapemodel.plugin.annotate.sections.study import StudySection

SECTIONS = (
    StudySection,
    PointsSection,
    MeasurementsSection,
    ImagesSection,
    KeysSection,
    SchemeSection,
    CalibrationSection,
    DecisionsSection,
    ExchangeSection,
)
N_OPEN = 5
