"""Each function against values that are known from school geometry, or from another algorithm."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import napari_shapemodel as sm
from napari_shapemodel.measurements import constructions, evaluate, with_measurement
from napari_shapemodel.measurements.functions import FUNCTIONS

PLACES = {"O": (0, 0), "X": (4, 0), "Y": (0, 3), "D": (4, 4), "E": (8, 0), "F": (4, 3), "again": (0, 0)}
TURNS = np.exp(2j * np.pi * np.arange(40) / 40)
RING, BAR = 20 + 5 * TURNS, 27 + 1j * np.linspace(-3, 6, 4)
SCHEME = sm.Scheme(
    (*PLACES, *(f"r{n}" for n in range(40)), *(f"b{n}" for n in range(4))),
    (sm.Contour(tuple(range(7, 47)), True, "ring"), sm.Contour(tuple(range(47, 51)), False, "bar")),
)
POINTS = np.vstack([list(PLACES.values()), np.r_[RING, BAR][:, None].view(float)])
SHAPES = sm.Landmarks([POINTS], SCHEME, frame=sm.Frame(y_up=True, unit="mm"))
EXACT = {
    "distance(X, Y)": 5,
    "distance(O, line(X, Y))": 2.4,
    "distance(O, midpoint(X, Y))": 2.5,
    "distance(O, foot(D, line(O, X)))": 4,
    "distance(X, intersection(line(O, D), line(Y, F)))": np.sqrt(10),
    "offset(Y, line(O, X))": 3,
    "offset(Y, line(X, O))": -3,
    "along(Y, line(X, E))": -4,
    "angle(X, O, D)": 45,
    "angle(O, X, E)": 180,
    "angle(line(O, X), line(D, O))": 135,
    "angle(line(O, X), directed(line(D, O), horizontal))": 45,
    "turn(line(O, D), vertical)": 45,
    "turn(line(O, D), horizontal)": -45,
    "turn(line(O, D), horizontal, line(Y, O))": 45,
    "offset(E, perpendicular(line(O, X), D))": -4,
    "offset(O, parallel(line(X, E), D))": -4,
    "distance(D, bisector(line(X, E), line(O, Y)))": 0,
    "offset(O, bisector(line(O, X), line(Y, F)))": -1.5,
    "offset(D, fit_line(E, X, O))": -4,
    "offset(O, fit_line(bar))": 27,
    "radius(circle(O, X, Y))": 2.5,
    "distance(O, center(circle(stretch(r35, r3))))": 20,
    "along(extreme(ring, vertical), vertical)": 5,
    "distance(E, nearest(E, bar))": 19,
    "extent(ring, horizontal)": 10,
    "min_width(ring, bar)": 2,
    "min_width(stretch(r0, r20), stretch(r10, r30))": 0,
    "distance(O, waist(bar, ring))": 26,
    "length(O, X, Y)": 9,
    "length(stretch(b3, b1))": 6,
    "area(O, X, F, Y)": 12,
    "angle(transverse(D), line(O, D))": 45,
    "cobb(line(O, D), line(O, X), line(O, X), line(Y, X))": 45 + np.degrees(np.arctan(0.75)),
    "cobb_upper(horizontal, horizontal, line(O, D), horizontal, horizontal, line(X, Y))": 2,
    "cobb_lower(horizontal, horizontal, line(O, D), horizontal, horizontal, line(X, Y))": 3,
    "max(abs(-distance(O, X)), 2, distance(O, Y)) - min(1, +2) * 3 / 2": 2.5,
}
SMOOTH = {
    "length(ring)": 10 * np.pi,
    "area(ring)": 25 * np.pi,
    "chord(ring, line(Y, F))": 8,
    "length(stretch(r30, r10))": 5 * np.pi,
}


@pytest.mark.parametrize("expression", [*EXACT, *SMOOTH])
def test_value_and_drawing(expression):
    shapes = SHAPES.replace(scheme=with_measurement(SCHEME, f"m = {expression}"))
    wanted = pytest.approx((EXACT | SMOOTH)[expression], abs=1e-9, rel=5e-4 * (expression in SMOOTH))
    assert evaluate(shapes).values[0, 0] == wanted
    lines = constructions(shapes, 0, "m")
    assert lines and all(line.shape[1] == 2 and np.isfinite(line).all() for line in lines)


def test_every_function_is_checked():
    unchecked = {name for name in FUNCTIONS if f"{name}(" not in "".join(EXACT | SMOOTH)}
    assert unchecked == {"centre", "departure"}  # which the hips check


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("angle(X, O, again)", "coincide"),
        ("distance(X, line(O, again))", "coincide"),
        ("distance(O, intersection(line(O, X), line(Y, F)))", "parallel"),
        ("radius(circle(O, X, E))", "on a line"),
        ("radius(circle(O, X, again))", "on a line"),
        ("radius(circle(bar))", "on a line"),
        ("offset(O, fit_line(ring))", "no line"),
        ("offset(O, bisector(line(O, X), line(F, Y)))", "opposite"),
        ("chord(ring, vertical)", "misses"),
        ("distance(O, X) / distance(O, again)", "zero"),
        ("1 / (1 / distance(O, again))", "zero"),
        ("distance(O, other(O))", "other side"),
        ("alpha(circle(ring), O, stretch(r0, r9))", "does not leave"),
    ],
)
@pytest.mark.parametrize("turn", [0, 0.7])
def test_what_has_no_answer_is_empty_and_says_why(expression, reason, turn):
    turned = (POINTS.view(complex) * np.exp(1j * turn * ("vertical" not in expression))).view(float)
    result = evaluate(SHAPES.replace(points=[turned]), [expression, "distance(X, Y)"])
    assert np.isnan(result.values[0, 0]) and reason in result.reasons[0, 0] and result.reasons[0, 1] == ""


def test_each_missing_point_empties_just_what_rests_on_it():
    points = np.tile(POINTS, (len(POINTS), 1, 1))
    points[np.arange(len(POINTS)), np.arange(len(POINTS))] = np.nan
    expressions = [*EXACT, *SMOOTH]
    result = evaluate(sm.Landmarks(points, SCHEME, frame=SHAPES.frame), expressions)
    marked = sm.Landmarks(np.tile(POINTS, (len(POINTS), 1, 1)), SCHEME, estimated=np.eye(len(POINTS)))
    assert (np.isnan(result.values) == evaluate(marked, expressions).unchecked).all()
    for name, row, reasons in zip(SCHEME.names, result.values, result.reasons, strict=True):
        assert set(reasons[np.isnan(row)]) <= {f"the point {name!r} is not placed"}
        assert row[~np.isnan(row)] == pytest.approx(evaluate(SHAPES, expressions).values[0, ~np.isnan(row)])


def test_the_circle_is_the_geometric_fit():
    rng = np.random.default_rng(0)
    arcs = 1e4 + 25 * TURNS[:12, None].view(float) + rng.normal(0, 0.7, (20, 12, 2))
    radii = evaluate(
        sm.Landmarks(arcs, sm.Scheme.outline(12, False)), "radius(circle(stretch(1, 12)))"
    ).values
    for arc, radius in zip(arcs - 1e4, radii[:, 0], strict=True):
        fit = least_squares(
            lambda c, arc=arc: np.hypot(*(arc - c[:2]).T) - c[2], [0, 0, 25], xtol=1e-14, ftol=1e-14
        )
        assert radius == pytest.approx(fit.x[2], abs=1e-5)


def test_distances_and_angles_work_in_space():
    shapes = sm.Landmarks([[[0, 0, 0], [1, 2, 2], [0, 0, 5], [0, 3, 0]]], scales=[2])
    found = evaluate(shapes, ["distance(1, 2)", "angle(3, 1, 4)", "distance(2, line(1, 3))"]).values[0]
    assert found == pytest.approx([6, 90, 2 * np.sqrt(5)])
    with pytest.raises(sm.InputError, match="needs 2D points"):
        evaluate(shapes, "radius(circle(1, 2, 3))")
