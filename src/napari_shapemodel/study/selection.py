"""A study's annotations as sets of landmarks, and why some are not ready for analysis."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from napari_shapemodel.base.errors import listed
from napari_shapemodel.shapes.identity import OBSERVER, SITTING
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.catalogue import Catalogue
from napari_shapemodel.study.duplicates import known_duplicates
from napari_shapemodel.study.location import sitting_folder
from napari_shapemodel.study.records import State

NOT_STARTED, SKIPPED = "not started", "has skipped points"


@dataclass(frozen=True)
class Selection:
    """One observer's images that are ready for a model. Made by `Study.finished`.

    Attributes
    ----------
    shapes : Landmarks
        One shape an image.
    left_out : dict of str to str
        The reason for each other image, by id.
    notes : list of str
        What to know about the calibration and about duplicate images.
    """

    shapes: Landmarks
    left_out: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Survey:
    """Everyone's work in a study. Made by `Study.survey`.

    Attributes
    ----------
    shapes : Landmarks
        Each annotation that holds anything, with the covariates "observer" and "sitting".
    unfinished : dict of int to str
        Why each of those that is not finished is not, by index.
    absent : dict of str to str
        For every image by id, why it is left out if nobody has annotated it.
    notes : list of str
        As in `Selection`.
    """

    shapes: Landmarks
    unfinished: dict[int, str]
    absent: dict[str, str]
    notes: list[str]


def rows(catalogue: Catalogue, sitting: str) -> list[tuple[int, Annotation]]:
    """Each image's position and annotation."""
    return [(at, catalogue.annotation(sitting, key)) for at, key in enumerate(catalogue.keys)]


def finished(catalogue: Catalogue, sitting: str, keep_skipped: bool) -> Selection:
    """The images of one sitting that are ready."""
    kept, left_out = [], {}
    for at, annotation in rows(catalogue, sitting):
        if reason := _unfinished(catalogue, annotation) or ("" if keep_skipped else _skipped(annotation)):
            left_out[catalogue.ids[at]] = reason
        else:
            kept.append((at, annotation))
    notes = _notes(catalogue, {at for at, _ in kept})
    return Selection(catalogue.landmarks(kept), left_out | _gone(catalogue, [sitting]), notes)


def survey(catalogue: Catalogue) -> Survey:
    """Everyone's annotations, finished or not."""
    folders = {who: sitting_folder(*who) for who in catalogue.sittings}
    found: list[tuple[int, Annotation]] = []
    unfinished: dict[int, str] = {}
    owners = []
    for who, folder in folders.items():
        for at, annotation in rows(catalogue, folder):
            if (reason := _unfinished(catalogue, annotation)) != NOT_STARTED:
                unfinished |= {len(found): reason} if reason else {}
                found.append((at, annotation))
                owners.append(who)
    shapes = catalogue.landmarks(found)
    columns = {
        OBSERVER: np.array([name for name, _ in owners], dtype=str),
        SITTING: [number for _, number in owners],
    }
    return Survey(
        shapes.replace(covariates={**shapes.covariates, **columns}),
        unfinished,
        dict.fromkeys(catalogue.ids, NOT_STARTED) | _gone(catalogue, folders.values()),
        _notes(catalogue, {at for row, (at, _) in enumerate(found) if row not in unfinished}),
    )


def _unfinished(catalogue: Catalogue, annotation: Annotation) -> str:
    if annotation.finished:
        return ""
    if annotation.document in catalogue.ledger.problems and not annotation.content:
        return "annotation file damaged"
    if annotation.content.get("proposals") and State.PROPOSED in annotation.states:
        return "proposals not accepted"
    return "unfinished" if annotation.n_settled else NOT_STARTED


def _skipped(annotation: Annotation) -> str:
    if not np.isnan(annotation.points).any():
        return ""
    names = annotation.protocol.scheme.names
    return f"skipped {listed(np.compress(annotation.has(State.SKIPPED), names).tolist())}"


def _gone(catalogue: Catalogue, sittings: Collection[str]) -> dict[str, str]:
    keys = sorted(catalogue.entries.keys() - set(catalogue.keys))
    annotated = (key for key in keys if any(catalogue.annotation(each, key).n_settled for each in sittings))
    return {catalogue.entries[key].name: "image file gone or changed" for key in annotated}


def _notes(catalogue: Catalogue, positions: set[int]) -> list[str]:
    calibrations = [catalogue.calibration(catalogue.keys[at]) for at in positions]
    at_detector = Counter(calibration.at_detector for calibration in calibrations if calibration)
    notes = []
    if at_detector[True]:
        notes.append(
            f"{at_detector[True]} of {len(positions)} images are measured at the detector, so their sizes "
            "include the magnification."
        )
    if 0 < at_detector.total() < len(positions):
        notes.append(f"{calibrations.count(None)} of {len(positions)} images are not calibrated.")
    pairs = (pair for pair in known_duplicates(catalogue) if positions >= {*pair})
    if duplicates := [" = ".join(catalogue.ids[at] for at in pair) for pair in pairs]:
        notes.append(f"Some images are duplicates, and count twice: {listed(duplicates)}.")
    return notes
