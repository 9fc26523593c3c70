"""Guards and their cases in plain words, and as JSON."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from morrow_tui.common.text import counted, one_line, revealed
from morrow_tui.domain import Entry, Guard, GuardExample, Lesson

Enforcement = Literal["enforced", "partly", "not enforced"]
_VERBS = {
    "deny": "Stops",
    "ask": "Asks you before",
    "hold": "Holds once, until the rule is read",
    "remind": "Reminds on",
}
_ACTS = {
    "write": "edits of ",
    "create": "creating ",
    "delete": "deleting ",
    "read": "reading ",
    "tool": "calls of ",
}
_SHOWN = 6


def enforcement(lesson: Lesson | Entry) -> Enforcement:
    if not any(guard.stops for guard in lesson.guards):
        return "not enforced"
    return "partly" if lesson.unenforced else "enforced"


def enforcement_line(lesson: Lesson | Entry) -> str:
    return {
        "enforced": "Enforced.",
        "partly": f"Partly enforced. This is only told: {one_line(lesson.unenforced, 300).removesuffix('.')}.",
        "not enforced": "Not enforced: the model is only told it.",
    }[enforcement(lesson)]


def describe(lesson: Lesson | Entry) -> list[str]:
    """One line for each thing that the lesson does about calls and replies."""
    return [*dict.fromkeys(map(guard_line, lesson.guards))]


def guard_line(guard: Guard) -> str:
    listed = _commands if guard.kind == "command" else _listed
    label = one_line(guard.label).removesuffix(".")
    if guard.kind == "finish":
        return f"Sends a turn back: {label.removeprefix('ending a turn ') or 'when its check objects'}."
    if guard.kind == "reply":
        faults = [f"longer than {counted(guard.limit, guard.unit[:-1])}"] if guard.limit else []
        if guard.patterns:
            faults.append(f"{'without' if guard.required else 'with'} {label or listed(guard.patterns)}")
        return f"Retries a reply {' or '.join(faults)}."
    inside = [glob for glob in guard.files if not glob.startswith("!")]
    outside = [glob[1:] for glob in guard.files if glob.startswith("!")]
    what = label or _ACTS.get(guard.kind, "") + listed(guard.patterns) + ", if its check objects" * bool(
        guard.check
    )
    if guard.kind == "text" and not label:
        what = f"adding {what}"
    if label and (len(guard.files) > 2 or not inside):  # The label says where, in fewer words.
        inside, outside = [], []
    line = f"{_VERBS[guard.effect]}: {what}{f' in {_listed(inside)}' if inside else ''}."
    unless = guard.unless
    if label and unless:
        # A ready guard's own exceptions only make it mean what its label says.
        from morrow_tui.guards.catalogue import own_exceptions

        unless = (
            () if guard.kind == "text" else tuple(p for p in unless if p not in own_exceptions(guard.label))
        )
    spared = ", ".join(filter(None, (listed(unless), _listed(outside))))
    return f"{line} Lets through: {spared}." if spared else line


def guard_in_full(guard: Guard) -> str:
    """All that decides what it does, for a user who wants more than its sentence."""
    lists = {"patterns": guard.patterns, "unless": guard.unless, "files": guard.files}
    lines = [f"{name}: {'  ·  '.join(values)}" for name, values in lists.items() if values]
    return revealed(
        "\n".join([f"{guard.effect} on {guard.kind}", *lines, *filter(None, [guard.check.strip()])])
    )


def example_side(example: GuardExample) -> str:
    if example.hold:
        return "holds" if example.positive else "ignores"
    return "stops" if example.positive else "lets through"


def guards_json(lesson: Lesson | Entry) -> dict[str, Any]:
    """For a command's JSON: as in a pack, and in words."""
    found = {
        "guards": [*map(guard_json, lesson.guards)],
        "acts": describe(lesson),
        "enforcement": enforcement(lesson),
        "unenforced": lesson.unenforced,
    }
    if isinstance(lesson, Lesson):
        found["guard_examples"] = [*map(example_json, lesson.guard_examples)]
    return found


def guard_json(guard: Guard) -> dict[str, Any]:
    """Optional keys appear only when they hold something."""
    return _filled(msgspec.to_builtins(guard) | {"unit": guard.unit if guard.limit else ""})


def example_json(example: GuardExample) -> dict[str, Any]:
    data = msgspec.to_builtins(example) | {"source": "", "excused": example.is_excused}
    return _filled(data) | {"positive": example.positive}


def _filled(data: dict[str, Any]) -> dict[str, Any]:
    return {key: [*value] if isinstance(value, tuple) else value for key, value in data.items() if value}


def _commands(patterns: Sequence[str]) -> str:
    def said(pattern: str) -> str:
        command, _, expression = pattern.partition(" =~ ")
        command = re.sub(r"^\* ", "any command with ", command.replace("* | ", "a pipe into "))
        command = command.replace(" <<", " with a here-document")
        command = re.sub(r" \$$", " alone", command.replace(" branch=", " on the branch "))
        if command in ("pip", "pytest"):
            return f"{command}, python -m {command}"
        return f"{command} that names {expression}" if expression else command

    return _listed([*map(said, patterns)])


def _listed(patterns: Sequence[str]) -> str:
    shown = patterns[: _SHOWN + (len(patterns) == _SHOWN + 1)]
    more = f" and {len(patterns) - _SHOWN} more" if len(patterns) > len(shown) else ""
    return ", ".join(one_line(revealed(pattern.removeprefix("**/")), 80) for pattern in shown) + more
