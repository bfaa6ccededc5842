"""Where to expect the points on an image: from the study's reference, and from the observer's own work."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from napari_shapemodel.base.arrays import Floats, unplaced
from napari_shapemodel.base.errors import SaveError
from napari_shapemodel.io.radiograph import read_radiograph
from napari_shapemodel.models.posterior import ShapePrior, learn_prior
from napari_shapemodel.shapes.landmarks import Landmarks
from napari_shapemodel.shapes.procrustes import similarity
from napari_shapemodel.shapes.scheme import Scheme
from napari_shapemodel.study.annotation import Annotation
from napari_shapemodel.study.study import Study

FEWEST_CLICKS = 3
_MOST_SHAPES = 500
_MOST_CANDIDATES = 30
_BLUR = 0.04  # of the shape's extent
_THUMBNAIL_PIXELS = 1000


class Reference(NamedTuple):
    """The one annotated image that shows every observer what the points mean."""

    position: int
    sitting: str
    points: Floats

    @property
    def n_missing(self) -> int:
        return int(np.isnan(self.points).sum())


class Offer(NamedTuple):
    """Proposed (n_points, 2) `points` and their covariances. `doubtful` ones are listed worst first."""

    scheme: Scheme
    points: Floats
    covariances: Floats
    doubtful: tuple[int, ...] = ()
    from_image: bool = False
    suspect: bool = False


def reference(study: Study) -> Reference | None:
    files, _, key = study._catalogue.setting("reference").rpartition("/")
    if key not in study._catalogue.keys:
        return None
    return Reference(study._catalogue.keys.index(key), files, study._catalogue.annotation(files, key).points)


def visible_reference(study: Study, position: int) -> Reference | None:
    """What to show of the scheme while an image is annotated: this sitting's own work, once there is some.

    Until then it is the work of the reference's author, and never on the very image at `position`.
    """
    found, catalogue = reference(study), study._catalogue
    if found is None or np.isnan(found.points).all():
        return None
    if found.sitting == study.files:
        return found
    near = [found.position, *range(min(len(study.images), _MOST_CANDIDATES))]
    for files in (study.files, found.sitting):
        for at in near:
            points = catalogue.annotation(files, catalogue.keys[at]).points
            if (files == study.files or at != position) and np.isnan(points).sum() <= found.n_missing:
                return Reference(at, files, points)
    return None


def consider_as_reference(study: Study, position: int) -> None:
    """Make a finished image the reference if it has more of the points than the present one."""
    annotation, present = study.annotation(position), reference(study)
    if annotation.finished and (present is None or np.isnan(annotation.points).sum() < present.n_missing):
        change = study._catalogue.change(
            "settings", "reference", f"{study.files}/{study._catalogue.key(position)}"
        )
        with suppress(SaveError):  # `study.unsaved` tells
            study._catalogue.ledger.commit([change], checked=False)


def reference_on(study: Study, position: int, hint: bool = False) -> Floats | None:
    """(n_points, 2) The reference's points on another image: on its side, and fitted to its placed points.

    A `hint` is going to be seen, so it must not give away anyone's points on this image.
    """
    found = visible_reference(study, position) if hint else reference(study)
    if found is None or (found.position, found.sitting) == (position, study.files):
        return None
    source, target = (
        study._catalogue.entries[study._catalogue.key(at)].shape for at in (found.position, position)
    )
    if source is None or target is None:
        return None
    points: Floats = found.points / source[::-1] - 0.5
    points = (points * _flip(study.side(found.position) != study.side(position)) + 0.5) * target[::-1]
    placed = study.annotation(position).points
    if all(len(np.unique(each[np.isfinite(points + placed)[:, 0]], axis=0)) > 1 for each in (points, placed)):
        return similarity(points, placed)(points)
    return points


def thumbnail(study: Study, shown: Reference) -> tuple[NDArray[np.uint8], int]:
    """A reference's radiograph in eight bits and with fewer pixels, and how many of its pixels make one.

    Under the points of another observer or sitting it is blurred: the region shows, but not the spot.
    """
    radiograph = read_radiograph(study.images[shown.position])
    stride = -(-max(radiograph.shape) // _THUMBNAIL_PIXELS)
    black, white = radiograph.window
    grey = (radiograph.pixels[stride // 2 :: stride, stride // 2 :: stride] - np.float32(black)) / (
        white - black
    )
    picture = Image.fromarray((255 * grey.clip(0, 1)).astype(np.uint8))
    if shown.sitting != study.files:
        extent = np.ptp(shown.points[np.isfinite(shown.points[:, 0])], axis=0).max() or max(radiograph.shape)
        picture = picture.filter(ImageFilter.GaussianBlur(float(_BLUR * extent / stride)))
    return np.asarray(picture), stride


def training_set(study: Study) -> Landmarks:
    """The finished images of this observer and sitting, with only the points that a person stands behind."""
    shapes = study.finished(keep_skipped=True).shapes
    shapes = shapes.replace(points=np.where(shapes.estimated[..., None], np.nan, shapes.points))
    return shapes.select(np.isfinite(shapes.points[..., 0]).sum(axis=1) >= FEWEST_CLICKS)


def accepted_share(shapes: Landmarks) -> float:
    """The share of a `training_set`'s points that were accepted as they were proposed."""
    return float(shapes.accepted.sum() / max((~unplaced(shapes.scheme.drop_derived(shapes.points))).sum(), 1))


def shape_prior(shapes: Landmarks) -> ShapePrior | None:
    """What the complete shapes of a `training_set` say about the next, if there are any."""
    complete = shapes.select(np.flatnonzero(shapes.complete)[-_MOST_SHAPES:])
    return learn_prior(complete.corrected(), complete.scheme) if len(complete) else None


def pins(annotation: Annotation) -> dict[int, tuple[float, float]]:
    """The points that a proposal must go through."""
    points = annotation.points.tolist()
    return {
        i: (points[i][0], points[i][1])
        for i in annotation.protocol.step_of
        if annotation.marks[i].x is not None
    }


def completed(prior: ShapePrior, study: Study, position: int) -> Offer | None:
    """The rest of an image's points, once it has three."""
    annotation = study.annotation(position)
    if len(set(pins(annotation).values())) < FEWEST_CLICKS:
        return None
    factors = study._catalogue.landmarks([(position, annotation)]).corrections()[0]
    posterior = prior.condition(annotation.points * factors)
    return Offer(
        annotation.protocol.scheme,
        posterior.points / factors,
        posterior.covariances / np.outer(factors, factors),
    )


def _flip(mirrored: bool) -> Floats:
    return np.array([-1.0 if mirrored else 1.0, 1.0])
