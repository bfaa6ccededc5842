import numpy as np
import pandas as pd
import pytest
from helpers.planted import bone, long_table, population, posed, rms, smooth_modes
from scipy.linalg import eigh

import napari_shapemodel as sm


def weak_cycle(n_shapes=48, seed=0):
    """A faint periodic mode under three stronger unordered ones."""
    rng = np.random.default_rng(seed)
    mean = bone(40)
    signal = np.sin(4 * np.pi * np.arange(n_shapes) / n_shapes + 0.3) ** 3
    scores = np.column_stack([0.02 * signal, 0.04 * rng.normal(size=(n_shapes, 3))])
    modes = smooth_modes(mean, 4, rng)
    points = mean + np.tensordot(scores, modes, axes=1) + 1e-4 * rng.normal(size=(n_shapes, 40, 2))
    return points, signal


def test_rmaf_agrees_with_spectral(shared):
    folder = shared / "reference" / "maf_rats"
    order = pd.read_csv(folder / "input_series.csv")["specimen"].to_numpy() - 1
    model = sm.fit(long_table(folder / "input.csv")[order], "rmaf", subspace="full", permutations=0)
    # The peer centres the differences and divides both covariances by one less than their count.
    scores = model.scores
    peer_way = eigh(np.cov(np.diff(scores, axis=0).T) / 2, np.cov(scores.T))
    values = pd.read_csv(folder / "spectral_values.csv")
    np.testing.assert_allclose(1 - peer_way[0], values["autocorrelation"], atol=1e-6)
    peer_scores = pd.read_csv(folder / "spectral_scores.csv").to_numpy()
    np.testing.assert_allclose(abs(scores @ peer_way[1] / np.sqrt(peer_way[0])), abs(peer_scores), atol=1e-5)
    np.testing.assert_allclose(model.autocorrelation, values["autocorrelation"], atol=0.01)
    assert abs(np.corrcoef(scores[:, 0], peer_scores[:, 0])[0, 1]) > 0.9999


@pytest.mark.parametrize("cyclic", [False, True])
def test_rmaf_solves_the_generalised_eigenproblem(cyclic):
    points = weak_cycle()[0]
    leading = sm.fit(points, n_modes=6).scores
    steps = leading - np.roll(leading, 1, axis=0) if cyclic else np.diff(leading, axis=0)
    values, vectors = eigh(steps.T @ steps / len(steps), leading.T @ leading / len(leading))
    model = sm.fit(points, "rmaf", subspace=6, cyclic=cyclic)
    np.testing.assert_allclose(model.autocorrelation[:6], 1 - values / 2, atol=1e-9)
    np.testing.assert_allclose(
        abs(model.scores / model.std)[:, :6], abs(leading @ vectors) * (47 / 48) ** 0.5
    )


def test_rmaf_recovers_a_weak_cycle_that_pca_misses():
    points, signal = weak_cycle()
    model = sm.fit(points, "rmaf", cyclic=True)
    assert abs(np.corrcoef(model.scores[:, 0], signal)[0, 1]) > 0.99
    assert abs(np.corrcoef(sm.fit(points).scores[:, 0], signal)[0, 1]) < 0.5
    assert model.p_value == 0.001


def test_rmaf_does_not_find_sinusoids_in_noise():
    noise = bone(50) + 0.003 * np.random.default_rng(0).normal(size=(24, 50, 2))
    model = sm.fit(noise, "rmaf", cyclic=True)
    assert (model.n_factors, model.n_modes) == (5, 23)
    assert model.autocorrelation[0] < 0.7
    assert model.p_value > 0.05
    with pytest.raises(sm.InputError, match="sinusoids"):
        sm.fit(noise, "rmaf", subspace="full")


def test_rmaf_modes_are_not_its_filters():
    points = weak_cycle()[0]
    model = sm.fit(points, "rmaf")
    data = sm.align(points).tangent.reshape(len(points), -1)
    regression = np.linalg.lstsq(model.scores[:, :1], data, rcond=None)[0]
    np.testing.assert_allclose(model.modes[0].ravel(), regression[0], atol=1e-9)


def test_motionless_subjects_are_not_a_smooth_series():
    rng = np.random.default_rng(0)
    points = np.repeat(population(6, 30), 8, axis=0) + 0.2 * rng.normal(size=(48, 30, 2))
    shapes = sm.Landmarks(points, covariates={"subject": np.repeat(list("abcdef"), 8)})
    model = sm.fit(shapes, "rmaf", series="subject")
    assert model.autocorrelation[0] < 0.7
    assert model.p_value > 0.05
    np.testing.assert_allclose(model.project(points), model.scores, atol=1e-9)
    np.testing.assert_allclose(model.reconstruct(points), points, atol=1e-6)


@pytest.mark.parametrize("label", [float, "{}".format, "Frame {}".format, lambda n: f"{1950 + n}-03-01"])
def test_a_column_gives_the_order(label):
    points = weak_cycle()[0]
    order = np.random.default_rng(0).permutation(len(points))
    shuffled = sm.Landmarks(points[order], covariates={"Time": [label(n) for n in order]})
    expected = sm.fit(points, "rmaf", permutations=0).scores[order, :4]
    np.testing.assert_allclose(sm.fit(shuffled, "rmaf", order="time").scores[:, :4], expected, atol=1e-8)


def test_an_uncertain_order_is_refused():
    points = population(12)
    with pytest.raises(sm.InputError, match="no certain order"):
        sm.fit(points, "rmaf", order=[f"{day}/02/2024" for day in range(1, 13)])
    with pytest.raises(sm.InputError, match="'12': no order"):
        sm.fit(points, "rmaf", order=[*range(11), np.nan])
    twice = sm.Landmarks(points, ids=np.arange(12) // 2, covariates={"observer": ["A", "B"] * 6})
    with pytest.raises(sm.InputError, match="Repeated annotations"):
        sm.fit(sm.Dataset.of(twice, average_repeats=False), "rmaf")


@pytest.mark.parametrize(
    ("name", "cyclic", "beats"),
    [("lamprey", False, [1, 6, 6]), ("heart_cycle_3d", True, [1, 1])],  # the lamprey turns once as it swims
)
def test_rmaf_finds_real_cycles_and_not_their_shuffles(shared, name, cyclic, beats):
    shapes = sm.Landmarks(long_table(shared / "data" / "series" / f"{name}.csv"))
    shapes = shapes.select(shapes.complete)
    model = sm.fit(shapes, "rmaf", cyclic=cyclic)
    assert model.autocorrelation[0] > 0.9
    assert model.p_value == 0.001
    assert abs(np.fft.rfft(model.scores[:, : len(beats)], axis=0)).argmax(axis=0).tolist() == beats
    shuffles = (shapes.select(np.random.default_rng(seed).permutation(len(shapes))) for seed in range(100))
    assert sum(sm.fit(one, "rmaf", cyclic=cyclic, permutations=199).p_value < 0.05 for one in shuffles) <= 10


@pytest.mark.parametrize("n_dims", [2, 3])
def test_qmaf_solves_the_generalised_eigenproblem(n_dims):
    shapes = sm.Landmarks(population(15, 30, n_dims, noise=0.004), sm.Scheme.outline(30))
    tangent = sm.align(shapes).tangent
    data = (tangent - tangent.mean(axis=0))[:-1]  # the last centred shape adds no rank
    steps = (data - np.roll(data, 1, axis=1)).reshape(14, -1)
    data = data.reshape(14, -1)
    values, weights = eigh(steps @ steps.T, data @ data.T)
    model = sm.fit(shapes, "qmaf", subspace="full")
    np.testing.assert_allclose(model.autocorrelation, 1 - values / 2, atol=1e-9)
    np.testing.assert_allclose(abs(model.modes.reshape(14, -1)), abs(weights.T @ data), atol=1e-7)


def test_qmaf_depends_on_the_data_when_shapes_span_the_space():
    sets = [sm.Landmarks(population(80, 12, noise=0.01, seed=s), sm.Scheme.outline(12)) for s in (0, 1)]
    first, second = (sm.fit(shapes, "qmaf") for shapes in sets)
    assert first.n_factors == 6
    assert abs(first.autocorrelation - second.autocorrelation)[:6].max() > 0.05
    with pytest.raises(sm.InputError, match="same modes for any data"):
        sm.fit(sets[0], "qmaf", subspace="full")


def test_qmaf_asks_for_a_contour():
    with pytest.raises(sm.InputError, match="give the scheme a contour"):
        sm.fit(population(), "qmaf")


def test_qmaf_takes_no_step_between_contours_and_no_lone_point_for_smooth():
    rng = np.random.default_rng(0)
    moves = np.zeros((2, 41, 2))
    moves[0, :20, 0], moves[1, 40, 1] = 20**-0.5, 1
    mean = np.concatenate([bone(20), bone(20) + 1, [[0.5, 0.2]]])
    points = mean + np.tensordot(0.01 * rng.normal(size=(30, 2)), moves, axes=1)
    scheme = sm.Scheme.numbered(41).with_contours([sm.Contour(range(20), True), sm.Contour(range(20, 40))])
    model = sm.fit(sm.Landmarks(posed(points, rng), scheme), "qmaf")
    for mode, autocorrelation in zip(model.modes, model.autocorrelation, strict=True):
        steps = np.concatenate([mode[:20] - np.roll(mode[:20], 1, axis=0), np.diff(mode[20:40], axis=0)])
        assert autocorrelation == pytest.approx(1 - 40 / 39 * (steps**2).sum() / 2 - (mode[40] ** 2).sum())


def test_qmaf_samples_and_constrains_with_correlated_scores():
    rng = np.random.default_rng(0)
    mean = bone(30)
    modes = smooth_modes(mean, 2, rng)
    points = mean + np.tensordot(rng.normal(size=(40, 2)) * [0.05, 0.004], modes, axes=1)
    model = sm.fit(sm.Landmarks(points, sm.Scheme.outline(30)), "qmaf", n_modes=2)
    correlation = np.corrcoef(model.scores.T)[0, 1]
    assert abs(correlation) > 0.9
    drawn = model.project(model.sample(2000, seed=0))
    assert np.corrcoef(drawn.T)[0, 1] == pytest.approx(correlation, abs=0.02)
    impossible = 2 * model.std * [1, -np.sign(correlation)]
    pulled = model.constrain(impossible)
    assert pulled @ np.linalg.solve(model.covariance, pulled) < 12
    np.testing.assert_allclose(model.constrain(model.scores / 2), model.scores / 2)


@pytest.mark.parametrize("column", ["subject", "who"])
def test_unchanging_subjects_are_no_smooth_series(column):
    p_values = []
    for seed in range(20):
        visits = np.repeat(population(12, seed=seed), 5, axis=0)
        visits += np.random.default_rng(seed).normal(size=visits.shape)
        shapes = sm.Landmarks(visits, covariates={column: np.arange(60) // 5})
        data = shapes if column == "subject" else sm.Dataset.of(shapes, subject=column)
        p_values.append(sm.fit(data, "rmaf", permutations=99).p_value)
    assert np.mean(np.array(p_values) < 0.05) <= 0.15 and np.median(p_values) > 0.25


def test_the_two_sides_of_a_subject_are_separate_series():
    visits = np.repeat(population(12), 5, axis=0) + np.random.default_rng(0).normal(size=(60, 20, 2))
    columns = {"subject": np.arange(60) // 10, "structure": np.tile(np.repeat(["right", "left"], 5), 6)}
    found = sm.fit(sm.Landmarks(visits, covariates=columns), "rmaf")
    assert found.p_value == sm.fit(visits, "rmaf", series=np.arange(60) // 5).p_value > 0.05
    with pytest.raises(sm.InputError, match="Each subject is a series"):
        sm.fit(sm.Landmarks(visits, covariates={"subject": np.arange(60) // 2}), "rmaf")
    one_each = sm.Landmarks(visits, covariates={"subject": np.arange(60)})
    assert sm.fit(one_each, "rmaf").p_value == sm.fit(visits, "rmaf").p_value


@pytest.mark.parametrize(
    ("count", "uneven", "most"), [(200, False, 1.1), (1000, False, 1.1), (24, True, 0.9)]
)
def test_default_qmaf_modes_lie_near_the_truth(count, uneven, most):
    mean, distances = bone(50), {"pca": [], "qmaf": []}
    sds = np.where(np.arange(50) < 10, 0.008, 0.0004)[:, None] if uneven else 0.001
    for seed in range(8):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=(count + 100, 4)) * [0.03, 0.022, 0.016, 0.012]
        truth = mean + np.tensordot(scores, smooth_modes(mean, 4, rng), axes=1)
        noisy = truth + sds * rng.normal(size=truth.shape)
        for method, found in distances.items():
            model = sm.fit(sm.Landmarks(noisy[:count], sm.Scheme.outline(50)), method, n_modes=4)
            aligned = sm.align(np.concatenate([model.reconstruct(noisy[count:]), truth[count:]])).points
            found.append(rms(aligned[:100] - aligned[100:]))
    assert np.mean(distances["qmaf"]) < most * np.mean(distances["pca"])
