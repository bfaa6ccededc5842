import pytest
from helpers.bones import bones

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
