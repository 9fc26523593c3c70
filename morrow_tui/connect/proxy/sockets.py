"""WebSockets, which OpenAI's Realtime and Responses APIs use."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMsgType, web

from morrow_tui.connect.exchange import Exchange
from morrow_tui.connect.proxy.amending import Amender
from morrow_tui.connect.proxy.headers import Headers, without
from morrow_tui.connect.proxy.refusals import Refusal
from morrow_tui.connect.proxy.upstream import Upstream
from morrow_tui.connect.replies import events_in

Edit = Callable[[str], Awaitable[str]]
_Socket = web.WebSocketResponse | ClientWebSocketResponse
_HANDSHAKE = [f"sec-websocket-{name}" for name in ("key", "version", "extensions", "protocol")]


class ResponseEvents:
    """The Responses API's text messages, in each direction."""

    def __init__(self, amender: Amender, workspace: str) -> None:
        self._amender, self._workspace = amender, workspace
        self._exchange: Exchange | None = None

    async def sent(self, event: str) -> str:
        """A `response.create` event holds the fields of a request."""
        if "response.create" not in event:
            return event
        amendment, changed = await self._amender.amend("responses", event.encode(), self._workspace)
        self._exchange = amendment.exchange or self._exchange
        return event if changed is None else changed.decode()

    async def received(self, event: str) -> str:
        if self._exchange and "response.completed" in event:
            await asyncio.to_thread(self._exchange.hear, events_in(event.encode()))
        return event


def wants_socket(request: web.BaseRequest) -> bool:
    return request.method == "GET" and request.headers.get("Upgrade", "").lower() == "websocket"


async def relay_socket(
    request: web.BaseRequest, upstream: Upstream, headers: Headers, events: ResponseEvents | None
) -> web.StreamResponse:
    offered = request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
    if not web.WebSocketResponse(protocols=offered).can_prepare(request):
        raise Refusal(400, "This is not a valid WebSocket handshake.")
    async with await upstream.open_socket(request, without(headers, *_HANDSHAKE), offered) as far:
        near = web.WebSocketResponse(protocols=[far.protocol] if far.protocol else [], max_msg_size=0)
        await near.prepare(request)
        await asyncio.gather(
            _pump(near, far, events.sent if events else None),
            _pump(far, near, events.received if events else None),
        )
    return near


async def _pump(source: _Socket, target: _Socket, edit: Edit | None) -> None:
    code: int = WSCloseCode.INTERNAL_ERROR
    reason = ""
    with suppress(ConnectionError):
        while (message := await source.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            if message.type is WSMsgType.BINARY:
                await target.send_bytes(message.data)
            else:
                await target.send_str(await edit(message.data) if edit else message.data)
        if message.type is WSMsgType.CLOSE:
            code, reason = message.data or WSCloseCode.OK, message.extra or ""
    await target.close(code=code, message=reason.encode())
