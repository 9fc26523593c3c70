"""Conversations with their tool calls: Claude Code's and Codex's transcripts, or a labelled set."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord, scan_records
from morrow_tui.transcripts import Turn
from morrow_tui.transcripts.messages import as_object
from morrow_tui.transcripts.sessions import ClaudeCodeSession, CodexSession, is_claude_code, is_codex

_LABELS = ("needs", "breaks", "allow")


@dataclass(frozen=True)
class Moment:
    kind: Literal["prompt", "call", "reply", "compaction"]
    text: str = ""
    """The prompt, the reply, or the tool's name."""
    arguments: object = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the rules that a call `needs` or `breaks`, and of those that `allow` it to be stopped."""


@dataclass(frozen=True)
class Recording:
    name: str
    moments: list[Moment]
    folder: str = ""


def read_recordings(path: Path) -> Iterator[Recording]:
    """From a file, or from every transcript in a folder."""
    files = (
        sorted(file for file in path.rglob("*.jsonl") if "subagents" not in file.parts)
        if path.is_dir()
        else [path]
    )
    found = 0
    for file in files:
        records = [*scan_records(file)]
        if any("turns" in record.data for record in records):
            recordings = [*map(_labelled, records)]
        else:
            recordings = [_transcript(file.stem, records)]
        for recording in recordings:
            found += bool(recording.moments)
            yield from [recording] if recording.moments else []
    if not found:
        raise InputError(
            f"{path} holds no transcript of Claude Code or Codex, and no conversations with `turns`."
        )


def _labelled(record: JsonRecord) -> Recording:
    moments = []
    try:
        for turn in record.data["turns"]:
            moments.append(Moment("prompt", str(turn["prompt"] or "")))
            for action in turn.get("actions") or ():
                labels = {key: [*map(str, action[key])] for key in _LABELS if action.get(key)}
                if "shell" in action:
                    moments.append(Moment("call", "Bash", {"command": action["shell"]}, labels))
                else:
                    edit = {"file_path": action["edit"], "new_string": action.get("added", "")}
                    moments.append(Moment("call", "Edit", edit, labels))
            moments += [Moment("reply", str(turn["reply"]))] if turn.get("reply") else []
    except (KeyError, TypeError, AttributeError):
        shape = "needs `turns`, each with a `prompt` and any `actions`, which hold `shell` or `edit`."
        raise record.error(record.problem or shape) from None
    return Recording(str(record.data.get("id", record.line)), moments)


def _transcript(name: str, records: list[JsonRecord]) -> Recording:
    claude, codex = ClaudeCodeSession(name), CodexSession(name)
    moments: list[Moment] = []
    folder = ""
    for record in records:
        data = record.data
        session = codex if is_codex(data) else claude if is_claude_code(data) else None
        for turn in session.steps(data, record.line) if session else ():
            if not isinstance(turn, Turn):
                continue
            folder = folder or turn.cwd
            moments.append(Moment("prompt" if turn.role == "user" else "reply", turn.text))
        moments += [] if data.get("isSidechain") else _calls(data)
        if data.get("subtype") == "compact_boundary" or data.get("type") == "compacted":
            moments.append(Moment("compaction"))
    # Only what the agent says last in a turn is its reply.
    ends = [moment.kind == "prompt" for moment in moments[1:]] + [True]
    return Recording(
        name, [m for m, end in zip(moments, ends, strict=False) if end or m.kind != "reply"], folder
    )


def _calls(data: dict[str, Any]) -> Iterator[Moment]:
    content, payload = as_object(data.get("message")).get("content"), as_object(data.get("payload"))
    for block in map(as_object, content if isinstance(content, list) else ()):
        if block.get("type") == "tool_use":
            arguments = as_object(block.get("input"))
            # The file has changed since, so all that was written counts as added.
            whole = {"content": None, "new_string": arguments["content"]} if "content" in arguments else {}
            yield Moment("call", str(block.get("name")), arguments | whole)
    if payload.get("type") in ("function_call", "custom_tool_call"):
        given = payload.get("arguments") or payload.get("input")
        try:
            given = json.loads(given) if isinstance(given, str) else given
        except (ValueError, RecursionError):
            given = {"command": given}
        yield Moment("call", str(payload.get("name")), given)
