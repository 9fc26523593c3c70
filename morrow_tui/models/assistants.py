"""How to call each assistant's command line as a bare language model, and how to read what it prints."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import ModelError
from morrow_tui.common.files import read_text, write_private

ROLE = "Follow the instructions in the message and reply with text only."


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
    prepare: Callable[[str, Path], Invocation]
    """Takes the program's path and a private folder, removed after the call, for files that it needs."""
    read: Callable[[str], Output]
    frontier: bool = True
    marks_the_end: bool = True
    """Whether a finished answer is always printed whole, so that pieces alone mean it broke off."""


def _event(line: str) -> dict[str, Any]:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _read_plain(line: str) -> Output:
    return Output(text=line)


def _claude(program: str, scratch: Path) -> Invocation:
    # Safe mode turns off rules, hooks, skills and plugins, yet keeps the user's sign-in, endpoint and model.
    isolation = ["--safe-mode", "--tools=", "--strict-mcp-config", "--disable-slash-commands"]
    streaming = ["--output-format=stream-json", "--verbose", "--include-partial-messages"]
    return Invocation(
        ["--print", "--no-session-persistence", f"--system-prompt={ROLE}", *isolation, *streaming],
        # Otherwise `@path` in a text attaches that file, and a bad key is retried for minutes.
        {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "2"},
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


def _codex(program: str, scratch: Path) -> Invocation:
    from morrow_tui.models.codex_home import make_bare_home

    make_bare_home(program, scratch, ROLE)
    return Invocation(
        ["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--sandbox=read-only", "-"],
        {"CODEX_HOME": str(scratch)},
    )


def _read_codex(line: str) -> Output:
    event = _event(line)
    if event.get("type") == "turn.failed":
        return Output(error=event["error"]["message"])
    item = event.get("item") or {}
    if event.get("type") == "item.completed" and item.get("type") == "agent_message":
        return Output(answer=item["text"])
    return Output(working=item.get("type") == "reasoning")


def _copilot(program: str, scratch: Path) -> Invocation:
    # A home of its own holds no hooks, plugins or MCP servers, and takes the saved session away with it.
    usual = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot") / "config.json"
    try:
        state = dict(json.loads(re.sub(r"(?m)^\s*//.*", "", read_text(usual)))) if usual.exists() else {}
    except (ValueError, TypeError, RecursionError):
        raise ModelError(f"Copilot's {usual} is not a JSON object. Sign in to Copilot again.") from None
    sign_in = {key: value for key, value in state.items() if re.search(r"(?i)logged_?in|tokens$", key)}
    write_private(scratch / "config.json", json.dumps(sign_in))
    write_private(scratch / "settings.json", json.dumps({"disableAllHooks": True}))
    # An empty list of tools would mean all of them, so it names one that does not exist.
    isolation = ["--no-custom-instructions", "--disable-builtin-mcps", "--available-tools=none"]
    return Invocation(["--output-format=json", *isolation], {"COPILOT_HOME": str(scratch)})


def _read_copilot(line: str) -> Output:
    event = _event(line)
    kind, data = event.get("type"), event.get("data") or {}
    if kind == "assistant.message_delta":
        return Output(text=data["deltaContent"])
    if kind == "assistant.message":
        return Output(answer=data["content"])
    if kind == "session.error":
        return Output(error=data["message"])
    return Output(working=kind == "assistant.reasoning_delta")


def _llm(program: str, scratch: Path) -> Invocation:
    # It has tools, templates and earlier turns only when asked for them.
    return Invocation(["prompt", "--no-log"])


ASSISTANTS = {
    assistant.program: assistant
    for assistant in (
        Assistant("claude", "Claude Code", _claude, _read_claude),
        Assistant("codex", "Codex", _codex, _read_codex),
        Assistant("copilot", "GitHub Copilot", _copilot, _read_copilot),
        Assistant("llm", "LLM's default model", _llm, _read_plain, frontier=False, marks_the_end=False),
    )
}
