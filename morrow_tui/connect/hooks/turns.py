"""The user's last few prompts in each conversation: from memory, or else from the host's own transcript."""

import re
import threading

from morrow_tui.connect.hooks.events import Event
from morrow_tui.connect.hooks.transcript_tails import user_turns
from morrow_tui.select.injection import without_injections
from morrow_tui.store.activity import clipped

_TURNS, _CONVERSATIONS = 4, 200
_CORRECTION = re.compile(r"\s*morrow[ \t]*[:：]", re.IGNORECASE)
_NOT_TYPED = (
    "<task-notification",
    "<teammate-message",
    "<session_context",
    "<environment_context",
    "<state_snapshot",
)
_BARE_COMMAND = re.compile(r"/[\w:-]+")


def typed_text(prompt: str) -> str:
    """A prompt without what hooks have added to it. Empty if no person wrote it."""
    first, *rest = without_injections(prompt).split("<hook_context>")
    text = "".join([first, *(part.partition("</hook_context>")[2] for part in rest)]).strip()
    return "" if text.startswith(_NOT_TYPED) else text


def correction_in(text: str) -> str | None:
    found = _CORRECTION.match(text)
    return text[found.end() :].strip() if found else None


class RecentTurns:
    """Never written to disk."""

    def __init__(self) -> None:
        self._turns: dict[tuple[str, str], list[str]] = {}
        self._lock = threading.Lock()

    def advance(self, event: Event, text: str) -> list[str]:
        """Take a prompt in, and return those before it, oldest first."""
        key = (event.host.name, event.session)
        if (earlier := self._turns.get(key)) is None:
            earlier = _from_transcript(event.transcript, text)
        if event.session:
            with self._lock:
                self._turns.pop(key, None)
                self._turns[key] = [*earlier, clipped(text)][-_TURNS:] if _is_request(text) else earlier
                if len(self._turns) > _CONVERSATIONS:
                    del self._turns[next(iter(self._turns))]
        return earlier

    def forget(self, event: Event) -> None:
        with self._lock:
            self._turns.pop((event.host.name, event.session), None)


def _is_request(text: str) -> bool:
    has_words = re.search(r"[^\W_]", text) is not None
    return has_words and correction_in(text) is None and not _BARE_COMMAND.fullmatch(text)


def _from_transcript(path: str, current: str) -> list[str]:
    turns: list[str] = []
    for text in map(typed_text, user_turns(path)):
        # The host may have written the current prompt already, and may write a prompt twice.
        if _is_request(text) and clipped(text) != (turns[0] if turns else clipped(current)):
            turns.insert(0, clipped(text))
            if len(turns) == _TURNS:
                break
    return turns
