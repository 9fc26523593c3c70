"""Judging a tool call or a reply by the live lessons. Nothing here keeps state or writes."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from weakref import WeakKeyDictionary, finalize

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.common.invisible import revealed
from morrow_tui.common.repositories import is_within, relocated, repository_around
from morrow_tui.common.text import one_line, printable
from morrow_tui.domain import GLOBAL, Effect, Entry, GuardExample, GuardKind
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.expressions import forget_compiled
from morrow_tui.guards.gate import call_of
from morrow_tui.guards.index import GuardIndex, Hit
from morrow_tui.guards.replies import fault_in
from morrow_tui.guards.typed import typed_example
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import project_root
from morrow_tui.selection.live import LiveLessons

_STRENGTH: dict[Effect | None, int] = {None: 0, "hold": 1, "ask": 2, "deny": 3}
_QUOTED_CHARACTERS = 2000
_ACTS = {"write": "It edits", "delete": "It deletes", "read": "It reads"}
_ADVICE = {
    "deny": "Do it the way that the rule says, and do not work around the rule. If you cannot, tell the user.",
    "ask": "It needs the user's consent.",
    "hold": "If the call keeps to the rule, make it again as it is.",
}


class _Indexed:
    def __init__(self, lessons: Iterable[Entry]) -> None:
        self.lessons = {lesson.id: lesson for lesson in lessons}
        self.index = GuardIndex(self.lessons.values())
        self.checking_replies = [e for e in self.lessons.values() if any(g.kind == "reply" for g in e.guards)]


# An index goes when its revision of the store does, and an erased lesson's patterns with it.
_indexes: WeakKeyDictionary[LiveLessons, tuple[_Indexed, _Indexed]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Finding:
    """One lesson's answer to a call or a reply."""

    lesson: Entry
    effect: Effect | None
    """None for a pattern that only reminds."""
    kind: GuardKind
    subject: str
    """The command line, the path or the reply."""
    line: str = ""
    """The offending part of it."""
    reason: str = ""
    """For the model or the user. It quotes the rule and names the offending line."""


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...] = ()
    """One for each lesson that is concerned, the strongest effect first."""
    unguarded: tuple[Finding, ...] = ()
    """Breaches of lessons that have no guard against them. They are for the record only."""

    @property
    def stops(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.effect in ("deny", "ask"))

    @property
    def holds(self) -> tuple[Finding, ...]:
        """Lessons that hold the call if the model has not been told them."""
        return tuple(finding for finding in self.findings if finding.effect == "hold")

    @property
    def effect(self) -> Effect | None:
        return self.findings[0].effect if self.findings else None

    @property
    def reason(self) -> str:
        """Why it is stopped, or empty."""
        return "\n\n".join(finding.reason for finding in self.stops)


MAX_WATCHED = 100
"""Deriving takes a few milliseconds a lesson, and a hook is waiting."""


class Guards:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def judge_call(self, call: ToolCall, workspace: str = GLOBAL) -> Verdict:
        guarded, unguarded = self._prepared(workspace)
        if not (guarded.index or unguarded.index):
            return Verdict()
        actions, spelt = Actions(call), cache(partial(spellings, call.folder))
        findings, breaches = (
            _strongest(_finding(group.lessons, hit, call) for hit in group.index.hits(actions, spelt))
            for group in (guarded, unguarded)
        )
        # Whether the user had asked for it cannot be told.
        return Verdict(findings, tuple(breach for breach in breaches if breach.effect == "deny"))

    def judge_reply(self, reply: str, workspace: str = GLOBAL, *, fired: Collection[str] = ()) -> Verdict:
        """`fired` holds the ids or tags of the lessons whose heads fired on the turn's prompt.

        A lesson without a head checks every reply, unless it names an occasion. `Verdict.reason` asks for a retry.
        """

        def applies(lesson: Entry) -> bool:
            return (
                lesson.always
                or lesson.id in fired
                or lesson.tag in fired
                or not (lesson.has_head or lesson.when)
            )

        findings, breaches = (
            check_reply(reply, filter(applies, group.checking_replies)).findings
            for group in self._prepared(workspace)
        )
        return Verdict(findings, breaches)

    def checks_replies(self, workspace: str = GLOBAL) -> bool:
        return any(group.checking_replies for group in self._prepared(workspace))

    def try_action(self, line: str, workspace: str = GLOBAL) -> Verdict:
        """`line` is written as `typed.typed_example` reads it."""
        return self.try_example(typed_example(line), workspace) if line.strip() else Verdict()

    def try_example(self, example: GuardExample, workspace: str = GLOBAL) -> Verdict:
        """A reply is checked by every lesson, as if all had fired. Paths start at the project or the current folder."""
        if example.kind == "reply":
            return check_reply(example.text, self._runtime.snapshot().live(workspace).entries.values())
        folder = os.path.abspath(workspace if os.path.isdir(workspace) else os.curdir)
        return self.judge_call(call_of(example, folder), workspace)

    def watched(self, live: LiveLessons) -> list[Entry]:
        """The most used of the lessons that stop nothing, each with the bans that its rule would bear."""
        # A lesson that was taught with guards and got none has no ban to find.
        lessons = [e for e in live.entries.values() if not can_stop(e)]
        if not lessons:
            return []
        from morrow_tui.guards.deriving import firm_bans

        if len(lessons) > MAX_WATCHED:
            firings = self._runtime.log.firings()
            lessons.sort(key=lambda entry: -firings[entry.tag].count if entry.tag in firings else 0)
        bans = [
            (lesson, tuple(ban.guard for ban in firm_bans(lesson.rule))) for lesson in lessons[:MAX_WATCHED]
        ]
        return [replace(lesson, guards=guards) for lesson, guards in bans if guards]

    def _prepared(self, workspace: str) -> tuple[_Indexed, _Indexed]:
        live = self._runtime.snapshot().live(workspace)
        if live not in _indexes:
            _indexes[live] = (_Indexed(live.entries.values()), _Indexed(self.watched(live)))
            finalize(live, forget_compiled)
        return _indexes[live]


def check_reply(reply: str, lessons: Iterable[Entry]) -> Verdict:
    """By these lessons' reply checks. An empty reply breaks none."""
    found = []
    for lesson in lessons if reply.strip() else ():
        faults = [fault for g in lesson.guards if g.kind == "reply" and (fault := fault_in(reply, g))]
        if faults:
            details = " ".join(
                f"{what} See: {one_line(line, 200)}" if line else what for what, line in faults
            )
            reason = (
                f"Your reply breaks the user's rule: {_quoted(lesson)}\n{details}\n"
                "Write the reply again so that it keeps to the rule, and do not mention this note."
            )
            found.append(Finding(lesson, "deny", "reply", reply, faults[0][1] or faults[0][0], reason))
    return Verdict(tuple(found))


def _finding(lessons: Mapping[str, Entry], hit: Hit, call: ToolCall) -> Finding:
    lesson, effect = lessons[hit.lesson_id], hit.guard.effect
    path = min(spellings(call.folder, hit.path, lesson.workspace) or [hit.path], key=len) if hit.path else ""
    subject = path or call.command
    if effect == "remind" or hit.in_passing:
        return Finding(lesson, None, hit.kind, subject, hit.line)
    if hit.kind == "command":
        offence = f"It runs: {one_line(hit.line, 300)}"
    elif hit.kind == "text":
        offence = f"It adds this line to {one_line(path, 300)}: {one_line(hit.line, 300)}"
    else:
        offence = f"{_ACTS[hit.kind]} {one_line(path, 300)}"
    opening = {
        "deny": "stopped this call. It breaks",
        "ask": "paused this call under",
        "hold": "held this call for",
    }
    reason = (
        f"Morrow {opening[effect]} the user's rule: {_quoted(lesson)}\n{revealed(offence)}\n{_ADVICE[effect]}"
    )
    return Finding(lesson, effect, hit.kind, subject, hit.line, reason)


def _quoted(lesson: Entry) -> str:
    rule = printable(lesson.rule)
    return f'"{rule}"' if len(rule) <= _QUOTED_CHARACTERS else f'"{rule[:_QUOTED_CHARACTERS]}…"'


def _strongest(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    strongest: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda found: -_STRENGTH[found.effect]):
        strongest.setdefault(finding.lesson.id, finding)
    return tuple(strongest.values())


def spellings(folder: str, path: str, workspace: str) -> list[str]:
    """The path from each base that a lesson's globs may start at. None, if it is outside the lesson's project.

    That is the lesson's folder, in whichever work tree the file is. For a lesson without a folder it is the
    top of the work tree, or the working folder.
    """
    if not os.path.isabs(path):  # Another system's path, or a call without a folder.
        start = re.sub(r"^.*/(?=[A-Za-z]:/)", "", folder.replace("\\", "/")).rstrip("/")
        return [path.removeprefix(f"{start}/").removeprefix("../")]
    # Workspaces are kept with links resolved. A file that is itself a link keeps its own name.
    parent, name = os.path.split(path)
    parent, folder = os.path.realpath(parent), os.path.realpath(folder)
    file, repository = os.path.join(parent, name), repository_around(parent)
    trees = [repository.tree] if repository else []
    if not os.path.isabs(workspace):
        return _from(file, [project_root(folder), folder, *trees]) or [name]
    if repository and is_within(workspace, repository.root):
        return _from(file, [relocated(workspace, repository.root, repository.tree), workspace])
    # A folder of several projects, or a project that has been moved since the lesson was taught.
    is_here = is_within(file, workspace) or trees == [project_root(folder)]
    return _from(file, [workspace, *trees]) if is_here else []


def _from(file: str, bases: Iterable[str]) -> list[str]:
    within = [base for base in dict.fromkeys(bases) if is_within(file, base)]
    return [os.path.relpath(file, base).replace(os.sep, "/") for base in within]


def can_stop(lesson: Entry) -> bool:
    return any(guard.effect in ("ask", "deny") for guard in lesson.guards)
