"""Mending the data that an analysis refuses."""

from collections.abc import Callable
from typing import TypeVar

from napari_shapemodel.base.errors import InputError, MirroredError, MissingPointsError, SpecimenError, listed
from napari_shapemodel.models.missing import fill_missing
from napari_shapemodel.workflow.dataset import Dataset
from napari_shapemodel.workflow.settings import IncompleteRemedy, MirroredRemedy, Remedies

_Result = TypeVar("_Result")
_MOST_ROUNDS = 5
_MOST_NAMED = 20


def reason_for(error: SpecimenError) -> str:
    """Why the specimens of a refusal would be left out."""
    return {MirroredError: "mirrored", MissingPointsError: "incomplete"}.get(type(error), "unusable")


def remedied(
    dataset: Dataset, remedies: Remedies, work: Callable[[Dataset], _Result]
) -> tuple[Dataset, _Result]:
    """Call `work`, mending the dataset as `remedies` say until it is taken. Returns it as it then is."""
    if remedies.incomplete in (IncompleteRemedy.REFUSE, IncompleteRemedy.ESTIMATE):
        dataset = Dataset.of(dataset, keep_skipped=True)
    for _ in range(_MOST_ROUNDS):
        try:
            return dataset, work(dataset)
        except (MirroredError, MissingPointsError) as error:
            dataset = _mended(dataset, remedies, error)
    return dataset, work(dataset)


def _mended(dataset: Dataset, remedies: Remedies, error: SpecimenError) -> Dataset:
    shapes, reason = dataset.annotations, reason_for(error)
    names = listed(list(dict.fromkeys(shapes.ids[index] for index in error.indices)), _MOST_NAMED)
    remedy = remedies.mirrored if isinstance(error, MirroredError) else remedies.incomplete
    if remedy is MirroredRemedy.MIRROR:
        return dataset.edited(shapes.mirror(list(error.indices)), f"Mirrored {names}.")
    if remedy is IncompleteRemedy.ESTIMATE:
        filled = shapes.with_points_of(fill_missing(dataset.with_chosen_points(shapes)))
        return dataset.edited(filled, f"Estimated the missing points of {names}.")
    if remedy in (MirroredRemedy.LEAVE_OUT, IncompleteRemedy.LEAVE_OUT):
        return dataset.without(error.indices, reason)
    mend = "mirror" if isinstance(error, MirroredError) else "estimate"
    raise InputError(
        f"{str(error).removesuffix('.')} (--{reason} {mend} or --{reason} leave-out)."
    ) from error
