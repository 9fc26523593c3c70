"""Hands over the items of a model's JSON reply while it is still being written."""

import queue
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.models.chat import ChatModel, Message
from morrow_tui.models.json_reply import ask_json, parse_json
from morrow_tui.models.schemas import Schema
from morrow_tui.models.streaming import POLL_SECONDS


def stream_items(
    model: ChatModel,
    messages: Sequence[Message],
    schema: Schema,
    *,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Generator[tuple[str, Any], None, None]:
    """(key, item) once for each item of an object of lists. Closing the generator stops the model.

    `options` are those of `ask_json`.
    """
    stop_if_cancelled(cancel)
    pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    stop = threading.Event()
    given: list[tuple[str, Any]] = []

    def unseen(value: dict[str, Any] | None) -> list[tuple[str, Any]]:
        new = [
            (key, item) for key, items in (value or {}).items() for item in items if (key, item) not in given
        ]
        given.extend(new)
        return new

    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(ask_json, model, messages, schema, cancel=stop, on_text=pieces.put, **options)
        answer.add_done_callback(lambda _: pieces.put(None))
        try:
            text, parsed_to, ended = "", 0, False
            while not ended:
                more, ended = _arrived(pieces)
                stop_if_cancelled(cancel)
                text += more
                # An item is known to be whole only by the mark that follows it.
                if (whole_to := max(map(text.rfind, ",]}")) + 1) > parsed_to:
                    parsed_to = whole_to
                    yield from unseen(parse_json(text[:whole_to], schema))
            yield from unseen(answer.result())
        finally:
            stop.set()


def _arrived(pieces: queue.SimpleQueue[str | None]) -> tuple[str, bool]:
    """All the text that is waiting, and whether the reply has ended."""
    try:
        waiting = [pieces.get(timeout=POLL_SECONDS)]
    except queue.Empty:
        return "", False
    waiting += [pieces.get() for _ in range(pieces.qsize())]
    return "".join(filter(None, waiting)), waiting[-1] is None
