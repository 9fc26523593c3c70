from morrow_tui.common.settings import save_settings
from morrow_tui.models import discovery
from morrow_tui.tui.dialogs.models import model_picker
from tests.support.fake_models import FakeModelServer
from tests.tui.driving import open_app


async def test_a_remote_endpoint_is_asked_for_its_models_once_it_is_chosen(core, monkeypatch):
    monkeypatch.setattr(discovery, "is_local", lambda url: False)
    picked = []
    with FakeModelServer() as server:
        save_settings({"openai_base_url": f"{server.url}/v1"})
        async with open_app(core) as user:
            await user.app.push_screen(model_picker(core, "Model"), picked.append)
            await user.sees("for its models")
            assert not server.requests
            await user.type("openai:")
            await user.press("enter")
            await user.sees("openai:fake")
            await user.press("enter")
    assert picked == ["openai:fake:latest"]
