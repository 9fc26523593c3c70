"""What a set of lessons says to a call or a reply, and the words for it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import one_line, printable, revealed, rule_name
from morrow_tui.domain import Effect, Entry, GuardKind
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import is_excused
from morrow_tui.guards.history import History
from morrow_tui.guards.index import GuardIndex, Hit, checked
from morrow_tui.guards.project import relative
from morrow_tui.guards.shell_files import Touch

_STRENGTH: dict[Effect, int] = {"remind": 0, "hold": 1, "ask": 2, "deny": 3}
_QUOTED_CHARACTERS = 2000
_ACTS = {"write": "It edits", "delete": "It deletes", "read": "It reads", "tool": "It calls"}
_OPENINGS = {
    "deny": "stopped this call. It breaks",
    "ask": "paused this call under",
    "hold": "held this call for",
}
_ADVICE = {
    "deny": "Do it the way that the rule says, and do not work around the rule. If you cannot, tell the user.",
    "ask": "It needs the user's consent.",
    "hold": "If the call keeps to the rule, make it again as it is.",
    "reply": "Write the reply again so that it keeps to the rule, and do not mention this note.",
    "finish": "Do that before you finish. If it cannot be done, tell the user why.",
}


@dataclass(frozen=True)
class Finding:
    """One lesson's answer to a call or a reply."""

    lesson: Entry
    effect: Effect
    kind: GuardKind
    subject: str
    """The command line, the path, the tool or the reply."""
    line: str = ""
    """The offending part of it."""
    reason: str = ""
    """For the model or the user. It quotes the rule and names the offending line."""
    offences: frozenset[str] = frozenset()
    """Each thing in the call that the lesson objects to."""
    detail: str = ""
    """What is wrong, without the rule or any advice."""


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...] = ()
    """One for each lesson that is concerned, the strongest effect first."""
    unguarded: tuple[Finding, ...] = ()
    """Breaches of lessons that have no guard against them. They are for the record only."""
    faults: tuple[str, ...] = ()
    """For the user: what could not be judged, and why."""
    actions: Actions | None = field(default=None, compare=False)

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


class Rulebook:
    def __init__(self, lessons: Iterable[Entry]) -> None:
        self.lessons = {lesson.id: lesson for lesson in lessons if lesson.guards}
        self.index = GuardIndex(self.lessons.values())

    def judge(self, actions: Actions, history: History) -> Verdict:
        return verdict_on(self.index.hits(actions), self.lessons, actions, history)


def verdict_on(
    hits: Iterable[Hit], lessons: dict[str, Entry], actions: Actions, history: History, place: str = ""
) -> Verdict:
    standing, faults = checked(hits, actions, history)
    by_lesson = defaultdict(list)
    for hit in standing:
        if not is_excused(hit, actions, lessons[hit.lesson_id].excused, place):
            by_lesson[hit.lesson_id].append(hit)
    findings = [_finding(lessons[lesson_id], own, actions) for lesson_id, own in by_lesson.items()]
    failures = (
        f"Morrow could not apply {rule_name(lessons[fault.lesson_id].rule)}, since its check failed: {fault.problem}"
        for fault in faults
    )
    return Verdict(strongest_first(findings), (), tuple(failures), actions)


def strongest_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -_STRENGTH[finding.effect]))


def _finding(lesson: Entry, hits: Sequence[Hit], actions: Actions) -> Finding:
    hit = max(hits, key=lambda found: _STRENGTH[found.effect])
    path = hit.path if hit.kind == "tool" else relative(hit.path, actions.project.root(actions.folder))
    offences = frozenset(found.offence(actions) for found in hits if found.stops)
    finding = Finding(lesson, hit.effect, hit.kind, path or actions.call.command, hit.line, "", offences)
    if isinstance(hit.subject, Touch) and hit.subject.run:
        finding = replace(
            finding, kind="command", subject=actions.call.command, line=hit.subject.run.command.source
        )
    if hit.effect == "remind":
        return finding
    rule = printable(lesson.rule)
    rule = rule if len(rule) <= _QUOTED_CHARACTERS else f"{rule[:_QUOTED_CHARACTERS]}…"
    why = hidden(hit.why)
    if isinstance(hit.subject, str):
        detail = " ".join(_ending(found) for found in hits if found.kind == hit.kind)
        opening = "Your reply breaks" if hit.kind == "reply" else "This turn is not finished under"
        reason = f'{opening} the user\'s rule: "{rule}"\n{detail}\n{_ADVICE[hit.kind]}'
        return replace(finding, subject=hit.subject, line=hit.line, reason=reason, detail=detail)
    if hit.kind == "command":
        offence = f"It runs: {one_line(hit.line, 300)}"
    elif hit.kind == "text":
        offence = f"It adds this line to {one_line(path, 300)}: {one_line(hit.line, 300)}"
    else:
        offence = f"{_ACTS[hit.kind]} {one_line(path, 300)}"
    detail = revealed(f"{offence}\n{why}".strip())
    reason = f'Morrow {_OPENINGS[hit.effect]} the user\'s rule: "{rule}"\n{detail}\n{_ADVICE[hit.effect]}'
    return replace(finding, reason=reason, detail=detail)


def _ending(hit: Hit) -> str:
    why = hidden(hit.why) or f"It ends with {hit.guard.label or 'something left undone'}."
    return f"{why} See: {one_line(hit.line, 200)}" if hit.line else why
