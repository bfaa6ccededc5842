import numpy as np
import pytest

import napari_shapemodel as sm

pytestmark = pytest.mark.canvas


def test_files_dropped_together_open_as_one_set_on_their_images(shared, viewer, user, qtbot):
    paths = sorted((shared / "data/cardiac_slices").glob("*.asf"))[:3]
    for path in paths:
        viewer.open(path, plugin=None)
    qtbot.waitUntil(lambda: user.session.shapes is not None and len(user.session.shapes) == 3, timeout=20_000)
    user.session.go_to(1)
    user.settle()
    size = viewer.layers["Radiograph"].data.shape
    np.testing.assert_allclose(viewer.layers["Landmarks"].data, sm.read(paths[1]).points[0, :, ::-1] * size)
    assert len(user.session.shapes.scheme.contours) == 2
