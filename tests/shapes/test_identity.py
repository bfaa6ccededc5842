import numpy as np
import pytest
from helpers.bones import bones

import napari_shapemodel as sm

ROWS = {"ids": "abcd"}


@pytest.mark.parametrize(
    ("facts", "subjects"),
    [
        ({}, [0, 1, 2, 3]),
        ({"covariates": {"Patient ID": [7, 7, 8, 9]}}, [0, 0, 1, 2]),
        ({"covariates": {"subject": ["x", "", "", "x"]}}, [0, 1, 2, 0]),
        ({"images": ["1.png", "2.png", "1.png", None]}, [0, 1, 0, 2]),
        ({"images": ["1.png"] * 4}, [0, 1, 2, 3]),
        ({"ids": "abab", "covariates": {"Rater": list("AABB")}}, [0, 1, 0, 1]),
        ({"ids": "abab"}, [0, 1, 2, 3]),
    ],
)
def test_whose_each_shape_is(facts, subjects):
    assert bones(4).replace(**ROWS | facts).identity.subjects().tolist() == subjects


def test_visits_under_one_id_are_not_repeats():
    columns = {"observer": list("AABB"), "visit": [1, 2, 1, 2]}
    identity = bones(4).replace(ids="aaaa", covariates=columns).identity
    assert (identity.structures.tolist(), identity.subjects().tolist()) == ([0, 1, 0, 1], [0] * 4)


@pytest.mark.parametrize(
    "name", ["patient_no", "MRN", "eid", "Pat. Nr", "Subject code", "ID_patient", "USUBJID"]
)
def test_usual_names_of_the_subject_column(name):
    identity = bones(4).replace(covariates={name: [7, 7, 8, 9]}).identity
    assert (identity.subjects().tolist(), identity.subjects("None").tolist()) == ([0, 0, 1, 2], [0, 1, 2, 3])


UNEVEN = np.repeat(np.arange(30), [1, 2, 3] * 10)


@pytest.mark.parametrize(
    ("name", "values", "asked"),
    [
        ("who", [f"AB{number}" for number in UNEVEN], True),
        ("who", UNEVEN + 1, True),
        ("who", UNEVEN * 37 + 9_000_000, True),
        ("StudyNo", UNEVEN * 3 + 100, True),
        ("who", np.repeat(np.arange(30) * 3 + 100, 2), True),
        ("who", np.arange(60), False),
        ("age", np.repeat(np.arange(30) + 50, 2), False),
        ("PT", UNEVEN + 5, False),
        ("weight", UNEVEN + 60, False),
        ("taken", [f"2020-01-{number + 1:02}" for number in UNEVEN], False),
        ("site_no", np.arange(60) % 3, False),
    ],
)
def test_which_columns_look_as_if_they_name_subjects(name, values, asked):
    assert bones(60).replace(covariates={name: values}).identity.possible_subject_columns == [name] * asked


def test_a_side_typed_in_full_width_letters_finds_its_structure(tmp_path):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "right")
    (tmp_path / "a.csv").write_text(f"id,side,grade\na,{wide},3\na,left,1\n", encoding="utf-8")
    hips = bones(2).replace(ids=["a right", "a left"], covariates={"structure": ["right", "left"]})
    assert sm.with_covariates(hips, tmp_path / "a.csv").covariates["grade"].tolist() == [3, 1]
