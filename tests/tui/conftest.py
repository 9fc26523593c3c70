import pytest

from morrow_tui.common.settings import save_settings
from tests.support.fake_models import FakeModelServer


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
