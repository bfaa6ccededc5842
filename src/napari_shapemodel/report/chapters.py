"""The chapters of a report, from results that have been computed."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.text import counted
from napari_shapemodel.figures.modes import alignment_figure, modes_figure
from napari_shapemodel.figures.overlay import overlay_figure
from napari_shapemodel.figures.quality import misfit_figure
from napari_shapemodel.figures.scores import score_figure, scree_figure
from napari_shapemodel.figures.style import with_unit
from napari_shapemodel.figures.validation import error_boxes, quality_curves
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.settings import METHODS
from napari_shapemodel.quality.check import Quality
from napari_shapemodel.report.page import Chapter, Plate, Table
from napari_shapemodel.shapes.alignment import Alignment
from napari_shapemodel.stats.validation import Validation
from napari_shapemodel.workflow.captions import (
    counted_points,
    describe_alignment,
    describe_dataset,
    describe_model,
)
from napari_shapemodel.workflow.dataset import Dataset

_MODES_DRAWN = 12
_MODES_ON_IMAGE = 3
_IMAGES_TRIED = 5
_WORST_LISTED = 5


def data_chapter(dataset: Dataset) -> Chapter:
    shapes, left_out, notes = dataset.shapes, dataset.left_out, dataset.remarks
    scheme, sentences = shapes.scheme, [describe_dataset(dataset)]
    kinds = [counted_points(count, kind) for kind, count in Counter(scheme.kinds).items()]
    contours = Counter("closed" if contour.closed else "open" for contour in scheme.contours)
    joined = [counted(count, f"{kind} contour") for kind, count in contours.items()] or ["no contour"]
    sentences.append(f"The scheme has {', '.join(kinds)} and {', '.join(joined)}.")
    calibrated = int(shapes.calibrated.sum())
    sentences.append(f"Calibrated specimens: {'all' if calibrated == len(shapes) else calibrated or 'none'}.")
    if reflected := [shapes.ids[index] for index in np.flatnonzero(shapes.mirrored)]:
        sentences.append(f"Reflected, as they are of the other side: {listed(reflected)}.")
    if shapes.covariates:
        sentences.append(f"Covariates: {listed(list(shapes.covariates), 20)}.")
    chapter = Chapter("Data", [" ".join(sentences), *notes, f"Left out: {len(left_out) or 'none'}."])
    if left_out:
        counts = Counter(left_out.values())
        chapter.tables += [
            Table("Why specimens were left out.", {"Reason": list(counts), "Count": list(counts.values())}),
            Table("Left out.", {"Specimen": list(left_out), "Reason": list(left_out.values())}),
        ]
    return chapter


def alignment_chapter(aligned: Alignment) -> Chapter:
    low, middle, high = np.nanquantile(aligned.sizes, [0, 0.5, 1])
    sizes = (
        f"{with_unit('Centroid size', aligned.size_unit)}: median {middle:.4g}, from {low:.4g} to {high:.4g}."
    )
    plate = Plate("alignment", alignment_figure(aligned), "The aligned points (blue) and their mean (black).")
    return Chapter("Alignment", [f"{describe_alignment(aligned)} {sizes}"], [plate])


def modes_chapter(models: Sequence[ShapeModel], aligned: Alignment, sds: float, radiograph: bool) -> Chapter:
    chapter = Chapter("Modes", [describe_model(model) for model in models])
    reach = f"the mean ± {sds:g} SD"
    if radiograph and any(aligned.shapes.images):
        plates = _on_radiograph(models, aligned, sds, reach)
        chapter.plates += plates
        chapter.paragraphs += [] if plates else ["The radiographs could not be read, so none is shown."]
    explained = "each mode's share of the variance"
    if any(model.autocorrelation is not None for model in models):
        explained += " and its autocorrelation r; PC marks an appended principal component"
    caption = f"The leading modes as {reach}, with {explained}."
    chapter.plates.append(Plate("modes", modes_figure(models, sds, _MODES_DRAWN), caption))
    for model in models:
        name, two = METHODS[model.method], model.n_modes > 1
        scores = score_figure(model, model.scores, 0 if two else None, int(two))
        chapter.plates += [
            Plate(
                f"variance_{model.method}", scree_figure(model), f"{name}: the variance of the leading modes."
            ),
            Plate(f"scores_{model.method}", scores, f"{name}: each specimen's scores."),
        ]
    return chapter


def validation_chapter(validations: Sequence[Validation]) -> Chapter:
    boxes = (
        "The error of left-out shapes against the number of modes. Whiskers reach at most 1.5 interquartile "
        "ranges, and a dotted line marks the suggested number."
    )
    curves = (
        "Generalisation (the error of left-out shapes), compactness (the variance reproduced) and "
        "specificity (the distance from a random shape of the model to the nearest real one)."
    )
    plates = [
        Plate("errors", error_boxes(validations), boxes),
        Plate("curves", quality_curves(validations), curves),
    ]
    return Chapter("Validation", [validation.summary for validation in validations], plates)


def outliers_chapter(quality: Quality) -> Chapter:
    count = max(int(quality.flagged.sum()), _WORST_LISTED)
    columns = quality.table.head(count).drop(columns="mistake")
    caption = "How badly each specimen, and its worst point, fit a model made without it. Numbers are ranks."
    return Chapter(
        "Outliers",
        [quality.summary or "No specimen shows a sign of a mistake."],
        [Plate("misfit", misfit_figure(quality), caption)],
        [Table("The worst specimens. A misfit is a multiple of the usual one.", columns)],
        methods=[
            "Each specimen was screened by its Mahalanobis distance under a model made without it; "
            "those that were flagged remain in the analysis."
        ],
    )


def _on_radiograph(models: Sequence[ShapeModel], aligned: Alignment, sds: float, reach: str) -> list[Plate]:
    """On the most typical specimen whose image can be read."""
    shapes = aligned.shapes
    candidates = [index for index in np.argsort(aligned.distances).tolist() if shapes.images[index]]
    for index in candidates[:_IMAGES_TRIED]:
        with suppress(InputError):
            return [
                Plate(
                    f"overlay_{model.method}",
                    overlay_figure(model, shapes, index, range(min(model.n_modes, _MODES_ON_IMAGE)), sds),
                    f"{METHODS[model.method]}: {reach} on the radiograph of {shapes.ids[index]}.",
                )
                for model in models
            ]
    return []
