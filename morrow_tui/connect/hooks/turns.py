"""What the user typed, and their last few prompts: from memory, or else from the host's own transcript."""

import re
import threading

from morrow_tui.activity import clipped
from morrow_tui.connect.hooks.conversations import SessionState
from morrow_tui.connect.hooks.events import Event
from morrow_tui.selection.injection import without_injections
from morrow_tui.transcripts.tails import user_turns

_TURNS, _CONVERSATIONS = 4, 200
_TO_MORROW = re.compile(r"\s*morrow[ \t]*[:：]", re.IGNORECASE)
# Hosts wrap what they pass on in a tag whose name has several words, one of which says what it is.
_NOT_TYPED = re.compile(
    r"<(?=[a-z]+[-_])(?:[a-z]+[-_]){0,4}"
    r"(?:agent|command|context|hook|message|notification|reminder|result|snapshot|system|task|turn)[-_\s>]"
    r"|\[SYSTEM\b|(?:Subagent)?Stop hook feedback:"
)
_BARE_COMMAND = re.compile(r"/[\w:-]+")


def typed_text(event: Event) -> str:
    """A prompt without what hooks have added to it. Empty if no person wrote it."""
    from_user = event.source in ("", "user", "sdk")
    return _own_words(event.prompt) if from_user else ""


def said_to_morrow(text: str) -> str | None:
    found = _TO_MORROW.match(text)
    return text[found.end() :].strip() if found else None


class RecentTurns:
    """Never written to disk. Any of them may quote what has been erased since, so an erasure drops them all."""

    def __init__(self) -> None:
        self._turns: dict[tuple[str, str], list[str]] = {}
        self._erasures = 0
        self._lock = threading.Lock()

    def advance(self, event: Event, state: SessionState, text: str, erasures: int) -> list[str]:
        """Take a prompt in, and return those before it, oldest first."""
        self.follow(erasures)
        if state.erasures != erasures:
            state.erasures, state.turns_since_erasure = erasures, 0
        key = (event.host.name, event.session)
        if (earlier := self._turns.get(key)) is None:
            # The transcript still has the turns from before an erasure.
            earlier = _from_transcript(event.transcript, text, min(state.turns_since_erasure, _TURNS))
        state.turns_since_erasure = min(state.turns_since_erasure + _is_request(text), _TURNS)
        with self._lock:
            if event.session and erasures == self._erasures:
                self._turns.pop(key, None)
                self._turns[key] = [*earlier, clipped(text)][-_TURNS:] if _is_request(text) else earlier
                if len(self._turns) > _CONVERSATIONS:
                    del self._turns[next(iter(self._turns))]
        return earlier

    def follow(self, erasures: int) -> None:
        with self._lock:
            if erasures != self._erasures:
                self._turns, self._erasures = {}, erasures

    def forget(self, event: Event) -> None:
        with self._lock:
            self._turns.pop((event.host.name, event.session), None)


def _own_words(prompt: str) -> str:
    first, *rest = without_injections(prompt).split("<hook_context>")
    text = "".join([first, *(part.partition("</hook_context>")[2] for part in rest)]).strip()
    return "" if _NOT_TYPED.match(text) else text


def _is_request(text: str) -> bool:
    has_words = re.search(r"[^\W_]", text) is not None
    return has_words and said_to_morrow(text) is None and not _BARE_COMMAND.fullmatch(text)


def _from_transcript(path: str, current: str, limit: int) -> list[str]:
    turns: list[str] = []
    for text in map(_own_words, user_turns(path) if limit else ()):
        # The host may have written the current prompt already, and may write a prompt twice.
        if _is_request(text) and clipped(text) != (turns[0] if turns else clipped(current)):
            turns.insert(0, clipped(text))
            if len(turns) == limit:
                break
    return turns
