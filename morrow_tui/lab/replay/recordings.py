"""Conversations with their tool calls: Claude Code's and Codex's transcripts, or a labelled set."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord, scan_records
from morrow_tui.transcripts import CallMade, Turn, read_steps
from morrow_tui.transcripts.sessions import is_claude_code, is_codex

_LABELS = ("needs", "breaks", "allow")


@dataclass(frozen=True)
class Moment:
    kind: Literal["prompt", "call", "reply", "compaction"]
    text: str = ""
    """The prompt, the reply, or the tool's name."""
    arguments: object = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    """The ids of the rules that a call `needs` or `breaks`, and of those that `allow` it to be stopped."""
    failed: bool = False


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
        elif any(is_claude_code(record.data) or is_codex(record.data) for record in records):
            recordings = [_transcript(file)]
        else:
            continue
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


def _transcript(file: Path) -> Recording:
    moments, folder = [], ""
    for step in read_steps(file):
        if isinstance(step, CallMade):
            arguments = step.arguments if isinstance(step.arguments, dict) else {"command": step.arguments}
            if "content" in arguments:  # The file has changed since, so all that was written counts as added.
                arguments = arguments | {"content": None, "new_string": arguments["content"]}
            moments.append(Moment("call", step.tool, arguments, failed=step.succeeded is False))
        elif isinstance(step, Turn):
            folder = folder or step.cwd
            moments.append(Moment("prompt" if step.role == "user" else "reply", step.text))
        else:
            moments.append(Moment("compaction"))
    # Only what the agent says last in a turn is its reply.
    ends = [moment.kind == "prompt" for moment in moments[1:]] + [True]
    kept = [moment for moment, end in zip(moments, ends, strict=False) if end or moment.kind != "reply"]
    return Recording(file.stem, kept, folder)
