"""A guard's cases: the lines in which calls are typed and shown, and trying a lesson's guards on them."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

from morrow_tui.assistants.tool_calls import FileChange, ToolCall, read_call
from morrow_tui.common.errors import InputError
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import one_line, revealed, storable
from morrow_tui.common.workspaces import repository_around
from morrow_tui.domain import Entry, Guard, GuardExample, GuardKind, Lesson
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.checks import Subject
from morrow_tui.guards.history import History, Step
from morrow_tui.guards.index import Fault, GuardIndex, Hit, arguments_of, checked, offence
from morrow_tui.guards.programs import ProgramRun, is_known, program
from morrow_tui.guards.project import SCENE_ROOT, Scene, joined, relative
from morrow_tui.guards.shell_files import Touch

MAX_CHARACTERS = 100_000
_ACT = re.compile(
    r"(edit|write|create|remove|read|delete|tool|file) (\S+?|[^:\n]+\.\w+)(?::\s(.*)|:)?", re.DOTALL
)
_SAID = re.compile(r"(user|reply):\s*(.*)", re.DOTALL)
_PATH = re.compile(
    r"(?:[A-Za-z]:|~|\.{1,2})?[\w.@*{},\[\]()+-]*(?:[/\\][\w.@*{},\[\]()+-]*)+|[\w*-]*(?:\.[\w*-]+)+"
)
_PROJECT = "project "
_SHOWN = 200
_CUT_LINE = 100
"""A line that is shown at this length or more may be a part of a longer one."""


def typed_example(line: str, *, positive: bool = True, lesson: Lesson | None = None) -> GuardExample:
    """`$ COMMAND`, `edit PATH: TEXT`, `create`, `remove`, `read`, `delete`, `tool NAME: JSON`, `reply: TEXT` or a path.

    Anything else is a reply if the lesson checks only those, and otherwise a command.
    """
    line = storable(line).strip()
    if not line or len(line) > MAX_CHARACTERS:
        raise InputError(
            f"Give a command, a path or `reply: TEXT`, of at most {MAX_CHARACTERS:,} characters."
        )
    kinds = {guard.kind for guard in lesson.guards if guard.stops} if lesson else set()
    said, act = _SAID.fullmatch(line), _ACT.fullmatch(line)
    if said and said[1] == "reply":
        return GuardExample("reply", said[2], positive)
    if act and act[1] == "remove":
        return GuardExample("write", "", positive, act[2], removed=act[3] or "")
    if act and act[1] in ("edit", "write"):
        return GuardExample("text" if act[3] else "write", act[3] or "", positive, act[2])
    if act and act[1] != "file":
        kinds_by_word: dict[str, GuardKind] = {
            "create": "create",
            "read": "read",
            "delete": "delete",
            "tool": "tool",
        }
        return GuardExample(kinds_by_word[act[1]], act[3] or "", positive, act[2])
    if is_path(line):
        return GuardExample("read" if kinds == {"read"} else "write", "", positive, line)
    if kinds == {"reply"} and not line.startswith("$ "):
        return GuardExample("reply", line, positive)
    return GuardExample("command", line.removeprefix("$ "), positive)


def case_from(lines: Sequence[str], *, positive: bool, source: str) -> GuardExample:
    """The last line is the one that is judged. A file that it edits is taken to exist."""
    if not lines:
        raise InputError("A case needs at least one line.")
    *before, last = (storable(line).strip() for line in lines)
    if re.match(r"(?:user:|failed |file |branch |staged )", last):
        raise InputError(f"A case ends with a call or a reply, and not with `{one_line(last, 60)}`.")
    example = typed_example(last, positive=positive)
    if example.kind in ("text", "write") and not any(f" {example.path}" in line for line in before):
        before.insert(0, f"file {example.path}")
    return replace(example, before=tuple(before), source=source)


def names_an_action(line: str) -> bool:
    """Whether a line is plainly a call or a reply, and no prompt."""
    line = line.strip()
    first, second, *rest = [*line.split(), "", ""]
    if act := _ACT.fullmatch(line):
        return is_path(act[2]) or (act[1] == "tool" and bool(act[3]))
    if first in ("$", "reply:") or is_path(line):
        return True
    has_shell_words = any(word.startswith(("-", "|", "&&", ">")) or is_path(word) for word in (second, *rest))
    return is_known(first) and (has_shell_words or second in program(first).subcommands)


def is_path(word: str) -> bool:
    is_script = word.startswith("./") and (word.endswith(".sh") or "." not in word[2:])
    return not is_script and len(word) < 1000 and bool(_PATH.fullmatch(word)) and any(map(str.isalpha, word))


def example_line(example: GuardExample) -> str:
    """The inverse of `typed_example`."""
    if example.kind in ("command", "reply"):
        return f"$ {example.text}" if example.kind == "command" else f"reply: {example.text}"
    if example.removed and not example.text:
        return f"remove {example.path}: {example.removed}"
    act = "edit" if example.kind in ("write", "text") else example.kind
    return f"{act} {example.path}: {example.text}" if example.text else f"{act} {example.path}"


def example_text(example: GuardExample) -> str:
    """On one line, with what comes before it."""
    lines = [line for line in example.before if line != f"file {example.path}"]
    last = example_line(example) if lines else example_line(example).removeprefix("$ ")
    return " › ".join(one_line(revealed(line), _SHOWN) for line in (*lines, last))


def call_of(example: GuardExample, folder: str) -> ToolCall:
    if example.kind == "command":
        return ToolCall("Bash", example.text, folder=folder, arguments={"command": example.text})
    if example.kind == "tool":
        return read_call(example.path, example.text or "{}", folder)
    if example.kind == "read":
        return ToolCall("Read", reads=(example.path,), folder=folder)
    replaced = None if example.kind == "create" else example.removed
    change = FileChange(example.path, example.text, replaced, deleted=example.kind == "delete")
    change = replace(change, created=True) if example.kind == "create" else change
    return ToolCall("Edit", changes=(change,), folder=folder)


def examples_of(actions: Actions) -> list[GuardExample]:
    """A call as cases: one for its command, one for each of its files, or else one for the tool."""
    call, root = actions.call, actions.project.root(actions.folder)
    found = []
    for touch in actions.touches:
        path = relative(touch.path, root)
        if touch.run or touch.act == "name":
            continue
        if touch.act != "write":
            found.append(GuardExample(touch.act, "", True, path))
        elif actions.creates(touch):
            found.append(GuardExample("create", touch.text, True, path))
        else:
            added, removed = "\n".join(actions.added(touch)), "\n".join(actions.removed(touch))
            found.append(GuardExample("text" if added else "write", added, True, path, removed=removed))
    if call.command:
        found.append(GuardExample("command", call.command, True))
    return found or [GuardExample("tool", arguments_of(call), True, call.tool)]


class GuardTrial:
    """Lessons' guards, tried on cases in a made-up project. No file is read."""

    def __init__(self, lessons: Iterable[Lesson | Entry]) -> None:
        self._lessons = {lesson.id: lesson for lesson in lessons}
        self._index = GuardIndex(self._lessons.values())
        self.faults: list[Fault] = []

    @classmethod
    def of(cls, guards: Iterable[Guard]) -> Self:
        return cls([Lesson("", "", "", guards=tuple(guards))])

    def hits(self, example: GuardExample) -> list[Hit]:
        """Where guards stop it, or for an example of holding, where they respond to it at all."""
        scene, history = staged(example.before)
        actions = Actions(
            ToolCall(folder=SCENE_ROOT) if example.kind == "reply" else call_of(example, SCENE_ROOT), scene
        )
        matched = (
            self._index.reply_hits(example.text) if example.kind == "reply" else self._index.hits(actions)
        )
        hits, faults = checked(matched, actions, history)
        self.faults += faults
        return [
            hit
            for hit in hits
            if (hit.stops or (example.hold and hit.effect == hit.guard.effect))
            and not is_excused(hit, actions, self._lessons[hit.lesson_id].excused)
        ]

    def is_right(self, example: GuardExample) -> bool:
        return bool(self.hits(example)) == example.positive


def project_line(folder: str) -> str:
    """Stands before a case that holds in this folder's project alone."""
    repository = repository_around(folder := os.path.realpath(folder))
    return _PROJECT + storable(repository.root if repository else folder)


def is_excused(hit: Hit, actions: Actions, excused: Sequence[GuardExample], place: str = "") -> bool:
    """Whether the user has said that this very command, edit or line was fine, in the project of `place` or in any."""
    for example in excused:
        projects = [line for line in example.before if line.startswith(_PROJECT)]
        if place and projects and hidden(project_line(place)) not in projects:
            continue
        run = hit.subject.run if isinstance(hit.subject, Touch) else hit.subject
        branch = staged(example.before)[0].checked_out
        if not branch and isinstance(run, ProgramRun):  # A call that was typed in is excused on any.
            branch = actions.project.branch(run.folder)
        # A command's `path` is the folder that it ran in.
        folder = joined(SCENE_ROOT, example.path) if example.kind == "command" else SCENE_ROOT
        then = Actions(call_of(example, folder), Scene(branch=branch))
        lines = ["", *(line.strip() for line in example.text.splitlines())]
        if len(hit.line) >= _CUT_LINE and hit.line in example.text:
            lines.append(hit.line)
        subjects: list[Subject] = (
            [example.text] if example.kind == "reply" else [None, *then.runs, *then.touches]
        )
        said = {hidden(offence(then, subject, line)) for subject in subjects for line in lines}
        if hidden(hit.offence(actions)) in said:
            return True
    return False


def staged(lines: Sequence[str]) -> tuple[Scene, History]:
    """The project and the conversation that a case's earlier lines describe."""
    scene, history = Scene(), History()
    for line in lines:
        word, _, rest = line.partition(" ")
        said, act = _SAID.fullmatch(line), _ACT.fullmatch(line)
        if said:
            history.steps.append(Step("user" if said[1] == "user" else "reply", said[2]))
        elif word == "branch":
            scene.checked_out = rest.strip()
        elif word == "staged":
            scene.files.setdefault(path := joined(SCENE_ROOT, rest.strip()), "")
            scene.changed[path] = "staged"
        elif act and word == "file":
            scene.files[joined(SCENE_ROOT, act[2])] = act[3] or ""
        elif not line.startswith(_PROJECT):
            example = typed_example(rest if word == "failed" else line)
            if example.kind in ("text", "write"):
                scene.files.setdefault(joined(SCENE_ROOT, example.path), "")
            actions = Actions(call_of(example, SCENE_ROOT), scene)
            history.steps.append(
                Step("call", "", actions.call, "failed" if word == "failed" else "done", actions)
            )
            if word != "failed":
                _carry_out(actions, scene)
    return scene, history


def _carry_out(actions: Actions, scene: Scene) -> None:
    for touch in actions.touches:
        if touch.act == "write":
            state = "untracked" if actions.creates(touch) else scene.changed.get(touch.path, "modified")
            scene.files[touch.path], scene.changed[touch.path] = actions.after(touch), state
        elif touch.act == "delete":
            scene.files.pop(touch.path, None)
    if any(run.name == "git" and run.subcommand == "commit" for run in actions.runs):
        scene.changed.clear()
    scene.checked_out = actions.switched_to or scene.checked_out
