import pytest

from napari_shapemodel.io import samples


@pytest.fixture(scope="session")
def hands():
    return samples.hands()


@pytest.fixture
def session(qapp):
    from napari.components import ViewerModel

    from napari_shapemodel.plugin.session import session_of

    session = session_of(ViewerModel())
    yield session
    session.jobs.cancel()
    session.jobs.wait()


@pytest.fixture
def panel(session, qtbot):
    from napari_shapemodel.plugin.widgets.dock import ShapeModelDock

    dock = ShapeModelDock(session.viewer)
    qtbot.addWidget(dock)
    return dock.panel


@pytest.fixture
def choose(monkeypatch):
    """Make every file dialog answer with a path."""
    from napari_shapemodel.plugin.widgets.controls import Dialogs

    def choose(path):
        for name in ("open_file", "open_folder", "save_file"):
            monkeypatch.setattr(Dialogs, name, lambda *_: path)
        return path

    return choose
