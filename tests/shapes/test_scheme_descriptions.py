import json
from dataclasses import replace

import numpy as np
import pytest

import napari_shapemodel as sm
from napari_shapemodel.base.errors import InputError
from napari_shapemodel.shapes.scheme import Derivation, Measurement, Scheme

SCHEME = Scheme(
    ("S", "N", "A", "3"),
    definitions=("Sella = the fossa's centre", "Nasión", "", "third"),
    diagram=((0, 0), (5, -1), (5, 4), None),
    optional=(3,),
    measurements=(
        Measurement("SNA", "angle(S, n, 'A')", "Jaw"),
        Measurement("A", "3 * distance(A, 3)"),
        Measurement("half", "A / 2"),
    ),
)


def test_descriptions_survive_json_and_count_in_equality():
    assert Scheme.from_dict(json.loads(json.dumps(SCHEME.to_dict()))) == SCHEME
    assert SCHEME != SCHEME.bare == Scheme(SCHEME.names, optional=(3,))


def test_renaming_rewrites_points_and_neither_numbers_nor_measurements():
    renamed = SCHEME.with_name(2, "point é").with_name(3, "B").with_names(["N", "S", "point é", "B"])
    assert [each.expression for each in renamed.measurements] == [
        'angle(N, S, "point é")',
        '3 * distance("point é", B)',
        "A / 2",
    ]


def test_a_measurement_goes_with_its_points():
    kept = SCHEME.select([2, 1, 0])
    assert [each.name for each in kept.measurements] == ["SNA"]
    assert (kept.definitions[1], kept.diagram[0], kept.optional) == ("Nasión", (5, 4), ())
    assert SCHEME.select([3, 0]).optional == (0,)


def test_added_points_are_blank_and_follow_optional_parents():
    grown = replace(SCHEME, names=(*SCHEME.names, "mid"), kinds=(), derivations=(Derivation(4, (0, 3)),))
    assert (grown.definitions[4], grown.diagram[4]) == ("", None)
    assert grown.required.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize(
    "change",
    [
        {"optional": (4,)},
        {"diagram": ((0, np.nan),)},
        {"definitions": ("a",) * 5},
        {"measurements": ("a = 1", "a = 2")},
    ],
)
def test_unusable_descriptions_are_refused(change):
    with pytest.raises(InputError):
        replace(SCHEME, **change)


@pytest.mark.parametrize("name", ["a.tps", "a.csv", "a.tsv"])
def test_descriptions_travel_with_files_and_models(tmp_path, name):
    shapes = sm.Landmarks(np.random.default_rng(0).normal((*SCHEME.diagram[:3], (0, 6)), 0.1, (5, 4, 2)))
    shapes = shapes.replace(scheme=replace(SCHEME, optional=()))
    sm.write(shapes, tmp_path / name)
    assert sm.read(tmp_path / name).scheme == shapes.scheme
    sm.fit(shapes).save(tmp_path / "model")
    assert sm.load_model(tmp_path / "model").scheme == shapes.scheme


def test_a_renamed_point_does_not_capture_a_name_in_another_letter_case():
    assert SCHEME.with_name(3, "n").measurements[0].expression == "angle(S, N, 'A')"
