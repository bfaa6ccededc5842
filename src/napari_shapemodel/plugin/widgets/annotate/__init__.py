"""The sections of the Annotate tab."""

from napari_shapemodel.plugin.widgets.annotate.calibration import CalibrationSection
from napari_shapemodel.plugin.widgets.annotate.exchange import ExchangeSection
from napari_shapemodel.plugin.widgets.annotate.images import ImagesSection
from napari_shapemodel.plugin.widgets.annotate.points import KeysSection, PointsSection
from napari_shapemodel.plugin.widgets.annotate.scheme import SchemeSection
from napari_shapemodel.plugin.widgets.annotate.study import StudySection

SECTIONS = (
    StudySection,
    PointsSection,
    ImagesSection,
    KeysSection,
    SchemeSection,
    CalibrationSection,
    ExchangeSection,
)
N_OPEN = 4
