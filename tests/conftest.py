import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

HAS_DISPLAY = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
if not HAS_DISPLAY:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def pytest_runtest_setup(item):
    if item.get_closest_marker("canvas") and not HAS_DISPLAY:
        pytest.skip("needs a display or Xvfb")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which holds data/, reference/ and files/."""
    folder = os.environ.get("SHAPEMODEL_TEST_DATA")
    if not folder:
        pytest.skip("SHAPEMODEL_TEST_DATA does not name the folder of outside test data")
    return Path(folder).resolve()
