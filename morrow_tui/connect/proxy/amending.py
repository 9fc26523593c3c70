"""From a request's bytes to the bytes to send on: off the event loop, and under a deadline."""

import asyncio
import json
import zlib
from concurrent.futures import ThreadPoolExecutor

from morrow_tui.connect.bridge import Amendment, Bridge
from morrow_tui.connect.prompts import Route

MAX_BODY_BYTES = 64 * 2**20
DEADLINE_SECONDS = 10.0
_SELECTORS = 4
_TOO_LARGE = f"The request is over {MAX_BODY_BYTES >> 20} MiB, too large to read."


class Amender:
    def __init__(self, bridge: Bridge, upstream: str) -> None:
        self._bridge, self._upstream = bridge, upstream
        # Its own threads, so that a stalled encoder cannot hold up name look-ups and fault reports.
        self._threads = ThreadPoolExecutor(_SELECTORS, "morrow-select")

    async def amend(
        self, route: Route, raw: bytes, workspace: str, encoding: str = ""
    ) -> tuple[Amendment, bytes | None]:
        """The bytes are None if the original ones should go."""
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                return await loop.run_in_executor(self._threads, self._amend, route, raw, workspace, encoding)
        except TimeoutError:
            fault = f"Selection took more than {DEADLINE_SECONDS:g} seconds."
            return await asyncio.to_thread(self._bridge.fail, fault, workspace), None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _amend(
        self, route: Route, raw: bytes, workspace: str, encoding: str
    ) -> tuple[Amendment, bytes | None]:
        try:
            if len(raw) <= MAX_BODY_BYTES and encoding.lower() not in ("", "identity"):
                raw = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(raw, MAX_BODY_BYTES + 1)
            if len(raw) > MAX_BODY_BYTES:
                return self._bridge.fail(_TOO_LARGE, workspace), None
            amendment = self._bridge.amend(route, json.loads(raw), self._upstream, workspace)
            return amendment, None if amendment.body is None else _encoded(amendment.body)
        except zlib.error:
            fault = "The request is compressed, but not with gzip or deflate."
        except (ValueError, RecursionError):
            fault = "The request is not valid JSON."
        return self._bridge.fail(fault, workspace), None


def _encoded(body: object) -> bytes:
    text = json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # Half of a surrogate pair has no UTF-8. This writes it as the JSON escape that it came as.
    return text.encode(errors="backslashreplace")
