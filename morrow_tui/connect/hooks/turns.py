"""The user's last few prompts in each conversation: from memory, or else from the host's own transcript."""

import json
import os
import re
import threading
from collections.abc import Iterator
from typing import Any

from morrow_tui.common.transcripts.claude_code import claude_code_turn, is_claude_code
from morrow_tui.common.transcripts.messages import as_object, words_in
from morrow_tui.connect.hooks.events import Event
from morrow_tui.select.injection import without_injections
from morrow_tui.store.activity import clipped

_TURNS, _CONVERSATIONS = 4, 200
_TAIL_BYTES = 4 * 2**20
_CORRECTION = re.compile(r"\s*morrow[ \t]*[:：]", re.IGNORECASE)
_NOT_TYPED = ("<task-notification", "<teammate-message", "<session_context", "<environment_context")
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
    for record in _last_records(path):
        text = typed_text(_user_text(record))
        # The host may have written the current prompt already, and may write a prompt twice.
        if _is_request(text) and clipped(text) != (turns[0] if turns else clipped(current)):
            turns.insert(0, clipped(text))
            if len(turns) == _TURNS:
                break
    return turns


def _last_records(path: str) -> Iterator[dict[str, Any]]:
    """Newest first. A transcript can run to gigabytes and is being written, so only its tail is read."""
    try:
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            lines = file.read(_TAIL_BYTES).splitlines()
    except OSError:
        return
    for line in reversed(lines):
        try:
            yield as_object(json.loads(line))
        except (ValueError, RecursionError):
            continue


def _user_text(record: dict[str, Any]) -> str:
    if record.get("type") == "event_msg":  # Codex
        payload = as_object(record.get("payload"))
        return words_in(payload.get("message")) if payload.get("type") == "user_message" else ""
    if is_claude_code(record):
        return "".join(turn.text for turn in claude_code_turn(record, "", 0) if turn.role == "user")
    return words_in(record.get("content")) if record.get("type") == "user" else ""  # Gemini CLI
