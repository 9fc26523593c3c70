"""The connection to the model server, by HTTP or WebSocket. It adds no retries, cookies, credentials or decoding."""

import asyncio
import os
import urllib.request
from collections.abc import AsyncIterable, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMsgType, web
from yarl import URL

from morrow_tui.connect.bridge import Exchange
from morrow_tui.connect.proxy.amending import Amender
from morrow_tui.connect.proxy.headers import Headers, Refusal, passed_on, without
from morrow_tui.connect.wire import MAX_REPLY_BYTES, events_in
from morrow_tui.models.endpoints import is_local, place

_Body = bytes | AsyncIterable[bytes] | None
_CONNECT_SECONDS = 30
_LONGEST_HEADER = 2**16
Edit = Callable[[str], Awaitable[str]]
_Socket = web.WebSocketResponse | ClientWebSocketResponse
_HANDSHAKE = [f"sec-websocket-{name}" for name in ("key", "version", "extensions", "protocol")]


class Upstream:
    def __init__(self, url: str) -> None:
        root, _, self._query = str(URL(url)).partition("?")
        self._root, self._place = root.rstrip("/"), place(url)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            # A model may think for as long as its client cares to wait.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_field_size=_LONGEST_HEADER,
            proxy=_network_proxy(url),
            middlewares=(_no_redirected_sockets,),
        )

    async def relay(
        self,
        request: web.BaseRequest,
        headers: Headers,
        body: _Body,
        added: Mapping[str, str],
        listen: Callable[[bytes, str], Awaitable[None]] | None = None,
    ) -> web.StreamResponse:
        """Pass the reply on as it arrives. Leaving early, as on a disconnect, hangs up on the upstream.

        `listen` gets a copy of the reply and its encoding.
        """
        async with await self._send(request, headers, body) as reply:
            heard = bytearray()
            try:
                if reply.content.is_eof() and (whole := await reply.content.read()):
                    # All of it is here already, so one write will do.
                    heard += whole
                    return web.Response(**_head(reply, added), body=whole)
                response = web.StreamResponse(**_head(reply, added))
                try:
                    await response.prepare(request)
                    async for piece in reply.content.iter_any():
                        if listen and len(heard) < MAX_REPLY_BYTES:
                            heard += piece
                        await response.write(piece)
                except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
                    # Ending the reply properly would pass half an answer off as a whole one.
                    if request.transport:
                        request.transport.close()
                return response
            finally:
                # Also on a disconnect, since some clients hang up at a stream's last event.
                if listen and heard and reply.ok:
                    await listen(bytes(heard), reply.headers.get("Content-Encoding", ""))

    async def fetch(
        self, request: web.BaseRequest, headers: Headers, body: _Body, added: Mapping[str, str]
    ) -> tuple[web.Response, bytes]:
        """The whole reply, which the client has not been sent yet."""
        async with await self._send(request, headers, body) as reply:
            with self._faults_as_refusals():
                whole = await reply.content.read()
            return web.Response(**_head(reply, added), body=whole), whole

    async def _send(self, request: web.BaseRequest, headers: Headers, body: _Body) -> aiohttp.ClientResponse:
        with self._faults_as_refusals():
            return await self._session.request(
                request.method, self._url(request), headers=headers, data=body, allow_redirects=False
            )

    async def open_socket(
        self, request: web.BaseRequest, headers: Headers, protocols: list[str]
    ) -> aiohttp.ClientWebSocketResponse:
        with self._faults_as_refusals():
            return await self._session.ws_connect(
                self._url(request), headers=headers, protocols=protocols, max_msg_size=0
            )

    async def close(self) -> None:
        await self._session.close()

    def _url(self, request: web.BaseRequest) -> URL:
        own = request.rel_url.query.keys()
        added = "&".join(
            pair for pair in self._query.split("&") if pair and pair.partition("=")[0] not in own
        )
        joiner = "" if not added else "&" if "?" in request.raw_path else "?"
        return URL(self._root + request.raw_path + joiner + added, encoded=True)

    @contextmanager
    def _faults_as_refusals(self) -> Iterator[None]:
        """aiohttp's messages quote the address, whose query may hold a key, so none is passed on."""
        try:
            yield
        except aiohttp.WSServerHandshakeError as error:
            status = error.status if error.status >= 400 else 502
            raise Refusal(
                status, f"{self._place} refused the WebSocket with status {error.status}."
            ) from None
        except TimeoutError:
            raise Refusal(504, f"{self._place} did not accept a connection in time.") from None
        except aiohttp.ClientSSLError:
            raise Refusal(502, f"No secure connection to {self._place}. Check its certificate.") from None
        except aiohttp.ClientConnectorError as error:
            reason = f" ({os.strerror(error.errno)})" if error.errno and error.errno > 0 else ""
            raise Refusal(502, f"Cannot reach {self._place}{reason}. Is the model server running?") from None
        except aiohttp.ClientError:
            raise Refusal(502, f"{self._place} dropped the connection, or does not speak HTTP.") from None


def _head(reply: aiohttp.ClientResponse, added: Mapping[str, str]) -> dict[str, Any]:
    # The upstream's word on which pages may read a reply gives way to the proxy's.
    cors = [name.lower() for name in reply.headers if name.lower().startswith("access-control-")]
    returned = [*passed_on(reply.headers, *cors), *added.items()]
    return {"status": reply.status, "reason": reply.reason, "headers": returned}


async def _no_redirected_sockets(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` cannot be told not to follow a redirect, which would take the client's keys elsewhere."""
    reply = await send(request)
    if "Upgrade" in request.headers and 300 <= reply.status < 400:
        reply.close()
        raise aiohttp.WSServerHandshakeError(reply.request_info, (), status=reply.status)
    return reply


def _network_proxy(url: str) -> str | None:
    """HTTPS_PROXY and its kin. aiohttp's `trust_env` would also send passwords from ~/.netrc."""
    with suppress(OSError):
        if not is_local(url) and not urllib.request.proxy_bypass(place(url)):
            address = urllib.request.getproxies().get(URL(url).scheme)
            return address if not address or "://" in address else f"http://{address}"
    return None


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
