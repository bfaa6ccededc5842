"""What has been computed from a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, cast

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.quality.check import Quality
from napari_shapemodel.shapes.alignment import Alignment
from napari_shapemodel.stats.observers import ObserverStudy
from napari_shapemodel.stats.validation import Validation
from napari_shapemodel.workflow.analyses import Scores

if TYPE_CHECKING:
    from napari_shapemodel.models.appearance import AppearanceModel

_Result = TypeVar("_Result")


@dataclass
class Results:
    """What has been computed from a document's dataset. A change to that drops them."""

    model: ShapeModel | None = None
    model_is_loaded: bool = False
    scores: Scores | None = None
    alignment: Alignment | None = None
    normals: Floats | None = None
    quality: Quality | None = None
    validations: Sequence[Validation] = ()
    observer_study: ObserverStudy | None = None
    appearance: "AppearanceModel | None" = None
    findings: dict[type, object] = field(default_factory=dict)

    def keep(self, result: object) -> None:
        """Add the result of a test or a table to the `findings`, in place of the last of its kind."""
        self.findings[type(result)] = result

    def latest(self, kind: type[_Result]) -> _Result | None:
        return cast("_Result | None", self.findings.get(kind))
