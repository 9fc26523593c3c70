"""Guards and their examples in plain words."""

from collections.abc import Sequence

from morrow_tui.common.invisible import revealed
from morrow_tui.common.text import one_line
from morrow_tui.domain import Entry, Guard, GuardExample, Lesson

_VERBS = {
    "deny": "Stops",
    "ask": "Asks you before",
    "hold": "Holds once, until the rule is read",
    "remind": "Reminds on",
}
_ACTS = {"command": "", "write": "edits of ", "delete": "deleting ", "read": "reading ", "text": "adding "}
_SHOWN = 6


def describe(lesson: Lesson | Entry) -> list[str]:
    """One line for each thing that the lesson does about calls and replies."""
    lines = [*map(guard_line, lesson.guards)]
    if patterns := (*lesson.commands, *lesson.globs):
        lines.append(f"{_VERBS['hold' if lesson.holds else 'remind']}: {_listed(patterns)}.")
    return lines


def guard_line(guard: Guard) -> str:
    what = guard.label or _listed(guard.patterns)
    if guard.kind == "reply":
        faults = [f"longer than {guard.limit:,} {guard.unit}"] if guard.limit else []
        faults += [f"{'without' if guard.required else 'with'} {what}"] if guard.patterns else []
        return f"Retries a reply {' or '.join(faults)}."
    inside = [glob for glob in guard.files if not glob.startswith("!")]
    outside = [glob[1:] for glob in guard.files if glob.startswith("!")]
    line = f"{_VERBS[guard.effect]}: {_ACTS[guard.kind]}{what}{f' to {_listed(inside)}' if inside else ''}."
    spared = [*(() if guard.kind == "text" and guard.label else guard.unless), *outside]
    return f"{line} Lets through: {_listed(spared)}." if spared else line


def example_text(example: GuardExample) -> str:
    """The call or the reply, on one line."""
    text = one_line(revealed(example.text), 200)
    if example.kind in ("command", "reply"):
        return text if example.kind == "command" else f"reply: {text}"
    act = {"read": "read", "delete": "delete"}.get(example.kind, "edit")
    return f"{act} {one_line(revealed(example.path), 200)}{f': {text}' if text else ''}"


def example_side(example: GuardExample) -> str:
    if example.hold:
        return "holds" if example.positive else "ignores"
    return "stops" if example.positive else "lets through"


def example_line(example: GuardExample) -> str:
    return f"{example_side(example)}: {example_text(example)}"


def _listed(patterns: Sequence[str]) -> str:
    shown = ", ".join(
        one_line(revealed(pattern), 80) for pattern in patterns[: _SHOWN + (len(patterns) == _SHOWN + 1)]
    )
    return shown + (f" and {len(patterns) - _SHOWN} more" if len(patterns) > _SHOWN + 1 else "")
