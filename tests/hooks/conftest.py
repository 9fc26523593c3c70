import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.connect.hooks import HOST_NAMES
from tests.hooks.driving import Chat, hook_process


@pytest.fixture(autouse=True)
def own_sockets(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    for name in ("GEMINI_CLI_HOME", "COPILOT_HOME", "COPILOT_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def precise(taught):
    """The example lessons, with every host on the precise profile."""
    save_settings({f"connections.{host}.profile": "precise" for host in HOST_NAMES})
    return taught


@pytest.fixture
def chat(precise):
    return Chat(precise)


@pytest.fixture
def call():
    with hook_process() as calling:
        yield calling
