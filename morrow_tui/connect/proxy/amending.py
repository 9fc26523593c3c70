"""From a request's bytes to the bytes to send on: off the event loop, under a deadline, and to a bounded size."""

import asyncio
import io
import json
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from morrow_tui.connect.bridge import Amendment, Bridge
from morrow_tui.connect.wire import Route

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd
MAX_BODY_BYTES = 64 * 2**20
DEADLINE_SECONDS = 10.0
_SELECTORS = 4
_TOO_LARGE = f"The request is over {MAX_BODY_BYTES >> 20} MiB, too large to read."


class UnreadableEncodingError(Exception):
    """The bytes are not what their Content-Encoding says, or it names a method that is unknown here."""


def unpacked(raw: bytes, encoding: str, limit: int) -> bytes:
    """The content, or one byte more than `limit` of it."""
    try:
        for method in reversed(encoding.lower().replace(",", " ").split()):
            if method == "zstd":
                raw = zstd.ZstdFile(io.BytesIO(raw)).read(limit + 1)
            elif method != "identity":
                raw = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(raw, limit + 1)
    except (zlib.error, zstd.ZstdError, EOFError):
        raise UnreadableEncodingError from None
    return raw


class Amender:
    def __init__(self, bridge: Bridge, upstream: str) -> None:
        self._bridge, self._upstream = bridge, upstream
        # Its own threads, so that a stalled encoder cannot hold up name look-ups and fault reports.
        self._threads = ThreadPoolExecutor(_SELECTORS, "morrow-select")

    async def amend(
        self, route: Route, raw: bytes, workspace: str, encoding: str = ""
    ) -> tuple[Amendment, bytes | None]:
        """The bytes are None if the original ones should go."""
        loop, given_up = asyncio.get_running_loop(), threading.Event()
        arguments = (route, raw, workspace, encoding, given_up)
        with suppress(TimeoutError):
            async with asyncio.timeout(DEADLINE_SECONDS):
                return await loop.run_in_executor(self._threads, self._amend, *arguments)
        given_up.set()
        fault = f"Selection took more than {DEADLINE_SECONDS:g} seconds."
        failed = await asyncio.to_thread(self._bridge.fail, fault, workspace)
        # Earlier turns need no encoder to get their notes again.
        with suppress(TimeoutError):
            async with asyncio.timeout(DEADLINE_SECONDS):
                return await asyncio.to_thread(self._amend, *arguments)
        return failed, None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _amend(
        self, route: Route, raw: bytes, workspace: str, encoding: str, given_up: threading.Event
    ) -> tuple[Amendment, bytes | None]:
        try:
            if (
                len(raw) > MAX_BODY_BYTES
                or len(raw := unpacked(raw, encoding, MAX_BODY_BYTES)) > MAX_BODY_BYTES
            ):
                return self._bridge.fail(_TOO_LARGE, workspace), None
            amendment = self._bridge.amend(route, json.loads(raw), self._upstream, workspace, given_up)
            return amendment, None if amendment.body is None else encoded(amendment.body)
        except UnreadableEncodingError:
            fault = "The request is compressed, but not with gzip, deflate or zstd."
        except (ValueError, RecursionError):
            fault = "The request is not valid JSON."
        return self._bridge.fail(fault, workspace), None


def encoded(body: object) -> bytes:
    text = json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # Half of a surrogate pair has no UTF-8. This writes it as the JSON escape that it came as.
    return text.encode(errors="backslashreplace")
