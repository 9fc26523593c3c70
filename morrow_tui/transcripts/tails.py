"""The end of a host's transcript. The whole can run to gigabytes, and is being written."""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from morrow_tui.transcripts.messages import as_object, words_in
from morrow_tui.transcripts.sessions import claude_code_turn, codex_event, is_claude_code
from morrow_tui.transcripts.steps import seconds

_TAIL_BYTES = 4 * 2**20
_FLUSH_SECONDS = 3.0
_PROMPT = re.compile(
    rb'\{"parentUuid":([^,]+),"isSidechain":false[^{]*"type":"user",'
    rb'"message":\{"role":"user","content":(?:"|\[\{"type":"text")'
)


def user_turns(path: str) -> Iterator[str]:
    """Newest first."""
    return filter(None, map(_user_text, _records(path)))


def final_reply(path: str, ended: float) -> str:
    """The model's last words in the turn that `ended` then. Copilot writes them a moment after it calls the hook."""
    give_up = time.monotonic() + _FLUSH_SECONDS
    while path and ended and _lags(path, ended):
        if time.monotonic() > give_up:
            break
        time.sleep(0.05)
    for record in _records(path):
        if "agentId" in record or record.get("isSidechain"):
            continue
        if record.get("type") == "assistant.message":  # Copilot CLI and VS Code
            return words_in(as_object(record.get("data")).get("content"))
        if "assistant" in (record.get("type"), record.get("role")):  # Claude Code and Cursor
            return words_in(as_object(record.get("message")).get("content"))
        if _user_text(record):
            break
    return ""


def codex_command_failed(path: str, call_id: str) -> bool:
    """Codex gives its hook a command's output, and only its transcript the exit code."""
    mark = f'"CommandExecution","id":{json.dumps(call_id)}'.encode()
    for size, pause in ((2**16, 0.02), (_TAIL_BYTES, 0.0)):
        _, found, after = _tail(path, size).rpartition(mark)
        if found:
            return bool(re.search(rb'"exit_code":-?[1-9]', after.partition(b"\n")[0]))
        time.sleep(pause * os.path.isfile(path))
    return False


def claude_code_rewind(path: str) -> str:
    """A mark of the last prompt, if it goes on from before an earlier one. No hook tells of a rewind."""
    tail = _tail(path, 2**19)
    prompts = [*_PROMPT.finditer(tail)][-2:]
    turn = tail[prompts[0].start() : prompts[-1].end()] if len(prompts) == 2 else b""
    if not turn or b'"compact_boundary"' in turn:
        return ""
    parents = {*re.findall(rb'\n\{"parentUuid":([^,]+),"isSidechain":false', turn)}
    return (
        ""
        if parents <= {*re.findall(rb'"uuid":("[^"]+")', turn)}
        else prompts[-1][1].decode(errors="replace")
    )


def _lags(path: str, ended: float) -> bool:
    """Copilot notes the start of each hook, so its transcript is whole once that has reached the turn's end."""
    starts = (record for record in _records(path) if record.get("type") == "hook.start")
    if (newest := next(starts, None)) is None:
        return not os.path.exists(path)
    return seconds(newest.get("timestamp")) < ended - 0.002


def _records(path: str) -> Iterator[dict[str, Any]]:
    for line in reversed(_tail(path).splitlines()):
        try:
            yield as_object(json.loads(line))
        except (ValueError, RecursionError):
            continue


def last_line_with(path: str, marks: Sequence[bytes]) -> str:
    tail = _tail(path) if marks else b""
    at = max(map(tail.rfind, marks), default=-1)
    line = tail[tail.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0] if at >= 0 else b""
    return line.decode(errors="replace")


def _tail(path: str, size: int = _TAIL_BYTES) -> bytes:
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - size, 0))
            return file.read(size)
    except OSError:
        return b""


def _user_text(record: dict[str, Any]) -> str:
    if record.get("type") == "event_msg":
        role, text = codex_event(as_object(record.get("payload")))
        return text if role == "user" else ""
    if record.get("type") == "user.message":  # Copilot CLI and VS Code
        return "" if "agentId" in record else words_in(as_object(record.get("data")).get("content"))
    if is_claude_code(record):
        turn = claude_code_turn(record, "", 0)
        return turn.text if turn and turn.role == "user" else ""
    return words_in(record.get("content")) if record.get("type") == "user" else ""  # Gemini CLI
