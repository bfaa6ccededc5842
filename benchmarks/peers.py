"""Times geomstats, which needs older libraries than ours and so runs in an environment of its own.

The environment is made on first use, in the user's cache folder.
"""

import subprocess
import sys
import tempfile
import venv
from functools import cache
from pathlib import Path

import numpy as np
from timing import best_seconds

REQUIREMENTS = ["numpy<2", "scipy<1.14", "geomstats==2.8.0", "scikit-learn"]


def geomstats_seconds(job, points):
    """The best time of "align", "pca" (align and PCA) or "leave_one_out" on (n_shapes, n_points, n_dims)."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "points.npy"
        np.save(path, points)
        return float(subprocess.check_output([_python(), __file__, job, path], text=True))


@cache
def _python():
    import pooch

    folder = pooch.os_cache("napari-shapemodel") / "geomstats"
    builder = venv.EnvBuilder(with_pip=True)
    python = builder.ensure_directories(folder).env_exec_cmd
    if not (folder / "ready").exists():
        builder.create(folder)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
        (folder / "ready").touch()
    return python


def _time(job, points):
    from geomstats.geometry.pre_shape import PreShapeSpace
    from geomstats.learning.frechet_mean import FrechetMean
    from sklearn.decomposition import PCA

    space = PreShapeSpace(*points.shape[1:])
    space.equip_with_group_action("rotations")
    space.equip_with_quotient()

    def align(shapes):
        unit = space.projection(shapes)
        mean = FrechetMean(space.quotient).fit(unit).estimate_
        return mean, space.fiber_bundle.align(unit, mean).reshape(len(shapes), -1)

    def leave_one_out():
        for index in range(len(points)):
            mean, aligned = align(np.delete(points, index, axis=0))
            pca = PCA().fit(aligned)
            left_out = space.fiber_bundle.align(space.projection(points[index]), mean).ravel() - pca.mean_
            fits = np.cumsum((pca.components_ @ left_out)[:, None] * pca.components_, axis=0)
            np.linalg.norm(fits - left_out, axis=1)

    jobs = {
        "align": lambda: align(points),
        "pca": lambda: PCA().fit_transform(align(points)[1]),
        "leave_one_out": leave_one_out,
    }
    return best_seconds(jobs[job], repeats=30, budget=1.5)


if __name__ == "__main__":
    print(_time(sys.argv[1], np.load(sys.argv[2])))
