"""What is analysed, and what becomes of repeats."""

import numpy as np
import pytest
from helpers.bones import annotated, bones
from helpers.dicom import dicom
from numpy.testing import assert_allclose

import napari_shapemodel as sm


def test_an_observers_bias_is_no_mode_unless_repeats_are_kept():
    twice = annotated(bones(40, noise=0.05), "AB", noise=0.05)
    points = twice.points.copy()
    points[40:, 3] += 15
    twice, second = twice.replace(points=points), np.repeat([0, 1], 40)
    kept = sm.fit(sm.Dataset.of(twice, average_repeats=False))
    assert abs(np.corrcoef(kept.scores[:, 0], second)[0, 1]) > 0.9
    model = sm.fit(twice)
    assert len(model.ids) == 40 and model.variance_share[:3].sum() > 0.99


def test_the_two_doctors_make_one_specimen_an_image(shared):
    dataset = sm.Dataset.read(shared / "data" / "cephalograms" / "two_observers.csv")
    assert len(dataset.shapes) * 2 == len(dataset.annotations)
    assert len(sm.fit(dataset).ids) == len(dataset.shapes)


@pytest.mark.parametrize("column", ["Observer", "OBSERVER", "Rater", "observer ID"])
def test_the_observer_column_marks_repeats_however_it_is_spelt(column):
    twice = annotated(bones(12), "AB")
    renamed = twice.replace(covariates={column: twice.covariates["observer"]})
    kept = sm.Dataset.of(renamed, average_repeats=False)
    folds = sm.leave_one_out(kept).folds
    assert folds[:12].tolist() == folds[12:].tolist()
    assert_allclose(sm.leave_one_out(renamed).errors, sm.leave_one_out(twice).errors)


def test_a_refusal_points_at_the_annotation_and_not_at_its_average():
    twice = annotated(bones(8), "AB")
    points = twice.points.copy()
    points[11, :, 0] *= -1
    with pytest.raises(sm.MirroredError) as refusal:
        sm.fit(twice.replace(points=points))
    assert refusal.value.indices == (11,)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("pca", {"order": "nope"}),
        ("qmaf", {"cyclic": True}),
        ("rmaf", {"noise": "repeats"}),
        ("pca", {"mode": 1}),
    ],
)
def test_an_option_that_does_not_apply_is_refused(method, options):
    with pytest.raises(sm.InputError, match=next(iter(options))):
        sm.fit(bones(8), method, **options)


def test_a_study_is_read_with_the_scheme_that_is_given(study, fill, tmp_path):
    fill(study, [0, 1])
    assert sm.read(study.folder, scheme=sm.Scheme(("foot", "top"))).points[0].tolist() == [[50, 70], [50, 10]]
    with pytest.raises(sm.InputError, match=r"nowhere\.tps"):
        sm.read(study.folder, scheme=tmp_path / "nowhere.tps")
    with pytest.raises(sm.InputError, match="y_up"):
        sm.read(study.folder, y_up=True)


def test_a_second_observers_click_takes_nothing_from_the_first(study, fill):
    fill(study, [0, 1])
    study.place(2, 0, (5, 5))
    alone = sm.read(study.folder)
    sm.Study.open(study.folder, "B").place(0, 0, (6, 6))
    assert alone.ids == ("a", "b", "c")
    assert_allclose(sm.read(study.folder).points[:3], alone.points)
    dataset = sm.Dataset.read(study.folder)
    assert dataset.shapes.ids == ("a", "b")
    assert dataset.left_out == {"a (observer B)": "unfinished", "c": "unfinished", "d": "not started"}


@pytest.mark.parametrize("other", [{}, {"PixelSpacing": [0.5, 0.5]}])
def test_a_pixel_aspect_alone_gives_the_true_shape_in_any_company(tmp_path, other):
    dicom(tmp_path / "a.dcm", PixelAspectRatio=[2, 1])
    dicom(tmp_path / "b.dcm", pixels=np.eye(24, 32, dtype=np.uint16), **other)
    study = sm.Study.create(tmp_path, sm.Scheme.numbered(3))
    for image, height in enumerate([3, 6]):
        for point, position in enumerate([(0, 0), (8, 0), (0, height)]):
            study.place(image, point, position)
    sm.write(study.landmarks(), tmp_path / "out.csv")
    for shapes in (study.landmarks(), sm.read(tmp_path), sm.read(tmp_path / "out.csv")):
        assert sm.align(shapes).distances == pytest.approx([0, 0], abs=1e-7)


@pytest.mark.parametrize("name", ["a.csv", "a.tps", "a.pts", "a.mrk.json"])
def test_origins_and_aspects_survive_a_file(tmp_path, name):
    flags = np.random.default_rng(0).random((3, 4, 16)) < 0.4
    shapes = bones(4).replace(accepted=flags[0], estimated=flags[1], slid=flags[2], aspects=[1, 2, 1, 0.5])
    back = sm.read(sm.write(shapes, tmp_path / name))
    for field in ("accepted", "estimated", "slid", "aspects"):
        assert_allclose(getattr(back, field), getattr(shapes, field))
