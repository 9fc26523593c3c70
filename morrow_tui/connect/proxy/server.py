"""Starting and stopping the proxy, and one request's way through it."""

import asyncio
import logging
import os
import secrets
import signal
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from aiohttp import HttpVersion11, StreamReader, web

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError, fault_of
from morrow_tui.connect.bridge import Amendment, Bridge, Exchange
from morrow_tui.connect.proxy import amending, headers
from morrow_tui.connect.proxy.amending import Amender, UnreadableEncodingError, encoded, unpacked
from morrow_tui.connect.proxy.gate import LOOP, Gate, Options
from morrow_tui.connect.proxy.headers import Refusal
from morrow_tui.connect.proxy.upstream import ResponseEvents, Upstream, relay_socket, wants_socket
from morrow_tui.connect.wire import MAX_REPLY_BYTES, events_in, route_of
from morrow_tui.morrow import Morrow

Say = Callable[[str], None]
_GRACE_SECONDS = 1.0
_LONGEST_HEADER = 2**16


def serve(morrow: Morrow, options: Options, *, ready: Say, warn: Say) -> None:
    """Until interrupted or terminated. `ready` gets the proxy's address."""

    async def run() -> None:
        stop = asyncio.Event()
        with suppress(RuntimeError):  # On Windows, or off the main thread.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        async with listening(morrow, options, warn) as url:
            ready(url)
            await stop.wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())


@asynccontextmanager
async def listening(morrow: Morrow, options: Options, warn: Say) -> AsyncIterator[str]:
    bridge = Bridge(morrow, "proxy", options.choices, warn)
    handler = Handler(bridge, options)
    server = web.Server(
        handler.handle,
        handler_cancellation=True,
        auto_decompress=False,
        max_field_size=_LONGEST_HEADER,
        access_log=None,
        # aiohttp logs the line that it could not parse, and that may be the one with the key.
        logger=logging.Logger("morrow-proxy", logging.CRITICAL),
    )
    runner = web.ServerRunner(server, shutdown_timeout=_GRACE_SECONDS)
    await runner.setup()
    try:
        url = await _bind(runner, options)
        # After binding, since OLLAMA_HOST may lead an Ollama encoder through this very proxy.
        await asyncio.to_thread(bridge.warm_up, options.workspace)
        yield url
    finally:
        await runner.cleanup()
        await handler.close()


async def _bind(runner: web.BaseRunner, options: Options) -> str:
    try:
        await web.TCPSite(runner, options.host, options.port, backlog=1024).start()
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "No such address"
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port}: {reason}. Pick another --port or --host."
        ) from None
    host, port, *_ = runner.addresses[0]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


class Handler:
    def __init__(self, bridge: Bridge, options: Options) -> None:
        self._bridge = bridge
        self._workspace = workspaces.normalise(options.workspace)
        self._retry = options.choices.retry
        self._gate = Gate(options)
        self._amender = Amender(bridge, options.upstream)
        self._upstream = Upstream(options.upstream)
        self._via = f"1.1 morrow-{secrets.token_hex(4)}"

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        added = self._gate.cors(request)
        try:
            self._gate.check_source(request)
            if request.method == "OPTIONS" and "Access-Control-Allow-Methods" in added:
                return web.Response(status=204, headers=added)  # A browser's preflight carries no token.
            self._gate.check_token(request)
            return await self._forward(request, added)
        except Exception as error:
            if request.writer.output_size:
                raise
            refusal = error if isinstance(error, Refusal) else Refusal(502, fault_of(error))
            if refusal.status >= 500 or refusal.status == 403:
                # `ollama run` and browsers hide the reply's text.
                self._bridge.report(str(refusal))
            response = refusal.response(request.path)
            response.headers.update(added)
            return response

    async def close(self) -> None:
        self._amender.close()
        await self._upstream.close()

    async def _forward(self, request: web.BaseRequest, added: dict[str, str]) -> web.StreamResponse:
        sent = self._headers_to_send(request)
        skip = headers.is_on(request.headers, headers.SKIP)
        route = None if skip else route_of(request.path)
        workspace = headers.workspace_in(request.headers, self._workspace) if route else ""
        if wants_socket(request):
            events = ResponseEvents(self._amender, workspace) if route == "responses" else None
            return await relay_socket(request, self._upstream, sent, events)
        _invite_body(request)
        if route is None or request.method != "POST":
            rest = request.content.iter_any() if request.body_exists else None
            return await self._upstream.relay(request, sent, rest, added)
        raw = await _read_up_to(request.content, amending.MAX_BODY_BYTES)
        encoding = request.headers.get("Content-Encoding", "")
        amendment, changed = await self._amender.amend(route, raw, workspace, encoding)
        added |= headers.describing(amendment)
        body: bytes | AsyncIterable[bytes] = (
            raw if request.content.at_eof() else _chained(raw, request.content)
        )
        if changed is not None:
            body, sent = changed, headers.for_changed_body(sent, amendment)
        if amendment.exchange:
            retry = headers.is_on(request.headers, headers.RETRY, self._retry)
            return await _relay_checked(self._upstream, request, sent, body, added, amendment.exchange, retry)
        return await self._upstream.relay(request, sent, body, added)

    def _headers_to_send(self, request: web.BaseRequest) -> headers.Headers:
        if not request.raw_path.startswith("/"):
            raise Refusal(400, "Use the proxy's address as the client's base URL, not as its HTTP proxy.")
        if any(self._via in hops for hops in request.headers.getall("Via", ())):
            raise Refusal(508, LOOP)
        token = self._gate.keys_holding_token(request)
        return [*headers.passed_on(request.headers, "host", "origin", "expect", *token), ("Via", self._via)]


def _invite_body(request: web.BaseRequest) -> None:
    expecting = request.headers.get("Expect", "").lower() == "100-continue"
    if expecting and request.version == HttpVersion11 and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")


async def _read_up_to(stream: StreamReader, limit: int) -> bytes:
    """The whole body, or a little more than `limit` of it."""
    pieces, size = [], 0
    while size <= limit and (piece := await stream.readany()):
        pieces.append(piece)
        size += len(piece)
    return b"".join(pieces)


async def _chained(start: bytes, rest: StreamReader) -> AsyncIterator[bytes]:
    yield start
    async for piece in rest.iter_any():
        yield piece


async def _relay_checked(
    upstream: Upstream,
    request: web.BaseRequest,
    sent: headers.Headers,
    body: bytes | AsyncIterable[bytes],
    added: Mapping[str, str],
    exchange: Exchange,
    retry: bool,
) -> web.StreamResponse:
    def hear(raw: bytes, encoding: str, retry: bool = False) -> Amendment | None:
        with suppress(UnreadableEncodingError):
            return exchange.hear(events_in(unpacked(raw, encoding, MAX_REPLY_BYTES)), retry=retry)
        return None

    async def listen(raw: bytes, encoding: str) -> None:
        hearing = asyncio.get_running_loop().run_in_executor(None, hear, raw, encoding)
        if is_checked:  # So that a breach is in the feed by the time that the reply ends.
            await asyncio.shield(hearing)

    if is_checked := exchange.is_checked:
        sent = headers.without(sent, "accept-encoding")  # The reply must come in a form that can be read.
    if is_checked and retry:
        first, raw = await upstream.fetch(request, sent, body, added)
        again = await asyncio.to_thread(hear, raw, first.headers.get("Content-Encoding", ""), True)
        if again is None:
            return first
        body, sent = encoded(again.body), headers.for_changed_body(sent, again)
        added = {**added, headers.RETRIED: "1"}
    return await upstream.relay(request, sent, body, added, listen)
