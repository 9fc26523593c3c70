"""`morrow_tui.wrap` on the real client libraries."""

import asyncio
import copy
import inspect
import json

import anthropic
import ollama
import openai
import pydantic
import pytest
from aiohttp import web

import morrow_tui
from morrow_tui import MorrowError, wrap
from morrow_tui.common.settings import save_settings
from tests.bridges.rig import BONJOUR, GREET, GREETING, always_on, chat, user

CLIENTS = {
    "openai": lambda url: openai.OpenAI(base_url=f"{url}/v1", api_key="k", max_retries=0),
    "async openai": lambda url: openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="k", max_retries=0),
    "azure": lambda url: openai.AzureOpenAI(azure_endpoint=url, api_key="k", api_version="1", max_retries=0),
    "anthropic": lambda url: anthropic.Anthropic(base_url=url, api_key="k", max_retries=0),
    "async anthropic": lambda url: anthropic.AsyncAnthropic(base_url=url, api_key="k", max_retries=0),
    "ollama": ollama.Client,
    "async ollama": ollama.AsyncClient,
}


class Answer(pydantic.BaseModel):
    text: str


@pytest.fixture(autouse=True)
def replies(upstream):
    async def answer(request):
        return web.json_response(
            {"choices": [], "output": [], "message": {"role": "assistant"}, "response": ""}
        )

    upstream.answer = answer


async def call(function, *args, **kwargs):
    """Sync clients run in a thread, since the upstream shares this loop. Streams are opened and read."""

    def blocking():
        result = function(*args, **kwargs)
        if hasattr(result, "__enter__"):
            with result:
                return None
        return list(result) if inspect.isgenerator(result) else result

    result = await asyncio.to_thread(blocking)
    result = await result if inspect.isawaitable(result) else result
    if hasattr(result, "__aenter__"):
        async with result:
            return
    if inspect.isasyncgen(result):
        [piece async for piece in result]


def rules_sent(upstream):
    return [seen.raw.count(GREETING.encode()) for seen in upstream.seen]


@pytest.mark.parametrize("kind", ["openai", "async openai", "azure"])
async def test_every_way_to_ask_openai_gets_the_rule(taught, upstream, kind):
    original = CLIENTS[kind](upstream.url)
    await call(original.chat.completions.create, **chat())
    client, request = wrap(original), chat()
    completions, responses = client.chat.completions, client.responses
    await call(completions.create, **request)
    await call(completions.create, **request, stream=True)
    await call(completions.stream, **request)
    await call(completions.parse, **request, response_format=Answer)
    await call(completions.create, model="m", messages=iter([user(iter([{"type": "text", "text": GREET}]))]))
    await call(client.with_options(timeout=30).chat.completions.with_raw_response.create, **request)
    await call(responses.create, model="m", input=GREET)
    await call(responses.stream, model="m", input=[user(GREET)])
    await call(responses.parse, model="m", input=GREET, text_format=Answer)
    await call(original.chat.completions.create, **request)
    await call(client.moderations.create, input=GREET)
    assert rules_sent(upstream) == [0, *[1] * 9, 0, 0]
    assert request == chat() and isinstance(client, type(original))
    assert [row.source for row in taught.activity.recent()] == ["python"] * 9


@pytest.mark.parametrize("kind", ["anthropic", "async anthropic"])
async def test_every_way_to_ask_anthropic_gets_the_rule(taught, upstream, kind):
    original = CLIENTS[kind](upstream.url)
    client, request = wrap(original), chat(max_tokens=9)
    await call(client.messages.create, **request, system="Own.")
    first = upstream.last.json
    await call(client.messages.create, **request, stream=True)
    await call(client.messages.stream, **request)
    await call(client.with_options(timeout=30).beta.messages.with_raw_response.create, **request)
    await call(client.messages.count_tokens, **chat())
    thought = anthropic.types.ThinkingBlock(type="thinking", thinking="Hm.", signature="s")
    turns = iter([user(GREET), {"role": "assistant", "content": iter([thought])}, user(BONJOUR)])
    await call(client.messages.create, model="m", max_tokens=9, messages=turns)
    assert upstream.last.json["messages"][:2] == [
        first["messages"][0],
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]},
    ]
    await call(original.messages.create, **request)
    assert rules_sent(upstream) == [*[1] * 6, 0] and first["system"] == "Own."
    assert len(taught.activity.recent()) == 5


@pytest.mark.parametrize("kind", ["ollama", "async ollama"])
async def test_every_way_to_ask_ollama_gets_the_rule(taught, upstream, kind):
    original = CLIENTS[kind](upstream.url)
    client, messages = (
        wrap(original),
        [ollama.Message(role="user", content=GREET, images=[ollama.Image(value=b"png")])],
    )
    kept = copy.deepcopy(messages)
    await call(client.chat, "m", messages)
    assert upstream.last.json["messages"][0]["images"] == ["cG5n"] and messages == kept
    await call(client.chat, **chat(), stream=True)
    await call(client.generate, "m", GREET, system="Own.")
    assert upstream.last.json["system"] == "Own."
    await call(client.generate, "m", GREET, raw=True)
    await call(client.chat, "m")
    await call(original.chat, **chat())
    assert rules_sent(upstream) == [1, 1, 1, 0, 0, 0]


async def test_nothing_changes_with_no_lesson_or_after_a_pause(taught, upstream):
    original = CLIENTS["ollama"](upstream.url)
    client = wrap(original)
    for each in (original, client):
        await call(each.chat, **chat(BONJOUR))
    assert upstream.seen[0].raw == upstream.seen[1].raw
    await call(client.chat, **chat())
    taught.catalog.set_paused("greeting", True, cause="test")
    await call(client.chat, **chat())
    assert rules_sent(upstream) == [0, 0, 1, 0]
    assert taught.activity.recent()[0].profile == "precise"


async def test_wrapping_again_replaces_the_workspace(core, upstream):
    always_on(core, "Say alpha.", "shop")
    always_on(core, "Say beta.", "blog")
    shop = wrap(CLIENTS["openai"](upstream.url), workspace="shop")
    for client in (wrap(shop, workspace="blog"), shop):
        await call(client.chat.completions.create, **chat())
    assert [(b"alpha" in seen.raw, b"beta" in seen.raw) for seen in upstream.seen] == [
        (False, True),
        (True, False),
    ]


async def test_a_failure_is_logged_and_the_request_goes_through(taught, upstream, tmp_path, caplog):
    save_settings({"encoder": f"folder:{tmp_path / 'gone'}"})
    await call(wrap(CLIENTS["openai"](upstream.url)).chat.completions.create, **chat())
    assert json.loads(upstream.last.raw) == chat()
    assert "without their lessons" in caplog.text and "gone" in taught.activity.recent()[0].fault


def test_bad_arguments_are_refused_at_once(closed_url):
    client = ollama.Client(closed_url)
    for wrong, options in [
        (ollama, {}),
        (openai.OpenAI, {}),
        (client, {"profile": "x"}),
        (client, {"budget": 5}),
    ]:
        with pytest.raises(MorrowError):
            wrap(wrong, **options)


def test_every_exported_name_exists():
    assert [getattr(morrow_tui, name).__name__ for name in morrow_tui.__all__] == morrow_tui.__all__
