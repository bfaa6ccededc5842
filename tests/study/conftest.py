import shutil

import numpy as np
import pytest


def copy_over(source, target):
    """Copy a study's files over another copy's. The newest file wins."""
    for path in (source / "shapemodel-study").rglob("*"):
        other = target / path.relative_to(source)
        if path.is_file() and not (other.exists() and other.stat().st_mtime_ns >= path.stat().st_mtime_ns):
            other.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, other)


@pytest.fixture
def sync():
    def sync(first, second):
        copy_over(first, second)
        copy_over(second, first)

    return sync


@pytest.fixture
def files_of():
    """Everything in a folder, with what would show that it was written."""
    return lambda folder: {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


@pytest.fixture
def add_dicom():
    def add_dicom(path, seed, frames=(), **header):
        import pydicom

        image = pydicom.Dataset()
        image.SOPClassUID = pydicom.uid.DigitalXRayImageStorageForPresentation
        pixels = np.random.default_rng(seed).integers(0, 255, (*frames, 80, 100), dtype=np.uint8)
        image.set_pixel_data(pixels, "MONOCHROME2", 8)
        image.update(header)
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save_as(path, enforce_file_format=True)

    return add_dicom
