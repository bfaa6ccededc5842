"""Recognising a radiograph that was saved twice, even at another size, brightness or compression."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_shapemodel.base.errors import InputError

_SIDE = 128
_BAND = slice(32, 64)  # finer than the anatomy that patients share, coarser than compression noise
_BITS = 1024
_MOST_DIFFERENT = 0.2  # the share of bits; real copies differ in under 0.1, and other images in over 0.35


def fingerprint(pixels: NDArray[Any]) -> str:
    """Make a signature of an image's fine detail.

    Studies store it, so its definition must not change.

    Parameters
    ----------
    pixels : ndarray, (rows, columns)
        The image.

    Returns
    -------
    str
        256 hexadecimal digits.
    """
    from PIL import Image
    from scipy.fft import dctn
    from scipy.ndimage import gaussian_filter

    image = Image.fromarray(np.ascontiguousarray(pixels, dtype=np.float32))
    small = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BOX, reducing_gap=8), dtype=float)
    detail = small - gaussian_filter(small, 1.5)
    # Equal contrast everywhere, or a machine's frame and lettering would make all its images alike.
    detail /= gaussian_filter(np.abs(detail), 1.5) + (0.015 * small.std() or 1.0)
    return np.packbits(dctn(detail)[_BAND, _BAND] > 0).tobytes().hex()


def duplicate_pairs(fingerprints: Sequence[str]) -> list[tuple[int, int]]:
    """Find the images that come from one exposure.

    Parameters
    ----------
    fingerprints : sequence of str
        One `fingerprint` an image.

    Returns
    -------
    list of tuple of int
        Pairs of indices, lower first.
    """
    try:
        words = np.array([np.frombuffer(bytes.fromhex(text), dtype=np.uint64) for text in fingerprints])
        words = words.reshape(len(fingerprints), _BITS // 64)
    except ValueError as error:
        raise InputError("An image's fingerprint is damaged; compute it again.") from error
    first, second = np.ascontiguousarray(words[:, :2].T)
    pairs = []
    for index, own in enumerate(words):
        # The first 128 bits rule out nearly every pair; this bound is 4 SD above a borderline copy.
        rough = np.bitwise_count(first[:index] ^ own[0]) + np.bitwise_count(second[:index] ^ own[1])
        near = np.flatnonzero(rough <= 47)
        different = np.bitwise_count(words[near] ^ own).sum(axis=1)
        pairs += [(other, index) for other in near[different <= _MOST_DIFFERENT * _BITS].tolist()]
    return sorted(pairs)
