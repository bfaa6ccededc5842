import numpy as np
import pytest
from helpers.bones import bones
from scipy.stats import chi2

import napari_shapemodel as sm


@pytest.mark.parametrize(("method", "n_modes"), [("pca", None), ("pca", 2), ("qmaf", 4), ("weighted", 3)])
def test_about_one_new_shape_in_twenty_exceeds_the_95_percent_limit(method, n_modes):
    beyond = []
    for seed in range(6 if method == "weighted" else 20):
        shapes = bones(124, 20, seed=seed)
        misfit = sm.fit(shapes.select(range(24)), method, n_modes=n_modes).chi_squared(shapes.points[24:])
        beyond.append(misfit.total > chi2.ppf(0.95, misfit.degrees_of_freedom))
    assert 0.015 < np.mean(beyond) < 0.09


def test_a_saved_model_still_tells_a_stray_point_in_a_new_shape(tmp_path):
    shapes = bones(44, 20)
    fitted = sm.fit(shapes.select(range(24)))
    fitted.save(tmp_path / "model.npz")
    points = shapes.points[24:].copy()
    points[:, 7] += 4
    misfit = sm.load_model(tmp_path / "model.npz").chi_squared(points)
    np.testing.assert_allclose(misfit.total, fitted.chi_squared(points).total)
    np.testing.assert_allclose(misfit.per_point.sum(axis=1), misfit.total)
    assert (misfit.total > chi2.ppf(0.999, misfit.degrees_of_freedom)).all()
    assert (misfit.per_point.argmax(axis=1) == 7).all()
