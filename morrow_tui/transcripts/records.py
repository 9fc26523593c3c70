"""JSON of any known layout, as one array or as a value to a line."""

from collections.abc import Iterator
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.transcripts import messages
from morrow_tui.transcripts.claude_code import ClaudeCodeSession, is_claude_code
from morrow_tui.transcripts.codex import CodexSession, is_codex
from morrow_tui.transcripts.turn import Turn
from morrow_tui.transcripts.window import BrokenJsonError, Window

MAX_WRAPPERS = 8
MAX_BROKEN_LINES = 100


class NotATranscriptError(InputError):
    """Good JSON that holds no conversation."""


def json_turns(window: Window, name: str, is_array: bool) -> Iterator[Turn]:
    broken: list[InputError] = []
    lenient = understood = is_rollout = False
    claude_code, codex = ClaudeCodeSession(name), CodexSession(name)
    number = last_line = 0
    for number, (line, value) in enumerate(_elements(window) if is_array else _lines(window, broken), 1):
        # Messages that share a line are told apart by counting on.
        last_line = max(line, last_line + 1)
        record = messages.as_object(value)
        if is_claude_code(record):
            # Its format is unstable and its files are read while they are written, so bad lines are passed.
            lenient = understood = True
            yield from claude_code.turns(record, last_line)
        elif is_codex(record) or (is_rollout and "type" in record):
            lenient = understood = is_rollout = True
            yield from codex.turns(record, last_line)
        elif broken and not lenient:
            raise broken[0]
        elif isinstance(value, list) or messages.messages_in(record) is not None:
            understood = True
            yield from _wrapped(window, value, name if number == 1 else f"{name}#{number}", None, 0)
        elif messages.is_message(record):
            understood = True
            yield from messages.message_turn(
                record, messages.conversation_id(record) or name, last_line, None
            )
    yield from claude_code.leftovers()
    if broken and not lenient:
        raise broken[0]
    if number and not understood:
        raise NotATranscriptError(
            window.error('found no messages such as {"role": "user", "content": "..."}.', 1)
        )


def _wrapped(window: Window, value: Any, conversation: str, time: float | None, depth: int) -> Iterator[Turn]:
    if depth > MAX_WRAPPERS:
        raise window.error(f"conversations are nested more than {MAX_WRAPPERS} deep.")
    if isinstance(value, dict):
        conversation = messages.conversation_id(value) or conversation
        time = messages.time_of(value) or time
        value = messages.messages_in(value)
    for number, item in enumerate(value, 1):
        record = messages.as_object(item)
        if messages.is_message(record):
            yield from messages.message_turn(record, conversation, number, time)
        elif isinstance(item, list) or messages.messages_in(record) is not None:
            inner = conversation if number == 1 else f"{conversation}#{number}"
            yield from _wrapped(window, item, inner, time, depth + 1)


def _elements(window: Window) -> Iterator[tuple[int, Any]]:
    window.skip_mark()
    while (mark := window.next_mark()) != "]":
        if mark == ",":
            window.skip_mark()
        else:
            yield window.line, window.read_value()
    window.skip_mark()
    if window.next_mark():
        raise window.error("there is more text after the closing bracket of the array.")


def _lines(window: Window, broken: list[InputError]) -> Iterator[tuple[int, Any]]:
    while mark := window.next_mark():
        if mark == ",":
            window.skip_mark()
            continue
        line = window.line
        try:
            yield line, window.read_value()
        except BrokenJsonError as error:
            is_spread = (window.read_line() or "").strip() in ("{", "[")
            if is_spread:
                raise
            # The decoder may have run on into the next line before it gave up.
            broken.append(window.error(str(error).rpartition(": ")[2], line))
            if len(broken) > MAX_BROKEN_LINES:
                raise broken[0] from None
