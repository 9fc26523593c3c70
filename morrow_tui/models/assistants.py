"""How to call each assistant's command line as a bare language model, and how to read what it prints."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Output:
    """What one printed line says."""

    text: str = ""
    """The next piece of the answer."""
    answer: str | None = None
    """The whole answer."""
    error: str = ""
    cut_off: bool = False
    working: bool = False


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Assistant:
    program: str
    title: str
    prepare: Callable[[Path], Invocation]
    """Takes a private folder, removed after the call, for any files that the program needs."""
    read: Callable[[str], Output]
    frontier: bool = True


def _event(line: str) -> dict[str, Any]:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _read_plain(line: str) -> Output:
    return Output(text=line)


def _claude(scratch: Path) -> Invocation:
    return Invocation(
        [
            "--print",
            "--output-format=stream-json",
            "--verbose",
            "--include-partial-messages",
            "--tools=",
            "--strict-mcp-config",
            "--setting-sources=",
            "--no-session-persistence",
        ]
    )


def _read_claude(line: str) -> Output:
    event = _event(line)
    if event.get("type") == "stream_event":
        delta = event["event"].get("delta") or {}
        return Output(text=delta.get("text", ""), working=True)
    if event.get("type") != "result":
        return Output()
    if event.get("is_error") or event.get("stop_reason") == "refusal":
        return Output(error=str(event.get("result") or event.get("errors") or event.get("subtype")))
    return Output(answer=event["result"], cut_off=event.get("stop_reason") == "max_tokens")


def _codex(scratch: Path) -> Invocation:
    return Invocation(
        [
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--ephemeral",
            "--ignore-user-config",
            "--sandbox=read-only",
            "-",
        ]
    )


def _read_codex(line: str) -> Output:
    event = _event(line)
    if event.get("type") == "turn.failed":
        return Output(error=event["error"]["message"])
    item = event.get("item") or {}
    if event.get("type") == "item.completed" and item.get("type") == "agent_message":
        return Output(answer=item["text"])
    return Output(working=item.get("type") == "reasoning")


def _copilot(scratch: Path) -> Invocation:
    return Invocation(
        ["--silent", "--no-custom-instructions", "--disable-builtin-mcps", "--available-tools=none"],
        {"COPILOT_HOME": str(scratch)},
    )


def _llm(scratch: Path) -> Invocation:
    # It has tools, templates and earlier turns only when asked for them.
    return Invocation(["prompt", "--no-log"])


ASSISTANTS = {
    assistant.program: assistant
    for assistant in (
        Assistant("claude", "Claude Code", _claude, _read_claude),
        Assistant("codex", "Codex", _codex, _read_codex),
        Assistant("copilot", "GitHub Copilot", _copilot, _read_plain),
        Assistant("llm", "LLM's default model", _llm, _read_plain, frontier=False),
    )
}
