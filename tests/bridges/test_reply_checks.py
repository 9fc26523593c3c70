"""The proxy and `wrap` record a reply that breaks a check, and ask again only when told to."""

import asyncio
import inspect
import json

import anthropic
import ollama
import openai
import pytest
from aiohttp import web

from morrow_tui import wrap
from morrow_tui.common.settings import save_settings
from morrow_tui.connect.bridge import Choices
from morrow_tui.connect.wire import events_in, read_reply
from morrow_tui.domain import Guard
from tests.bridges.rig import always_on, chat, proxying, user

RULE, BAD, GOOD = "Never say walrus.", "A walrus.", "A seal."


def events_of(path, text, stream):
    """Streams split the word that breaks the rule."""
    halves = text[:5], text[5:]
    if path == "/api/chat":
        parts = [
            {"message": {"role": "assistant", "content": part}} for part in (halves if stream else [text])
        ]
        return [*parts[:-1], parts[-1] | {"done": True, "done_reason": "stop"}]
    if path == "/v1/responses":
        output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
        whole = {"status": "completed", "output": output}
        deltas = [{"type": "response.output_text.delta", "delta": half} for half in halves]
        return [*deltas, {"type": "response.completed", "response": whole}] if stream else [whole]
    if path == "/v1/messages":
        deltas = [{"type": "content_block_delta", "delta": {"type": "text_delta", "text": h}} for h in halves]
        whole = {"type": "message", "content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
        return (
            [*deltas, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}] if stream else [whole]
        )
    choices = (
        [{"delta": {"content": half}} for half in halves] if stream else [{"message": {"content": text}}]
    )
    return [{"choices": [choice]} for choice in [*choices[:-1], choices[-1] | {"finish_reason": "stop"}]]


@pytest.fixture(autouse=True)
def lesson(core, upstream):
    async def answer(request):
        asked = upstream.last.json
        text = GOOD if b"A first reply" in upstream.last.raw and asked["model"] != "stubborn" else BAD
        events = events_of(request.path, text, asked.get("stream"))
        if not asked.get("stream"):
            return web.json_response(events[0])
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in events:
            line, name = json.dumps(event), f"event: {event['type']}\n" if "type" in event else ""
            await response.write(
                (f"{line}\n" if "/api" in request.path else f"{name}data: {line}\n\n").encode()
            )
        if request.path.endswith("completions"):
            await response.write(b"data: [DONE]\n\n")
        return response

    upstream.answer = answer
    return always_on(core, RULE, guards=(Guard("reply", patterns=("walrus",)),))


def tally(core, lesson):
    found = core.tally.counts()[lesson]
    return found.stopped, found.breached


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses", "/v1/messages", "/api/chat"])
async def test_the_proxy_records_a_breach_and_retries_once_on_request(core, upstream, lesson, path):
    async def ask(stream, model="m", **headers):
        body = {
            "model": model,
            "input" if "responses" in path else "messages": [user("Hi")],
            "stream": stream,
        }
        async with proxy.http.post(path, json=body, headers=headers) as reply:
            return read_reply(events_in(await reply.read())).text

    async with proxying(core, upstream.url) as proxy:
        assert [await ask(False), await ask(True)] == [BAD, BAD]
        assert (len(upstream.seen), tally(core, lesson)) == (2, (0, 2))
        retry = {"X-Morrow-Retry": "1"}
        assert [await ask(False, **retry), await ask(True, **retry)] == [GOOD, GOOD]
        assert await ask(True, "stubborn", **retry) == BAD
    assert (len(upstream.seen), tally(core, lesson)) == (8, (3, 3))


async def test_a_retried_turn_is_repeated_as_the_model_last_saw_it(core, upstream):
    async with proxying(core, upstream.url, choices=Choices(retry=True)) as proxy:
        assert (await proxy.post(chat("Hi"))).headers["X-Morrow-Retried"] == "1"
        (retried,) = upstream.last.json["messages"]
        await proxy.post(
            chat() | {"messages": [user("Hi"), {"role": "assistant", "content": GOOD}, user("More")]}
        )
    assert upstream.last.json["messages"][0] == retried and retried["content"].count(RULE) == 2


async def test_shadow_mode_never_retries(core, upstream, lesson):
    save_settings({"shadow": True})
    async with proxying(core, upstream.url, choices=Choices(retry=True)) as proxy:
        await proxy.post(chat("Hi"))
    assert [seen.json for seen in upstream.seen] == [chat("Hi")] and core.tally.counts()[lesson].shadow == 1


def test_a_reply_that_calls_a_tool_or_is_cut_off_is_not_final():
    call = {
        "content": [{"type": "text", "text": BAD}, {"type": "tool_use", "id": "1"}],
        "stop_reason": "tool_use",
    }
    assert not read_reply([call]).is_final
    assert not read_reply([{"choices": [{"message": {"content": BAD}, "finish_reason": "length"}]}]).is_final


@pytest.mark.parametrize("prefix", ["", "Async"])
@pytest.mark.parametrize("package", ["openai", "anthropic", "ollama"])
async def test_wrap_records_a_breach_and_retries_on_request(core, upstream, lesson, package, prefix):
    async def ask(retry, stream):
        request = chat("Hi", stream=stream)
        if package == "ollama":
            method = wrap(getattr(ollama, f"{prefix}Client")(upstream.url), retry=retry).chat
        elif package == "openai":
            client = getattr(openai, f"{prefix}OpenAI")(base_url=f"{upstream.url}/v1", api_key="k")
            method = wrap(client, retry=retry).chat.completions.create
        else:
            client = getattr(anthropic, f"{prefix}Anthropic")(base_url=upstream.url, api_key="k")
            method, request = wrap(client, retry=retry).messages.create, request | {"max_tokens": 9}
        result = await asyncio.to_thread(method, **request)
        result = await result if inspect.isawaitable(result) else result
        if not stream:
            pieces = [result]
        else:
            pieces = [piece async for piece in result] if prefix else await asyncio.to_thread(list, result)
        return read_reply(piece.model_dump() for piece in pieces).text

    assert [await ask(False, stream) for stream in (False, True)] == [BAD, BAD]
    assert tally(core, lesson) == (0, 2)
    assert [await ask(True, stream) for stream in (False, True)] == [GOOD, GOOD]
    assert (len(upstream.seen), tally(core, lesson)) == (6, (2, 2))
