"""The hosts' JSON, read as one kind of event."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from morrow_tui.assistants.hosts import COPILOT_AS_GUEST, HOSTS, VS_CODE, Host, Kind
from morrow_tui.assistants.registering import events_in_force
from morrow_tui.assistants.tool_calls import ToolCall, native_path, read_call
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import decode
from morrow_tui.common.text import storable
from morrow_tui.connect.hooks import IN_COPILOT
from morrow_tui.conversation.state import Conversation
from morrow_tui.selection.injection import without_injections
from morrow_tui.transcripts.steps import seconds

_NAMES: dict[Kind, str] = {
    "start": "SessionStart",
    "subagent": "SubagentStart",
    "prompt": "UserPromptSubmit BeforeAgent beforeSubmitPrompt userPromptTransformed",
    "call": "PreToolUse BeforeTool beforeShellExecution",
    "result": "PostToolUse PostToolUseFailure AfterTool",
    "reply": "afterAgentResponse",
    "stop": "Stop AfterAgent agentStop",
    "compacted": "PreCompact PostCompact PreCompress",
}
_KINDS = {name.lower(): kind for kind, names in _NAMES.items() for name in names.split()}
# Copilot does not name its own events, so a field tells them apart. The first that is there counts.
_COPILOT_EVENTS = {
    "transformedPrompt": "userPromptTransformed",
    "toolResult": "postToolUse",
    "error": "postToolUseFailure",
    "toolName": "preToolUse",
    "response": "subagentStop",
    "stopReason": "agentStop",
    "stop_hook_active": "agentStop",
    "trigger": "preCompact",
    "agentName": "subagentStart",
    "parent_agent_id": "subagentStart",
    "source": "sessionStart",
    "prompt": "userPromptSubmitted",
}
# After `pytest | tail` or `pytest || true`, only the output tells.
_FAILING_SUMMARY = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?)\b|^(?:--- )?FAIL(?:ED)?\b|BUILD FAIL", re.M
)
# How Codex, Gemini CLI, Copilot CLI and Cursor each report a command that has failed.
_EXIT_CODE = re.compile(
    r"^(?:Exit [Cc]ode:|Process exited with code) -?[1-9]\d*$|exit code -?[1-9]\d*>\s*\Z|\A\{.*\"exitCode\": ?-?[1-9]",
    re.MULTILINE,
)
_TO_MORROW = re.compile(r"\s*morrow[ \t]*[:：]", re.IGNORECASE)
# Hosts wrap what they pass on in a tag whose name has several words, one of which says what it is.
_NOT_TYPED = re.compile(
    r"<(?=[a-z]+[-_])(?:[a-z]+[-_]){0,4}"
    r"(?:agent|command|context|hook|message|notification|reminder|result|snapshot|system|task|turn)[-_\s>]"
    r"|\[SYSTEM\b|(?:Subagent)?Stop hook feedback:"
)
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_BARE_COMMAND = re.compile(r"/[\w:-]+")
_VS_CODE_TOOL = re.compile(r"[a-z]+[_A-Z]")


@dataclass(frozen=True)
class Event:
    host: Host
    """The assistant that is speaking."""
    kind: Kind
    entry: str = ""
    """The host that the entry in the settings was written for."""
    name: str = ""
    session: str = ""
    """Empty if the host gave none."""
    agent: str = ""
    """A subagent of the session, which has a context of its own."""
    agent_kind: str = ""
    folder: str = ""
    workspace: str = ""
    transcript: str = ""
    time: float = 0.0
    source: str = ""
    """Why a session starts, or where a prompt came from."""
    prompt: str = ""
    for_model: str | None = None
    """The prompt as Copilot is about to send it. Context is added by giving it back changed."""
    call: ToolCall = ToolCall()  # noqa: RUF009
    call_id: str = ""
    """What a call and its result have in common."""
    failed: bool = False
    process: int = 0
    """The id of the hook's own process."""
    result_size: int = 0
    reply: str | None = None
    """None where only the transcript has it."""
    is_retry: bool = False
    """Whether some hook, not necessarily Morrow's, has sent this turn's reply back."""
    in_copilot: bool = False
    problem: str = ""
    """Why the input could not be read."""

    @property
    def carries_context(self) -> bool:
        return self.kind in self.host.carries

    @property
    def shows_messages(self) -> bool:
        return self.host.shows_messages or self.in_copilot

    @property
    def can_ask(self) -> bool:
        if self.host.name == "gemini" and self.process:
            from morrow_tui.assistants.headless import runs_under_headless_gemini

            return not runs_under_headless_gemini(self.process)
        return self.host.asks or self.name == "beforeShellExecution"

    @property
    def typed(self) -> str:
        """The prompt without what hooks have added to it. Empty if no person wrote it."""
        return own_words(self.prompt) if self.source in ("", "user", "sdk") else ""

    def conversation(self, store: Path, *, main: bool = False) -> Conversation:
        """With `main`, the one that the user types in, which for a subagent is its parent's."""
        # Copilot and VS Code cannot always be told apart, and one session must not get two files.
        host = "copilot" if self.host.name == "vscode" else self.host.name
        return Conversation(host, self.session, "" if main else self.agent, store)


def read_event(request: bytes) -> Event:
    """A request is the host's name, the hook's working folder, its --workspace and its input, between NULs."""
    *header, payload = request.split(b"\0", 3)
    caller, own_folder, workspace = map(os.fsdecode, header)
    caller, _, process = caller.partition("@")
    entry, in_copilot = caller.removesuffix(IN_COPILOT), caller.endswith(IN_COPILOT)
    try:
        data = json.loads(_decoded(payload), strict=False)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        return Event(HOSTS[entry], "other", entry, problem="The hook's input is not a JSON object.")
    host = _speaker(entry, data, in_copilot)
    name = _text(data, "hook_event_name", "hookEventName") or _unnamed(host, data)
    kind = _KINDS.get(name.lower(), "other")
    if (name, data.get("trigger")) == ("PreCompress", "auto") or data.get("status") in ("aborted", "error"):
        kind = "other"
    folder = os.path.join(own_folder, native_path(_text(data, "cwd") or _first_root(data)))
    tool, arguments = _text(data, "tool_name", "toolName"), data.get("tool_input", data.get("toolArgs"))
    if name == "beforeShellExecution":
        tool, arguments = "Shell", data
    call = read_call(tool, arguments, folder)
    if host.powershell_on_windows and tool != "bash" and _DRIVE.match(call.folder):
        call = replace(call, powershell=True)
    replies = [data.get(key) for key in ("last_assistant_message", "prompt_response", "text")]
    return Event(
        host,
        kind,
        entry,
        name,
        session=_text(data, "parentAgentId", "parent_agent_id", "conversation_id", "session_id", "sessionId"),
        agent=_text(data, "agent_id", "agentId") or ("unnamed" if kind == "subagent" else ""),
        agent_kind=_text(data, "agent_type", "agentName"),
        folder=folder,
        workspace=workspace or folder,
        transcript=_text(data, "transcript_path", "transcriptPath") or _usual_transcript(name, data),
        time=seconds(data.get("timestamp")),
        source=_text(data, "source"),
        prompt=_text(data, "prompt"),
        for_model=_text(data, "transformedPrompt") or _text(data, "prompt")
        if name == "userPromptTransformed"
        else None,
        call=call,
        call_id=_text(data, "tool_use_id")
        or repr((tool, call.command, call.reads, [c.path for c in call.changes])),
        failed=kind == "result" and (name.lower().endswith("failure") or _has_failed(data, call.command)),
        result_size=len(payload) if kind == "result" else 0,
        reply=next((storable(reply) for reply in replies if isinstance(reply, str)), None),
        is_retry=bool(data.get("stop_hook_active") or data.get("loop_count")),
        in_copilot=in_copilot and host.name == "copilot",
        process=int(process or 0),
    )


def said_to_morrow(text: str) -> str | None:
    found = _TO_MORROW.match(text)
    return text[found.end() :].strip() if found else None


def own_words(prompt: str) -> str:
    first, *rest = without_injections(prompt).split("<hook_context>")
    text = "".join([first, *(part.partition("</hook_context>")[2] for part in rest)]).strip()
    return "" if _NOT_TYPED.match(text) else text


def is_request(text: str) -> bool:
    """Whether it asks something of the assistant, and not of Morrow or of the host."""
    has_words = re.search(r"[^\W_]", text) is not None
    return has_words and said_to_morrow(text) is None and not _BARE_COMMAND.fullmatch(text)


def _has_failed(data: dict[str, Any], command: str) -> bool:
    result = printed = data.get("tool_response", data.get("toolResult", data.get("tool_output")))
    if isinstance(result, dict):
        if (
            result.get("error")
            or result.get("interrupted")
            or result.get("resultType", "success") != "success"
        ):
            return True
        printed, result = result.get("stdout"), result.get("llmContent") or result.get("textResultForLlm")
    printed = printed or result
    if isinstance(printed, str) and re.search(r"[|;]", command) and _FAILING_SUMMARY.search(printed[-1000:]):
        return True
    return isinstance(result, str) and bool(
        _EXIT_CODE.search(result[:300]) or _EXIT_CODE.search(result[-300:])
    )


def _speaker(entry: str, data: dict[str, Any], in_copilot: bool) -> Host:
    """Cursor, Copilot CLI and VS Code run Claude Code's entries too, and VS Code runs Copilot's."""
    if entry not in ("claude-code", "copilot"):
        return HOSTS[entry]
    if "cursor_version" in data or "workspace_roots" in data:
        return HOSTS["cursor"]
    name = _text(data, "hook_event_name", "hookEventName")
    if entry == "copilot" and not name[:1].isupper():
        return HOSTS[entry]
    # Claude Code sends no time, and nothing in camel case.
    if entry == "claude-code" and not data.keys() & {"timestamp", "sessionId", "hookEventName"}:
        return HOSTS[entry]
    like_vs_code = (
        data.keys() & {"hookEventName", "tool_use_id"}
        or _VS_CODE_TOOL.match(_text(data, "tool_name"))
        or ("transcript_path" in data and "stop_reason" not in data)
    )
    return VS_CODE if like_vs_code and not in_copilot else COPILOT_AS_GUEST


def _unnamed(host: Host, data: dict[str, Any]) -> str:
    if host.name == "copilot":
        return next((name for key, name in _COPILOT_EVENTS.items() if key in data), "")
    kind = "prompt" if "tool_input" not in data else "result" if "tool_response" in data else "call"
    return next((name for name in host.matchers if _KINDS[name.lower()] == kind), "")


def _usual_transcript(name: str, data: dict[str, Any]) -> str:
    """Copilot does not name it at a prompt."""
    session = _text(data, "sessionId")
    if name != "userPromptTransformed" or not re.fullmatch(r"[\w-]+", session):
        return ""
    return str(HOSTS["copilot"].own_folder() / "session-state" / session / "events.jsonl")


def _first_root(data: dict[str, Any]) -> str:
    roots = data.get("workspace_roots")
    return storable(roots[0]) if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""


def _decoded(payload: bytes) -> str:
    try:
        return decode(payload, "the hook's input")
    except InputError:
        return payload.decode(errors="replace")


def _text(data: dict[str, Any], *keys: str) -> str:
    return next((storable(value) for key in keys if isinstance(value := data.get(key), str) and value), "")


def has_better_entry(event: Event) -> bool:
    """Whether this host runs another of Morrow's entries for the same event, which must not be answered twice."""
    if event.host.name == event.entry:
        return False
    preferred = "claude-code" if event.host.name == "vscode" else event.host.name
    return preferred != event.entry and bool(events_in_force(HOSTS[preferred], event.folder))
