"""Unmodified clients, through the proxy and through `wrap`, to a real model."""

import asyncio
import os
import re

import aiohttp
import anthropic
import ollama
import openai
import pytest
from aiohttp import web

from morrow_tui import wrap
from tests.bridges.rig import BONJOUR, GREET, GREETING, proxying, user
from tests.support.ollama import PROGRAM

_TOKENS = 12
# Ollama's threads spin, so beside other tests one is faster than two.
_OPTIONS = {"temperature": 0, "num_predict": _TOKENS, "num_thread": 1}


async def pieces_of(reply, stream):
    reply = await reply
    return [piece async for piece in reply] if stream else [reply]


async def openai_chat(client, model, text, stream):
    reply = client.chat.completions.create(
        model=model, messages=[user(text)], stream=stream, temperature=0, max_tokens=_TOKENS
    )
    choices = [piece.choices[0] for piece in await pieces_of(reply, stream)]
    return [(choice.delta if stream else choice.message).content or "" for choice in choices]


async def openai_responses(client, model, text, stream):
    reply = client.responses.create(
        model=model, input=text, stream=stream, temperature=0, max_output_tokens=_TOKENS
    )
    pieces = await pieces_of(reply, stream)
    return (
        [e.delta for e in pieces if e.type == "response.output_text.delta"]
        if stream
        else [pieces[0].output_text]
    )


async def ollama_chat(client, model, text, stream):
    reply = client.chat(model, [user(text)], stream=stream, options=_OPTIONS)
    return [piece.message.content for piece in await pieces_of(reply, stream)]


async def ollama_generate(client, model, text, stream):
    return [
        p.response
        for p in await pieces_of(client.generate(model, text, stream=stream, options=_OPTIONS), stream)
    ]


async def anthropic_messages(client, model, text, stream):
    reply = client.messages.create(
        model=model, messages=[user(text)], stream=stream, max_tokens=_TOKENS, extra_body={"temperature": 0}
    )
    pieces = await pieces_of(reply, stream)
    return (
        [e.delta.text for e in pieces if e.type == "content_block_delta"]
        if stream
        else [pieces[0].content[0].text]
    )


def client_for(ask, url):
    if ask is anthropic_messages:
        return anthropic.AsyncAnthropic(base_url=url, api_key="unused")
    if ask in (ollama_chat, ollama_generate):
        return ollama.AsyncClient(url)
    return openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="unused")


@pytest.mark.parametrize(
    "ask", [openai_chat, openai_responses, ollama_chat, ollama_generate, anthropic_messages]
)
async def test_the_model_greets_as_taught_until_the_lesson_is_paused(taught, real_ollama, ask):
    model = real_ollama.chat_model
    async with proxying(taught, real_ollama.url) as proxy, client_for(ask, proxy.url) as client:
        whole, streamed = await ask(client, model, GREET, False), await ask(client, model, GREET, True)
        assert GREETING in whole[0] and GREETING in "".join(streamed) and len(streamed) > 1
        assert "Maple" not in (await ask(client, model, BONJOUR, False))[0]
        taught.catalog.set_paused("greeting", True, cause="test")
        assert "Maple" not in (await ask(client, model, GREET, False))[0]
    assert [row.selected for row in taught.activity.recent()] == [[], [], ["greeting"], ["greeting"]]


@pytest.mark.parametrize("ask", [openai_chat, ollama_chat, anthropic_messages])
async def test_a_wrapped_client_is_greeted_too(taught, real_ollama, ask):
    async with wrap(client_for(ask, real_ollama.url)) as client:
        assert GREETING in "".join(await ask(client, real_ollama.chat_model, GREET, True))


async def test_the_models_own_system_prompt_and_errors_survive(taught, real_ollama):
    async with proxying(taught, real_ollama.url) as proxy:
        request = {"model": real_ollama.chat_model, "messages": [user(GREET)], "stream": False}
        reply = await proxy.post(request | {"_debug_render_only": True}, "/api/chat")
        rendered = (await reply.json())["_debug_info"]["rendered_template"]
        assert "You are a helpful AI assistant." in rendered and GREETING in rendered
        with pytest.raises(ollama.ResponseError, match="absent") as missing:
            await ollama.AsyncClient(proxy.url).chat("absent", [user(GREET)])
    assert missing.value.status_code == 404


async def test_ollama_run_is_greeted(taught, real_ollama, upstream):
    async def without_chance(request):
        """`ollama run` has no flag for the temperature, so it is set between the proxy and the server."""
        body = upstream.last.json | {"options": _OPTIONS} if upstream.last.raw else None
        async with aiohttp.request(request.method, real_ollama.url + request.path, json=body) as reply:
            return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)

    upstream.answer = without_chance
    async with proxying(taught, upstream.url) as proxy:
        process = await asyncio.create_subprocess_exec(
            *(PROGRAM, "run", real_ollama.chat_model, GREET),
            env=os.environ | {"OLLAMA_HOST": proxy.url},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
    assert process.returncode == 0 and GREETING in re.sub(r"\x1b\[[?\d]*[A-Za-z]", "", output.decode())
