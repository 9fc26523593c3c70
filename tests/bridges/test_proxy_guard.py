"""Who may use the proxy, and the `serve` command."""

import asyncio
import logging

import httpx
import pytest

from morrow_tui.common.errors import InputError
from morrow_tui.connect.proxy.gate import Options
from tests.bridges.rig import CHAT, GREETING, chat, proxying, serve_process
from tests.support.commands import files_holding, run
from tests.support.ollama import free_port

TOKEN, KEY = "a-long-enough-token", "sk-sesame-0123456789"
PAGE = "http://localhost:3000"


async def test_only_loopback_names_and_approved_origins_are_served(core, upstream):
    async with proxying(core, upstream.url) as proxy:
        for name, values, status in [
            ("Host", ["localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:5"], 200),
            ("Host", ["page.invalid", "localhost.page.invalid", "127.0.0.1.invalid", "a@localhost"], 403),
            ("Origin", [proxy.url], 200),
            ("Origin", ["https://page.invalid", "null", "", PAGE], 403),
        ]:
            for value in values:
                upstream.seen.clear()
                reply = await proxy.send("GET", "/api/tags", headers={name: value})
                assert (reply.status, len(upstream.seen)) == (status, status == 200), value


async def test_an_allowed_page_gets_its_preflight_and_may_read_the_reply(core, upstream):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    async with proxying(core, upstream.url, origins=(f"{PAGE}/",), token=TOKEN) as proxy:
        preflight = await proxy.send("OPTIONS", CHAT, headers={"Origin": PAGE, **asking})
        assert (preflight.status, preflight.headers["Access-Control-Allow-Headers"]) == (204, "authorization")
        assert not upstream.seen
        reply = await proxy.post(chat(), headers={"Origin": PAGE, "X-Morrow-Token": TOKEN})
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, PAGE)
    assert "Origin" not in upstream.last.headers


async def test_a_token_is_required_once_set_and_goes_no_further(core, upstream):
    async with proxying(core, upstream.url, token=TOKEN) as proxy:
        for wrong in ({}, {"X-Morrow-Token": "é"}, {"Authorization": f"Bearer {TOKEN}x"}):
            assert (await proxy.send("GET", "/", headers=wrong)).status == 401
        assert not upstream.seen
        await proxy.post(chat(), headers={"Authorization": f"Bearer {TOKEN}", "Host": "desk.invalid"})
        await proxy.post(chat(), headers={"X-Morrow-Token": TOKEN, "Authorization": f"Bearer {KEY}"})
    assert [seen.headers.get("Authorization") for seen in upstream.seen] == [None, f"Bearer {KEY}"]
    assert not any(TOKEN in value for seen in upstream.seen for value in seen.headers.values())


async def test_it_is_no_general_http_proxy(proxy, upstream):
    request = f"GET {upstream.url}/x HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    assert b" 400 " in await proxy.raw(request.encode()) and not upstream.seen


async def test_a_loop_through_two_proxies_ends(core):
    port = free_port()
    async with (
        proxying(core, f"http://127.0.0.1:{port}") as first,
        proxying(core, first.url, port=port),
    ):
        assert (await first.post(chat())).status == 508


async def test_no_key_is_stored_or_logged(proxy, home, caplog):
    caplog.set_level(logging.DEBUG)
    await proxy.post(chat(), f"{CHAT}?key={KEY}", headers={"Authorization": f"Bearer {KEY}"})
    await proxy.post(b"{" + KEY.encode(), headers={"x-api-key": KEY})
    assert b" 400 " in await proxy.raw(f"GET / HTTP/1.1\r\nAuthorization : {KEY}\r\n\r\n".encode())
    ours = [record for record in caplog.records if record.name != "aiohttp.access"]  # That is the recorder's.
    assert KEY not in "".join([*map(caplog.handler.format, ours), *proxy.warnings])
    assert not await asyncio.to_thread(files_holding, home, KEY)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "MORROW_PROXY_TOKEN"),
        ({"host": ""}, "MORROW_PROXY_TOKEN"),
        ({"token": "short"}, "at least 16"),
        ({"upstream": "localhost:1"}, "must be an address"),
        ({"upstream": "http://localhost:99999"}, "must be an address"),
        ({"upstream": f"https://me:{KEY}@host.invalid"}, "no password"),
        ({"upstream": "http://localhost:7", "port": 7}, "leads back"),
        ({"origins": ("*",)}, "one origin"),
    ],
)
def test_bad_options_are_refused_before_anything_listens(closed_url, options, message):
    with pytest.raises(InputError, match=message) as refused:
        Options(**{"upstream": closed_url} | options)
    assert KEY not in str(refused.value)


async def test_a_port_in_use_is_explained(upstream, closed_url):
    port = upstream.url.rpartition(":")[2]
    result = await asyncio.to_thread(run, "serve", "--port", port, "--upstream", closed_url, status=1)
    assert f"port {port}" in result.stderr and "in use" in result.stderr


async def test_the_command_serves_the_users_ollama_and_stops_cleanly(taught, upstream, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", upstream.url)
    with serve_process() as (process, url):
        async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
            await http.post(f"{url}/api/chat", json=chat())
        process.terminate()
        assert process.wait() == 0 and "Traceback" not in process.stderr.read()
    assert url.startswith("http://127.0.0.1:") and GREETING.encode() in upstream.last.raw
