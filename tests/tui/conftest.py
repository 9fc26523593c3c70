import gc
from types import SimpleNamespace

import pyperclip
import pytest
from textual.screen import Screen

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.settings import save_settings
from morrow_tui.models.encoders import specs
from tests.support.fake_models import FakeModelServer

_ENCODERS = {}


@pytest.fixture
def bank(home):
    """A user who has chosen the bank as the writer."""
    save_settings({"writer": "bank"})


@pytest.fixture
def server(home):
    """A scripted model, set as the writer and the chat model. Its name makes it a large one."""
    with FakeModelServer() as running:
        model = "openai:fake-70b"
        save_settings({"openai_base_url": f"{running.url}/v1", "writer": model, "chat_model": model})
        yield running


@pytest.fixture(autouse=True)
def one_encoder(monkeypatch):
    """Every app loads the encoder as it starts, so the tests share the one that the first loaded."""
    real = specs.open_encoder

    def shared(settings, **options):
        key = (settings.encoder, options["stored_identity"])
        if key not in _ENCODERS:
            _ENCODERS[key] = real(settings, **options)
        return _ENCODERS[key]

    monkeypatch.setattr(specs, "open_encoder", shared)


@pytest.fixture(autouse=True)
def few_collections():
    """Drawing makes many small objects, and collecting as often as usual takes a fifth of the time."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*before)


@pytest.fixture
def in_real_time():
    """For a test in which the app paints every frame, and notices changes by itself."""


@pytest.fixture(autouse=True)
def on_demand(request, monkeypatch):
    """In the others, the driver draws the screen when it is read, and `looks_again` stands in for the polls."""
    if "in_real_time" not in request.fixturenames:
        monkeypatch.setattr(Screen, "_compositor_refresh", lambda screen: screen._dirty_widgets.clear())
        for name in ("app.POLL_SECONDS", "home.pane.POLL_SECONDS", "setup.banner._POLL_SECONDS"):
            monkeypatch.setattr(f"morrow_tui.tui.{name}", 3600)


@pytest.fixture(autouse=True)
def clipboard(monkeypatch):
    """What was copied. The real clipboard is left alone."""
    copied = []
    monkeypatch.setattr(pyperclip, "copy", copied.append)
    return copied


@pytest.fixture(autouse=True)
def no_assistants(monkeypatch):
    """An assistant counts as installed only if a test gives it a settings folder in the scratch home."""
    monkeypatch.setattr("morrow_tui.connect.hooks.setup.shutil", SimpleNamespace(which=lambda program: None))
    for host in HOSTS.values():
        monkeypatch.delenv(host.home_variable or "MORROW_DB", raising=False)
