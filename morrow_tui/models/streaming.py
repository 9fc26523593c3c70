"""Runs one model call so that it can be stopped at once, even while the other side is silent.

A blocked socket read cannot be interrupted, but a task can be cancelled. So each call is a coroutine on its
own thread, and cancelling it closes the connection, which also stops the server's work.
"""

import asyncio
import contextlib
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from morrow_tui.common.errors import ModelError
from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.common.text import storable

T = TypeVar("T")
Emit = Callable[[str], None]
"""Takes each piece of the answer. An empty piece says that the model is thinking."""

POLL_SECONDS = 0.05
MAX_REPLY_CHARACTERS = 1_000_000
TIMEOUTS_PER_CALL = 10


def run_call(
    call: Callable[[Emit], Awaitable[T]],
    *,
    name: str,
    timeout: float,
    cancel: threading.Event | None,
    on_text: Callable[[str], None] | None,
) -> tuple[str, T]:
    """The emitted text and the call's result. `timeout` bounds silence; `on_text` runs on this thread."""
    stop_if_cancelled(cancel)
    pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    async def start() -> T:
        return await call(pieces.put)

    loop = asyncio.new_event_loop()
    task = loop.create_task(start())

    def work() -> None:
        with contextlib.closing(loop):
            loop.run_until_complete(asyncio.wait([task]))
            pieces.put(None)
            if not task.cancelled():
                task.exception()  # Marks it as seen, or asyncio would log it after a cancellation.
            loop.run_until_complete(loop.shutdown_asyncgens())

    worker = threading.Thread(target=work, name=f"call to {name}", daemon=True)
    worker.start()
    try:
        return _collect(pieces, name, timeout, cancel, on_text), task.result()
    finally:
        with contextlib.suppress(RuntimeError):  # The loop is closed when the call has ended by itself.
            loop.call_soon_threadsafe(task.cancel)
        worker.join(5)


def _collect(
    pieces: queue.SimpleQueue[str | None],
    name: str,
    timeout: float,
    cancel: threading.Event | None,
    on_text: Callable[[str], None] | None,
) -> str:
    text = ""
    started = heard = time.monotonic()
    while True:
        stop_if_cancelled(cancel)
        if len(text) > MAX_REPLY_CHARACTERS or time.monotonic() - started > timeout * TIMEOUTS_PER_CALL:
            raise ModelError(f"{name} went on without finishing its answer, so Morrow stopped it.")
        try:
            piece = pieces.get(timeout=POLL_SECONDS)
        except queue.Empty:
            if time.monotonic() - heard > timeout:
                raise ModelError(
                    f"{name} sent nothing for {timeout:g} s. Try again, or raise model_timeout."
                ) from None
            continue
        if piece is None:
            return text
        piece = storable(piece)
        text += piece
        if piece and on_text:
            on_text(piece)
        heard = time.monotonic()
