"""Listening to a reply as it passes, and holding it back where a retry was asked for."""

import asyncio
from collections.abc import AsyncIterable, Mapping
from contextlib import suppress

from aiohttp import web

from morrow_tui.connect.exchange import Amendment, Exchange
from morrow_tui.connect.proxy import headers
from morrow_tui.connect.proxy.amending import encoded
from morrow_tui.connect.proxy.encodings import UnreadableEncodingError, unpacked
from morrow_tui.connect.proxy.upstream import Upstream
from morrow_tui.connect.replies import MAX_REPLY_BYTES, events_in


async def relay_checked(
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
