"""Tests of shape: how often they find an effect that is not there, and one that is; and their speed.

python benchmarks/groups.py         the speed of `anova` up to 40,000 hips
python benchmarks/groups.py rates   1,000 synthetic studies of each design (several minutes)
"""

import sys
import time
import tracemalloc
from pathlib import Path
from threading import Event

import numpy as np
from timing import duration, outlines, row, table

import napari_shapemodel as sm
from napari_shapemodel.base.progress import watching

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers.designs import DESIGNS, rate

N_SETS, N_SETS_WITH_EFFECT, PERMUTATIONS = 1000, 200, 99


def rates():
    table(
        "Results with p ≤ 0.05", "Design", f"No effect, {N_SETS:,} sets", f"Power, {N_SETS_WITH_EFFECT} sets"
    )
    for seed, (name, design) in enumerate(DESIGNS.items()):
        false, power = (
            rate(design, effect, count, PERMUTATIONS, seed)
            for effect, count in enumerate((N_SETS, N_SETS_WITH_EFFECT))
        )
        row(name, f"{false:.3f}", f"{power:.2f}")


def speed():
    table(
        "`anova`, 60 points, 999 permutations",
        "Hips",
        "Model",
        "Time",
        "Longest wait to cancel",
        "Peak memory",
    )
    sm.anova(outlines(10, 60), "size")
    for count in (4_000, 40_000):
        rng, subject = np.random.default_rng(0), np.arange(count) // 2
        columns = {"subject": subject, "age": rng.normal(60, 8, count)[subject]}
        columns |= {"sex": np.where(subject % 2, "f", "m"), "oa": rng.choice(["no", "yes"], count)}
        shapes = sm.Landmarks(outlines(count, 60), covariates=columns)
        for terms in ("sex + age", "oa + age"):
            moments = [time.perf_counter()]
            with watching(lambda *_, moments=moments: moments.append(time.perf_counter()), Event()):
                sm.anova(shapes, terms)
            moments.append(time.perf_counter())
            tracemalloc.start()
            sm.anova(shapes, terms, permutations=49)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            waits = duration(moments[-1] - moments[0]), duration(np.diff(moments).max())
            row(f"{count:,}", f"`{terms}`", *waits, f"{peak / 1e6:.0f} MB")


if __name__ == "__main__":
    rates() if sys.argv[1:] == ["rates"] else speed()
