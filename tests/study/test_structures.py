"""Several structures on an image, and the decisions that a study keeps."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import napari_shapemodel as sm
from napari_shapemodel.study import guide
from napari_shapemodel.workflow.study_document import StudyDocument

SCHEME = sm.Scheme(("top", "left", "right", "foot"))
RIGHT = np.array([(20, 10), (5, 30), (30, 25), (18, 70)], dtype=float)
LEFT = (99, 0) + RIGHT * (-1, 1)


def annotate(study, image, structure, points):
    for index, position in enumerate(points):
        study.place(image, index, position, structure=structure)


@pytest.fixture
def hips(folder):
    """Both sides of the first two images are finished."""
    study = sm.Study.create(folder, SCHEME, "A", structures=["right", "left"])
    for image in (0, 1):
        annotate(study, image, "right", RIGHT + image)
        annotate(study, image, "Left", LEFT + image)
    return study


def test_each_structure_is_a_shape_and_left_ones_are_mirrored(hips):
    hips.calibrate(hips.images, 0.5)
    shapes = sm.read(hips.folder)
    assert shapes.ids == ("a right", "a left", "b right", "b left")
    assert shapes.covariates["structure"].tolist() == ["right", "left"] * 2
    assert (shapes.mirrored.tolist(), shapes.images[0]) == ([False, True] * 2, shapes.images[1])
    assert shapes.identity.subjects().tolist() == [0, 0, 1, 1]
    assert_allclose(sm.align(shapes).distances, 0, atol=1e-7)
    assert shapes.calibrated.all()
    assert hips.locate(shapes) == list(hips.parts[:4])
    assert [hips.is_done(image) for image in range(4)] == [True, True, False, False]


def test_an_edit_names_its_structure_and_leaves_the_other_alone(hips):
    hips.skip(0, "top", "left")
    hips.propose(2, LEFT, structure=1)
    assert hips.annotation(0, "right").states[0] == "placed"
    assert (hips.annotation(2, "right").states[0], hips.annotation(2, "left").states[0]) == (
        "empty",
        "proposed",
    )
    edit = hips.undo()
    assert (edit.images, edit.structures) == ([0], ["left"])
    for structure in (None, "middle", 2):
        with pytest.raises(sm.InputError, match="one of 'right', 'left'"):
            hips.place(0, 0, (1, 1), structure)
    with pytest.raises(sm.InputError, match="twice"):
        hips.set_structures(["left", "Left"])


def test_earlier_work_goes_to_the_structure_of_its_side(study):
    annotate(study, 0, None, RIGHT)
    annotate(study, 1, None, LEFT)
    study.set_side(1, "left")
    stale = sm.Study.open(study.folder, "A")
    study.set_structures(["left", "right"])
    annotate(stale, 2, None, RIGHT)
    annotate(study, 0, "left", LEFT)
    assert sm.read(study.folder).ids == ("a left", "a right", "b left", "c right")
    assert sm.read(study.folder).mirrored.tolist() == [True, False, True, False]
    study.set_structures(["right"])
    assert "add the structure 'left'" in " ".join(study.problems)
    study.undo()
    assert (len(sm.read(study.folder)), study.problems) == (4, [])


def test_teeth_take_the_images_side_which_may_be_unknown(folder):
    study = sm.Study.create(folder, SCHEME, structures=["36", "37"])
    assert (study.side(0), study.side(0, "36"), study.known_side(0, "36")) == ("unknown", "unknown", None)
    study.set_side(0, "left")
    study.set_side(0, "right", "37")
    assert study.landmarks().mirrored[:3].tolist() == [True, False, False]


def test_a_flipped_image_is_not_mirrored_twice(tmp_path, add_dicom):
    add_dicom(tmp_path / "a", 0, ImageLaterality="L")
    add_dicom(tmp_path / "b", 1, ImageLaterality="L", FieldOfViewHorizontalFlip="YES")
    study = sm.Study.create(tmp_path, SCHEME)
    assert ([study.side(0), study.side(1)], study.landmarks().mirrored.tolist()) == (
        ["left"] * 2,
        [True, False],
    )
    study.apply(study.landmarks().mirror([1]))
    assert (study.side(1), study.mirrored(1)) == ("right", True)


@pytest.mark.parametrize("structures", [[], ["right", "left"]])
def test_sides_on_flipped_images_survive_export_and_import(tmp_path, add_dicom, structures):
    for home in ("first", "second"):
        for number in range(4):
            add_dicom(tmp_path / home / f"P{number}", number, PatientOrientation=["LR"[number // 2], "F"])
    first, sides = sm.Study.create(tmp_path / "first", SCHEME), ["right", "left"] * 2
    for number, side in enumerate(sides):
        annotate(first, number, None, RIGHT)
        first.set_side(number, side)
    sm.write(first.started(), tmp_path / "points.csv")
    second = sm.Study.create(tmp_path / "second", SCHEME, structures=structures)
    second.import_landmarks(sm.read(tmp_path / "points.csv"))
    shapes = second.started()
    assert shapes.mirrored.tolist() == [False, True, True, False]
    assert list(shapes.covariates.get("structure", sides)) == sides


def test_a_file_of_both_sides_is_not_mirrored_twice_on_flipped_images(tmp_path, add_dicom):
    lines = ["image,side,x1,y1,x2,y2,x3,y3,x4,y4"]
    for name, rows, looks in [("a.dcm", "L", (RIGHT, LEFT)), ("b.dcm", "R", (LEFT, RIGHT))]:
        add_dicom(tmp_path / name, ord(rows), PatientOrientation=[rows, "F"])
        for side, points in zip(("right", "left"), looks, strict=True):
            lines.append(",".join([name, side, *map(str, points.ravel())]))
    (tmp_path / "points.csv").write_text("\n".join(lines))
    assert sm.read(tmp_path / "points.csv").mirrored.tolist() == [False, True, True, False]


def test_an_images_path_keeps_its_folders_without_an_extension(tmp_path, add_dicom):
    for seed, name in enumerate(["visit1/P01", "visit1/P02"]):
        add_dicom(tmp_path / "study" / name, seed)
    rows = "".join(f"{name},20,10,5,30,30,25,18,70\n" for name in ("visit2/P01", "visit1/P02"))
    (tmp_path / "points.csv").write_text("image,x1,y1,x2,y2,x3,y3,x4,y4\n" + rows)
    study = sm.Study.create(tmp_path / "study", SCHEME)
    assert len(study.import_landmarks(sm.read(tmp_path / "points.csv"))) == 1
    assert study.started().ids == ("visit1/P02",)


def test_a_converted_copy_of_a_flipped_image_is_flipped_too(tmp_path, add_dicom):
    add_dicom(tmp_path / "a", 0, ImageLaterality="L", PatientOrientation=["R", "F"], PixelAspectRatio=[2, 1])
    annotate(sm.Study.create(tmp_path, SCHEME), 0, None, RIGHT)
    before = sm.read(tmp_path).corrected()
    Image.fromarray(sm.read_radiograph(tmp_path / "a").pixels).save(tmp_path / "a.png")
    (tmp_path / "a").unlink()
    study = sm.Study.open(tmp_path)
    study.reattach(*study.missing, "a")
    for shapes in (study.started(), sm.read(tmp_path)):
        assert_allclose(shapes.corrected(), before)
    study.undo()
    assert not study.mirrored("a")


def test_covariates_go_by_image_or_by_structure(hips, tmp_path):
    (tmp_path / "images.csv").write_text("image,age\na.png,50\nb.png,60\n")
    (tmp_path / "hips.csv").write_text("image,side,grade\na,R,1\na,L,3\nb,L,2\n")
    for name in ("images.csv", "hips.csv"):
        hips.attach_covariates(tmp_path / name)
    columns = sm.read(hips.folder).covariates
    assert columns["age"].tolist() == [50, 50, 60, 60]
    assert_array_equal(columns["grade"], [1, 3, np.nan, 2])


@pytest.mark.parametrize("name", ["out.csv", "out.tps"])
@pytest.mark.parametrize("structures", [["left", "right"], []])
def test_an_export_comes_back_on_the_same_structures(hips, tmp_path, name, structures):
    sm.write(sm.read(hips.folder), hips.folder / name)
    other = sm.Study.create(tmp_path / "other", SCHEME, radiographs=hips.folder, structures=structures)
    assert other.import_landmarks(sm.read(hips.folder / name)) == []
    for part in hips.parts:
        assert_allclose(other.annotation(*part).points, hips.annotation(*part).points)


@pytest.mark.parametrize(
    "how",
    [
        {"ids": "cc", "covariates": {"structure": ["L", "R"]}},
        {"ids": ["c_left", "C Right"]},
        {"ids": "cc", "mirrored": [True, False]},
    ],
)
def test_an_import_finds_each_shapes_structure(hips, how):
    shapes = sm.Landmarks([LEFT, RIGHT], **how)
    assert_array_equal(hips.preview(shapes)[2], [*LEFT, *RIGHT])
    hips.import_landmarks(shapes)
    assert_array_equal(hips.started().points[4:], [RIGHT, LEFT])


def test_an_import_does_not_guess_the_structure(hips):
    with pytest.raises(sm.InputError, match="not clear which structure"):
        hips.import_landmarks(sm.Landmarks([LEFT, RIGHT], ids="cc"))


def test_one_side_guides_and_trains_for_the_other(folder):
    study = sm.Study.create(folder, SCHEME, structures=["right", "left"])
    annotate(study, 0, "right", RIGHT)
    guide.consider_as_reference(study, 0)
    assert_allclose(guide.reference_on(sm.Study.open(folder), 0, structure="left"), np.add(LEFT, (1, 0)))
    annotate(study, 0, "left", LEFT[:3])
    assert_allclose(
        guide.completed(guide.shape_prior(guide.training_set(study)), study, 0, "left").points, LEFT
    )
    assert guide.on_image(study, 0, LEFT, "left").ids == ("a left", "a right")


def test_the_document_edits_the_structure_that_is_meant(hips):
    document = StudyDocument(hips)
    document.update()
    assert document.places(document.dataset).tolist() == [0, 0, 1, 1]
    document.move_points(3, {0: (70, 7)}).result()
    document.update()
    shapes = document.dataset.annotations
    document.edit(shapes.replace(points=shapes.points + 1), "Slide").result()
    assert [hips.annotation(1, side).points[0].tolist() for side in (0, 1)] == [[22, 12], [71, 8]]
    assert document.clicks(3)[0].tolist() == [70, 7]


def test_exclusions_and_notes_are_kept_and_counted(hips):
    hips.exclude("a", "rotated", "left")
    hips.mark_absent("c", "right", "prosthesis")
    hips.exclude(["d"], "child")
    hips.set_note("a", "Ask Mrs Smith")
    after = sm.Study.open(hips.folder, "B")
    assert (after.note("a"), after.exclusion("c", "right").absent, after.is_done("d")) == (
        "Ask Mrs Smith",
        True,
        True,
    )
    expected = {
        "a left": "rotated",
        "c right": "prosthesis",
        "c left": "not started",
        "d right": "child",
        "d left": "child",
    }
    assert sm.Dataset.read(hips.folder).left_out == hips.finished().left_out == expected
    for shapes in (sm.read(hips.folder), hips.started(), hips.all_landmarks(), guide.training_set(hips)):
        assert shapes.ids == ("a right", "b right", "b left")
    after.include("a", "left")
    assert len(sm.read(hips.folder)) == 4
    with pytest.raises(sm.InputError, match="needs a reason"):
        hips.exclude("a", " ")


def test_leaving_out_outlasts_closing(hips):
    annotate(sm.Study.open(hips.folder, "B"), 0, "right", RIGHT)
    hips.mark_absent("c", "left")
    document = StudyDocument(sm.Study.open(hips.folder, "A"))
    document.update()
    document.leave_out([0, 3], "outlier").result()
    left_out = sm.Dataset.read(hips.folder).left_out
    assert left_out["a right (observer A)"] == left_out["b left"] == "outlier"
    again = StudyDocument(sm.Study.open(hips.folder, "A"))
    again.bring_back().result()
    assert set(sm.Dataset.read(hips.folder).left_out.values()) == {"not started", "absent"}


def test_a_wrong_calibration_is_replaced_in_one_step(hips):
    hips.calibrate(hips.images, 10)
    hips.calibrate(["a", "c"], 0.1)
    assert [hips.spacing(image)[0] for image in range(4)] == [0.1, 10, 0.1, 10]
    hips.undo()
    assert {sm.Study.open(hips.folder).spacing(image) for image in range(4)} == {(10, 10)}


def test_a_study_starts_from_a_templates_name(folder):
    sm.Study.create(folder, "cephalogram")
    assert sm.Study.open(folder).scheme == sm.template("cephalogram")


def test_a_scheme_is_stored_whole_and_optional_points_may_stay_unplaced(folder):
    scheme = replace(
        SCHEME,
        definitions=("The highest.", "", "", ""),
        diagram=RIGHT,
        optional=(2,),
        measurements=("height = distance(top, foot)",),
    )
    sm.Study.create(folder, scheme).rename_point("top", "apex")
    study = sm.Study.open(folder)
    assert study.scheme == scheme.with_name(0, "apex")
    for index in (0, 1, 3):
        study.place(0, index, RIGHT[index])
    assert study.finished().shapes.ids == sm.Dataset.read(folder).shapes.ids == ("a",)
    offer = guide.completed(guide.shape_prior(guide.training_set(study)), study, 0)
    assert_allclose(offer.points, study.annotation(0).points)
    study.set_scheme(study.protocol.with_point("extra"))
    assert (study.annotation(0).finished, study.scheme.definitions[0]) == (False, "The highest.")
