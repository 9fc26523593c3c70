"""The transcripts of Claude Code and Codex, in which a `user` line is often not the person."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from morrow_tui.transcripts.messages import Json, as_object, words_in
from morrow_tui.transcripts.steps import CallMade, ChatStep, Compaction, Role, Turn, parse_time

_NOT_SAID = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "toolUseResult")
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_MARKUP = re.compile(
    r"<((?:local-)?command-[a-z]+|bash-[a-z]+|ide_[a-z_]+|system-reminder|task-notification|teammate-message"
    r"|user-prompt-submit-hook|pasted_content|cross-session-message)(?=[\s>])"
)
_NOTICES = (
    "[SYSTEM NOTIFICATION",
    "[Request interrupted",
    "This session is being continued from",
    "Caveat: The messages below",
)
_REJECTED = "The user doesn't want to proceed with this tool use."
_REASON = re.compile(
    r"(?:the user said|following reason for the rejection):(.*?)(?:\n\nNote: The user's|\Z)", re.DOTALL
)
_WRITTEN_BY_THE_HOST = "The user wants to clarify these questions."

_ROLLOUT_LINES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_CODEX_ROLES: dict[object, Role] = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_FROM_THE_HOST = re.compile(r"# AGENTS\.md instructions|<([\w-]+)[^<>]*>(?s:.*</\1>)?\s*\Z")
_EDITOR_CONTEXT = re.compile(r"\A# Context from my IDE setup:.*?## My request for Codex:\s*", re.DOTALL)
_EXIT_CODE = re.compile(
    r'^(?:Process exited with code|Exit code:) (-?\d+)|"exit_code": ?(-?\d+)', re.MULTILINE
)
_CODEX_REFUSAL = re.compile(r"\A[^\n]{0,300}(?:rejected|aborted) by user")
_CODEX_FAILURE = re.compile(r"\A[^\n]{0,40}(?:failed|unsupported)")


def is_claude_code(record: Json) -> bool:
    if "type" not in record or "role" in record:
        return False
    has_ids = "sessionId" in record or "parentUuid" in record
    return has_ids or record["type"] in _BOOKKEEPING or "role" in as_object(record.get("message"))


def is_codex(record: Json) -> bool:
    is_early = "record_type" in record or {"id", "timestamp", "instructions"} <= record.keys()
    return is_early or (record.get("type") in _ROLLOUT_LINES and isinstance(record.get("payload"), dict))


class _Session:
    """Reads one file, a line at a time. A call is held until its result comes."""

    def __init__(self, name: str) -> None:
        self._conversation, self._cwd = name, ""
        self._running: dict[str, CallMade] = {}

    def leftovers(self) -> Iterator[ChatStep]:
        """What is still held when the file ends."""
        yield from self._unanswered()

    def _begin(self, call_id: object, tool: object, arguments: object, record: Json, line: int) -> None:
        time = parse_time(record.get("timestamp"))
        self._running[str(call_id or line)] = CallMade(
            self._conversation, str(tool), arguments, self._cwd, time, line
        )

    def _unanswered(self) -> Iterator[CallMade]:
        calls, self._running = self._running, {}
        yield from calls.values()


class ClaudeCodeSession(_Session):
    """What is typed while the agent works is queued. Some of it is logged again on delivery, and some never is."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._queue: list[Turn | None] = []
        self._delivered: list[Turn] = []

    def steps(self, record: Json, line: int) -> Iterator[ChatStep]:
        if record.get("isSidechain"):
            return
        if isinstance(record.get("cwd"), str):
            self._cwd = record["cwd"]
        if isinstance(record.get("sessionId"), str):
            self._conversation = record["sessionId"] or self._conversation
        if record["type"] == "queue-operation":
            self._note(record, line)
            return
        content = as_object(record.get("message")).get("content")
        if record["type"] != "assistant" and (self._queue or self._delivered):
            # Whoever it turns out to be from, its own line has the last word.
            self._forget(_typed(content or as_object(record.get("attachment")).get("prompt")))
        if turn := claude_code_turn(record, self._conversation, line):
            if turn.role == "assistant":
                yield from self._delivered
                self._delivered.clear()
            elif record["type"] == "user":
                yield from self._unanswered()
            yield turn
        for block in map(as_object, content if isinstance(content, list) else ()):
            if block.get("type") == "tool_use":
                self._begin(block.get("id"), block.get("name"), block.get("input"), record, line)
            elif block.get("type") == "tool_result":
                yield from self._result(block, record, line)
        if record.get("subtype") == "compact_boundary":
            yield Compaction(self._conversation)

    def leftovers(self) -> Iterator[ChatStep]:
        yield from super().leftovers()
        for turn in (*self._delivered, *filter(None, self._queue)):
            yield replace(turn, cwd=turn.cwd or self._cwd)

    def _result(self, block: Json, record: Json, line: int) -> Iterator[ChatStep]:
        call = self._running.pop(str(block.get("tool_use_id")), None)
        # Only an error that begins so: a tool's own output may quote these words.
        said = words_in(block.get("content")) if block.get("is_error") else ""
        refused = said.startswith(_REJECTED)
        if call:
            call = replace(call, succeeded=not block.get("is_error"), refused=refused)
            yield call
        reason = _REASON.search(said) if refused else None
        text = _typed(reason[1]) if reason else ""
        if text and not text.startswith(_WRITTEN_BY_THE_HOST):
            time = parse_time(record.get("timestamp"))
            yield Turn(self._conversation, "user", "user", text, time, line, self._cwd, call)

    def _note(self, record: Json, line: int) -> None:
        operation, content = record.get("operation"), record.get("content")
        if operation == "enqueue":
            typed = {**record, "type": "user", "message": {"content": content}, "cwd": self._cwd}
            is_command = words_in(content).startswith("/")
            self._queue.append(None if is_command else claude_code_turn(typed, self._conversation, line))
        elif operation == "popAll":
            self._queue.clear()  # Taken back for editing.
        elif self._queue and (turn := self._queue.pop(0)):
            self._delivered.append(replace(turn, cwd=turn.cwd or self._cwd))

    def _forget(self, logged: str) -> None:
        """Several queued messages may be delivered as one."""

        def is_logged(turn: Turn | None) -> bool:
            return turn is not None and f"\n{turn.text}\n" in f"\n{logged}\n"

        self._queue = [None if is_logged(turn) else turn for turn in self._queue]
        self._delivered = [turn for turn in self._delivered if not is_logged(turn)]


class CodexSession(_Session):
    """A rollout logs most messages twice: as an event, and as what the model was sent or said."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._is_subagent = False
        self._last: tuple[Role, str, bool] | None = None

    def steps(self, record: Json, line: int) -> Iterator[ChatStep]:
        kind, payload = record.get("type"), as_object(record.get("payload")) or record
        if kind == "session_meta":
            self._conversation = str(payload.get("id") or self._conversation)
            self._is_subagent = "subagent" in str(payload.get("source")).lower()
        if kind in ("session_meta", "turn_context") and isinstance(payload.get("cwd"), str):
            self._cwd = payload["cwd"]
        if self._is_subagent:
            return
        item = str(payload.get("type"))
        if kind == "compacted":
            yield Compaction(self._conversation)
        elif item in ("function_call", "custom_tool_call", "local_shell_call"):
            self._begin(
                payload.get("call_id"), payload.get("name", "shell"), _arguments(payload), record, line
            )
        elif item.endswith("_call_output"):
            yield from self._result(payload)
        elif kind == "event_msg":
            yield from self._message(*codex_event(payload), record, line, is_event=True)
        elif item == "message" and payload.get("role") in ("user", "assistant"):
            text = _codex_words(payload["role"], payload.get("content"))
            yield from self._message(payload["role"], text, record, line, is_event=False)

    def _message(
        self, role: Role, text: str, record: Json, line: int, *, is_event: bool
    ) -> Iterator[ChatStep]:
        if not text:
            return
        is_echo = self._last == (role, text, not is_event)
        self._last = None if is_echo else (role, text, is_event)
        if role == "user":
            yield from self._unanswered()
        if not is_echo:
            yield Turn(
                self._conversation, role, role, text, parse_time(record.get("timestamp")), line, self._cwd
            )

    def _result(self, payload: Json) -> Iterator[CallMade]:
        call = self._running.pop(str(payload.get("call_id")), None)
        if call is None:
            return
        output = words_in(payload.get("output"))
        code, refused = (
            _EXIT_CODE.search(output.partition("\nOutput:")[0]),
            bool(_CODEX_REFUSAL.match(output)),
        )
        if code:
            yield replace(call, succeeded=not int(code[1] or code[2]))
        elif refused or _CODEX_FAILURE.match(output):
            yield replace(call, succeeded=False, refused=refused)
        else:
            yield call


def codex_event(payload: Json) -> tuple[Role, str]:
    """Who said what in an `event_msg`, of the older layout or the newer. The text is empty if nobody did."""
    item = as_object(payload.get("item")) if payload.get("type") == "item_completed" else payload
    role = _CODEX_ROLES.get(str(item.get("type")))
    if role is None:
        return "user", ""
    return role, _codex_words(role, item.get("message") or item.get("content"))


def _codex_words(role: Role, content: object) -> str:
    if role == "assistant":
        return words_in(content)
    blocks = map(words_in, content if isinstance(content, list) else [content])
    return _EDITOR_CONTEXT.sub("", words_in([text for text in blocks if not _FROM_THE_HOST.match(text)]))


def _arguments(payload: Json) -> object:
    given = payload.get("arguments")
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            return json.loads(given)
    return given or payload.get("input") or payload.get("action")


def claude_code_turn(record: Json, conversation: str, line: int) -> Turn | None:
    if any(record.get(flag) for flag in _NOT_SAID):
        return None
    message, attachment = as_object(record.get("message")), as_object(record.get("attachment"))
    role: Role = "assistant" if record["type"] == "assistant" else "user"
    if record["type"] == "assistant" and message.get("model") != "<synthetic>":
        text = words_in(message.get("content"))
    elif record["type"] == "user" and _is_human(record):
        text = _typed(message.get("content"))
    elif attachment.get("type") == "queued_command" and _is_human(record) and _is_human(attachment):
        text = _typed(attachment.get("prompt"))
    else:
        text = ""
    if not text:
        return None
    cwd = record["cwd"] if isinstance(record.get("cwd"), str) else ""
    return Turn(conversation, role, role, text, parse_time(record.get("timestamp")), line, cwd)


def _is_human(record: Json) -> bool:
    from_person = as_object(record.get("origin")).get("kind", "human") == "human"
    return from_person and not record.get("isMeta") and record.get("commandMode", "prompt") == "prompt"


def _typed(content: object) -> str:
    text, kept, at = words_in(content), [], 0
    while opening := _MARKUP.search(text, at):
        kept.append(text[at : opening.start()])
        closing = text.find(f"</{opening[1]}", opening.end())
        end = text.find(">", closing) if closing >= 0 else -1
        at = len(text) if end < 0 else end + 1
    typed = "".join([*kept, text[at:]]).strip()
    return "" if typed.startswith(_NOTICES) else typed
