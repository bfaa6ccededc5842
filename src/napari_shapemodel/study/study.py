"""A folder of radiographs, as one observer annotates it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import dist, isfinite
from operator import index as as_index
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.arrays import Floats
from napari_shapemodel.base.errors import InputError, SaveError, listed
from napari_shapemodel.base.history import Edit, History
from napari_shapemodel.io.tables.covariates import attach_covariates
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study import exchange, selection
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.catalogue import Catalogue, Image, observer_name
from napari_shapemodel.study.duplicates import find_duplicates
from napari_shapemodel.study.ledger import Change, ConflictError
from napari_shapemodel.study.location import observers_of, sitting_folder, study_folder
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
        self._catalogue = catalogue
        self.observer = observer_name(observer)
        self.sitting = sitting
        self.files = sitting_folder(self.observer, sitting)
        self.history = History()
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
        """Start a study.

        Parameters
        ----------
        folder : path
            Where it is kept.
        scheme : Scheme, optional
            Its points; none by default.
        observer : str
            Who is annotating.
        radiographs : path, optional
            The folder of the images, if that cannot be written to. By default `folder`.

        Returns
        -------
        Study
            At the observer's first sitting.
        """
        home, images = (Path(path).expanduser().absolute() for path in (folder, radiographs or folder))
        return Study(Catalogue.create(home, scheme or Scheme(()), images), observer)

    @staticmethod
    def open(folder: Folder, observer: str | None = None, sitting: int = 1) -> "Study":
        """Open a study.

        Parameters
        ----------
        folder : path
            Where it is kept.
        observer : str, optional
            May be left out while the study has only one. A new name is a new observer.
        sitting : int
            Counted from 1.

        Returns
        -------
        Study
            That observer's work.
        """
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
        """Where the study is kept."""
        return self._catalogue.ledger.root.parent

    @property
    def images(self) -> tuple[Path, ...]:
        """The radiographs that were in the folder on opening, in natural order."""
        return self._catalogue.paths

    @property
    def ids(self) -> tuple[str, ...]:
        """The name of each image's specimen."""
        return self._catalogue.ids

    @property
    def radiographs(self) -> Path:
        """The folder of the images, which is `folder` unless the study is kept elsewhere."""
        return self._catalogue.radiographs

    @property
    def protocol(self) -> Protocol:
        """The scheme, and the steps in which its points are placed."""
        return self._catalogue.protocol

    @property
    def scheme(self) -> Scheme:
        """The points' names, contours and kinds."""
        return self.protocol.scheme

    @property
    def missing(self) -> dict[str, str]:
        """The last name, by key, of each annotated image that is gone or replaced. Its points are kept."""
        catalogue = self._catalogue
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
        entries, damaged = self._catalogue.entries, []
        for document, problem in tuple(self._catalogue.ledger.problems.items()):
            image = entries.get(Path(document).stem)
            damaged.append(f"The points of {image.name}: {problem}" if image else problem)
        return [*damaged, *self._catalogue.problems, *gone]

    @property
    def unsaved(self) -> bool:
        """Whether some work is only in memory."""
        return bool(self._catalogue.ledger.unsaved)

    @property
    def bookmark(self) -> int | None:
        """The position of the image at which this sitting stopped, if it is under way."""
        key = self._catalogue.ledger.content(f"{self.files}/bookmark.json").get("settings", {}).get("image")
        return self._catalogue.keys.index(key) if key in self._catalogue.keys else None

    @bookmark.setter
    def bookmark(self, position: int | None) -> None:
        ledger, key = self._catalogue.ledger, None if position is None else self._catalogue.key(position)
        with suppress(SaveError):  # `unsaved` tells
            ledger.commit(
                [ledger.change(f"{self.files}/bookmark.json", "settings", "image", key)], checked=False
            )

    def annotation(self, image: Image) -> Annotation:
        """Look up the work on an image.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.

        Returns
        -------
        Annotation
            Its points, their states and its traced contours.
        """
        return self._catalogue.annotation(self.files, self._catalogue.key(image))

    def calibration(self, image: Image) -> Calibration | None:
        """Look up an image's calibration.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.

        Returns
        -------
        Calibration or None
            The size of a pixel and where that comes from, if it is known.
        """
        return self._catalogue.calibration(self._catalogue.key(image))

    def spacing(self, image: Image) -> XY | None:
        """Look up the size of an image's pixels.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.

        Returns
        -------
        tuple of float or None
            (x, y) in mm, if the image is calibrated.
        """
        return self._catalogue.spacing(self._catalogue.key(image))

    def side(self, image: Image) -> str:
        """Look up an image's side.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.

        Returns
        -------
        {"right", "left"}
            "right" if nobody has said.
        """
        return self._catalogue.side(self._catalogue.key(image))

    def known_side(self, image: Image) -> str | None:
        """Look up an image's side without assuming one.

        Parameters
        ----------
        image : path, str or int
            The image.

        Returns
        -------
        {"right", "left"} or None
            None unless a person or the image's header has said which.
        """
        return self._catalogue.known_side(self._catalogue.key(image))

    def position(self, image: Image) -> int:
        """Look an image up.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.

        Returns
        -------
        int
            Its index in `images`.
        """
        return self._catalogue.position(image)

    def landmarks(self) -> Landmarks:
        """Gather this observer's points.

        Returns
        -------
        Landmarks
            One shape an image: NaN where no point is placed, and never a proposal.
        """
        return self._catalogue.landmarks(selection.rows(self._catalogue, self.files))

    def started(self) -> Landmarks:
        """Gather this observer's points on the images that have some.

        Returns
        -------
        Landmarks
            Part of `landmarks`.
        """
        shapes = self.landmarks()
        return shapes.select(np.isfinite(shapes.points).any(axis=(1, 2)))

    def finished(self, keep_skipped: bool = False) -> selection.Selection:
        """Gather the images that are ready for a model.

        Parameters
        ----------
        keep_skipped : bool
            Also those with skipped points.

        Returns
        -------
        selection.Selection
            Their shapes, and why the others are not ready.
        """
        return selection.finished(self._catalogue, self.files, keep_skipped)

    def survey(self) -> selection.Survey:
        """Gather every observer's annotations, in every sitting.

        Returns
        -------
        Survey
            The annotations, and which of them are unfinished.
        """
        return selection.survey(self._catalogue)

    def all_landmarks(self) -> Landmarks:
        """Gather every observer's finished images.

        Returns
        -------
        Landmarks
            With the covariates "observer" and "sitting".
        """
        found = self.survey()
        return found.shapes.without(list(found.unfinished))

    def clicks(self, shapes: Landmarks) -> Landmarks:
        """Look up where the points were before any sliding or repair.

        Parameters
        ----------
        shapes : Landmarks
            Part of `landmarks`, or of everyone's annotations.

        Returns
        -------
        Landmarks
            The same shapes, as `restore_clicks` would leave them.
        """
        stored = exchange.stored_as(self._catalogue, self.files, shapes)
        return shapes.replace(
            points=np.reshape([item.restored().points for _, item in stored], shapes.points.shape)
        )

    def preview(self, shapes: Landmarks) -> dict[int, Floats]:
        """Work out where `import_landmarks` would put the points, and change nothing.

        Parameters
        ----------
        shapes : Landmarks
            From a landmark file.

        Returns
        -------
        dict of int to ndarray
            (n_points, 2) pixels, by the image's position.
        """
        return exchange.previewed(self._catalogue, shapes)

    def refresh(self, image: Image) -> None:
        """Take in what another window has stored for an image.

        Parameters
        ----------
        image : path, str or int
            The image.
        """
        self._catalogue.ledger.refresh(self.annotation(image).document)

    def duplicates(self) -> list[tuple[Path, Path]]:
        """Find the images that show the same exposure. The first call decodes every image.

        Returns
        -------
        list of tuple of Path
            Pairs of `images`.
        """
        return [
            (self.images[first], self.images[second]) for first, second in find_duplicates(self._catalogue)
        ]

    def place(self, image: Image, point: Point, position: ArrayLike) -> None:
        """Place or move a point.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        point : int or str
            Its index or name.
        position : array_like
            (x, y) in pixels.
        """
        index = self._index(point)
        self._edit(
            f"Place {self.scheme.names[index]}", self.annotation(image).placed(index, position).changes
        )

    def skip(self, image: Image, point: Point) -> None:
        """Record that a point cannot be seen on an image.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        point : int or str
            Its index or name.
        """
        self._edit("Skip", self.annotation(image).skipped([self._index(point)]).changes)

    def remove(self, image: Image, point: Point) -> None:
        """Take a point off an image.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        point : int or str
            Its index or name.
        """
        self._edit("Remove", self.annotation(image).removed([self._index(point)]).changes)

    def trace(self, image: Image, point: Point, controls: Iterable[ArrayLike]) -> None:
        """Trace a stretch of contour.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        point : int or str
            Any pseudo-landmark of the stretch.
        controls : iterable of array_like
            The (x, y) pixels that the curve runs through, from the first anchor on.
        """
        self._edit("Trace", self.annotation(image).traced(self._stretch(point), controls).changes)

    def propose(self, image: Image, points: ArrayLike) -> None:
        """Offer positions for the points that are still free. This is not an edit to undo.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        points : array_like, (n_points, 2)
            In pixels.
        """
        offered = Landmarks([points], self.scheme).points[0]  # type: ignore[arg-type]
        if changes := [c for c in self.annotation(image).proposed(offered).changes if c.old != c.new]:
            self._catalogue.ledger.commit(changes, checked=False)

    def accept(self, image: Image) -> None:
        """Turn an image's proposals into placed points.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        """
        self._edit("Accept", self.annotation(image).accepted().changes)

    def calibrate(
        self, images: Image | Iterable[Image], spacing: ArrayLike | None, source: str = "typed"
    ) -> None:
        """Set the size of a pixel.

        Parameters
        ----------
        images : image or iterable of images
            Each by its path, file name, id or position.
        spacing : array_like, optional
            In mm: its width, or (x, y). None goes back to the file's own.
        source : str
            Where the number comes from.
        """
        catalogue, changes = self._catalogue, []
        for key in self._keys(images):
            pair = (
                spacing
                if spacing is None or np.iterable(spacing)
                else as_xy((spacing, spacing)) * np.array([1, catalogue.aspect(key)])
            )
            changes.append(
                catalogue.change(
                    "calibrations", key, None if pair is None else Calibration(as_xy(pair), source)
                )
            )
        self._edit("Calibrate", changes)

    def calibrate_by_ruler(self, image: Image, start: ArrayLike, end: ArrayLike, length: float) -> None:
        """Calibrate from something of known length. Non-square pixels keep their proportions.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        start, end : array_like
            Its ends, (x, y) in pixels.
        length : float
            In mm.
        """
        aspect = np.array(self.spacing(image) or (1.0, self._catalogue.aspect(self._catalogue.key(image))))
        measured = dist(aspect * as_xy(start), aspect * as_xy(end))
        if not (measured > 0 and isfinite(length) and length > 0):
            raise InputError("The ruler has no length; click its two ends, and give their distance in mm.")
        self.calibrate(image, aspect * length / measured, "ruler")

    def set_side(self, images: Image | Iterable[Image], side: str) -> None:
        """Say which side images show.

        Parameters
        ----------
        images : image or iterable of images
            Each by its path, file name, id or position.
        side : {"left", "right"}
            Left ones are mirrored for analysis.
        """
        self._edit(
            "Set side", [self._catalogue.change("sides", key, as_side(side)) for key in self._keys(images)]
        )

    def set_scheme(self, scheme: Scheme | Protocol, label: str = "Change the scheme") -> None:
        """Add, remove, reorder or join points. A removed point's work is kept.

        Parameters
        ----------
        scheme : Scheme or Protocol
            Its points are matched to the present ones by name.
        label : str
            What to call the edit.
        """
        protocol = scheme if isinstance(scheme, Protocol) else self.protocol.following(scheme)
        self._edit(label, [self._catalogue.change("protocol", "current", protocol)])

    def rename_point(self, point: Point, name: str) -> None:
        """Rename a point, keeping its work.

        Parameters
        ----------
        point : int or str
            Its index or name.
        name : str
            The new one.
        """
        self.set_scheme(self.protocol.with_name(self._index(point), name), "Rename a point")

    def set_count(self, point: Point, n_points: int) -> None:
        """Resample a stretch of contour, for every observer.

        Parameters
        ----------
        point : int or str
            Any pseudo-landmark of the stretch.
        n_points : int
            How many it is to have.
        """
        self._edit("Resample", exchange.recounted(self._catalogue, self._stretch(point), n_points))

    def apply(self, shapes: Landmarks, label: str = "Adjust") -> None:
        """Store a changed copy of (part of) `landmarks`, as one edit that keeps the original clicks.

        Parameters
        ----------
        shapes : Landmarks
            Matched by id. Its points, sides, scales, covariates, kinds and contours are taken.
        label : str
            What to call the edit.
        """
        self._edit(label, exchange.applied(self._catalogue, self.files, shapes))

    def restore_clicks(self, shapes: Landmarks | None = None) -> None:
        """Put back every click and trace that `apply` has replaced, however long ago.

        Parameters
        ----------
        shapes : Landmarks, optional
            The annotations to restore, as for `apply`. By default, all of this sitting's.
        """
        catalogue = self._catalogue
        stored = (
            selection.rows(catalogue, self.files)
            if shapes is None
            else exchange.stored_as(catalogue, self.files, shapes)
        )
        self._edit("Restore clicks", [change for _, item in stored for change in item.restored().changes])

    def import_landmarks(
        self, shapes: Landmarks, overwrite: bool = False, as_proposals: bool = False
    ) -> list[str]:
        """Take points from a landmark file, as one edit. A study without a scheme takes the file's.

        Parameters
        ----------
        shapes : Landmarks
            From `read`.
        overwrite : bool
            Replace points that are already placed.
        as_proposals : bool
            Leave the points to be accepted.

        Returns
        -------
        list of str
            The ids that match no image.
        """
        changes, unmatched = exchange.imported(self._catalogue, self.files, shapes, overwrite, as_proposals)
        self._edit("Import", changes)
        return unmatched

    def attach_covariates(self, table: Folder) -> None:
        """Join a table's columns to the images, by name.

        Parameters
        ----------
        table : path
            A CSV file or a workbook.
        """
        self.apply(attach_covariates(self.landmarks(), table), "Attach covariates")

    def reattach(self, key: str, image: Image) -> None:
        """Move the points of one of the `missing` images to another, such as its converted copy.

        Parameters
        ----------
        key : str
            Of the missing image.
        image : path, str or int
            Its path, file name, id or position.
        """
        self._edit(
            "Reattach", exchange.reattached(self._catalogue, self.files, key, self._catalogue.key(image))
        )

    def repeat(self, image: Image) -> "Study":
        """Annotate an image again, seeing nothing of this sitting.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.

        Returns
        -------
        Study
            This observer's next sitting in which it is unfinished.
        """
        later = Study(self._catalogue, self.observer, self.sitting + 1)
        return later.repeat(image) if later.annotation(image).finished else later

    def resumed(self) -> "Study":
        """Go on where this observer stopped.

        Returns
        -------
        Study
            The last sitting with a `bookmark`, or else this one.
        """
        numbers = [number for observer, number in self._catalogue.sittings if observer == self.observer]
        later = (Study(self._catalogue, self.observer, n) for n in reversed(numbers) if n > self.sitting)
        return next((study for study in later if study.bookmark is not None), self)

    def store(
        self,
        image: Image,
        annotation: Annotation,
        label: str,
        *,
        side: str | None = None,
        protocol: Protocol | None = None,
    ) -> None:
        """Save a changed copy of an image's `annotation`, without its proposals, as one edit.

        Parameters
        ----------
        image : path, str or int
            The image.
        annotation : Annotation
            Made from `annotation(image)`.
        label : str
            What to call the edit.
        side, protocol : optional
            The image's new side, and the study's new scheme, if they change in the same step.
        """
        shared = [
            ("sides", self._catalogue.key(image), side and as_side(side)),
            ("protocol", "current", protocol),
        ]
        changes = [self._catalogue.change(*change) for change in shared if change[2] is not None]
        self._edit(
            label, changes + [change for change in annotation.changes if change.section != "proposals"]
        )

    def undo(self) -> Edit | None:
        """Take back the last edit.

        Returns
        -------
        Edit or None
            That edit, if there was one.
        """
        return self.history.undo()

    def redo(self) -> Edit | None:
        """Make the last undone edit again.

        Returns
        -------
        Edit or None
            That edit, if there was one.
        """
        return self.history.redo()

    def save(self) -> None:
        """Try again to write what is `unsaved`."""
        self._catalogue.ledger.commit([])

    def save_as(self, folder: Folder) -> None:
        """Write the whole study, but not its radiographs, elsewhere, and carry on there.

        Parameters
        ----------
        folder : path
            One that holds no study.
        """
        self._catalogue.save_as(Path(folder).expanduser().absolute())

    def _edit(self, label: str, changes: Sequence[Change]) -> None:
        if not changes:
            return
        ledger, keys = self._catalogue.ledger, {change.key for change in changes}

        def take_back() -> None:
            try:
                ledger.commit([change.reversed() for change in changes])
            except ConflictError as error:
                raise ConflictError(
                    f"{label!r} stays as it is, because another window has changed the same values since."
                ) from error

        points = [index for index, key in enumerate(self.protocol.keys) if key in keys]
        images = self._catalogue.touched(changes)
        self.history.do(Edit(label, lambda: ledger.commit(changes), take_back, images, points))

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
        return list(dict.fromkeys(map(self._catalogue.key, many)))
