"""Runs every test. Arguments are passed to pytest.

Tests of the real canvas get a process of their own, under Xvfb where there is one, because a graphics
driver that crashes would take the other results with it.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

NOTHING_SELECTED = 5


def pytest(*arguments, launcher=(), **variables):
    command = [*launcher, sys.executable, "-m", "pytest", "--quiet", *arguments, *sys.argv[1:]]
    code = subprocess.call(command, cwd=Path(__file__).parents[1], env=os.environ | variables)
    return 0 if code == NOTHING_SELECTED and sys.argv[1:] else code


if __name__ == "__main__":
    xvfb = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24"] if shutil.which("xvfb-run") else []
    canvas = pytest("-m", "canvas", launcher=xvfb)
    rest = pytest("-m", "not canvas", "-n", "auto", QT_QPA_PLATFORM="offscreen", OPENBLAS_NUM_THREADS="1")
    sys.exit(1 if canvas or rest else 0)
