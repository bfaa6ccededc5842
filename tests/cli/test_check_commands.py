import numpy as np
import pandas as pd
import pytest
from helpers.bones import annotated, bones
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(shapes, words):
        sm.write(shapes, "bones.csv")
        return CliRunner().invoke(app, [*words.split(), "bones.csv"], catch_exceptions=False).output

    return run


def test_validate_writes_the_librarys_errors_and_larsens_figures(run, tmp_path):
    assert "Q-MAF, leaving out each of 8 shapes" in run(bones(8), "validate --method pca,qmaf --figure svg")
    errors = pd.read_csv("results/errors_qmaf.csv").filter(like="modes_")
    np.testing.assert_allclose(errors, sm.leave_one_out(bones(8), "qmaf").errors)
    assert pd.read_csv("results/validation.csv").method.tolist() == ["pca"] * 7 + ["qmaf"] * 7
    assert {path.stem for path in tmp_path.glob("results/*.svg")} == {"errors", "curves", "all_modes"}


def test_check_repairs_a_copy_and_never_the_data(run):
    points = bones(20).points.copy()
    points[4, [2, 9]] = points[4, [9, 2]]
    shapes = bones(20).replace(points=points)
    assert "5: points '3' and '10' are swapped" in run(shapes, "check --repaired mended.csv")
    np.testing.assert_array_equal(sm.read("mended.csv").points, bones(20).points)
    assert pd.read_csv("results/quality.csv").loc[0, ["specimen", "mistake"]].tolist() == [
        5,
        "swapped points",
    ]
    with pytest.raises(sm.InputError, match="overwrite"):
        run(shapes, "check --repaired ./bones.csv")


def test_compare_writes_the_librarys_table(run):
    shapes = bones(12).replace(covariates={"sex": ["$f", "_m"] * 6})
    assert "sex as 2 groups" in run(shapes, "compare --by size --by sex")
    np.testing.assert_allclose(pd.read_csv("results/anova.csv").ss, sm.anova(shapes, "size+sex").table["ss"])


def test_observers_writes_the_librarys_tables(run):
    shapes = annotated(bones(10), "AAB")
    assert "30 annotations of 10 images by 2 observers" in run(shapes, "observers --modes 3")
    icc = sm.observer_study(shapes, n_modes=3).modes.icc
    np.testing.assert_allclose(pd.read_csv("results/observer_modes.csv").icc, icc)
    assert len(pd.read_csv("results/observer_bias.csv")) == 32
