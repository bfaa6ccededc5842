import pytest
from helpers.blobs import blobs

import napari_shapemodel as sm


@pytest.fixture(scope="session")
def finder():
    return sm.train_finder(*blobs(range(12)))
