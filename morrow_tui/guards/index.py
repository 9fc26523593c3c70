"""Many lessons' guards, arranged so that a call costs no more with a thousand of them than with one."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from morrow_tui.common.text import storable
from morrow_tui.domain import Entry, Guard, GuardKind, Lesson
from morrow_tui.guards.actions import Actions, added_lines
from morrow_tui.guards.command_patterns import CommandPattern, command_patterns, keys_of
from morrow_tui.guards.expressions import ExpressionSet, glob_expression
from morrow_tui.guards.program_run import ProgramRun
from morrow_tui.guards.replies import offending_line
from morrow_tui.guards.shell_files import Touch

Spellings = Callable[[str, str], Sequence[str]]
"""Given a path and a lesson's workspace, the forms of the path that the lesson's globs are tried on."""
_ACTS = {"write": ("write", "delete"), "create": ("write",), "delete": ("delete",), "read": ("read",)}


@dataclass(frozen=True)
class Hit:
    lesson_id: str
    guard: Guard
    kind: GuardKind
    """Of what the call did, which is `path` or, for a command, `line`."""
    line: str = ""
    path: str = ""
    in_passing: bool = False
    """The call only looks at a file whose edits the guard would hold."""


@dataclass(frozen=True, eq=False)
class _Slot:
    lesson_id: str
    workspace: str
    guard: Guard


class GuardIndex:
    def __init__(self, lessons: Iterable[Entry | Lesson]) -> None:
        self._commands: dict[tuple[str, str], list[tuple[CommandPattern, _Slot]]] = defaultdict(list)
        self._by_glob: dict[str, list[_Slot]] = defaultdict(list)
        self._by_text: dict[str, list[_Slot]] = defaultdict(list)
        self._globs: dict[str, str] = {}
        self._absolute: set[str] = set()
        self._workspaces: set[str] = set()
        for lesson in lessons:
            for guard in lesson.guards:
                self._add(_Slot(lesson.id, lesson.workspace, guard))

    def __bool__(self) -> bool:
        return bool(self._commands or self._by_glob or self._by_text)

    def hits(self, actions: Actions, spellings: Spellings) -> Iterator[Hit]:
        for run in actions.runs if self._commands else ():
            for key in keys_of(run):
                for pattern, slot in self._commands.get(key, ()):
                    if pattern.matches(run) and not _excused(run, pattern, slot.guard):
                        yield Hit(slot.lesson_id, slot.guard, "command", run.command.source)
        for touch in dict.fromkeys(actions.touches) if self._workspaces else ():
            for workspace in self._workspaces:
                # With a slash too, since the path may be a folder.
                ends = ("", "/") if touch.act == "delete" else ("",)
                forms = [form + end for form in spellings(touch.path, workspace) for end in ends]
                fitting = set().union(*map(self._glob_set.matching, forms))
                fitting |= (
                    self._glob_set.matching(touch.path.lstrip("/")) & self._absolute
                    if self._absolute
                    else set()
                )
                hits = (*self._path_hits(touch, fitting), *(self._text_hits(touch, fitting) if forms else ()))
                yield from (hit for slot, hit in hits if slot.workspace == workspace)

    def _add(self, slot: _Slot) -> None:
        guard = slot.guard
        if guard.kind == "command":
            for text in guard.patterns:
                for pattern in command_patterns(text, loose=not guard.stops):
                    self._commands[pattern.key].append((pattern, slot))
        elif guard.kind != "reply" and guard.patterns:
            self._workspaces.add(slot.workspace)
            for glob in guard.files if guard.kind == "text" else (*guard.patterns, *guard.unless):
                glob = glob.removeprefix("!") if guard.kind == "text" else glob
                self._globs[glob] = self._globs.get(glob) or glob_expression(os.path.expanduser(glob))
                self._absolute |= {self._globs[glob]} if glob.startswith(("/", "~/")) else set()
            for text in guard.patterns:
                (self._by_text[text] if guard.kind == "text" else self._by_glob[self._globs[text]]).append(
                    slot
                )

    @cached_property
    def _glob_set(self) -> ExpressionSet:
        return ExpressionSet(self._globs.values())

    @cached_property
    def _text_set(self) -> ExpressionSet:
        return ExpressionSet(self._by_text)

    def _path_hits(self, touch: Touch, fitting: set[str]) -> Iterator[tuple[_Slot, Hit]]:
        kind: GuardKind = "read" if touch.act == "name" else touch.act
        for slot in (slot for expression in sorted(fitting) for slot in self._by_glob.get(expression, ())):
            guard = slot.guard
            direct = touch.act in _ACTS[guard.kind] and (guard.kind != "create" or _is_new(touch))
            spared = any(self._globs[glob] in fitting for glob in guard.unless)
            if not spared and (direct or guard.effect in ("remind", "hold")):
                yield slot, Hit(slot.lesson_id, guard, kind, "", touch.path, in_passing=not direct)

    def _text_hits(self, touch: Touch, fitting: set[str]) -> Iterator[tuple[_Slot, Hit]]:
        suspects = self._text_set.matching(touch.text) if touch.text and self._by_text else ()
        added = storable("\n".join(added_lines(touch))) if suspects else ""
        for pattern in sorted(suspects):
            for slot in self._by_text[pattern]:
                files = slot.guard.files
                fits = {glob for glob in files if self._globs[glob.removeprefix("!")] in fitting}
                limited = any(not glob.startswith("!") for glob in files)
                if any(glob.startswith("!") for glob in fits) or (limited and not fits):
                    continue
                if added and (line := offending_line(added, pattern, slot.guard.unless)) is not None:
                    yield slot, Hit(slot.lesson_id, slot.guard, "text", line, touch.path)


def _is_new(touch: Touch) -> bool:
    return not (touch.replaced or (os.path.isabs(touch.path) and os.path.lexists(touch.path)))


def _excused(run: ProgramRun, pattern: CommandPattern, guard: Guard) -> bool:
    """An exception may name a wrapper, as `uv run` does in a ban on bare `pytest`. Asking for help does nothing."""
    if guard.effect != "remind" and "--help" in run.options and (pattern.operands or pattern.options):
        return True
    exceptions = [exception for text in guard.unless for exception in command_patterns(text)]
    return any(exception.matches(outer) for exception in exceptions for outer in run.with_wrappers())
