import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_shapemodel.shapes.names import match_names, match_points

NAMES = st.lists(st.text("aAb0 1./", min_size=1, max_size=6), max_size=6, unique=True)


@pytest.mark.parametrize(
    ("names", "known", "expected"),
    [
        (["P01"], ["p01.JPG"], [[0]]),
        (["7"], ["007", "70"], [[0]]),
        (["year5/P02"], ["baseline/P02"], [[]]),
        (["P02"], ["year5/P02", "baseline/P02"], [[0, 1]]),
        (["a/P02", "b/P02"], ["P02"], [[], []]),
        (["P01.left"], ["P01.right"], [[]]),
    ],
)
def test_a_loose_match_is_made_only_where_it_is_sure(names, known, expected):
    assert match_names(names, known) == expected


@given(NAMES, st.randoms())
def test_every_name_finds_itself_whatever_the_order(names, random):
    known = random.sample(names, len(names))
    assert [known[at] for at in match_points(names, known)] == names
    assert all(
        found in ([], [known.index(name)])
        for name, found in zip(names, match_names(names, known), strict=True)
    )


@given(NAMES, NAMES)
def test_no_point_is_taken_twice(wanted, offered):
    found = [at for at in match_points(wanted, offered) if at is not None]
    assert len(found) == len(set(found))
