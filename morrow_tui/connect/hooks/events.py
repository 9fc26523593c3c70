"""The hosts' JSON, in and out."""

import json
import os
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import decode
from morrow_tui.common.text import one_line, storable
from morrow_tui.connect.hooks.hosts import HOSTS, Host

Kind = Literal["prompt", "tool", "compacted", "cleared", "other"]
MAX_CONTEXT_BYTES = 9500
"""Claude Code cuts at 10,000 characters, and Codex at 2,500 tokens, which it reckons at four bytes each."""
_MAX_MESSAGE = 600
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Event:
    host: Host
    kind: Kind
    name: str = ""
    session: str = ""
    """Empty if the host gave none. A subagent has a context, and so a session, of its own."""
    folder: str = ""
    workspace: str = ""
    transcript: str = ""
    prompt: str = ""
    tool: str = ""
    command: str = ""
    files: tuple[str, ...] = ()
    problem: str = ""
    """Why the input could not be read."""


@dataclass
class Reply:
    context: str = ""
    """For the model."""
    messages: list[str] = field(default_factory=list)
    """For the user."""


def read_event(request: bytes) -> Event:
    """A request is the host's name, the hook's working folder, its --workspace and its input, between NULs."""
    *header, payload = request.split(b"\0", 3)
    host_name, own_folder, workspace = map(os.fsdecode, header)
    host = HOSTS[host_name]
    try:
        data = json.loads(_decoded(payload), strict=False)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        return Event(host, "other", problem="The hook's input is not a JSON object.")
    name = _text(data, "hook_event_name") or (host.tool_event if "tool_input" in data else host.prompt_event)
    folder = os.path.join(own_folder, _text(data, "cwd"))
    session, tool = _text(data, "session_id"), _text(data, "tool_name")
    command, files = _touched(tool, data.get("tool_input"))
    return Event(
        host,
        _kind(host, name, data),
        name,
        session and f"{session}/{_text(data, 'agent_id')}",
        folder,
        workspace or folder,
        _text(data, "transcript_path"),
        _text(data, "prompt"),
        tool,
        command,
        files,
    )


def render(event: Event, reply: Reply) -> bytes:
    """One line. Codex refuses keys that it does not know."""
    output: dict[str, object] = {}
    if reply.context:
        output["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": reply.context}
    if reply.messages:
        output["systemMessage"] = "\n".join(one_line(message, _MAX_MESSAGE) for message in reply.messages)
    return f"{json.dumps(output)}\n".encode()


def _decoded(payload: bytes) -> str:
    try:
        return decode(payload, "the hook's input")
    except InputError:
        return payload.decode(errors="replace")


def _text(data: dict[str, Any], key: str) -> str:
    value = data.get(key)
    return storable(value) if isinstance(value, str) else ""


def _kind(host: Host, name: str, data: dict[str, Any]) -> Kind:
    source = _text(data, "source") if name == "SessionStart" else ""
    if name == host.prompt_event:
        return "prompt"
    if name == host.tool_event:
        return "tool"
    if source == "clear":
        return "cleared"
    compressed = name == "PreCompress" and data.get("trigger") != "auto"
    return (
        "compacted" if compressed or source == "compact" or name in ("PreCompact", "PostCompact") else "other"
    )


def _touched(tool: str, arguments: object) -> tuple[str, tuple[str, ...]]:
    """The command that a tool call runs, and the files that it names."""
    if not isinstance(arguments, dict):
        return "", ()
    command = _text(arguments, "command")
    paths = [_text(arguments, key) for key in ("file_path", "notebook_path", "absolute_path")]
    paths += map(str.strip, _PATCHED_FILE.findall(command))  # Codex also sends patches through its shell.
    return "" if tool == "apply_patch" else command, tuple(filter(None, paths))
