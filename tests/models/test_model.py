import json
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from helpers.planted import population, posed
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

import napari_shapemodel as sm
from napari_shapemodel.base import store
from napari_shapemodel.base.progress import Cancelled, watching

METHODS = ["pca", "qmaf", "rmaf", "weighted"]
STORED = Path(__file__).parents[1] / "stored"


def outline_set(n_shapes=30, n_dims=2, anchors=None):
    return sm.Landmarks(population(n_shapes, 20, n_dims), sm.Scheme.outline(20, anchors=anchors))


@pytest.mark.parametrize(("n_shapes", "n_dims", "rank"), [(24, 2, 23), (100, 2, 36), (100, 3, 53)])
def test_pca_agrees_with_scikit_learn_by_either_route(n_shapes, n_dims, rank):
    points = population(n_shapes, 20, n_dims)
    model = sm.fit(points)
    peer = PCA(rank, svd_solver="full").fit(sm.align(points).tangent.reshape(n_shapes, -1))
    np.testing.assert_allclose(model.std**2, peer.explained_variance_, rtol=1e-8)
    np.testing.assert_allclose(abs(np.vecdot(model.modes.reshape(rank, -1), peer.components_)), 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_dims", [2, 3])
@pytest.mark.parametrize("anchors", [None, [0, 7]])
@pytest.mark.parametrize("options", [{}, {"keep_size": True}, {"tangent": "full"}])
def test_a_saved_model_scores_and_rebuilds_shapes_in_any_pose(tmp_path, method, n_dims, anchors, options):
    shapes = outline_set(n_dims=n_dims, anchors=anchors)
    own = {"rmaf": {"permutations": 9}, "weighted": {"n_modes": 3}}.get(method, {})
    fitted = sm.fit(shapes, method, **own, **options)
    fitted.save(tmp_path / "model")
    model = sm.load_model(tmp_path / "model")
    assert (model.scheme, model.settings, model.p_value) == (fitted.scheme, fitted.settings, fitted.p_value)
    moved = posed(shapes.points, np.random.default_rng(1), scale="keep_size" not in options)
    np.testing.assert_allclose(model.project(moved), fitted.scores, atol=1e-8)
    np.testing.assert_allclose(np.linalg.norm(model.modes, axis=(1, 2)), 1)
    np.testing.assert_allclose(model.std, model.scores.std(axis=0, ddof=1))
    np.testing.assert_allclose(model.project(model.instance(model.scores[0])), model.scores[0], atol=1e-8)
    if method != "weighted":
        np.testing.assert_allclose(model.reconstruct(shapes), shapes.points, atol=1e-6)


def test_modes_are_kept_by_count_or_by_share():
    points = population()
    whole = sm.fit(points)
    np.testing.assert_allclose(sm.fit(points, n_modes=2).modes, whole.modes[:2], atol=1e-12)
    by_share = sm.fit(points, variance=0.98)
    assert by_share.n_modes == 3
    assert by_share.variance_share[:2].sum() < 0.98 <= by_share.variance_share.sum() < 1


def test_an_extreme_instance_stays_a_shape():
    assert np.linalg.norm(sm.fit(population()).instance([50.0])) == pytest.approx(1)


def test_new_shapes_are_matched_by_name_and_by_frame():
    names = [f"p{number}" for number in range(20)]
    shapes = sm.Landmarks(population(), sm.Scheme(names))
    subset = shapes.select_points(names[3:])
    model = sm.fit(subset)
    np.testing.assert_allclose(model.project(shapes.select_points(names[::-1])), model.scores, atol=1e-12)
    upwards = subset.replace(points=subset.points * [1, -1], frame=sm.Frame(y_up=True))
    np.testing.assert_allclose(model.project(upwards), model.scores, atol=1e-12)
    with pytest.raises(sm.InputError, match="no point named 'p19'"):
        model.project(shapes.select_points(names[:-1]))
    with pytest.raises(sm.InputError, match=r"have 20 points .* has 17"):
        sm.fit(subset.points).project(sm.Landmarks(shapes.points))


@pytest.mark.parametrize(
    "options",
    [{"method": "ica"}, {"n_modes": 0}, {"n_modes": 0.9}, {"variance": 98}, {"tangent": "exact"}],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(sm.InputError):
        sm.fit(population(), **options)


@pytest.mark.parametrize("method", METHODS)
def test_fitting_can_be_cancelled(method):
    cancel = Event()
    with pytest.raises(Cancelled), watching(lambda *_: cancel.set(), cancel):
        sm.fit(outline_set(), method)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.npz"
    sm.fit(population(5, 6)).save(path)
    return path


@given(data=st.data())
def test_a_damaged_file_is_refused_or_unharmed(saved, data):
    content = bytearray(saved.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    content[position] ^= data.draw(st.integers(1, 255))
    damaged = saved.with_name("damaged.npz")
    damaged.write_bytes(content[: data.draw(st.sampled_from([position, None]))])
    try:
        model = sm.load_model(damaged)
    except sm.InputError as error:
        assert "damaged.npz" in str(error)
    else:
        np.testing.assert_array_equal(model.modes, sm.load_model(saved).modes)


def test_other_and_newer_files_are_refused_by_name(tmp_path, saved):
    store.save(tmp_path / "new.npz", "model", 3, {}, {})
    with pytest.raises(sm.InputError, match="format version 3"):
        sm.load_model(tmp_path / "new.npz")
    with pytest.raises(sm.InputError, match="holds a model, not a finder"):
        sm.load_finder(saved)
    with np.load(saved) as archive:
        np.savez(tmp_path / "cut.npz", **{**archive, "basis": archive["basis"][:, 1:]})
    with pytest.raises(sm.InputError, match="damaged"):
        sm.load_model(tmp_path / "cut.npz")


@pytest.mark.parametrize("method", ["rmaf", "weighted"])
def test_models_of_format_1_give_the_results_they_were_stored_with(method):
    expected = json.loads((STORED / "models-1.json").read_text())
    model = sm.load_model(STORED / f"model-1-{method}.npz")
    np.testing.assert_allclose(model.project(expected["shape"]), expected[method]["scores"], atol=1e-9)
    np.testing.assert_allclose(model.reconstruct(expected["shape"], 2), expected[method]["fit"], atol=1e-6)


def test_models_of_format_2_give_the_results_they_were_stored_with():
    expected = json.loads((STORED / "models-2.json").read_text())
    model, shapes = sm.load_model(STORED / "model-2-slid.npz"), sm.Landmarks([expected["shape"]])
    assert (model.sliding, model.ids[:2]) == ("bending", ("1", "2"))
    np.testing.assert_allclose(model.project(shapes)[0], expected["scores"], atol=1e-6)
    np.testing.assert_allclose(model.chi_squared(shapes).total[0], expected["chi_squared"], rtol=1e-4)
