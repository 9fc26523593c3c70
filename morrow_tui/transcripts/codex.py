"""Codex's rollout files, which log most messages twice and put the host's own text in `user` messages."""

import re
from collections.abc import Iterator

from morrow_tui.transcripts.dates import parse_time
from morrow_tui.transcripts.messages import Json, as_object, words_in
from morrow_tui.transcripts.turn import Role, Turn

_WRAPPERS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_EVENTS: dict[object, Role] = {"user_message": "user", "agent_message": "assistant"}
_FROM_THE_HOST = re.compile(r"# AGENTS\.md instructions|<([\w-]+)[^<>]*>(?s:.*</\1>)?\s*\Z")
_EDITOR_CONTEXT = re.compile(r"\A# Context from my IDE setup:.*?## My request for Codex:\s*", re.DOTALL)


def is_codex(record: Json) -> bool:
    is_early = "record_type" in record or {"id", "timestamp", "instructions"} <= record.keys()
    return is_early or (record.get("type") in _WRAPPERS and isinstance(record.get("payload"), dict))


class CodexSession:
    def __init__(self, name: str) -> None:
        self._conversation, self._cwd, self._is_subagent = name, "", False
        self._last: tuple[Role, str, bool] | None = None

    def turns(self, record: Json, line: int) -> Iterator[Turn]:
        kind, payload = record.get("type"), as_object(record.get("payload")) or record
        if kind == "session_meta":
            self._conversation = str(payload.get("id") or self._conversation)
            self._is_subagent = "subagent" in str(payload.get("source")).lower()
        if kind in ("session_meta", "turn_context") and isinstance(payload.get("cwd"), str):
            self._cwd = payload["cwd"]
        is_event = kind == "event_msg"
        if is_event and (event_role := _EVENTS.get(str(payload.get("type")))):
            role, content = event_role, payload.get("message")
        elif payload.get("type") == "message" and payload.get("role") in ("user", "assistant"):
            role, content = payload["role"], payload.get("content")
        else:
            return
        text = _typed(content) if role == "user" else words_in(content)
        if not text or self._is_subagent:
            return
        is_echo = self._last == (role, text, not is_event)
        self._last = None if is_echo else (role, text, is_event)
        if not is_echo:
            time = parse_time(record.get("timestamp"))
            yield Turn(self._conversation, role, role, text, time, line, self._cwd)


def _typed(content: object) -> str:
    blocks = map(words_in, content if isinstance(content, list) else [content])
    return _EDITOR_CONTEXT.sub("", words_in([text for text in blocks if not _FROM_THE_HOST.match(text)]))
