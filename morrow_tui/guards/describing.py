"""Guards and their examples in plain words, and as JSON."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from morrow_tui.common.invisible import revealed
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import Entry, Guard, GuardExample, Lesson
from morrow_tui.guards import knowledge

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
    "text": "adding ",
}
_ALSO = {"pip": "pip, python -m pip", "pytest": "pytest, python -m pytest"}
_NAMES = {knowledge.COMMENT: "comments", knowledge.DOCUMENTS: "documents"}
_SHOWN = 6


def describe(lesson: Lesson | Entry) -> list[str]:
    """One line for each thing that the lesson does about calls and replies."""
    return [*map(guard_line, lesson.guards)]


def guard_line(guard: Guard) -> str:
    listed = _commands if guard.kind == "command" else _listed if guard.kind in ("text", "reply") else _files
    what = guard.label or listed(guard.patterns)
    if guard.kind == "reply":
        faults = [f"longer than {counted(guard.limit, guard.unit[:-1])}"] if guard.limit else []
        faults += [f"{'without' if guard.required else 'with'} {what}"] if guard.patterns else []
        return f"Retries a reply {' or '.join(faults)}."
    inside = [glob for glob in guard.files if not glob.startswith("!")]
    outside = [glob[1:] for glob in guard.files if glob.startswith("!")]
    line = f"{_VERBS[guard.effect]}: {_ACTS.get(guard.kind, '')}{what}{f' to {_files(inside)}' if inside else ''}."
    spared = ", ".join(filter(None, (listed(guard.unless), _files(outside))))
    return f"{line} Lets through: {spared}." if spared else line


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


def guards_json(lesson: Lesson | Entry) -> dict[str, Any]:
    """For a command's JSON: as in a pack, and in words."""
    found = {"guards": [*map(guard_json, lesson.guards)], "acts": describe(lesson)}
    return found | (
        {"guard_examples": [*map(example_json, lesson.guard_examples)]} if isinstance(lesson, Lesson) else {}
    )


def guard_json(guard: Guard) -> dict[str, Any]:
    """Optional keys appear only when they hold something."""
    data = asdict(guard) | {"unit": guard.unit if guard.limit else ""}
    return {key: [*value] if isinstance(value, tuple) else value for key, value in data.items() if value}


def example_json(example: GuardExample) -> dict[str, Any]:
    data = asdict(example) | {"source": ""}
    return {key: value for key, value in data.items() if value or key == "positive"}


def _commands(patterns: Sequence[str]) -> str:
    def said(pattern: str) -> str:
        command, _, expression = pattern.partition(" =~ ")
        command = re.sub(r"^\* ", "any command with ", command.replace("* | ", "a pipe into ")).replace(
            " branch=", " on the branch "
        )
        command = re.sub(r" \$$", " alone", command).replace(" ?*", " NAME").replace(" >", " > FILE")
        stage = re.search(r"\)(\w+)\(\?:uction", expression)
        return (
            f"{command} that names {stage[1] if stage else expression}"
            if expression
            else _ALSO.get(command, command)
        )

    return _listed([*map(said, patterns)])


def _files(globs: Sequence[str]) -> str:
    """A kind of file goes by its name where its globs are hard to read."""
    names = [*globs]
    for kind in knowledge.concepts("files") if len("".join(globs)) > 20 else ():
        if len("".join(kind.files)) > 20 and set(kind.files) <= set(names):
            name = (
                f"{kind.name} files"
                if (kind.name[0].isupper() and " " not in kind.name and not kind.name.endswith("files"))
                or kind.name == "code"
                else kind.name
            )
            names = [*dict.fromkeys(name if glob in kind.files else glob for glob in names)]
    return _listed([name.removeprefix("**/") for name in names])


def _listed(patterns: Sequence[str]) -> str:
    shown = ", ".join(
        _NAMES.get(pattern) or one_line(revealed(pattern), 80)
        for pattern in patterns[: _SHOWN + (len(patterns) == _SHOWN + 1)]
    )
    return shown + (f" and {len(patterns) - _SHOWN} more" if len(patterns) > _SHOWN + 1 else "")
