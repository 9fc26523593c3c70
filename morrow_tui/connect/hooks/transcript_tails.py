"""The end of a host's transcript. The whole can run to gigabytes, and is being written."""

import json
import os
from collections.abc import Iterator
from typing import Any

from morrow_tui.common.transcripts.claude_code import claude_code_turn, is_claude_code
from morrow_tui.common.transcripts.messages import as_object, words_in

_TAIL_BYTES = 4 * 2**20


def user_turns(path: str) -> Iterator[str]:
    """Newest first."""
    for line in reversed(_tail(path).splitlines()):
        try:
            record = as_object(json.loads(line))
        except (ValueError, RecursionError):
            continue
        if text := _user_text(record):
            yield text


def last_line_with(path: str, mark: bytes) -> str:
    before, found, after = _tail(path).rpartition(mark)
    line = before.rpartition(b"\n")[2] + found + after.partition(b"\n")[0]
    return line.decode(errors="replace") if found else ""


def _tail(path: str) -> bytes:
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            return file.read(_TAIL_BYTES)
    except OSError:
        return b""


def _user_text(record: dict[str, Any]) -> str:
    if record.get("type") == "event_msg":  # Codex, in its older layout and its newer one.
        payload = as_object(record.get("payload"))
        if payload.get("type") == "user_message":
            return words_in(payload.get("message"))
        item = as_object(payload.get("item"))
        return words_in(item.get("content")) if item.get("type") == "UserMessage" else ""
    if is_claude_code(record):
        return "".join(turn.text for turn in claude_code_turn(record, "", 0) if turn.role == "user")
    return words_in(record.get("content")) if record.get("type") == "user" else ""  # Gemini CLI
