import numpy as np
import pandas as pd
import pytest
from helpers.bones import annotated
from typer.testing import CliRunner

import napari_shapemodel as sm
from napari_shapemodel.cli import app
from napari_shapemodel.measurements import template

SNA = ["SNA = angle(1, 2, 5)"]


@pytest.fixture
def heads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    points = template("cephalogram").diagram[:19] + np.random.default_rng(0).normal(0, 1, (9, 19, 2))
    truth = sm.Landmarks(points, covariates={"class": ["I", "II", "III"] * 3})
    sm.write(truth, "found.csv")
    sm.write(heads := annotated(truth, "AAB"), "heads.csv")
    return heads


def run(line):
    result = CliRunner().invoke(
        app, f"{line} heads.csv --scheme cephalogram --figure none", catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.output


def test_reliability_writes_the_librarys_table(heads):
    assert "Finder against people" in run("reliability --found found.csv")
    columns = ["between_icc", "within_icc", "finder_icc"]
    truth = sm.reliability(heads, SNA, finder=sm.read("found.csv"))[columns]
    np.testing.assert_allclose(pd.read_csv("results/reliability.csv")[columns][:1], truth)


def test_tabulate_writes_the_librarys_tables(heads):
    assert "III − II" in run("tabulate --by class")
    truth = sm.measure_groups(heads, "class", SNA)
    np.testing.assert_allclose(
        pd.read_csv("results/measurement_differences.csv")["p_holm"][:3], truth.pairs["p_holm"]
    )
    assert pd.read_csv("results/measurement_groups.csv")["p"][0] == truth.p[0]
