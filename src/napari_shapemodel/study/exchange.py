"""Between a study's annotations and sets of landmarks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.progress import track
from napari_shapemodel.io.pairing import with_true_proportions
from napari_shapemodel.shapes.landmarks import OBSERVER, SITTING, Landmarks
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.catalogue import Catalogue, sitting_folder
from napari_shapemodel.study.duplicates import known_duplicates
from napari_shapemodel.study.ledger import Change
from napari_shapemodel.study.protocol import Step
from napari_shapemodel.study.records import SIDES, Calibration, State, as_xy


@dataclass(frozen=True)
class Selection:
    """The `shapes` that are ready for a model, the reason for each id that is `left_out`, and cautions."""

    shapes: Landmarks
    left_out: dict[str, str]
    notes: list[str]


def rows(catalogue: Catalogue, sitting: str) -> list[tuple[int, Annotation]]:
    """Each image's position and annotation."""
    return [(at, catalogue.annotation(sitting, key)) for at, key in enumerate(catalogue.keys)]


def finished(catalogue: Catalogue, sitting: str, keep_skipped: bool) -> Selection:
    kept, left_out = [], {}
    for at, annotation in rows(catalogue, sitting):
        if reason := _unready(catalogue, annotation, keep_skipped):
            left_out[catalogue.ids[at]] = reason
        else:
            kept.append((at, annotation))
    for key in catalogue.entries.keys() - set(catalogue.keys):
        if catalogue.annotation(sitting, key).n_settled:
            left_out[catalogue.entries[key].name] = "image file gone or changed"
    calibrations = [catalogue.calibration(catalogue.keys[at]) for at, _ in kept]
    at_detector = Counter(calibration.at_detector for calibration in calibrations if calibration)
    notes = []
    if at_detector[True]:
        notes.append(
            f"{at_detector[True]} of {len(kept)} images are measured at the detector, so their sizes include "
            "the magnification."
        )
    if 0 < at_detector.total() < len(kept):
        notes.append(f"{calibrations.count(None)} of {len(kept)} images are not calibrated.")
    chosen = {at for at, _ in kept}
    if duplicates := [
        " = ".join(catalogue.ids[at] for at in pair)
        for pair in known_duplicates(catalogue)
        if chosen >= {*pair}
    ]:
        notes.append(f"Some images are duplicates, and count twice: {listed(duplicates)}.")
    return Selection(with_true_proportions(catalogue.landmarks(kept)), left_out, notes)


def all_observers(catalogue: Catalogue) -> Landmarks:
    found = [
        (row, observer, sitting)
        for observer, sitting in catalogue.sittings
        for row in rows(catalogue, sitting_folder(observer, sitting))
        if row[1].finished
    ]
    shapes = with_true_proportions(catalogue.landmarks([row for row, _, _ in found]))
    columns = {
        OBSERVER: [observer for _, observer, _ in found],
        SITTING: [sitting for _, _, sitting in found],
    }
    return shapes.replace(covariates={**shapes.covariates, **columns})


def everything(catalogue: Catalogue) -> Landmarks:
    sittings = (rows(catalogue, sitting_folder(*sitting)) for sitting in catalogue.sittings)
    started = list(filter(None, ([row for row in sitting if row[1].n_settled] for sitting in sittings)))
    return (
        all_observers(catalogue) if len(started) > 1 else catalogue.landmarks(started[0] if started else [])
    )


def applied(catalogue: Catalogue, sitting: str, shapes: Landmarks) -> list[Change]:
    protocol = catalogue.protocol
    if shapes.scheme.names != protocol.scheme.names or shapes.n_dims != 2 or shapes.frame.y_up:
        raise InputError(
            "These shapes have other points than the study; change the study's scheme first, or import them."
        )
    changes = []
    if shapes.scheme != protocol.scheme:
        changes.append(catalogue.change("protocol", "current", protocol.following(shapes.scheme)))
    for row, at in track(
        _once_each(catalogue, list(map(catalogue.position, shapes.ids))), "Storing the points"
    ):
        key = catalogue.keys[at]
        changes += catalogue.annotation(sitting, key).moved(shapes.points[row], shapes.estimated[row]).changes
        side = SIDES[int(shapes.mirrored[row])]
        if side != catalogue.side(key):
            changes.append(catalogue.change("sides", key, side))
        in_mm = shapes.calibrated[row] and shapes.frame.scale_unit != "px"  # not just a pixel's proportions
        if in_mm and as_xy(shapes.scales[row]) != catalogue.spacing(key):
            changes.append(
                catalogue.change("calibrations", key, Calibration(as_xy(shapes.scales[row]), "typed"))
            )
        changes += _covariates(catalogue, key, shapes, row)
    return changes


def imported(
    catalogue: Catalogue, sitting: str, shapes: Landmarks, overwrite: bool, as_proposals: bool
) -> tuple[list[Change], list[str]]:
    positions = _matched(catalogue, shapes)
    protocol, changes = catalogue.protocol, []
    if not protocol.keys:
        protocol = protocol.following(shapes.scheme)
        changes.append(catalogue.change("protocol", "current", protocol))
    shapes = _in_scheme(shapes, protocol.scheme)
    for row, at in track(_once_each(catalogue, positions), "Importing"):
        key = catalogue.keys[at]
        annotation = replace(catalogue.annotation(sitting, key), protocol=protocol)
        points = _on_image(catalogue, shapes, row, at)
        if as_proposals:
            changes += annotation.proposed(points).changes
        else:
            changes += annotation.imported(points, shapes.estimated[row], overwrite).changes
        in_mm = shapes.frame.scale_unit == "mm" and shapes.frame.unit in ("", "px")
        if shapes.calibrated[row] and in_mm and not catalogue.calibration(key):
            changes.append(
                catalogue.change("calibrations", key, Calibration(as_xy(shapes.scales[row]), "imported"))
            )
        if shapes.mirrored[row]:
            changes.append(catalogue.change("sides", key, "left"))
        changes += _covariates(catalogue, key, shapes, row)
    return changes, [name for name, at in zip(shapes.ids, positions, strict=True) if at is None]


def previewed(catalogue: Catalogue, shapes: Landmarks) -> dict[int, Floats]:
    """Where `imported` would put the points on each image, by position."""
    pairs = _once_each(catalogue, _matched(catalogue, shapes))
    if catalogue.protocol.keys:
        _in_scheme(shapes, catalogue.protocol.scheme)
    return {at: _on_image(catalogue, shapes, row, at) for row, at in pairs}


def _matched(catalogue: Catalogue, shapes: Landmarks) -> list[int | None]:
    """The position of each shape's image, found by its file name or else its id, in any letter case."""
    positions: dict[str, int | None] = {}
    for at, (name, path) in enumerate(zip(catalogue.ids, catalogue.paths, strict=True)):
        for spelling in {name.casefold(), path.name.casefold(), path.as_posix().casefold()}:
            positions[spelling] = None if spelling in positions else at
    positions |= {name: at for at, name in enumerate(catalogue.ids)}
    found = []
    for name, image in zip(shapes.ids, shapes.images, strict=True):
        # An id is often just a running number, so it must not outvote an image that the study lacks.
        spellings = [image.as_posix(), image.name, image.stem] if image else [name.strip()]
        known = (positions.get(text, positions.get(text.casefold())) for text in spellings)
        found.append(next((at for at in known if at is not None), None))
    if all(at is None for at in found):
        raise InputError(
            f"None of {listed(shapes.ids)} is named like an image of the study ({listed(catalogue.ids)}); "
            "name each specimen after its image."
        )
    return found


def _in_scheme(shapes: Landmarks, scheme: Scheme) -> Landmarks:
    """`shapes` with the points of `scheme`: matched by name, or in order if either side only numbers them."""
    names = shapes.scheme.names
    only_numbers = all(name.isdigit() for name in names)
    numbered = only_numbers or all(name.isdigit() for name in scheme.names)
    # Fewer numbered points are more likely another protocol than a part of this one.
    if set(names) <= set(scheme.names) and (len(names) == scheme.n_points or not only_numbers):
        points = np.full((len(shapes), scheme.n_points, shapes.n_dims), np.nan)
        estimated = np.zeros(points.shape[:2], dtype=bool)
        columns = [scheme.index(name) for name in names]
        points[:, columns], estimated[:, columns] = shapes.points, shapes.estimated
        return shapes.replace(points=points, estimated=estimated, scheme=scheme)
    if numbered and len(names) == scheme.n_points:
        return shapes.replace(scheme=scheme)
    raise InputError(
        f"The file's {len(names)} points ({listed(names, 3)}) are not the study's {scheme.n_points} "
        f"({listed(scheme.names, 3)}); use a file of the same scheme, or rename the study's points."
    )


def _on_image(catalogue: Catalogue, shapes: Landmarks, row: int, at: int) -> Floats:
    """(n_points, 2) One shape in the pixels of the image at a position."""
    entry, spacing = catalogue.entries[catalogue.keys[at]], catalogue.spacing(catalogue.keys[at])
    if entry.shape is None:
        raise InputError(f"{entry.name} cannot be read; replace it, or leave {shapes.ids[row]!r} out.")
    points = shapes.to_pixels(row, entry.shape, spacing)(shapes.points[row])
    outside = ((points < -1) | (points > entry.shape[::-1])).any(axis=1)
    if 2 * outside.sum() > np.isfinite(points[:, 0]).sum():
        raise InputError(
            f"Most points of {shapes.ids[row]!r} lie outside {entry.name}; "
            "check the file's unit and y direction."
        )
    return points


def recounted(catalogue: Catalogue, stretch: Step, n_points: int) -> list[Change]:
    protocol = catalogue.protocol.with_count(stretch, n_points)
    new = protocol.stretches[catalogue.protocol.stretches.index(stretch)]
    changes = [catalogue.change("protocol", "current", protocol)]
    for sitting in catalogue.sittings:
        folder = sitting_folder(*sitting)
        for key in track(catalogue.entries, "Resampling"):
            catalogue.ledger.refresh(catalogue.annotation(folder, key).document)
            changes += catalogue.annotation(folder, key).recounted(stretch, protocol, new).changes
    return changes


def reattached(catalogue: Catalogue, sitting: str, old: str, new: str) -> list[Change]:
    source, target = catalogue.annotation(sitting, old), catalogue.annotation(sitting, new)
    before, after = catalogue.entries[old], catalogue.entries[new]
    if target.n_settled or before.shape != after.shape:
        raise InputError(
            f"{after.name} has points of its own or is not the size of {before.name}; choose another image."
        )
    changes = [
        catalogue.ledger.change(document, section, key, kept)
        for section, values in source.content.items()
        for key, value in values.items()
        for document, kept in [(target.document, value), (source.document, None)]
    ]
    shared = {
        "calibrations": catalogue.calibration(old),
        "sides": catalogue.side(old),
        "covariates": catalogue.covariates(old),
    }
    return changes + [catalogue.change(section, new, value) for section, value in shared.items() if value]


def _unready(catalogue: Catalogue, annotation: Annotation, keep_skipped: bool) -> str:
    if annotation.finished:
        skipped = not keep_skipped and np.isnan(annotation.points).any()
        names = annotation.protocol.scheme.names
        return (
            f"skipped {listed(np.compress(annotation.has(State.SKIPPED), names).tolist())}" if skipped else ""
        )
    if annotation.document in catalogue.ledger.problems and not annotation.content:
        return "annotation file damaged"
    if annotation.content.get("proposals") and State.PROPOSED in annotation.states:
        return "proposals not accepted"
    return "unfinished" if annotation.n_settled else "not started"


def _once_each(catalogue: Catalogue, positions: list[int | None]) -> list[tuple[int, int]]:
    pairs = [(row, at) for row, at in enumerate(positions) if at is not None]
    if repeated := [catalogue.ids[at] for at, uses in Counter(at for _, at in pairs).items() if uses > 1]:
        raise InputError(f"More than one shape belongs to {listed(repeated)}; take one observer's at a time.")
    return pairs


def _covariates(catalogue: Catalogue, key: str, shapes: Landmarks, row: int) -> Iterator[Change]:
    values = {name: column[row].item() for name, column in shapes.covariates.items()}
    known = catalogue.covariates(key)
    merged = {
        name: value
        for name, value in (known | values).items()
        if name not in (OBSERVER, SITTING) and (value if isinstance(value, str) else np.isfinite(value))
    }
    if merged != known:
        yield catalogue.change("covariates", key, merged or None)
