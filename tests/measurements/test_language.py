import contextlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_shapemodel as sm
from napari_shapemodel.measurements import (
    TOOLS,
    clicked,
    constructions,
    evaluate,
    with_measurement,
    without_measurement,
)
from napari_shapemodel.measurements.functions import FUNCTIONS
from napari_shapemodel.shapes.expressions import quoted
from napari_shapemodel.shapes.scheme import Measurement

SCHEME = sm.Scheme(("S", "N", "A", "point é", "or"), (sm.Contour((0, 1, 2, 3), True, "jaw"),))
SHAPES = sm.Landmarks(np.random.default_rng(0).normal(size=(3, 5, 2)), SCHEME, scales=[1, 1, 1])
seeded = settings(derandomize=True, deadline=None, max_examples=200)


@pytest.mark.parametrize(
    "typed",
    [
        "  angle( s,n ,a )\n",
        "Angle('S', \"N\", A)",
        "angle(“S”; “N”; A)",
        "x = angle(S,\n N, A)",
        "(angle(S, N, A))",
    ],
)
def test_ways_of_typing_one_angle(typed):
    assert (evaluate(SHAPES, [typed]).values == evaluate(SHAPES, "angle(S, N, A)").values).all()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("angle(S, N, AA)", r"character 13 of the measurement 'm', angle\(S, N, ▸AA\).*did you mean A"),
        ("angle('point é', N, Q)", "N, ▸Q"),
        ("angel(S, N, A)", "▸angel.*did you mean angle"),
        ("angle(S, N, A", "angle▸.*never closed"),
        ("angle(S, N, A))", r"A\)▸\).*closes nothing"),
        ("angle(S, N, 'A)", "▸'A.*quote"),
        ("angle(S N, A)", "commas"),
        ("angle(S, N)", r"write angle\(point, point, point\) or angle\(line, line\)"),
        ("angle(S, N, A) + distance(S, N)", r"\+ ▸distance.*mm and what comes before has °"),
        ("2,5 * distance(S, N)", "decimals with a point"),
        ("line(S, N)", "a line, not a number"),
        ("S - N", "a point, not a number"),
        ("m + 1", "no earlier measurement"),
        ("length(stretch(S, 'or'))", "no contour runs"),
        ("cobb(line(S, N), line(S, A), line(N, A))", "each vertebra"),
        ("", "nothing to measure"),
        ("-" * 4000 + "1", "nested"),
        ("(" * 2000 + "1" + ")" * 2000, "nested"),
        ("1+" * 2000 + "1", "nested"),
        ("1" * 10**6, "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_pointed_at(typed, message):
    with pytest.raises(sm.InputError, match=message) as refusal:
        evaluate(SHAPES, [f"m = {typed}"])
    assert len(str(refusal.value)) < 400


@pytest.mark.parametrize(
    "code",
    [
        "open({path!r}, 'w')",
        "__import__('os').mkdir({path!r})",
        "S.real",
        "(lambda: 1)()",
        "9**9**9",
        "[1][0]",
        "True",
        "1j",
        "angle(*S)",
        "f'{{1}}'",
    ],
)
def test_a_scheme_cannot_run_code_or_stop_other_work(code, tmp_path):
    faulty = Measurement("m", code.format(path=str(tmp_path / "made")))
    shapes = SHAPES.replace(scheme=replace(SCHEME, measurements=(faulty, "d = distance(S, N)")))
    result = evaluate(shapes)
    assert np.isnan(result.values[:, 0]).all() and "▸" in result.reasons[0, 0]
    assert np.isfinite(result.values[:, 1]).all() and not list(tmp_path.iterdir())


def test_measurements_that_double_each_other_take_linear_time():
    chain = ["m0 = distance(S, N)", *(f"m{n + 1} = (m{n} + m{n}) / 2" for n in range(900))]
    shapes = SHAPES.replace(scheme=replace(SCHEME, measurements=chain))
    assert (evaluate(shapes, "m900").values == evaluate(shapes, "m0").values).all()


def test_long_blanks_and_many_long_expressions_are_refused():
    with pytest.raises(sm.InputError, match="no earlier measurement"):
        evaluate(SHAPES, " " * 2400 + "x" + " " * 2400)
    with pytest.raises(sm.InputError, match="characters in all"):
        evaluate(SHAPES, [f"m{n} = max({'1, ' * 1000})" for n in range(100)])


def test_units_follow_from_the_expression():
    typed = [
        "d = distance(S, N)",
        "a = 90 - angle(S, N, A)",
        "area(jaw)",
        "100 * d / d",
        "a / d",
        "d * d",
        "1 / d",
    ]
    assert evaluate(SHAPES, typed).units == ("mm", "°", "mm²", "", "°/mm", "mm²", "1/mm")
    assert evaluate(SHAPES.replace(scales=None, frame=sm.Frame(unit="px")), typed[0]).units == ("px",)


WORDS = [*FUNCTIONS, "other", "stretch", "alpha", "abs", "min"]
TREES = st.recursive(
    st.sampled_from(["S", "N", "A", "'point é'", "jaw", "horizontal", "1", "0", "line(S, N)", "circle(jaw)"]),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(sorted(WORDS)), st.lists(inner, max_size=4).map(", ".join))
        | st.builds("{} {} {}".format, inner, st.sampled_from("+-*/"), inner)
    ),
    max_leaves=8,
)


@seeded
@given(st.text(max_size=30) | st.text("SNA()'\", .+-*/=\\\n#01eé", max_size=20) | TREES)
def test_any_text_is_measured_or_refused(text):
    with contextlib.suppress(sm.InputError):
        shapes = SHAPES.replace(scheme=with_measurement(SCHEME, Measurement("m", text)))
        result = evaluate(shapes, covariances=np.tile(np.eye(2), (5, 1, 1)))
        assert ((result.reasons != "") == np.isnan(result.values)).all()
        assert not (result.errors < 0).any()
        assert all(np.isfinite(line).all() for line in constructions(shapes, 1, "m"))


@seeded
@given(st.text(min_size=1, max_size=8).filter(lambda name: name not in SCHEME.names))
def test_any_name_can_be_quoted_and_renamed_to(name):
    scheme = with_measurement(SCHEME, "m = angle(S, N, 'point é')").with_name(1, name)
    assert quoted(name) in scheme.measurements[0].expression
    wanted = evaluate(SHAPES, "angle(S, N, 'point é')").values
    assert (evaluate(SHAPES.replace(scheme=scheme)).values == wanted).all()


@pytest.mark.parametrize("kind", TOOLS)
def test_clicked_points_make_a_measurement(kind):
    names = SCHEME.names[::-1][: len(TOOLS[kind].prompts)]
    assert (evaluate(SHAPES, clicked(kind, names)).values > 0).all()
    for wrong in (names[1:], (names[1], *names[1:])):
        with pytest.raises(sm.InputError, match="click"):
            clicked(kind, wrong)


def test_a_measurement_that_others_need_stays_usable():
    scheme = with_measurement(with_measurement(SCHEME, "d = distance(S, N)"), "more = d + distance(S, A)")
    assert evaluate(SHAPES.replace(scheme=scheme), ["more", "d"]).names == ("more", "d")
    with pytest.raises(sm.InputError, match="part of 'more'"):
        without_measurement(scheme, "d")
    with pytest.raises(sm.InputError, match="like with like"):
        with_measurement(scheme, "d = angle(S, N, A)")
    assert with_measurement(scheme, "d = distance(N, A)").measurements[0].expression == "distance(N, A)"
    assert without_measurement(without_measurement(scheme, "more"), "d") == SCHEME
