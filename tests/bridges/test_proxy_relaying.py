"""The proxy as a faithful pipe."""

import asyncio
import gzip
import json

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from tests.bridges.rig import CHAT, GREET, GREETING, chat, proxying


async def streaming(request):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    return response


async def test_other_routes_pass_through_as_they_are(proxy, upstream):
    body = json.dumps(chat()).encode()
    for method, target, data in [
        ("HEAD", "/", b""),
        ("GET", "/v1/models/a%2Fb?x=%20&x=+&empty", b""),
        ("GET", CHAT, b""),
        ("POST", "/v1/threads/t/messages", body),
        ("POST", "/api/blobs/sha256:00", bytes(range(256)) * 4000),
        ("DELETE", "/api/delete", body),
    ]:
        reply = await proxy.send(method, URL(target, encoded=True), data=data or None)
        assert (upstream.last.method, upstream.last.target, upstream.last.raw) == (method, target, data)
        assert reply.status == 200 and "X-Morrow-Status" not in reply.headers
        assert "Transfer-Encoding" not in upstream.last.headers


async def test_the_upstreams_own_path_comes_first(core, upstream):
    async with proxying(core, f"{upstream.url}/gateway/") as proxy:
        await proxy.post(chat())
    assert upstream.last.target == f"/gateway{CHAT}"


async def test_headers_are_kept_and_none_is_made_up(proxy, upstream):
    await proxy.raw(
        b"GET /x HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer k\r\nX-Two: 1\r\nX-Two: 2\r\n"
        b"Connection: close, X-Hop\r\nX-Hop: 1\r\n\r\n"
    )
    assert set(upstream.last.headers) == {"Authorization", "Host", "Via", "X-Two"}
    assert upstream.last.headers.getall("X-Two") == ["1", "2"]
    assert upstream.last.headers["Host"] == upstream.url.removeprefix("http://")


@pytest.mark.parametrize("status", [307, 404, 429, 500])
async def test_replies_come_back_as_they_are_with_no_retry(proxy, upstream, status):
    body = gzip.compress(b'{"error": "no"}')
    sent = [
        ("Content-Encoding", "gzip"),
        ("Location", "/there"),
        ("Set-Cookie", "a=1"),
        ("Set-Cookie", "b=2"),
    ]

    async def answer(request):
        return web.Response(status=status, body=body, headers=sent)

    upstream.answer = answer
    for _ in range(2):
        reply = await proxy.post(chat(), allow_redirects=False)
    assert (reply.status, await reply.read()) == (status, body)
    assert set(sent) <= set(reply.headers.items()) and reply.headers["X-Morrow-Lessons"] == "greeting"
    assert len(upstream.seen) == 2 and "Cookie" not in upstream.last.headers


async def test_a_reply_to_head_keeps_its_length(proxy, upstream):
    reply = await proxy.send("HEAD", "/api/blobs/1")
    assert (reply.status, reply.headers["Content-Length"]) == (200, "2")


async def test_a_chunked_request_that_waits_for_leave_is_amended(proxy, upstream):
    async def pieces():
        for piece in json.dumps(chat()).partition("greet"):
            yield piece.encode()

    await proxy.send("POST", CHAT, data=pieces(), expect100=True)
    assert GREETING in upstream.last.json["messages"][0]["content"]


async def test_fifty_streams_are_open_at_once_and_none_is_lost_or_mixed(proxy, upstream):
    all_begun = asyncio.Barrier(100)

    async def answer(request):
        number = upstream.last.json["n"]
        response = await streaming(request)
        await response.write(b"first\n")
        await all_begun.wait()
        for piece in range(20):
            await response.write(b"%d.%d\n" % (number, piece))
        return response

    async def ask(number):
        async with proxy.http.post(CHAT, json=chat(n=number)) as reply:
            assert await reply.content.readline() == b"first\n"
            await all_begun.wait()
            assert await reply.content.read() == b"".join(b"%d.%d\n" % (number, piece) for piece in range(20))

    upstream.answer = answer
    await asyncio.gather(*map(ask, range(50)))
    assert sum(GREETING.encode() in seen.raw for seen in upstream.seen) == 50


@pytest.mark.parametrize("begun", [False, True], ids=["while it thinks", "in mid stream"])
async def test_a_disconnect_is_followed_upstream(proxy, upstream, begun):
    working, hung_up = asyncio.Event(), asyncio.Event()

    async def answer(request):
        if begun:
            await (await streaming(request)).write(b"first\n")
        working.set()
        try:
            await asyncio.Event().wait()
        finally:
            hung_up.set()

    upstream.answer = answer
    asking = asyncio.ensure_future(proxy.http.post(CHAT, json=chat()))
    await working.wait()
    if begun:
        (await asking).close()
    else:
        asking.cancel()
    await asyncio.wait_for(hung_up.wait(), 60)


async def test_a_broken_stream_does_not_look_finished(proxy, upstream):
    received = asyncio.Event()

    async def answer(request):
        await (response := await streaming(request)).write(b"half\n")
        await received.wait()
        request.transport.abort()
        return response

    upstream.answer = answer
    async with proxy.http.post(CHAT, json=chat()) as reply:
        assert await reply.content.readline() == b"half\n"
        received.set()
        with pytest.raises(aiohttp.ClientPayloadError):
            await reply.content.read()


async def test_an_unreachable_upstream_is_explained_in_each_clients_shape(core, closed_url):
    async with proxying(core, closed_url) as proxy:
        as_openai, as_ollama = (
            await proxy.post(chat(), f"{CHAT}?key=sesame"),
            await proxy.post(chat(), "/api/chat"),
        )
        message = (await as_ollama.json())["error"]
        assert (as_openai.status, (await as_openai.json())["error"]["message"]) == (502, message)
    assert closed_url.removeprefix("http://") in message and proxy.warnings == [message]


async def test_websockets_pass_and_responses_events_get_their_rules(proxy, upstream):
    async def echo(request):
        await (socket := web.WebSocketResponse(protocols=["second"])).prepare(request)
        await socket.send_str(await socket.receive_str())
        await socket.send_bytes(await socket.receive_bytes())
        await socket.close(code=4001, message=b"bye")
        return socket

    upstream.answer = echo
    event = json.dumps({"type": "response.create", "input": GREET})
    for path, amended in (("/v1/realtime", False), ("/v1/responses", True)):
        async with proxy.http.ws_connect(path, protocols=["first", "second"]) as socket:
            await socket.send_str(event)
            await socket.send_bytes(b"\x00")
            echoed = await socket.receive_str()
            assert GREETING in json.loads(echoed)["input"] if amended else echoed == event
            assert (socket.protocol, await socket.receive_bytes()) == ("second", b"\x00")
            closing = await socket.receive()
            assert (closing.data, closing.extra) == (4001, "bye")


@pytest.mark.parametrize(("status", "passed"), [(426, 426), (307, 502)])
async def test_a_refused_websocket_keeps_its_status_and_follows_no_redirect(proxy, upstream, status, passed):
    async def refuse(request):
        return web.Response(status=status, headers={"Location": "/there"})

    upstream.answer = refuse
    with pytest.raises(aiohttp.WSServerHandshakeError) as refused:
        await proxy.http.ws_connect("/v1/responses")
    assert (refused.value.status, len(upstream.seen)) == (passed, 1)
