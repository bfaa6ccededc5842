"""Correlating a field with many kernels at once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_shapemodel.finder.kernels import Bytes, Singles


class KernelBank:
    """(n_kernels, side, side, n_channels) kernels of odd side, applied tile by tile in the frequency domain.

    Every tile has one size, so the kernels are transformed once for all images and all scales.
    """

    def __init__(self, kernels: Singles) -> None:
        from scipy import fft

        self._side = kernels.shape[1]
        self._tile = fft.next_fast_len(2 * self._side + 8, real=True)
        spectra = fft.rfft2(kernels, (self._tile, self._tile), axes=(1, 2)).conj()
        self._spectra = np.ascontiguousarray(np.moveaxis(spectra, 0, -1))

    def responses(self, cells: Bytes) -> Singles:
        """(rows, columns, n_kernels) Each kernel's response, centred on each cell; zeros lie beyond."""
        from scipy import fft

        tile, half, (height, width) = self._tile, self._side // 2, cells.shape[:2]
        valid = tile - 2 * half
        padded = np.pad(cells, [(half, half + -height % valid), (half, half + -width % valid), (0, 0)])
        bands = []
        for tiles in sliding_window_view(padded, (tile, tile), (0, 1))[::valid, ::valid]:
            spectra = fft.rfft2(tiles.astype(np.float32)).transpose(2, 3, 0, 1)
            rows = fft.ifft(np.ascontiguousarray(spectra) @ self._spectra, axis=0, overwrite_x=True)[:valid]
            band = fft.irfft(rows, tile, axis=1)[:, :valid]
            bands.append(band.swapaxes(1, 2).reshape(valid, -1, band.shape[3])[:, :width])
        return np.concatenate(bands)[:height]
