"""How often `associate`, `classify` and `two_blocks` give a false result, and their power.

python benchmarks/outcome_rates.py                 1,000 sets a design, about three minutes
python benchmarks/outcome_rates.py 200 two_blocks  fewer sets, or only some of the three
"""

import sys
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr
from timing import row, table

import napari_shapemodel as sm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers.cohorts import UNBALANCED, cohort, two_parts

ONE, TWO = [1], [2]
OUTCOMES = {
    "Binary, 100 subjects, age confounds": (ONE * 100, "age + sex", {"confounding": 0.8}),
    "Binary, 40 subjects": (ONE * 40, "", {}),
    "Binary, 100 x 2 hips, age confounds": (TWO * 100, "age + sex", {"confounding": 0.8}),
    "Binary, 57 subjects with 1 to 10 films": (UNBALANCED, "age", {}),
    "The same, cases with more films": (UNBALANCED, "age", {"informative": True}),
    "Binary, 15 x 2 hips": (TWO * 15, "", {"share": 0.5}),
    "Rare: 12 cases in 300 subjects": (ONE * 300, "age", {"share": 0.04}),
    "Rare: 20 cases in 200 x 2 hips": (TWO * 200, "age", {"share": 0.05}),
    "Rare: 10 cases in 200 x 2 hips": (TWO * 200, "", {"share": 0.025}),
    "Ordinal, 4 grades, 57 subjects with 1 to 10 films": (UNBALANCED, "age", {"kind": "ordinal"}),
    "Ordinal, 4 grades, 80 subjects": (ONE * 80, "age", {"kind": "ordinal", "confounding": 0.8}),
    "Ordinal, 4 grades, 40 x 2 hips": (TWO * 40, "age", {"kind": "ordinal", "confounding": 0.8}),
    "Continuous, unequal spread, 60 subjects": (ONE * 60, "age", {"kind": "continuous", "spread": 0.4}),
    "The same, 1 to 10 films": (UNBALANCED, "age", {"kind": "continuous", "spread": 0.4}),
    "Continuous, 10 x 2 hips": (TWO * 10, "", {"kind": "continuous"}),
}
PREDICTIONS = {
    "100 subjects": (ONE * 100, {}, {}),
    "100 subjects, 10 modes": (ONE * 100, {"n_modes": 10}, {}),
    "30 x 2 hips": (TWO * 30, {}, {}),
    "57 subjects with 1 to 10 films": (UNBALANCED, {}, {}),
    "Rare: 20 cases in 200 subjects": (ONE * 200, {}, {"share": 0.1}),
    "Gain over age, 100 x 2 hips": (TWO * 100, {"adjust": "age"}, {"confounding": 0.8}),
    "Gain over age, 1 to 10 films": (UNBALANCED, {"adjust": "age"}, {"confounding": 0.8}),
}
PARTS, COLUMNS = {"second": "9-16"}, {"first": "1-8", "table": "a + b + c"}
BLOCKS = {
    "Two parts, 40 subjects": (ONE * 40, PARTS, 0),
    "Two parts, 30 x 2 hips": (TWO * 30, PARTS, 0),
    "Two parts, 57 subjects with 1 to 10 films": (UNBALANCED, PARTS, 0),
    "Two parts, 20 subjects with 1 to 20 films": (range(1, 21), PARTS, 0),
    "A table, 30 x 2 hips, age confounds": (TWO * 30, {**COLUMNS, "adjust": "age"}, 0.8),
    "A table, 10 x 2 hips": (TWO * 10, COLUMNS, 0),
}


def rates(trial, n_sets, seed):
    """The average of each thing that `trial` returns, and how many sets it refused."""
    rng, results = np.random.default_rng(seed), []
    for _ in range(n_sets):
        try:
            results.append(trial(rng))
        except sm.InputError:
            continue
    return np.mean(results, axis=0), n_sets - len(results)


def associate(n_sets):
    table("Outcomes: two modes tested in each set", "Design", "False results", "Power", "Sets refused")
    for seed, (name, (sizes, adjust, design)) in enumerate(OUTCOMES.items()):

        def trial(rng, effect=0.0, sizes=sizes, adjust=adjust, design=design):
            shapes = cohort(rng, sizes, effect, **design)
            return sm.associate(shapes, "y", adjust=adjust, n_modes=1 if effect else 2).table.p < 0.05

        false, refused = rates(trial, n_sets, seed)
        power, _ = rates(lambda rng, trial=trial: trial(rng, 0.5), n_sets // 4, 100 + seed)
        row(name, f"{false.mean():.3f}", f"{power[0]:.2f}", refused)


class Population:
    """A very large cohort, in which any linear rule's scores are nearly normal within each group."""

    def __init__(self, effect, design):
        shapes = cohort(np.random.default_rng(0), ONE * 200_000, effect, **design)
        self.model = sm.fit(shapes)
        controls, cases = (self.columns(shapes)[shapes.covariate("y") == group] for group in (0, 1))
        self.apart, self.spread = (
            cases.mean(axis=0) - controls.mean(axis=0),
            np.cov(cases.T) + np.cov(controls.T),
        )

    def columns(self, shapes):
        return np.column_stack([shapes.covariate("age"), self.model.project(shapes)])

    def auc(self, result, with_shape=True):
        """What the folds' discriminants, made again here, achieve on average in the population."""
        columns, y, areas = self.columns(result.shapes), result.shapes.covariate("y"), []
        for fold, n_modes in enumerate(result.modes_by_fold):
            seen, is_case = columns[result.folds != fold], y[result.folds != fold] == 1
            modes = np.linalg.eigh(np.cov(seen[:, 1:].T))[1][:, ::-1][:, : n_modes * with_shape]
            used = block_diag(1, modes)[:, result.gain is None :]
            means = np.array([seen[~is_case].mean(axis=0), seen[is_case].mean(axis=0)])
            within = (seen - means[is_case * 1]) @ used
            rule = used @ np.linalg.solve(within.T @ within, (means[1] - means[0]) @ used)
            areas.append(ndtr(rule @ self.apart / np.sqrt(rule @ self.spread @ rule)))
        return np.mean(areas)


def classify(n_sets):
    table("The limits of the AUC", "Design", "Miss, without an effect", "Miss, with one", "Power")
    for seed, (name, (sizes, options, design)) in enumerate(PREDICTIONS.items()):
        cells = []
        for effect in (0.0, 0.7):
            truth = Population(effect, design) if effect or "adjust" in options else None

            def trial(rng, effect=effect, truth=truth, sizes=sizes, options=options, design=design):
                result = sm.classify(cohort(rng, sizes, effect, **design), "y", **options)
                if gain := result.gain:
                    true = truth.auc(result) - truth.auc(result, with_shape=False)
                    return not gain.lower <= true <= gain.upper, gain.lower > 0
                lower, upper = result.auc_limits
                return not lower <= (truth.auc(result) if truth else 0.5) <= upper, lower > 0.5

            cells.append(rates(trial, n_sets, 200 + seed)[0])
        row(name, f"{cells[0][0]:.3f}", f"{cells[1][0]:.3f}", f"{cells[1][1]:.2f}")


def two_blocks(n_sets):
    table("Two blocks, 99 permutations", "Design", "False results", "Power")
    for seed, (name, (sizes, options, confounding)) in enumerate(BLOCKS.items()):

        def trial(rng, effect=0.0, sizes=sizes, options=options, confounding=confounding):
            shapes = two_parts(rng, sizes, effect, confounding)
            return sm.two_blocks(shapes, permutations=99, seed=rng.integers(2**31), **options).p <= 0.05

        power, _ = rates(lambda rng, trial=trial: trial(rng, 0.5), n_sets // 4, 400 + seed)
        row(name, f"{rates(trial, n_sets, 300 + seed)[0]:.3f}", f"{power:.2f}")


if __name__ == "__main__":
    for name in sys.argv[2:] or ["associate", "classify", "two_blocks"]:
        globals()[name](int(sys.argv[1]) if sys.argv[1:] else 1000)
