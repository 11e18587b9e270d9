import pytest


@pytest.fixture(autouse=True)
def _as_a_user(greenroom, monkeypatch):
    """The package runs in the driver's folder, with its variables."""
    monkeypatch.chdir(greenroom.folder)
    for name in ("GREENROOM_BINARY", "http_proxy", "no_proxy", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, greenroom.environment[name])
