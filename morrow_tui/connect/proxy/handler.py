"""One request's way through the proxy."""

import secrets
from collections.abc import AsyncIterable, AsyncIterator

from aiohttp import HttpVersion11, StreamReader, web

from morrow_tui.common import workspaces
from morrow_tui.connect.bridge import Bridge
from morrow_tui.connect.faults import fault_of
from morrow_tui.connect.prompts import route_of
from morrow_tui.connect.proxy import amending, headers
from morrow_tui.connect.proxy.checking import relay_checked
from morrow_tui.connect.proxy.gate import Gate
from morrow_tui.connect.proxy.options import LOOP, Options
from morrow_tui.connect.proxy.refusals import Refusal
from morrow_tui.connect.proxy.sockets import ResponseEvents, relay_socket, wants_socket
from morrow_tui.connect.proxy.upstream import Upstream


class Handler:
    def __init__(self, bridge: Bridge, options: Options) -> None:
        self._bridge = bridge
        self._workspace = workspaces.normalise(options.workspace)
        self._retry = options.choices.retry
        self._gate = Gate(options)
        self._amender = amending.Amender(bridge, options.upstream)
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
            return await relay_checked(self._upstream, request, sent, body, added, amendment.exchange, retry)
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
