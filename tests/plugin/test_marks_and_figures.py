import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import napari_shapemodel as sm
from napari_shapemodel.figures.modes import modes_figure
from napari_shapemodel.figures.overlay import overlay_figure, save_animation
from napari_shapemodel.figures.scores import score_figure
from napari_shapemodel.figures.style import new_figure, save_figure
from napari_shapemodel.models.deformation import Deformation
from napari_shapemodel.plugin.layers import marks
from napari_shapemodel.shapes.notation import describe_contours, parse_contours, parse_points

SCHEME = sm.Scheme((*"123456789", "Nasion tip"))


def test_an_ellipse_lies_at_two_sd_and_a_rank_one_covariance_gives_a_bar():
    centre, covariance = np.array([[10.0, 20]]), np.array([[[5.0, 2], [2, 1]]])
    offsets = marks.ellipses(centre, covariance, "red").strokes[:, 0] - centre
    assert np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(covariance[0]), offsets) == pytest.approx(4)
    bar = marks.ellipses(centre, np.array([[[0.0, 0], [0, 9]]]), "red").strokes.reshape(-1, 2)
    assert np.ptp(bar, axis=0) == pytest.approx([0, 12])


@pytest.mark.parametrize("n_dims", [2, 3])
def test_a_dot_is_as_wide_as_asked_on_screen_and_nan_is_left_out(n_dims):
    pixel = np.array([0.5, 2, 1])[:n_dims]
    vertices, _, _ = marks.mesh([marks.dots(np.array([[1.0] * n_dims, [np.nan] * n_dims]), "red", 6)], pixel)
    assert np.ptp(vertices, axis=0) == pytest.approx(6 * pixel)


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


def test_instances_land_on_a_mirrored_incomplete_specimen_with_oblong_pixels(hands):
    points = hands.points.copy()
    points[0] *= [-1, 0.5]
    whole, points[0, 12] = points[0].copy(), np.nan
    scales = hands.scales.copy()
    scales[0, 1] *= 2
    shapes = hands.replace(points=points, scales=scales).mirror([0])
    deformation = Deformation(sm.fit(hands), shapes, 0)
    assert deformation.shape(deformation.own_sds) == pytest.approx(whole, abs=2)


@pytest.mark.parametrize("y_up", [False, True])
def test_the_modes_figure_honours_the_frame(hands, y_up):
    model = sm.fit(hands.replace(frame=sm.Frame(y_up=y_up)), n_modes=1)
    axes = modes_figure(model).axes[0]
    on_page = axes.transData.transform(axes.lines[1].get_xydata()[:50])
    assert np.corrcoef(on_page[:, 1], model.mean[:, 1])[0, 1] == pytest.approx(1 if y_up else -1, abs=1e-3)


def test_the_overlay_figure_puts_the_mean_on_the_bone(hands):
    mean = overlay_figure(sm.fit(hands), hands, index=4).axes[0].lines[1].get_xydata()[:50]
    height = sm.read_radiograph(hands.images[4]).pixels.shape[0]
    assert np.abs(mean - (hands.points[4] * [1, -1] + [0, height])).mean() < 4


def test_names_are_never_parsed_as_mathematics(hands, tmp_path):
    model, name = sm.fit(hands), r"$\bad{$"
    figure = score_figure(model, model.scores, colour_by=(name, np.array([name, "_b", ""] * 8)))
    figure.axes[0].set_xticks([0], [name])
    save_figure(figure, tmp_path / "scores.SVG")
    text = (tmp_path / "scores.SVG").read_text()
    assert text.count(name) == 3 and "_b" in text


def test_an_unknown_figure_format_writes_nothing(tmp_path):
    with pytest.raises(sm.InputError, match="png"):
        save_figure(new_figure(), tmp_path / "figure.doc")
    assert not list(tmp_path.iterdir())


def test_an_animation_loops_and_moves(hands, tmp_path):
    save_animation(tmp_path / "mode.gif", sm.fit(hands), hands)
    with Image.open(tmp_path / "mode.gif") as gif:
        first = np.array(gif.convert("L"))
        gif.seek(7)
        assert gif.info["loop"] == 0 and gif.n_frames > 20
        assert (np.array(gif.convert("L")) != first)[40:].sum() > 500


def test_no_picture_shows_text_that_is_burnt_in_beside_the_points(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    points = 100 + circle * np.random.default_rng(0).uniform(70, 80, (5, 1, 2))
    pixels = np.random.default_rng(0).integers(20, 90, (200, 200), np.uint8)
    pixels[8:24, 8:24] = 255  # inside the box around the points
    Image.fromarray(pixels).save(tmp_path / "named.png")
    shapes = sm.Landmarks(points, images=[tmp_path / "named.png"] * 5)

    (shown,) = overlay_figure(sm.fit(shapes), shapes, sds=5).axes[0].images
    assert 50 < shown.get_array().max() < 90
    assert 50 < sm.fit_appearance(shapes).reconstruct(shapes).original.values.max() < 90
