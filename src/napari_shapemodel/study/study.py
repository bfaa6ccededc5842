"""A folder of radiographs, as one observer annotates it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from math import dist, isfinite
from operator import index as as_index
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.errors import InputError, SaveError, listed
from napari_shapemodel.io.radiograph import read_header
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study import exchange
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.catalogue import (
    Catalogue,
    Image,
    observer_name,
    observers_of,
    sitting_folder,
    study_folder,
)
from napari_shapemodel.study.duplicates import find_duplicates
from napari_shapemodel.study.history import Edit, History
from napari_shapemodel.study.ledger import Change
from napari_shapemodel.study.protocol import Protocol, Step
from napari_shapemodel.study.records import XY, Calibration, as_side, as_xy

FIRST_OBSERVER = "Observer 1"

Folder = str | os.PathLike[str]
Point = int | str


class Study:
    """One observer's work, in one sitting, on a folder of radiographs.

    Every edit is on disk when its method returns, and can be undone. If it could not be written, `SaveError`
    is raised and the edit stays in memory, for `save` or `save_as`. If another window has changed the same
    value meanwhile, `ConflictError` is raised and that window's value stays. A study needs no closing.

    An image is given by its path, name, id or position; a point by its index or name; a position as (x, y)
    in pixels.
    """

    def __init__(self, catalogue: Catalogue, observer: str, sitting: int = 1) -> None:
        self.catalogue = catalogue
        self.observer = observer_name(observer)
        self.sitting = sitting
        self.files = sitting_folder(self.observer, sitting)
        self.history = History(catalogue.ledger)
        for key in catalogue.entries:  # read now, so that damage is reported now
            catalogue.annotation(self.files, key)

    def __repr__(self) -> str:
        return f"<Study: {len(self.images)} images, observer {self.observer!r}, sitting {self.sitting}>"

    @staticmethod
    def create(
        folder: Folder,
        scheme: Scheme | None = None,
        observer: str = FIRST_OBSERVER,
        radiographs: Folder | None = None,
    ) -> "Study":
        """Start a study in `folder`, of the images there or of those in a read-only `radiographs`."""
        home, images = (Path(path).expanduser().absolute() for path in (folder, radiographs or folder))
        return Study(Catalogue.create(home, scheme or Scheme(()), images), observer)

    @staticmethod
    def open(folder: Folder, observer: str | None = None, sitting: int = 1) -> "Study":
        """Open a study. `observer` may be left out while it has only one; a new name is a new observer."""
        home = study_folder(folder)
        if home is None:
            raise InputError(f"{folder} holds no study; create one there first.")
        if observer is None:
            observer, *others = known = observers_of(home) or [FIRST_OBSERVER]
            if others:
                raise InputError(f"The study in {home} has several observers; name one of {listed(known)}.")
        return Study(Catalogue(home), observer, sitting)

    @property
    def folder(self) -> Path:
        return self.catalogue.ledger.root.parent

    @property
    def images(self) -> tuple[Path, ...]:
        """The radiographs that were in the folder on opening, in natural order."""
        return self.catalogue.paths

    @property
    def protocol(self) -> Protocol:
        return self.catalogue.protocol

    @property
    def scheme(self) -> Scheme:
        return self.protocol.scheme

    @property
    def missing(self) -> dict[str, str]:
        """The last name, by key, of each annotated image that is gone or replaced. Its points are kept."""
        catalogue = self.catalogue
        gone = sorted(catalogue.entries.keys() - set(catalogue.keys))
        return {
            key: catalogue.entries[key].name
            for key in gone
            if catalogue.annotation(self.files, key).n_settled
        }

    @property
    def problems(self) -> list[str]:
        """A sentence for each file that is damaged, unreadable or missing."""
        gone = [f"{name} is gone or has changed; its points are kept." for name in self.missing.values()]
        entries, damaged = self.catalogue.entries, []
        for document, problem in tuple(self.catalogue.ledger.problems.items()):
            image = entries.get(Path(document).stem)
            damaged.append(f"The points of {image.name}: {problem}" if image else problem)
        return [*damaged, *self.catalogue.problems, *gone]

    @property
    def unsaved(self) -> bool:
        """Whether some work is only in memory."""
        return bool(self.catalogue.ledger.unsaved)

    @property
    def bookmark(self) -> int | None:
        """The position of the image at which this sitting stopped, if it is under way."""
        key = self.catalogue.ledger.content(f"{self.files}/bookmark.json").get("settings", {}).get("image")
        return self.catalogue.keys.index(key) if key in self.catalogue.keys else None

    @bookmark.setter
    def bookmark(self, position: int | None) -> None:
        ledger, key = self.catalogue.ledger, None if position is None else self.catalogue.key(position)
        with suppress(SaveError):  # `unsaved` tells
            ledger.commit(
                [ledger.change(f"{self.files}/bookmark.json", "settings", "image", key)], checked=False
            )

    def annotation(self, image: Image) -> Annotation:
        """An image's points, their states and its traced contours."""
        return self.catalogue.annotation(self.files, self.catalogue.key(image))

    def calibration(self, image: Image) -> Calibration | None:
        return self.catalogue.calibration(self.catalogue.key(image))

    def spacing(self, image: Image) -> XY | None:
        """The size of a pixel, (x, y) in mm, if the image is calibrated."""
        return self.catalogue.spacing(self.catalogue.key(image))

    def side(self, image: Image) -> str:
        return self.catalogue.side(self.catalogue.key(image))

    def landmarks(self) -> Landmarks:
        """This observer's points, one shape an image: NaN where none is placed, and never a proposal."""
        return self.catalogue.landmarks(exchange.rows(self.catalogue, self.files))

    def started(self) -> Landmarks:
        """`landmarks`, without the images that have no point."""
        shapes = self.landmarks()
        return shapes.select(np.isfinite(shapes.points).any(axis=(1, 2)))

    def finished(self, keep_skipped: bool = False) -> exchange.Selection:
        """The images that are ready for a model, and why the others are not."""
        return exchange.finished(self.catalogue, self.files, keep_skipped)

    def all_landmarks(self) -> Landmarks:
        """Every observer's finished images, with "observer" and "sitting" covariates."""
        return exchange.all_observers(self.catalogue)

    def duplicates(self) -> list[tuple[Path, Path]]:
        """The pairs of images that show the same exposure. The first call decodes every image."""
        return [
            (self.images[first], self.images[second]) for first, second in find_duplicates(self.catalogue)
        ]

    def place(self, image: Image, point: Point, position: ArrayLike) -> None:
        """Place or move a point."""
        index = self._index(point)
        self.edit(f"Place {self.scheme.names[index]}", self.annotation(image).placed(index, position).changes)

    def skip(self, image: Image, point: Point) -> None:
        """Record that a point cannot be seen on an image."""
        self.edit("Skip", self.annotation(image).skipped([self._index(point)]).changes)

    def remove(self, image: Image, point: Point) -> None:
        """Take a point off an image."""
        self.edit("Remove", self.annotation(image).removed([self._index(point)]).changes)

    def trace(self, image: Image, point: Point, controls: Iterable[ArrayLike]) -> None:
        """Trace the stretch of contour that holds `point`, from its first anchor through `controls`."""
        self.edit("Trace", self.annotation(image).traced(self._stretch(point), controls).changes)

    def propose(self, image: Image, points: ArrayLike) -> None:
        """Offer (n_points, 2) positions for the points that are still free. This is not an edit to undo."""
        offered = Landmarks([points], self.scheme).points[0]  # type: ignore[arg-type]
        if changes := [c for c in self.annotation(image).proposed(offered).changes if c.old != c.new]:
            self.catalogue.ledger.commit(changes, checked=False)

    def accept(self, image: Image) -> None:
        """Turn an image's proposals into placed points."""
        self.edit("Accept", self.annotation(image).accepted().changes)

    def calibrate(
        self, images: Image | Iterable[Image], spacing: ArrayLike | None, source: str = "typed"
    ) -> None:
        """Set the size of a pixel in mm, as one number or (x, y). None goes back to the file's own."""
        pair = spacing if np.iterable(spacing) else (spacing, spacing)
        calibration = None if spacing is None else Calibration(as_xy(pair), source)
        self.edit(
            "Calibrate", [self.catalogue.change("calibrations", k, calibration) for k in self._keys(images)]
        )

    def calibrate_by_ruler(self, image: Image, start: ArrayLike, end: ArrayLike, length: float) -> None:
        """Calibrate from the ends of something `length` mm long. Non-square pixels keep their proportions."""
        path = self.images[self.catalogue.position(image)]
        aspect = np.array(self.spacing(image) or (1.0, read_header(path).aspect))
        measured = dist(aspect * as_xy(start), aspect * as_xy(end))
        if not (measured > 0 and isfinite(length) and length > 0):
            raise InputError("The ruler has no length; click its two ends, and give their distance in mm.")
        self.calibrate(image, aspect * length / measured, "ruler")

    def set_side(self, images: Image | Iterable[Image], side: str) -> None:
        """Mark images as "left" or "right". Left ones are mirrored for analysis."""
        self.edit(
            "Set side", [self.catalogue.change("sides", key, as_side(side)) for key in self._keys(images)]
        )

    def set_scheme(self, scheme: Scheme | Protocol, label: str = "Change the scheme") -> None:
        """Add, remove, reorder or join points, matched by name. A removed point's work is kept."""
        protocol = scheme if isinstance(scheme, Protocol) else self.protocol.following(scheme)
        self.edit(label, [self.catalogue.change("protocol", "current", protocol)])

    def rename_point(self, point: Point, name: str) -> None:
        self.set_scheme(self.protocol.with_name(self._index(point), name), "Rename a point")

    def set_count(self, point: Point, n_points: int) -> None:
        """Resample the stretch of contour that holds `point` to `n_points`, for every observer."""
        self.edit("Resample", exchange.recounted(self.catalogue, self._stretch(point), n_points))

    def apply(self, shapes: Landmarks, label: str = "Adjust") -> None:
        """Store a changed copy of (part of) `landmarks()`, as one edit that keeps the original clicks.

        Its points, sides, scales, covariates, kinds and contours are taken; shapes are matched by id.
        """
        self.edit(label, exchange.applied(self.catalogue, self.files, shapes))

    def restore_clicks(self) -> None:
        """Put back every click that `apply` has replaced, however long ago."""
        annotations = exchange.rows(self.catalogue, self.files)
        self.edit("Restore clicks", [change for _, item in annotations for change in item.restored().changes])

    def import_landmarks(
        self, shapes: Landmarks, overwrite: bool = False, as_proposals: bool = False
    ) -> list[str]:
        """Take points from a landmark file as one edit, and return the ids that match no image.

        Placed points stay, unless `overwrite`. A study without a scheme takes the file's.
        """
        changes, unmatched = exchange.imported(self.catalogue, self.files, shapes, overwrite, as_proposals)
        self.edit("Import", changes)
        return unmatched

    def attach_covariates(self, table: Folder) -> None:
        """Join the columns of a CSV file or workbook to the images, by name."""
        from napari_shapemodel.io.tables.covariates import attach_covariates

        self.apply(attach_covariates(self.landmarks(), table), "Attach covariates")

    def reattach(self, key: str, image: Image) -> None:
        """Move the points of one of the `missing` images to `image`, such as its converted copy."""
        self.edit("Reattach", exchange.reattached(self.catalogue, self.files, key, self.catalogue.key(image)))

    def repeat(self, image: Image) -> "Study":
        """This observer's next sitting in which `image` is unfinished. It shows nothing of this one."""
        later = Study(self.catalogue, self.observer, self.sitting + 1)
        return later.repeat(image) if later.annotation(image).finished else later

    def resumed(self) -> "Study":
        """The sitting that this observer left open: the last one with a `bookmark`."""
        numbers = [number for observer, number in self.catalogue.sittings if observer == self.observer]
        later = (Study(self.catalogue, self.observer, n) for n in reversed(numbers) if n > self.sitting)
        return next((study for study in later if study.bookmark is not None), self)

    def edit(self, label: str, changes: Iterable[Change]) -> None:
        """Make and save `changes`, such as those of a changed `annotation`, as one step to undo."""
        self.history.do(Edit(label, list(changes)))

    def undo(self) -> Edit | None:
        """Take back the last edit, if there is one."""
        return self.history.undo()

    def redo(self) -> Edit | None:
        return self.history.redo()

    def save(self) -> None:
        """Try again to write what is `unsaved`."""
        self.catalogue.ledger.commit([])

    def save_as(self, folder: Folder) -> None:
        """Write the whole study, but not its radiographs, to `folder`, and carry on there."""
        self.catalogue.save_as(Path(folder).expanduser().absolute())

    def _index(self, point: Point) -> int:
        if isinstance(point, str):
            return self.scheme.index(point)
        if not 0 <= as_index(point) < self.scheme.n_points:
            raise InputError(
                f"There is no point {point} in a scheme of {self.scheme.n_points}; count from 0."
            )
        return as_index(point)

    def _stretch(self, point: Point) -> Step:
        step = self.protocol.step_of.get(self._index(point))
        if step is None or not step.ends:
            raise InputError(f"Point {point!r} is not traced; choose a pseudo-landmark between two anchors.")
        return step

    def _keys(self, images: Image | Iterable[Image]) -> list[str]:
        many = images if isinstance(images, Iterable) and not isinstance(images, str) else [images]
        return list(dict.fromkeys(map(self.catalogue.key, many)))


def read_study(folder: Folder) -> Landmarks:
    """A study's images that have points. With several observers or sittings, see `Study.all_landmarks`."""
    return exchange.everything(Study.open(folder, FIRST_OBSERVER).catalogue)
