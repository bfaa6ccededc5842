"""The changes that bring a set of landmarks into a study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.progress import track
from napari_shapemodel.shapes.identity import OBSERVER, SITTING
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.names import match_names
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.catalogue import Catalogue
from napari_shapemodel.study.ledger import Change
from napari_shapemodel.study.location import sitting_folder
from napari_shapemodel.study.protocol import Step
from napari_shapemodel.study.records import SIDES, Calibration, as_xy


def imported(
    catalogue: Catalogue, sitting: str, shapes: Landmarks, overwrite: bool, as_proposals: bool
) -> tuple[list[Change], list[str]]:
    positions = _matched(catalogue, shapes)
    protocol, changes = catalogue.protocol, []
    if not protocol.keys:
        protocol = protocol.following(shapes.scheme)
        changes.append(catalogue.change("protocol", "current", protocol))
    shapes = shapes.with_scheme(protocol.scheme, partial=True)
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


def applied(catalogue: Catalogue, sitting: str, shapes: Landmarks) -> list[Change]:
    protocol = catalogue.protocol
    if shapes.scheme.names != protocol.scheme.names or shapes.n_dims != 2 or shapes.frame.y_up:
        raise InputError(
            "These shapes have other points than the study; change the study's scheme first, or import them."
        )
    changes = []
    if shapes.scheme != protocol.scheme:
        protocol = protocol.following(shapes.scheme)
        changes.append(catalogue.change("protocol", "current", protocol))
    for row, (key, annotation) in enumerate(
        track(stored_as(catalogue, sitting, shapes), "Storing the points")
    ):
        if annotation.protocol is not protocol:
            annotation = replace(annotation, protocol=protocol)
        changes += annotation.moved(shapes.points[row], shapes.estimated[row]).changes
        side = SIDES[int(shapes.mirrored[row])]
        if side != catalogue.side(key):
            changes.append(catalogue.change("sides", key, side))
        if shapes.calibrated[row] and (spacing := as_xy(shapes.scales[row])) != catalogue.spacing(key):
            changes.append(catalogue.change("calibrations", key, Calibration(spacing, "typed")))
        changes += _covariates(catalogue, key, shapes, row)
    return changes


def stored_as(catalogue: Catalogue, sitting: str, shapes: Landmarks) -> list[tuple[str, Annotation]]:
    """The image's key and the annotation of each shape: in `sitting`, unless the set says whose."""
    folders = [sitting] * len(shapes)
    if {OBSERVER, SITTING} <= shapes.covariates.keys():
        owners = list(zip(shapes.identity.observers, shapes.identity.sittings, strict=True))
        known = {(name, str(number)): sitting_folder(name, number) for name, number in catalogue.sittings}
        if strangers := [name for name, number in owners if (name, number) not in known]:
            raise InputError(
                f"The study has no such sitting of {strangers[0]!r}; import these shapes instead."
            )
        folders = [known[owner] for owner in owners]
    keys = list(map(catalogue.key, shapes.ids))
    for folder in set(folders):
        _once_each(
            catalogue,
            [
                catalogue.position(name)
                for name, own in zip(shapes.ids, folders, strict=True)
                if own == folder
            ],
        )
    return [(key, catalogue.annotation(folder, key)) for folder, key in zip(folders, keys, strict=True)]


def previewed(catalogue: Catalogue, shapes: Landmarks) -> dict[int, Floats]:
    """Where `imported` would put the points on each image, by position."""
    pairs = _once_each(catalogue, _matched(catalogue, shapes))
    if catalogue.protocol.keys:
        shapes.with_scheme(catalogue.protocol.scheme, partial=True)
    return {at: _on_image(catalogue, shapes, row, at) for row, at in pairs}


def _matched(catalogue: Catalogue, shapes: Landmarks) -> list[int | None]:
    """The position of each shape's image, found by its file name or else its id."""
    # An id is often just a running number, so it must not outvote an image that the study lacks.
    names = [
        image.as_posix() if image else name for name, image in zip(shapes.ids, shapes.images, strict=True)
    ]
    matches = match_names(names, [catalogue.entries[key].name for key in catalogue.keys])
    exact = {name: at for at, name in enumerate(catalogue.ids)} | {
        path.as_posix(): at for at, path in enumerate(catalogue.paths)
    }
    found = [
        exact.get(name, each[0] if len(each) == 1 else None)
        for name, each in zip(names, matches, strict=True)
    ]
    if all(at is None for at in found):
        raise InputError(
            f"None of {listed(shapes.ids)} is named like an image of the study ({listed(catalogue.ids)}); "
            "name each specimen after its image."
        )
    return found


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


def _once_each(catalogue: Catalogue, positions: Sequence[int | None]) -> list[tuple[int, int]]:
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
