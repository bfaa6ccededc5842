import numpy as np
import pandas as pd
from helpers.bones import bones
from helpers.outlines import blobs, filled, laps
from PIL import Image

import napari_shapemodel as sm
from napari_shapemodel.plugin.model.appearance import AppearanceSection
from napari_shapemodel.plugin.model.refine import SlidingSection
from napari_shapemodel.plugin.model.scores import ScoresSection
from napari_shapemodel.plugin.setup.outlines import OutlinesSection


def push(section, button):
    assert button.enabled, button.native.toolTip()
    button.native.click()
    section.session.jobs.wait()


def test_a_cohort_is_slid_like_the_loaded_model(session):
    shapes = sm.Landmarks(blobs(laps(12, 30, 0.3, [0])), sm.Scheme.outline(30, anchors=[0]))
    slid, section = sm.slide(shapes, "bending"), SlidingSection(session)
    session.open(sm.Landmarks(shapes.points[:3]), "cohort")
    assert not section.like_model.enabled
    session.set_model(sm.fit(slid), loaded=True)
    push(section, section.like_model)
    np.testing.assert_allclose(session.shapes.points, slid.points[:3], atol=0.3)


def test_masks_are_outlined_like_the_loaded_model(session, tmp_path, choose):
    for row, outline in enumerate(0.4 * blobs(laps(6, 120)) + [100, 70]):
        Image.fromarray(filled([outline], (140, 200))).save(tmp_path / f"{row}.png")
    model, section = sm.fit(sm.read_masks(choose(tmp_path), n_points=20)), OutlinesSection(session)
    session.set_model(model, loaded=True)
    assert not section.n_points.enabled
    push(section, section.from_folder)
    np.testing.assert_allclose(session.shapes.points, sm.read_masks(tmp_path, reference=model).points)
    section.like_model.value = False
    push(section, section.from_folder)
    assert session.shapes.n_points == 64


def test_the_scores_name_a_late_start(session):
    section, cohort = ScoresSection(session), bones(2, 50, seed=1)
    session.open(cohort.replace(points=np.roll(cohort.points, -3, axis=1)), "cohort")
    session.set_model(sm.fit(bones(24, 50)), loaded=True)
    session.jobs.wait()
    assert "shifted contour: 2" in section.mistakes.text()


def test_an_appearance_model_is_saved_and_scores_another_cohort(session, hands, tmp_path, choose):
    section = AppearanceSection(session)
    session.open(hands.select(range(4)), "training")
    push(section, section.fit)
    expected = section.model.scores[[2, 0], 0]
    choose(tmp_path / "appearance.npz")
    push(section, section.save_model)
    session.open(hands.select([2, 0]), "cohort")
    push(section, section.load)
    choose(tmp_path / "scores.csv")
    push(section, section.scores)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scores.csv").mode_1, expected, rtol=1e-5)
