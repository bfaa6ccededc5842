"""Which outline of a specimen is which, and where each starts.

A point is the complex number x + iy, so a rotation is a product, and the Procrustes distance between unit
shapes z and w follows from |z* w| (Dryden and Mardia, 2016). That product for every start of an outline is a
circular cross-correlation, which one FFT gives.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.arrays import Bools, Floats, Ints
from napari_shapemodel.base.progress import track

_Complex = NDArray[np.complex128]

_ANGLES = np.linspace(-np.pi, np.pi, 48, endpoint=False)
_CLEARLY_BETTER = 4.0  # in squared distance: the rule for mirrored specimens, which must halve the distance
_LEANING = 1 + (_CLEARLY_BETTER - 1) * np.minimum(1, (_ANGLES / (np.pi / 2)) ** 2)
_RESOLUTION = 3e-4  # a squared distance that starting half a point off can cause, and so is no evidence
_ROUNDS = 3
_HIGHEST_STRESSED = 8  # harmonic; finer detail is mostly the mask's pixels
_UPRIGHT = np.abs(_ANGLES) < np.pi / 5
_MOSTLY = 0.7


@dataclass(frozen=True, eq=False)
class OutlineMatch:
    """How to read each specimen's outlines so that they correspond.

    Attributes
    ----------
    parts : (n_shapes, n_parts)
        The specimen's outline for each of the mean's.
    starts : (n_shapes, n_parts)
        How far round that outline to start, as a share of its length.
    mirrored : (n_shapes,)
        Specimens of the other side. Their outlines are read, and `starts` measured, backwards.
    """

    parts: Ints
    starts: Floats
    mirrored: Bools


def match_outlines(outlines: Floats, reference: Floats | None = None) -> OutlineMatch:
    """Match (n_shapes, n_parts, n_points, 2) evenly spaced clockwise outlines to their own mean.

    Every turn, pairing of parts and start is tried. If the set lies mostly one way up, as radiographs do,
    a specimen is turned far only when that fits clearly better: the two ends of a bone can be much alike.
    A `reference` of (n_parts, n_points, 2) takes the place of the mean, with its side, order and starts.
    """
    n_shapes, _, n_points, _ = outlines.shape
    # Stressing detail lets the form of a bone's two ends count for more than which way its shaft bends.
    detail = np.sqrt(np.clip(np.abs(np.fft.fftfreq(n_points, 1 / n_points)), 1, _HIGHEST_STRESSED))
    shapes = _preshapes(outlines, detail)
    sides = np.stack([shapes, _mirror_image(shapes)], axis=1)
    spectra = np.fft.fft(sides)
    if reference is not None:
        side, parts, shifts = _best_poses(_preshapes(reference[None], detail)[0], spectra)
        return OutlineMatch(parts, shifts / n_points, side.astype(bool))
    mean = shapes[_most_typical(spectra[:, 0])]
    for _ in range(_ROUNDS):
        side, parts, shifts = _best_poses(mean, spectra)
        own = sides[np.arange(n_shapes)[:, None], side[:, None], parts]
        matched = np.take_along_axis(own, (shifts[..., None] + np.arange(n_points)) % n_points, axis=-1)
        mean = _procrustes_mean(matched, mean)
        if flipped := bool(side.mean() > 0.5):  # the mean takes the side of the majority
            mean = _mirror_image(mean)
    return _numbered(
        np.fft.ifft(np.fft.fft(mean) / detail), parts, shifts / n_points, side.astype(bool), flipped
    )


def _best_poses(mean: _Complex, spectra: _Complex) -> tuple[Ints, Ints, Ints]:
    """Each specimen's side, its part for each of the mean's, and the shift of that part's start."""
    tried = [_try_every_pose(mean, spectrum) for spectrum in track(spectra, "Matching outlines")]
    misfits, parts, shifts = map(np.array, zip(*tried, strict=True))
    side, turn = _best_side_and_turn(misfits)
    everyone = np.arange(len(spectra))
    return side, parts[everyone, side, turn], shifts[everyone, side, turn]


def _preshapes(outlines: Floats, gains: Floats) -> _Complex:
    """Centred and of unit size, with each harmonic multiplied by its gain."""
    shapes = outlines[..., 0] + 1j * outlines[..., 1]
    shapes = np.fft.ifft(np.fft.fft(shapes - shapes.mean(axis=(1, 2), keepdims=True)) * gains)
    return np.asarray(shapes / np.linalg.norm(shapes, axis=(1, 2), keepdims=True))


def _mirror_image(shapes: _Complex) -> _Complex:
    """Reflected, and read backwards from the same start so that it still runs clockwise."""
    return -np.roll(shapes[..., ::-1], 1, axis=-1).conj()


def _best_side_and_turn(misfits: Floats) -> tuple[Ints, Ints]:
    """Choose for each specimen among its (n_shapes, 2, n_angles) `misfits`."""
    fits_upright = misfits[..., _UPRIGHT].min(axis=(1, 2)) < 2 * misfits.min(axis=(1, 2))
    if fits_upright.mean() > _MOSTLY:
        misfits = misfits * _LEANING
    side = (_CLEARLY_BETTER * misfits[:, 1].min(axis=1) < misfits[:, 0].min(axis=1)).astype(int)
    return side, misfits[np.arange(len(misfits)), side].argmin(axis=1)


def _procrustes_mean(shapes: _Complex, target: _Complex) -> _Complex:
    """The unit mean of `shapes`, each turned onto `target`, lying as they do on average."""
    rotations = np.exp(1j * np.angle((shapes.conj() * target).sum(axis=(1, 2))))
    mean = (shapes * rotations[:, None, None]).mean(axis=0) * np.exp(-1j * np.angle(rotations.sum()))
    return np.asarray(mean / np.linalg.norm(mean))


def _numbered(mean: _Complex, parts: Ints, starts: Floats, mirrored: Bools, flipped: bool) -> OutlineMatch:
    """Number the mean's outlines from left to right, and start each at its top."""
    starts = (-starts if flipped else starts) + mean.imag.argmin(axis=1) / mean.shape[1]
    left_to_right = mean.real.mean(axis=1).argsort()
    return OutlineMatch(parts[:, left_to_right], starts[:, left_to_right], mirrored ^ flipped)


def _most_typical(spectra: _Complex) -> int:
    """The specimen to start from, judged by what depends on neither pose, start nor the order of parts."""
    strengths = np.abs(spectra).sum(axis=1)
    return int(np.abs(strengths - np.median(strengths, axis=0)).sum(axis=1).argmin())


def _try_every_pose(mean: _Complex, spectra: _Complex) -> tuple[Floats, Ints, Ints]:
    """For each side and angle: the squared distance to `mean`, and the parts and shifts that give it."""
    from scipy.optimize import linear_sum_assignment

    # Indexed by side, the mean's part, the specimen's part and the shift of its start.
    products = np.fft.ifft(np.fft.fft(mean).conj()[None, :, None] * spectra[:, None])
    turns = np.array([np.cos(_ANGLES), -np.sin(_ANGLES)]).T
    agreement = turns @ np.stack([products.real, products.imag], axis=-2)
    shifts = agreement.argmax(axis=-1)
    best = np.moveaxis(np.take_along_axis(agreement, shifts[..., None], axis=-1)[..., 0], -1, 1)
    parts = np.array([[linear_sum_assignment(pairs, True)[1] for pairs in side] for side in best])
    side, angle, part = np.indices(parts.shape)
    shifts = shifts[side, part, parts, angle]
    misfits = 2 - 2 * np.abs(products[side, part, parts, shifts].sum(axis=-1))
    return misfits + _RESOLUTION, parts, shifts
