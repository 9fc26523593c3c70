"""What other makers' OpenAI-compatible endpoints are sent, and what their thinking models send back."""

import asyncio
import json

import pytest
from aiohttp import web

from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.lessons.writer.proposal import Proposal
from morrow_tui.models.chat import Reply, UnusableReplyError
from morrow_tui.models.discovery import endpoint_models
from morrow_tui.models.endpoints import OPENAI_URL
from morrow_tui.models.openai_server import OpenAIServer
from morrow_tui.models.providers import open_chat_model
from morrow_tui.models.structured import ask_for
from tests.bridges.rig import recording, user
from tests.support.fake_models import ScriptedModel


@pytest.fixture
async def endpoint():
    """Its model thinks for 500 tokens, or without end when it is called `endless`."""

    async def answer(request):
        if request.path.endswith("/models"):
            names = ["old", "text-embedding-9", "new"]
            return web.json_response({"data": [{"id": name, "created": at} for at, name in enumerate(names)]})
        spent = recorder.last.json.get("max_tokens", 10**6) < 500 or recorder.last.json["model"] == "endless"
        choice = {
            "delta": {"content": "" if spent else "Yes."},
            "finish_reason": "length" if spent else "stop",
        }
        return web.Response(
            text=f"data: {json.dumps({'choices': [choice]})}\n\n", content_type="text/event-stream"
        )

    async with recording() as recorder:
        recorder.answer = answer
        yield recorder


async def test_a_query_follows_the_path_and_openais_account_headers_stay_home(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    settings = Settings(openai_base_url=f"{endpoint.url}/openai/?api-version=2024-10-21")
    await asyncio.to_thread(open_chat_model("openai:m", settings).complete, [user("Hi")])
    listed = await asyncio.to_thread(endpoint_models, "openai:", settings)
    assert [choice.spec for choice in listed] == ["openai:new", "openai:old"]
    assert [seen.target for seen in endpoint.seen] == [
        "/openai/chat/completions?api-version=2024-10-21",
        "/openai/models?api-version=2024-10-21",
    ]
    assert not {"org-1", "proj-1"} & {value for seen in endpoint.seen for value in seen.headers.values()}
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    assert (
        OpenAIServer(Settings(openai_base_url=OPENAI_URL))
        .client(ModelError)
        .default_headers["OpenAI-Organization"]
        == "org-1"
    )


async def test_a_thinking_model_gets_room_once_and_is_then_an_error(endpoint):
    settings = Settings(openai_base_url=endpoint.url)
    model, endless = (open_chat_model(f"openai:{name}", settings) for name in ("m", "endless"))
    for _ in range(2):
        assert (await asyncio.to_thread(model.complete, [user("Hi")], max_tokens=60)).text == "Yes."
    assert [seen.json["max_tokens"] for seen in endpoint.seen] == [60, 8060, 8060]
    with pytest.raises(ModelError, match="thinking"):
        await asyncio.to_thread(endless.complete, [user("Hi")], max_tokens=60)


@pytest.mark.parametrize("text", ["", "<think>Let me see"])
def test_silence_is_never_taken_for_an_unusable_answer(text):
    with pytest.raises(ModelError, match="wrote nothing") as caught:
        ask_for(ScriptedModel(Reply(text)), [user("Hi")], Proposal)
    assert not isinstance(caught.value, UnusableReplyError)
