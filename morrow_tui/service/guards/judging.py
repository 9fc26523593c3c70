"""Judging a tool call or a reply by the live lessons. Nothing here keeps state or writes."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from weakref import WeakKeyDictionary, finalize

from morrow_tui.common.invisible import revealed
from morrow_tui.common.text import one_line, printable
from morrow_tui.domain import GLOBAL, Effect, Entry, GuardKind
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.expressions import forget_compiled
from morrow_tui.guards.index import GuardIndex, Hit
from morrow_tui.guards.replies import fault_in
from morrow_tui.guards.tool_call import ToolCall
from morrow_tui.select.selection import LiveLessons
from morrow_tui.service.guards.locating import spellings
from morrow_tui.service.guards.watching import watched
from morrow_tui.service.runtime import Runtime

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


def judge_call(runtime: Runtime, call: ToolCall, workspace: str = GLOBAL) -> Verdict:
    guarded, unguarded = _prepared(runtime, workspace)
    if not (guarded.index or unguarded.index):
        return Verdict()
    actions, spelt = Actions(call), cache(partial(spellings, call.folder))
    findings, breaches = (
        _strongest(_finding(group.lessons, hit, call) for hit in group.index.hits(actions, spelt))
        for group in (guarded, unguarded)
    )
    # Whether the user had asked for it cannot be told.
    return Verdict(findings, tuple(breach for breach in breaches if breach.effect == "deny"))


def judge_reply(
    runtime: Runtime, reply: str, workspace: str = GLOBAL, *, fired: Collection[str] = ()
) -> Verdict:
    """`fired` holds the ids or tags of the lessons whose heads fired on the turn's prompt.

    A lesson without a head checks every reply, unless it names an occasion. `Verdict.reason` asks for a retry.
    """

    def applies(lesson: Entry) -> bool:
        return (
            lesson.always or lesson.id in fired or lesson.tag in fired or not (lesson.has_head or lesson.when)
        )

    findings, breaches = (
        check_reply(reply, filter(applies, group.checking_replies)).findings
        for group in _prepared(runtime, workspace)
    )
    return Verdict(findings, breaches)


def checks_replies(runtime: Runtime, workspace: str = GLOBAL) -> bool:
    return any(group.checking_replies for group in _prepared(runtime, workspace))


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


def _prepared(runtime: Runtime, workspace: str) -> tuple[_Indexed, _Indexed]:
    live = runtime.snapshot().live(workspace)
    if live not in _indexes:
        _indexes[live] = (_Indexed(live.entries.values()), _Indexed(watched(runtime, live)))
        finalize(live, forget_compiled)
    return _indexes[live]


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
