"""The document of a study."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Bools, Floats, Ints
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.base.history import Edit
from napari_shapemodel.io.options import Location
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study.study import Study
from napari_shapemodel.workflow.dataset import Dataset, surveyed
from napari_shapemodel.workflow.document import Document
from napari_shapemodel.workflow.settings import DataSettings

_Result = TypeVar("_Result")


_Key = tuple[str, str, str]  # an annotation's image, observer and sitting


class StudyDocument(Document):
    """A study, whose every edit is written at once, on one thread and in order."""

    def __init__(self, study: Study) -> None:
        super().__init__(study.radiographs.name, study.history, DataSettings())
        self.study = study
        self._queue = ThreadPoolExecutor(max_workers=1, thread_name_prefix="study")
        self._excluded: Mapping[_Key, str] = {}

    def submit(self, action: Callable[[], _Result]) -> Future[_Result]:
        context = copy_context()  # whoever asked follows the progress, and may cancel
        return self._queue.submit(lambda: context.run(action))

    @property
    def unsaved(self) -> bool:
        return self.study.unsaved and bool(self.history.done)

    def places(self, dataset: Dataset) -> Ints:
        positions = {name: at for at, name in enumerate(self.study.ids)}
        return np.array([positions[name] for name in dataset.annotations.ids], dtype=int)

    def own(self, dataset: Dataset) -> Bools:
        mine = self.study.observer, str(self.study.sitting)
        return np.array([key[1:] == mine for key in _keys(dataset.annotations)], dtype=bool)

    def edit(self, annotations: Landmarks, label: str) -> Future[None]:
        return self.submit(lambda: self.study.apply(annotations, label))

    def move_points(self, index: int, positions: Mapping[int, ArrayLike]) -> Future[None]:
        name, observer, sitting = _keys(self._shown.annotations.select([index]))[0]
        if (observer, sitting) != (self.study.observer, str(self.study.sitting)):
            raise InputError(
                f"These points are from sitting {sitting} of {observer}; annotate there to move them."
            )

        def place() -> None:
            annotation = self.study.annotation(name)
            for point, position in positions.items():
                annotation = annotation.placed(point, position)
            self.study.store(name, annotation, "Move points")

        return self.submit(place)

    def clicks(self, index: int) -> Floats:
        return np.asarray(self.study.clicks(self._shown.annotations.select([index])).points[0])

    def restore_clicks(self) -> Future[None]:
        return self.submit(partial(self.study.restore_clicks, self._shown.annotations))

    def attach_covariates(self, table: Location) -> Future[None]:
        return self.submit(lambda: self.study.attach_covariates(table))

    def leave_out(self, indices: Sequence[int], reason: str) -> Future[None]:
        self._require_some_left(indices)
        keys = _keys(self._shown.annotations.select(list(indices)))
        return self.submit(
            lambda: self._exclude("Leave out", {**self._excluded, **dict.fromkeys(keys, reason)})
        )

    def bring_back(self) -> Future[None]:
        return self.submit(lambda: self._exclude("Bring back", {}) if self._excluded else None)

    def _exclude(self, label: str, excluded: Mapping[_Key, str]) -> None:
        make, take_back = (partial(setattr, self, "_excluded", each) for each in (excluded, self._excluded))
        self.history.do(Edit(label, make, take_back))

    def _read(self, settings: DataSettings) -> Dataset | None:
        survey = self.study.survey()
        keys = _keys(survey.shapes)
        excluded = {row: self._excluded[key] for row, key in enumerate(keys) if key in self._excluded}
        dataset = surveyed(survey, sorted({self.study.observer, *survey.shapes.identity.observers}))
        return replace(dataset, settings=settings, excluded=excluded)


def _keys(shapes: Landmarks) -> list[_Key]:
    return list(zip(shapes.ids, shapes.identity.observers, shapes.identity.sittings, strict=True))
