import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import anatomy

import napari_shapemodel as sm
from napari_shapemodel.io import samples
from napari_shapemodel.measurements import (
    constructions,
    evaluate,
    match_template,
    save_template,
    template,
    template_names,
    with_template,
)
from napari_shapemodel.shapes.optional import without_optional
from napari_shapemodel.workflow.measuring import measure

PLANTED = {"hip": anatomy.hip, "long leg": lambda: anatomy.leg(91, 84, 2), "spine": anatomy.spine}
CEPHALOGRAM = template("cephalogram")


def drawn(name, count=6, jitter=0.3):
    """Noisy copies in mm."""
    points = PLANTED[name]() if name in PLANTED else np.array(template(name).diagram)
    noisy = points + np.random.default_rng(0).normal(0, jitter, (count, *points.shape))
    return sm.Landmarks(noisy, template(name), scales=np.ones(count))


def posed(points, degrees=70):
    return (points.copy().view(complex) * anatomy.polar(1, degrees) + 300 + 90j).view(float)


@pytest.mark.parametrize("name", template_names())
def test_a_template_is_whole_and_survives_saving(name, tmp_path):
    scheme = template(name)
    assert all(scheme.definitions) and None not in scheme.diagram
    assert all(each.description for each in scheme.measurements) and len(scheme.neighbours)
    assert measure(drawn(name)).notna().all(axis=None) and all(constructions(drawn(name), 0).values())
    save_template(scheme, tmp_path / "mine.json")
    assert template(tmp_path / "mine.json") == scheme == template(name.upper().replace(" ", "_"))


@pytest.mark.parametrize("name", template_names())
def test_values_do_not_depend_on_side_pixels_calibration_or_pose(name):
    shapes = drawn(name)
    wanted, points, count = measure(shapes), shapes.points, len(shapes)
    for changed in (
        shapes.replace(points=points * [-1, 1] + 50, mirrored=[True] * count),
        shapes.replace(points=points / [0.2, 0.3], scales=[[0.2, 0.3]] * count),
        shapes.replace(points=points / 0.143, scales=[0.143] * count),
        shapes.replace(points=points * [1, -1], frame=sm.Frame(y_up=True)),
        shapes.replace(points=points / [1, 1.5], scales=None, aspects=[1.5] * count),
    ):
        np.testing.assert_allclose(measure(changed), wanted, atol=1e-6)
    by_axes = {
        "spine": ["coronal_offset"],
        "hip": ["centre_edge_angle", "acetabular_index", "extrusion_index"],
    }
    turned = measure(shapes.replace(points=posed(points)))
    assert list(wanted.columns[(turned - wanted).abs().max() > 1e-6]) == by_axes.get(name, [])
    # Even a side that nobody has marked gives the right signs.
    unmarked = measure(shapes.replace(points=points * [-1, 1]))
    assert set(wanted.columns[(unmarked - wanted).abs().max() > 1e-6]) <= {"coronal_offset"}


@pytest.mark.parametrize("degrees", [0, 7, 140])
def test_pelvic_angles_refer_to_both_teardrops(degrees):
    right, left = (
        anatomy.hip(centre_edge=22, index=13),
        anatomy.hip(centre_edge=-5, index=30) * [-1, 1] + [180, 0],
    )
    points = posed(np.array([right, left]), degrees)
    pelvis = sm.Landmarks(points, template("hip"), mirrored=[False, True], images=["film.png"] * 2)
    result = evaluate(pelvis, ["centre_edge_angle", "acetabular_index", "extrusion_index", "joint_space"])
    uncovered = 50 - 50 * 29 / 25 * np.sin(np.radians([22, -5]))
    np.testing.assert_allclose(result.values, np.c_[[22, -5], [13, 30], uncovered, [4, 4]], atol=0.02)
    assert not result.notes.any() and "image's axes" in evaluate(pelvis.select([0])).notes[0, 1]


def test_cephalogram_values_agree_with_r(shared):
    shapes = with_template(sm.read(shared / "data/cephalograms/two_observers.csv"), "cephalogram")
    table = measure(shapes.replace(scales=np.full(len(shapes), 0.2)))
    table.index = pd.MultiIndex.from_arrays([shapes.ids, shapes.identity.observers])
    path = shared / "reference/cephalogram_measurements/measurements.csv"
    wanted = pd.read_csv(path, dtype={"specimen": str}).set_index(["specimen", "observer"])
    found = table.loc[wanted.index, [name.removesuffix("_mm") for name in wanted]]
    assert len(found) == 600 and np.abs(found.to_numpy() - wanted.to_numpy()).max() < 1e-9


def test_the_indicators_are_the_sums_by_which_they_are_defined():
    shapes = drawn("cephalogram", 20, jitter=2)
    point = dict(zip(CEPHALOGRAM.names, shapes.points.view(complex)[..., 0].T, strict=True))

    def clockwise(start, end):
        return np.angle(point[end] - point[start], deg=True)

    facial = 180 - (clockwise("N", "Pog") - clockwise("Po", "Or"))
    ab_plane, palatal = (
        clockwise("N", "Pog") - clockwise("A", "B"),
        clockwise("PNS", "ANS") - clockwise("Po", "Or"),
    )
    np.testing.assert_allclose(measure(shapes)["APDI"], facial + ab_plane + palatal)
    np.testing.assert_allclose(measure(shapes)["ODI"], clockwise("A", "B") - clockwise("Go", "Me") + palatal)


def test_optional_points_are_left_out_of_a_model():
    shapes = drawn("cephalogram")
    shapes = shapes.replace(points=np.where(CEPHALOGRAM.required[:, None], shapes.points, np.nan))
    assert list(measure(shapes).columns[measure(shapes).isna().any()]) == [
        "Wits",
        "U1_SN",
        "IMPA",
        "interincisal_angle",
    ]
    assert sm.fit(without_optional(shapes)).scheme.n_points == 19


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer version"),
        ({"measurements": [{"name": "m", "expression": "exec('1')"}]}, "no function"),
        ({"diagram": "ab"}, "mine.json"),
    ],
)
def test_a_faulty_template_is_refused(change, message, tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps(CEPHALOGRAM.to_dict() | change))
    with pytest.raises(sm.InputError, match=message):
        template(tmp_path / "mine.json")
    with pytest.raises(sm.InputError, match="choose one of 'cephalogram'"):
        template("skull")


@pytest.mark.parametrize("name", template_names())
def test_numbered_points_match_in_order_in_any_pose_and_on_either_side(name):
    shapes = drawn(name)
    points = posed(shapes.points) * np.array([[1, 1], [-1, 1]] * 3)[:, None]
    laid = with_template(sm.Landmarks(points), name)
    assert laid.scheme == shapes.scheme and (laid.points == points).all()


def test_the_samples_follow_their_templates():
    assert with_template(samples.pelvis(), "hip").scheme == template("hip")
    widths = measure(with_template(samples.hands(), "metacarpal"))
    assert widths["length"].between(55, 80).all() and (widths["midshaft_width"] < widths["head_width"]).all()


def test_aliases_match_and_other_points_are_kept():
    names = ("Pog'", "Point_A", "basion", "NASION", "pg", "Sella", "Go")
    own = sm.Scheme(names, measurements=("base = angle(NASION, Sella, basion)",), definitions=("", "", "Ba"))
    shapes = sm.Landmarks(np.random.default_rng(0).normal(size=(2, 7, 2)), own)
    matches = {"S": "Sella", "N": "NASION", "A": "Point_A", "Pog": "pg", "soft_Pog": "Pog'"}
    assert match_template(shapes, CEPHALOGRAM).matches == matches | {"Go": "Go"}
    laid = with_template(shapes, CEPHALOGRAM, matches)
    assert laid.scheme.names == (*matches, "basion", "Go (own)") and laid.scheme.definitions[5] == "Ba"
    assert (laid.points == shapes.points[:, [5, 3, 1, 4, 0, 2, 6]]).all()
    assert list(measure(laid)) == ["SNA", "S_N", "base"] and measure(laid)["base"].equals(
        measure(shapes)["base"]
    )
    with pytest.raises(sm.InputError, match="matched twice"):
        with_template(shapes, CEPHALOGRAM, {"S": "Sella", "N": "Sella"})


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_real_points_are_matched_by_shape_and_never_wrongly_without_asking(shared, seed):
    order = np.random.default_rng(seed).permutation(19)
    points = sm.read(shared / "data/cephalograms/landmarks.csv").points[:, order]
    matching = match_template(shapes := sm.Landmarks(posed(points, 100 * seed)), CEPHALOGRAM)
    right = {CEPHALOGRAM.names[old]: str(new + 1) for new, old in enumerate(order)}
    assert (matching.how, matching.matches) == ("shape", right) and "S" not in matching.unsure
    with pytest.raises(sm.InputError, match="only guesses"):
        with_template(shapes, CEPHALOGRAM)


def test_two_swapped_points_and_other_anatomy_do_not_pass_as_in_order():
    swapped = drawn("cephalogram").points[:, [*range(16), 17, 16, 18]]
    assert match_template(sm.Landmarks(swapped), CEPHALOGRAM).matches["ANS"] == "17"
    ring = anatomy.as_points(anatomy.polar(1, np.arange(19) * 19))
    with pytest.raises(sm.InputError, match="template"):
        with_template(sm.Landmarks([ring]), CEPHALOGRAM)


def test_a_template_works_out_its_derived_points():
    mine = sm.Scheme(("a", "mid", "b"), derivations=(sm.Derivation(1, (0, 2)),))
    laid = with_template(sm.Landmarks([[[0, 0], [4, 2]]]), replace(mine, measurements=("distance(a, mid)",)))
    assert laid.points.tolist() == [[[0, 0], [2, 1], [4, 2]]]


def test_a_template_saved_from_shapes_has_their_diagram_and_matches_others_by_it(tmp_path):
    shapes = drawn("long leg")
    own = shapes.replace(points=shapes.points * [1, -1], frame=sm.Frame(y_up=True), scheme=shapes.scheme.bare)
    save_template(own, tmp_path / "mine.json")
    diagram = np.array(template(tmp_path / "mine.json").diagram)
    assert np.corrcoef(diagram[:, 1], shapes.points[0, :, 1])[0, 1] > 0.999
    matching = match_template(sm.Landmarks(posed(shapes.points)[:, ::-1]), tmp_path / "mine.json")
    assert list(matching.matches.values()) == [str(number) for number in range(12, 0, -1)]
