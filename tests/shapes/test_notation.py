import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_shapemodel as sm
from napari_shapemodel.shapes.notation import describe_contours, parse_contours, parse_points

SCHEME = sm.Scheme((*"123456789", "Nasion tip"))


@given(st.permutations(range(10)), st.integers(3, 8), st.booleans())
def test_contours_survive_being_written_and_read(order, split, closed):
    contours = [sm.Contour(order[:split], closed), sm.Contour(order[split:])]
    assert parse_contours(describe_contours(SCHEME.with_contours(contours)), SCHEME) == contours


@given(
    st.lists(st.sampled_from([*"019²٣-–,; ", "open", "closed", "..", "9" * 5000]), max_size=9).map("".join)
)
def test_any_text_gives_contours_or_a_refusal(text):
    try:
        contours = parse_contours(text, SCHEME)
    except sm.InputError as error:
        assert str(error).endswith(".")
    else:
        assert all(0 <= point < 10 for contour in contours for point in contour.points)


@pytest.mark.parametrize("text", ["1-3,10", " 1 – 3 , nasion TIP", "1 2 3 10", "1:3, 10,"])
def test_points_as_people_type_them(text):
    assert parse_points(text, SCHEME) == [0, 1, 2, 9]
