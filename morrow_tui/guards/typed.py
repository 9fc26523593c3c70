"""A line that the user types, read as a call or a reply. It is the inverse of `describing.example_text`."""

import re
from typing import cast

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import storable
from morrow_tui.domain import GuardExample, GuardKind, Lesson
from morrow_tui.guards import programs
from morrow_tui.guards.reading.places import is_path
from morrow_tui.guards.samples import checked_path

MAX_CHARACTERS = 100_000
_FILE_ACT = re.compile(r"(edit|write|read|delete) (\S+?)(?::\s(.*))?", re.DOTALL)
_REPLY = re.compile(r"reply:\s*(.+)", re.DOTALL)


def typed_example(line: str, *, positive: bool = True, lesson: Lesson | None = None) -> GuardExample:
    """`edit PATH`, `edit PATH: TEXT`, `read PATH`, `delete PATH`, `reply: TEXT`, a path, or `$ COMMAND`.

    Anything else is of the kind that the lesson's guards check, and by default a command.
    """
    line = storable(line).strip()
    if not line or len(line) > MAX_CHARACTERS:
        raise InputError(
            f"Give a command, a path or `reply: TEXT`, of at most {MAX_CHARACTERS:,} characters."
        )
    guards = lesson.guards if lesson else ()
    stopping = [guard for guard in guards if guard.effect in ("ask", "deny")]
    hold, kinds = bool(guards) and not stopping, {guard.kind for guard in stopping}
    if reply := _REPLY.fullmatch(line):
        return GuardExample("reply", reply[1], positive)
    if act := _FILE_ACT.fullmatch(line):
        kind = cast(GuardKind, "text" if act[3] else "write" if act[1] == "edit" else act[1])
        return GuardExample(kind, act[3] or "", positive, act[2], hold)
    if _is_a_path(line):
        return GuardExample("read" if kinds == {"read"} else "write", "", positive, line, hold)
    if kinds == {"reply"} and not line.startswith("$ "):
        return GuardExample("reply", line, positive)
    if kinds == {"text"} and not names_an_action(line):
        return GuardExample("text", line, positive, checked_path(stopping[0]))
    return GuardExample("command", line.removeprefix("$ "), positive, hold=hold)


def names_an_action(line: str) -> bool:
    """Whether a line is plainly a call or a reply, and no prompt."""
    first, *rest = line.split() or [""]
    if _REPLY.fullmatch(line) or first == "$" or _is_a_path(line.strip()):
        return True
    if act := _FILE_ACT.fullmatch(line.strip()):
        return _is_a_path(act[2])
    from morrow_tui.guards.reading.commands import command_at_start

    spoken = command_at_start(" ".join([first, *rest[:12]]))
    return bool(spoken and spoken.sure and (programs.is_known(spoken.name) or len(spoken.words) > 1))


def _is_a_path(line: str) -> bool:
    is_script = line.startswith("./") and (line.endswith(".sh") or "." not in line[2:])
    return (
        not is_script and is_path(line.replace("\\", "/").rpartition(":")[2], quoted=True) and " " not in line
    )
