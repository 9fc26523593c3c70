"""Claude Code transcripts, where a `user` line is often not the person."""

import re
from collections.abc import Iterator
from dataclasses import replace

from morrow_tui.transcripts.dates import parse_time
from morrow_tui.transcripts.messages import Json, as_object, words_in
from morrow_tui.transcripts.turn import Role, Turn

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


def is_claude_code(record: Json) -> bool:
    if "type" not in record or "role" in record:
        return False
    has_ids = "sessionId" in record or "parentUuid" in record
    return has_ids or record["type"] in _BOOKKEEPING or "role" in as_object(record.get("message"))


class ClaudeCodeSession:
    """What is typed while the agent works is queued. Some of it is logged again on delivery, and some never is."""

    def __init__(self, name: str) -> None:
        self._name, self._cwd = name, ""
        self._queue: list[Turn | None] = []
        self._delivered: list[Turn] = []

    def turns(self, record: Json, line: int) -> Iterator[Turn]:
        self._cwd = record["cwd"] if isinstance(record.get("cwd"), str) else self._cwd
        if record["type"] == "queue-operation":
            self._note(record, line)
            return
        if record["type"] != "assistant" and (self._queue or self._delivered):
            # Whoever it turns out to be from, its own line has the last word.
            logged = as_object(record.get("message")).get("content") or as_object(
                record.get("attachment")
            ).get("prompt")
            self._forget(_typed(logged))
        for turn in claude_code_turn(record, self._name, line):
            if turn.role == "assistant":
                yield from self._delivered
                self._delivered.clear()
            yield turn

    def leftovers(self) -> Iterator[Turn]:
        for turn in (*self._delivered, *filter(None, self._queue)):
            yield replace(turn, cwd=turn.cwd or self._cwd)

    def _note(self, record: Json, line: int) -> None:
        operation, content = record.get("operation"), record.get("content")
        if operation == "enqueue":
            typed = {**record, "type": "user", "message": {"content": content}, "cwd": self._cwd}
            is_command = words_in(content).startswith("/")
            self._queue.append(None if is_command else next(claude_code_turn(typed, self._name, line), None))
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


def claude_code_turn(record: Json, conversation: str, line: int) -> Iterator[Turn]:
    if any(record.get(flag) for flag in _NOT_SAID):
        return
    message, attachment = as_object(record.get("message")), as_object(record.get("attachment"))
    role: Role = "assistant" if record["type"] == "assistant" else "user"
    if record["type"] == "assistant" and message.get("model") != "<synthetic>":
        text = words_in(message.get("content"))
    elif record["type"] == "user" and _is_human(record):
        text = _typed(message.get("content"))
    elif attachment.get("type") == "queued_command" and _is_human(record) and _is_human(attachment):
        text = _typed(attachment.get("prompt"))
    else:
        return
    if text:
        session, cwd = record.get("sessionId"), record.get("cwd")
        yield Turn(
            session if isinstance(session, str) and session else conversation,
            role,
            role,
            text,
            parse_time(record.get("timestamp")),
            line,
            cwd if isinstance(cwd, str) else "",
        )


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
