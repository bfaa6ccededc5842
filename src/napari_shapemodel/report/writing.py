"""Running the analyses of a report, and writing it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from napari_shapemodel.base.atomic import write_text
from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.base.progress import track
from napari_shapemodel.figures.style import FORMATS, save_figure
from napari_shapemodel.models.fitting import fit
from napari_shapemodel.quality.check import check_quality
from napari_shapemodel.report import chapters
from napari_shapemodel.report.methods import methods_chapter, references
from napari_shapemodel.report.page import Chapter, render, without_folders
from napari_shapemodel.shapes.identity import subject_numbers
from napari_shapemodel.shapes.landmarks import Landmarks, as_landmarks
from napari_shapemodel.stats.observers import observer_study
from napari_shapemodel.stats.validation import DEFAULT_FOLDS, Validation, leave_one_out
from napari_shapemodel.workflow.exports import align_as


def write_report(
    shapes: Landmarks | ArrayLike,
    path: str | PathLike[str],
    method: str | Sequence[str] = "pca",
    *,
    title: str = "Shape model report",
    left_out: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    repeats: Landmarks | None = None,
    sds: float = 3.0,
    radiograph: bool = True,
    figures: str | None = None,
    folds: int | None = None,
    subject: str | None = None,
    **options: Any,
) -> list[Path]:
    """Fit, validate and check `shapes`, and write it all as one HTML page. Returns the files written.

    A part that the data are too few for is replaced by the reason.

    Parameters
    ----------
    path
        Ending in .html.
    method
        One of `fit`'s, or several to set side by side.
    left_out, notes
        The reason for each specimen that is not among `shapes`, and sentences about the data.
    repeats
        The annotations for the observer study and the weighted method's noise; by default `shapes`.
    sds
        How many standard deviations the modes are drawn at.
    radiograph
        Whether the page may hold part of a radiograph.
    figures
        "png", "svg" or "pdf": also write each figure, in a folder beside the page.
    folds, subject
        As for `leave_one_out`. With the weighted method, whose fit is slow, the default is 10 folds.
    **options
        As for `fit`.
    """
    path, shapes = Path(path), _with_plain_ids(as_landmarks(shapes))
    methods = [method] if isinstance(method, str) else list(dict.fromkeys(method)) or ["pca"]
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path.name!r} is not the name of a web page; end it in .html.")
    if figures is not None:
        require_choice("figure format", figures, FORMATS)
    subject_numbers(shapes, subject)  # a mistyped column is refused, not reported as a part left undone
    models = [fit(shapes, each, repeats=repeats, **options) for each in methods]
    aligned = align_as(shapes, options)
    parts = [
        chapters.data_chapter(shapes, left_out or {}, notes),
        chapters.alignment_chapter(aligned),
        chapters.modes_chapter(models, aligned, sds, radiograph),
    ]
    validations: list[Validation] = []
    checked = repeated = False
    with _if_possible(parts, "Validation"):
        folds = DEFAULT_FOLDS if folds is None and "weighted" in methods else folds
        validations = [
            leave_one_out(shapes, each, folds=folds, subject=subject, repeats=repeats, **options)
            for each in methods
        ]
        parts.append(chapters.validation_chapter(validations))
    with _if_possible(parts, "Outliers"):
        parts.append(chapters.outliers_chapter(check_quality(shapes, subject=subject)))
        checked = True
    if (repeats := shapes if repeats is None else repeats).repeats is not None:
        with _if_possible(parts, "Observer error"):
            parts.append(chapters.observers_chapter(observer_study(repeats, models[0])))
            repeated = True
    parts.append(methods_chapter(models, validations, checked, repeated))
    write_text(path, render(title, parts, references(parts[-1])))
    written = [path]
    for plate in track([plate for part in parts for plate in part.plates if figures], "Saving the figures"):
        written.append(path.with_name(f"{path.stem}_figures") / f"{plate.stem}.{figures}")
        save_figure(plate.figure, written[-1])
    return written


@contextmanager
def _if_possible(parts: list[Chapter], title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        parts.append(Chapter(title, [f"Not done. {error}"]))


def _with_plain_ids(shapes: Landmarks) -> Landmarks:
    """Some files use an image's whole path as its ID. Different IDs stay different."""
    plain, seen = {}, Counter[str]()
    for name in dict.fromkeys(shapes.ids):
        seen[short := without_folders(name)] += 1
        plain[name] = short if seen[short] == 1 else f"{short} ({seen[short]})"
    return shapes.replace(ids=[plain[name] for name in shapes.ids])
