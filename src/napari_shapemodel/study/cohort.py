"""The part of a study that is the same for every observer."""

import os
from collections.abc import Iterable, Sequence
from math import dist, isfinite
from operator import index as as_index
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_shapemodel.base.errors import InputError, listed
from napari_shapemodel.base.history import Edit, History
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study import facts
from napari_shapemodel.study.catalogue import Catalogue, Structure
from napari_shapemodel.study.duplicates import find_duplicates
from napari_shapemodel.study.images import Image
from napari_shapemodel.study.ledger import ConflictError, Replacement
from napari_shapemodel.study.protocol import Protocol, Step
from napari_shapemodel.study.records import (
    UNKNOWN,
    XY,
    Calibration,
    Exclusion,
    Part,
    as_exclusion,
    as_side,
    as_text,
    as_xy,
)

Folder = str | os.PathLike[str]
Point = int | str


class Cohort:
    """A study's images, what is known of them, and its scheme, with the undo stack. See `Study`."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.history = History()

    @property
    def folder(self) -> Path:
        """Where the study is kept."""
        return self._catalogue.ledger.journal.root.parent

    @property
    def images(self) -> tuple[Path, ...]:
        """The radiographs that were in the folder on opening, in natural order."""
        return self._catalogue.images.paths

    @property
    def ids(self) -> tuple[str, ...]:
        """The name of each image. A structure's shape is called by this and its own name."""
        return self._catalogue.images.ids

    @property
    def radiographs(self) -> Path:
        """The folder of the images, which is `folder` unless the study is kept elsewhere."""
        return self._catalogue.images.folder

    @property
    def protocol(self) -> Protocol:
        """The scheme, and the steps in which its points are placed."""
        return self._catalogue.protocol

    @property
    def scheme(self) -> Scheme:
        """The points' names, contours and kinds."""
        return self.protocol.scheme

    @property
    def structures(self) -> tuple[str, ...]:
        """What is annotated on each image, such as right and left. Empty if an image holds one structure."""
        return tuple(self._catalogue.structures.values())

    @property
    def parts(self) -> tuple[Part, ...]:
        """Each image's position with each of its structures, in the order of `landmarks`."""
        return tuple(self._catalogue.parts)

    @property
    def grouping(self) -> int | str | None:
        """What makes images one subject's; see `group_subjects`."""
        by = self._catalogue.setting("subjects")
        return int(by) if by.isdecimal() else by or None

    @property
    def unsaved(self) -> bool:
        """Whether some work is only in memory."""
        return self._catalogue.ledger.unsaved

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
        return self._catalogue.images.position(image)

    def locate(self, shapes: Landmarks) -> list[Part]:
        """Look up where some of the study's shapes lie.

        Parameters
        ----------
        shapes : Landmarks
            Part of `landmarks`, or of everyone's annotations.

        Returns
        -------
        list of Part
            Each one's image by its `position`, and its `structure`.
        """
        return self._catalogue.parts_named(shapes.ids)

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
        return self._facts(image).calibration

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
        return self._facts(image).spacing

    def side(self, image: Image, structure: Structure = None) -> str:
        """Look up an image's side.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        structure : str or int, optional
            Its name or index, if the image has several.

        Returns
        -------
        {"right", "left", "unknown"}
            As it was set, or else as the structure's name or the image's header says.
        """
        return self._facts(image).side(self._or_whole(structure))

    def known_side(self, image: Image, structure: Structure = None) -> str | None:
        """Look up an image's side without assuming one.

        Parameters
        ----------
        image : path, str or int
            The image.
        structure : str or int, optional
            Its name or index, if the image has several.

        Returns
        -------
        {"right", "left"} or None
            None where `side` is "unknown".
        """
        return None if (side := self.side(image, structure)) == UNKNOWN else side

    def mirrored(self, image: Image, structure: Structure = None) -> bool:
        """Look up whether a shape is reflected for analysis.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        structure : str or int, optional
            Its name or index, if the image has several.

        Returns
        -------
        bool
            True for a left side, unless the header says that the image is flipped; then for any other.
        """
        return self._facts(image).mirrored(self._or_whole(structure))

    def exclusion(self, image: Image, structure: Structure = None) -> Exclusion | None:
        """Look up why an image or a structure is left out.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        structure : str or int, optional
            Its name or index; by default the whole image.

        Returns
        -------
        Exclusion or None
            Its `reason`, and whether the structure is `absent`. A structure is left out with its image.
        """
        return self._facts(image).exclusion(self._or_whole(structure))

    def note(self, image: Image, structure: Structure = None) -> str:
        """Look up what has been noted of an image or a structure.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        structure : str or int, optional
            Its name or index; by default the whole image.

        Returns
        -------
        str
            Empty if nothing has.
        """
        return self._facts(image).note(self._or_whole(structure))

    def refresh(self, image: Image) -> None:
        """Take in what has been stored elsewhere, and make sure that an image's path still shows it.

        Parameters
        ----------
        image : path, str or int
            The image.
        """
        position, images = self.position(image), self._catalogue.images
        self._catalogue.ledger.refresh()
        images.follow([position])
        images.require_unreplaced([position])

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

    def calibrate(
        self, images: Image | Iterable[Image], spacing: ArrayLike | None, source: str = "typed"
    ) -> None:
        """Set the size of a pixel, in place of any earlier one, as one edit.

        Parameters
        ----------
        images : image or iterable of images
            Each by its path, file name, id or position.
        spacing : array_like, optional
            In mm: its width, or (x, y). None goes back to the file's own.
        source : str
            Where the number comes from.
        """
        changes = []
        for known in self._each(images):
            pair = spacing
            if spacing is not None and not np.iterable(spacing):
                pair = as_xy((spacing, spacing)) * np.array([1, known.aspect])
            changes.append(
                known.change("calibrations", None if pair is None else Calibration(as_xy(pair), source))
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
        aspect = np.array(self.spacing(image) or (1.0, self._facts(image).aspect))
        measured = dist(aspect * as_xy(start), aspect * as_xy(end))
        if not (measured > 0 and isfinite(length) and length > 0):
            raise InputError("The ruler has no length; click its two ends, and give their distance in mm.")
        self.calibrate(image, aspect * length / measured, "ruler")

    def set_side(self, images: Image | Iterable[Image], side: str, structure: Structure = None) -> None:
        """Say which side images show.

        Parameters
        ----------
        images : image or iterable of images
            Each by its path, file name, id or position.
        side : {"left", "right", "unknown"}
            Left ones are mirrored for analysis.
        structure : str or int, optional
            Its name or index; by default the whole image.
        """
        self._set("Set side", images, "sides", as_side(side), structure)

    def exclude(self, images: Image | Iterable[Image], reason: str, structure: Structure = None) -> None:
        """Leave images or structures out of every analysis, for all observers. Their points are kept.

        Parameters
        ----------
        images : image or iterable of images
            Each by its path, file name, id or position.
        reason : str
            A few words, which the report counts.
        structure : str or int, optional
            Its name or index; by default the whole image.
        """
        self._set("Exclude", images, "exclusions", as_exclusion(reason), structure)

    def mark_absent(
        self, images: Image | Iterable[Image], structure: Structure, reason: str = "absent"
    ) -> None:
        """Record that a structure is not there to be annotated, such as a replaced hip.

        Parameters
        ----------
        images : image or iterable of images
            Each by its path, file name, id or position.
        structure : str or int
            Its name or index.
        reason : str
            A few words, which the report counts.
        """
        self._set("Mark as absent", images, "exclusions", as_exclusion(reason, absent=True), structure)

    def include(self, images: Image | Iterable[Image], structure: Structure = None) -> None:
        """Take back `exclude` or `mark_absent`.

        Parameters
        ----------
        images : image or iterable of images
            Each by its path, file name, id or position.
        structure : str or int, optional
            Its name or index; by default the whole image.
        """
        self._set("Include", images, "exclusions", None, structure)

    def set_note(self, image: Image, text: str, structure: Structure = None) -> None:
        """Keep a note for all observers. It stays in the study, and reaches no report or export.

        Parameters
        ----------
        image : path, str or int
            Its path, file name, id or position.
        text : str
            Empty to remove the note.
        structure : str or int, optional
            Its name or index; by default the whole image.
        """
        self._set("Write a note", image, "notes", as_text(text) or None, structure)

    def set_structures(self, names: Iterable[str]) -> None:
        """Say what is annotated on each image. The work on a structure that leaves the list is kept.

        Work from before there were structures goes to the one named like the image's side, or else the first.

        Parameters
        ----------
        names : iterable of str
            Such as "right" and "left", or teeth.
        """
        self._edit("Change the structures", self._catalogue.set_structures(names))

    def group_subjects(self, by: int | str | None) -> None:
        """Say which images are of one subject. The shapes then have the covariate "subject".

        Parameters
        ----------
        by : int, "patient" or None
            A level of folders, from 1 for those directly in the study's folder; the patient that the DICOM
            headers name, of whom nothing is stored; or None for no grouping.
        """
        self._edit("Group into subjects", facts.grouped(self._catalogue, by))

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
        self._edit(label, [self._catalogue.set_protocol(protocol)])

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
        self.set_scheme(self.protocol.with_count(self._stretch(point), n_points), "Resample")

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
        self._catalogue.commit([])

    def save_as(self, folder: Folder) -> None:
        """Write the whole study, but not its radiographs, elsewhere, and carry on there.

        Parameters
        ----------
        folder : path
            One that holds no study.
        """
        self._catalogue.save_as(Path(folder).expanduser().absolute())

    def _edit(self, label: str, changes: Sequence[Replacement]) -> None:
        if not changes:
            return
        catalogue, keys = self._catalogue, {change.key for change in changes}

        def take_back() -> None:
            try:
                catalogue.commit([change.reversed() for change in changes])
            except ConflictError as error:
                raise ConflictError(
                    f"{label!r} stays as it is, because another window has changed the same values since."
                ) from error

        points = [index for index, key in enumerate(self.protocol.keys) if key in keys]
        images, structures = catalogue.touched(changes)
        self._require_unswapped(images)
        self.history.do(Edit(label, lambda: catalogue.commit(changes), take_back, images, points, structures))

    def _require_unswapped(self, positions: Sequence[int]) -> None:
        """Once a file has taken another's name, nobody knows which of the two the user was looking at."""
        images = self._catalogue.images
        names = {at: images.paths[at].name for at in positions}
        swapped = images.follow(positions).intersection(positions)
        images.require_unreplaced(positions)
        if swapped:
            raise InputError(
                f"{listed([names[at] for at in sorted(swapped)])} changed names with another image while the "
                "study was open; look at the image again, and repeat the edit."
            )

    def _set(
        self, label: str, images: Image | Iterable[Image], section: str, value: object, structure: Structure
    ) -> None:
        name = self._or_whole(structure)
        self._edit(label, [known.change(section, value, name) for known in self._each(images)])

    def _or_whole(self, structure: Structure) -> str | None:
        return None if structure is None else self._catalogue.structure(structure)

    def _key(self, image: Image) -> str:
        return self._catalogue.images.keys[self.position(image)]

    def _facts(self, image: Image) -> facts.Facts:
        return facts.Facts(self._catalogue, self._key(image))

    def _each(self, images: Image | Iterable[Image]) -> list[facts.Facts]:
        many = images if isinstance(images, Iterable) and not isinstance(images, str) else [images]
        return [self._facts(at) for at in dict.fromkeys(map(self.position, many))]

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
