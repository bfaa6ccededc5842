"""Running the analyses of a report, and writing it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from napari_shapemodel.base.atomic import write_text
from napari_shapemodel.base.errors import InputError, require_choice
from napari_shapemodel.base.progress import track
from napari_shapemodel.base.settings import built
from napari_shapemodel.figures.style import FORMATS, save_figure
from napari_shapemodel.models.model import ShapeModel
from napari_shapemodel.models.settings import FitSettings, ModelOptions
from napari_shapemodel.report import chapters, measurements, observers
from napari_shapemodel.report.anonymity import Disguise
from napari_shapemodel.report.findings import findings_chapters
from napari_shapemodel.report.methods import methods_chapter, references
from napari_shapemodel.report.page import Chapter, render
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.stats.measurement_groups import MeasurementGroups
from napari_shapemodel.stats.reliability import Reliability
from napari_shapemodel.stats.validation import Validation
from napari_shapemodel.workflow.agreement import observer_study
from napari_shapemodel.workflow.analyses import align, check_quality, fit, leave_one_out, with_given_columns
from napari_shapemodel.workflow.dataset import Data, Dataset
from napari_shapemodel.workflow.measurement_groups import measure_groups
from napari_shapemodel.workflow.measuring import mode_effects
from napari_shapemodel.workflow.reliability import reliability_study
from napari_shapemodel.workflow.sharing import write_key


def write_report(
    shapes: Data,
    path: str | PathLike[str],
    method: str | Sequence[str | FitSettings] = "pca",
    *,
    title: str = "Shape model report",
    results: Iterable[object] = (),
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
    """Fit, validate and check the data, and write it all as one HTML page.

    A part that the data are too few for is replaced by the reason. The page calls specimens by neutral
    numbers. Their key is written beside it, under its name followed by "_key.csv".

    Parameters
    ----------
    shapes : Landmarks, Dataset or array_like
        The data. Repeated annotations of a structure are averaged for the models.
    path : path
        Ending in .html.
    method : str, or sequence of str or FitSettings
        One of `fit`'s, or several to set side by side.
    title : str
        The page's heading.
    results : iterable, optional
        Each gets a chapter: those of `anova`, `compare_groups`, `allometry`, `asymmetry`, `change`,
        `two_blocks`, `associate`, `classify` and `measure_groups`.
    left_out, notes : optional
        The reason for each specimen that was dropped before, by id, and further sentences about the data.
    repeats : Landmarks, optional
        The annotations for the observer study and the weighted method's noise; by default the data's own.
    sds : float
        How many standard deviations the modes are drawn at.
    radiograph : bool
        Whether the page may hold part of a radiograph.
    figures : {"png", "svg", "pdf"}, optional
        Also write each figure, in a folder beside the page.
    folds, subject : optional
        As for `leave_one_out`.
    **options
        As for `fit`. Each goes to the methods that it suits.

    Returns
    -------
    list of Path
        The page, and then any figures.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path.name!r} is not the name of a web page; end it in .html.")
    if figures is not None:
        require_choice("figure format", figures, FORMATS)
    dataset, options = with_given_columns(Dataset.of(shapes, subject=subject), options)
    dataset = replace(
        dataset,
        absent={**dataset.absent, **(left_out or {})},
        notes=(*dataset.notes, *notes),
        other_repeats=dataset.other_repeats if repeats is None else repeats,
    )
    dataset.subjects  # noqa: B018  A mistyped column is refused, not reported as a part left undone.
    disguise = Disguise(dataset)
    methods = [method] if isinstance(method, str) else list(method) or ["pca"]
    names = [each for each in methods if isinstance(each, str)]
    settings = [each for each in methods if isinstance(each, FitSettings)]
    settings += built(ModelOptions, options).for_methods(names)
    models = [fit(dataset, each) for each in settings]  # a refusal is for the user, so it has real names
    results = list(results)
    found = _measurement_chapters(dataset, models[0], results)
    found += findings_chapters(
        [each for each in results if not isinstance(each, MeasurementGroups)], radiograph
    )
    dataset = disguise.dataset
    aligned = align(dataset, **settings[0].alignment)
    parts = [
        chapters.data_chapter(dataset),
        chapters.alignment_chapter(aligned),
        chapters.modes_chapter(models, aligned, sds, radiograph),
    ]
    validations: list[Validation] = []
    with _if_possible(parts, disguise, "Validation"):
        validations = [leave_one_out(dataset, each, folds=folds) for each in settings]
        parts.append(chapters.validation_chapter(validations))
    with _if_possible(parts, disguise, "Outliers"):
        parts.append(chapters.outliers_chapter(check_quality(dataset)))
    if dataset.repeats is not None and dataset.repeats.identity.has_repeats:
        with _if_possible(parts, disguise, "Observer error"):
            parts.append(observers.chapter(observer_study(dataset, models[0])))
    if dataset.everything.scheme.measurements and dataset.repeats and Reliability not in map(type, results):
        with _if_possible(parts, disguise, "Reliability of the measurements"):
            parts += findings_chapters([reliability_study(dataset)], radiograph)
    parts += map(disguise.chapter, found)
    _number_repeated_plates(parts)
    parts.append(methods_chapter(dataset, models, validations, parts))
    write_text(path, render(title, parts, references(parts)))
    write_key(key_of(path), disguise.pseudonyms)
    written = [path]
    for plate in track([plate for part in parts for plate in part.plates if figures], "Saving the figures"):
        written.append(path.with_name(f"{path.stem}_figures") / f"{plate.stem}.{figures}")
        save_figure(plate.figure, written[-1])
    return written


def key_of(page: Path) -> Path:
    """Where the key to a page's numbers is kept."""
    return page.with_name(f"{page.stem}_key.csv")


def _measurement_chapters(dataset: Dataset, model: ShapeModel, results: Sequence[object]) -> list[Chapter]:
    """The tables by group among `results`, or else a description of the scheme's measurements."""
    tables = [each for each in results if isinstance(each, MeasurementGroups)]
    definitions = dataset.everything.scheme.measurements
    effects = mode_effects(model, dataset) if definitions else None
    if definitions and not tables:
        tables = [measure_groups(dataset)]
    return [
        measurements.chapter(table, definitions, None if at else effects) for at, table in enumerate(tables)
    ]


def _number_repeated_plates(parts: Sequence[Chapter]) -> None:
    seen = Counter[str]()
    for part in parts:
        for at, plate in enumerate(part.plates):
            seen[plate.stem] += 1
            if seen[plate.stem] > 1:
                part.plates[at] = plate._replace(stem=f"{plate.stem}_{seen[plate.stem]}")


@contextmanager
def _if_possible(parts: list[Chapter], disguise: Disguise, title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        parts.append(Chapter(title, disguise.scrubbed([f"Not done. {error}"])))
