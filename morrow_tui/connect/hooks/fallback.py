"""Answering in the hook's own process, where no warm one can be had, and giving up at the deadline."""

import threading
import time
from collections.abc import Callable

from morrow_tui.common.errors import fault_of
from morrow_tui.common.paths import store_path
from morrow_tui.connect.hooks import NOTHING
from morrow_tui.connect.hooks.answers import HookAnswer, render
from morrow_tui.connect.hooks.events import read_event
from morrow_tui.connect.hooks.wording import TOO_LATE, failure


def answer(request: bytes, deadline: float, deliver: Callable[[bytes], None]) -> None:
    """Delivers exactly one reply."""
    the_word, fault = threading.Lock(), TOO_LATE

    def deliver_first(reply: bytes) -> None:
        if not the_word.acquire(blocking=False):
            raise TimeoutError
        deliver(reply)

    def work() -> None:
        nonlocal fault
        try:
            from morrow_tui.connect.hooks.responder import Responder
            from morrow_tui.morrow import Morrow

            Responder(Morrow(download=False)).respond(request, deliver_first)
        except Exception as error:
            fault = fault_of(error)

    if (seconds := deadline - time.monotonic()) > 0:
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        worker.join(seconds)
    if the_word.acquire(blocking=False):
        deliver(_admission(request, fault))


def _admission(request: bytes, fault: str) -> bytes:
    try:
        event = read_event(request)
        conversation = event.conversation(store_path())
        is_news = conversation.note_failure() or event.kind == "call"
        conversation.state.untold |= not event.shows_messages
        conversation.save()
        said = failure(fault, of_a_call=event.kind == "call")
        return render(event, HookAnswer(messages=[said] if is_news else []))
    except Exception:
        return NOTHING
