"""Claude Code transcripts, where a `user` line is often not the person."""

import re
from collections.abc import Iterator

from morrow_tui.common.transcripts.dates import parse_time
from morrow_tui.common.transcripts.messages import Json, as_object, words_in
from morrow_tui.common.transcripts.turn import Role, Turn

_NOT_SAID = ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage", "toolUseResult")
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
_MARKUP = re.compile(
    r"<((?:local-)?command-[a-z]+|bash-[a-z]+|ide_[a-z_]+|system-reminder|task-notification|teammate-message"
    r"|user-prompt-submit-hook|pasted_content)(?=[\s>])"
)
_NOTICES = ("[Request interrupted", "This session is being continued from", "Caveat: The messages below")


def is_claude_code(record: Json) -> bool:
    if "type" not in record or "role" in record:
        return False
    has_ids = "sessionId" in record or "parentUuid" in record
    return has_ids or record["type"] in _BOOKKEEPING or "role" in as_object(record.get("message"))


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
