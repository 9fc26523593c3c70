"""The gates for a lesson's guards: its own cases, the user's past calls, and the other lessons' guards."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted, rule_name
from morrow_tui.domain import (
    GLOBAL,
    Case,
    Entry,
    GateLine,
    GateReport,
    GateVerdict,
    GuardExample,
    Lesson,
    live_in,
)
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import GuardTrial, example_text, examples_of
from morrow_tui.guards.checks import looks_back
from morrow_tui.guards.history import History, Step
from morrow_tui.guards.index import GuardIndex
from morrow_tui.guards.literal import wanted_by
from morrow_tui.guards.mending import usable
from morrow_tui.guards.project import Project
from morrow_tui.guards.steps import logged_conversations, recorded_conversations
from morrow_tui.guards.verdicts import verdict_on
from morrow_tui.runtime import Runtime, Snapshot
from morrow_tui.store import lessons as stored

TOO_MANY, TOO_LARGE_A_SHARE = 10, 0.25
"""A guard is refused if it would have stopped this many different calls, and this share of all."""


@dataclass(frozen=True)
class Clash:
    other: Entry
    call: GuardExample
    """One of the two asks for this call, and the other denies it."""
    forbids: bool
    """Whether it is the new lesson that denies it."""
    is_override: bool
    """The new lesson is a project's and the other is global, so that it can give way there alone."""

    @property
    def words(self) -> str:
        does = "asks for `{}`, which this forbids" if self.forbids else "forbids `{}`, which this asks for"
        return f"{rule_name(self.other.rule)} {does.format(example_text(self.call))}"


@dataclass(frozen=True)
class GuardFindings:
    """It holds the user's calls and other lessons' words, and so is never saved."""

    cases: int = 0
    misplaced: tuple[GuardExample, ...] = ()
    problems: tuple[str, ...] = ()
    replayed: int = 0
    would_stop: tuple[GuardExample, ...] = ()
    compared: int = 0
    clashes: tuple[Clash, ...] = ()

    @property
    def stops_too_much(self) -> bool:
        calls = [example for example in self.would_stop if example.kind != "reply"]
        return len(set(calls)) >= TOO_MANY and len(calls) > TOO_LARGE_A_SHARE * self.replayed

    @property
    def blocking(self) -> list[Clash]:
        return [clash for clash in self.clashes if not clash.is_override]

    def report(self, *, waived: bool) -> GateReport:
        replay = f"would have stopped {len(self.would_stop):,} of {counted(self.replayed, 'past call')}"
        refusals = [f"It {replay}, which is much of your ordinary work."] if self.stops_too_much else []
        if self.blocking:
            refusals.append("It clashes with a live lesson: one of the two forbids what the other asks for.")
        separation = GateLine("Separation", "not tested", "its guards have no cases")
        if self.problems or self.misplaced:
            wrong = f"{counted(len(self.misplaced), 'case')} of its guards on the wrong side"
            separation = GateLine("Separation", "fail", self.problems[0] if self.problems else wrong)
        elif self.cases:
            separation = GateLine(
                "Separation", "pass", f"{self.cases} of {counted(self.cases, 'case')} of its guards"
            )
        held_out = GateLine("Held-out", "not tested", "there are no past calls to replay")
        if self.replayed:
            held_out = GateLine(
                "Held-out", ("warn" if waived else "fail") if self.stops_too_much else "pass", replay
            )
        others = f" with {counted(self.compared, 'other lesson')}" if self.compared else ""
        regression = GateLine("Regression", "pass", f"no clash{others}")
        if self.clashes:
            verdict: GateVerdict = "fail" if self.blocking and not waived else "warn"
            regression = GateLine(
                "Regression", verdict, f"clashes with {counted(len(self.clashes), 'lesson')}"
            )
        return GateReport(
            misplaced=tuple(Case(example_text(e), e.positive, float(not e.positive)) for e in self.misplaced),
            refusals=tuple(refusals),
            problem=" ".join(self.problems[:3]),
            forced=waived and bool(refusals),
            guard_lines=(separation, held_out, regression),
        )


# A draft is examined for its sheet, for its report and at its approval, and the answer is the same each time.
_examined: WeakKeyDictionary[Snapshot, dict[object, GuardFindings]] = WeakKeyDictionary()


def guard_refusals(
    runtime: Runtime, lessons: Sequence[Lesson], transcripts: Sequence[str], *, waived: Collection[str]
) -> dict[str, GateReport]:
    """By lesson id. `waived` holds the ids under --force."""
    guarded = [lesson for lesson in lessons if lesson.guards or lesson.guard_examples]
    return {
        i: found.report(waived=i in waived) for i, found in examine(runtime, guarded, transcripts).items()
    }


def examine(
    runtime: Runtime, lessons: Sequence[Lesson], transcripts: Sequence[str] = ()
) -> dict[str, GuardFindings]:
    """By lesson id. What the user has approved before is not replayed or compared again."""
    if not lessons:
        return {}
    snapshot, deletions = runtime.snapshot(), runtime.log.deletions()
    known = _examined.setdefault(snapshot, {})
    keys = {
        n.id: (n.id, n.workspace, n.rule, n.guards, n.guard_examples, deletions, *transcripts)
        for n in lessons
    }
    waiting = [lesson for lesson in lessons if keys[lesson.id] not in known]
    found = {lesson.id: _separation(lesson) for lesson in waiting}
    fresh = [_only_what_is_new(n, snapshot.entries.get(n.id)) for n in waiting if not found[n.id].problems]
    replayed, would_stop = _replay(runtime, [n for n in fresh if any(g.stops for g in n.guards)], transcripts)
    rivals = _Rivals(runtime)
    for lesson in fresh:
        compared, clashes = rivals.of(lesson)
        found[lesson.id] = replace(
            found[lesson.id],
            replayed=replayed[lesson.id],
            would_stop=tuple(would_stop[lesson.id]),
            compared=compared,
            clashes=tuple(clashes),
        )
    known |= {keys[lesson_id]: findings for lesson_id, findings in found.items()}
    return {lesson.id: known[keys[lesson.id]] for lesson in lessons}


def _separation(lesson: Lesson) -> GuardFindings:
    try:
        for guard in lesson.guards:
            usable(guard)
    except InputError as error:
        return GuardFindings(problems=(str(error),))
    trial = GuardTrial([lesson])
    misplaced = tuple(example for example in lesson.guard_examples if not trial.is_right(example))
    problems = tuple(dict.fromkeys(f"A check failed: {fault.problem}" for fault in trial.faults))
    return GuardFindings(len(lesson.guard_examples), misplaced, problems)


def _only_what_is_new(lesson: Lesson, live: Entry | None) -> Lesson:
    if live is None:
        return lesson
    guards = tuple(guard for guard in lesson.guards if guard not in live.guards)
    cases = lesson.guard_examples if live.rule != lesson.rule else lesson.excused
    return replace(lesson, guards=guards, guard_examples=cases)


def _replay(
    runtime: Runtime, lessons: Sequence[Lesson], transcripts: Sequence[str]
) -> tuple[dict[str, int], dict[str, list[GuardExample]]]:
    """A project's lesson meets the logged calls of that project, and every call of the transcripts."""
    replayed: dict[str, int] = defaultdict(int)
    stopped: dict[str, list[GuardExample]] = defaultdict(list)
    if not lessons:
        return replayed, stopped
    repositories, project = runtime.snapshot().repositories, Project()
    logged, recorded = (
        logged_conversations(runtime),
        [*recorded_conversations([*filter(os.path.exists, transcripts)])],
    )
    for home in dict.fromkeys(lesson.workspace for lesson in lessons):
        own = {n.id: _entry(n) for n in lessons if n.workspace == home}
        places = {
            place for place, _ in logged if home == GLOBAL or repositories.nearest(place, {home}) == home
        }
        conversations = [*(steps for place, steps in logged if place in places), *recorded]
        count = sum(_play(steps, own, project, stopped) for steps in conversations)
        replayed |= dict.fromkeys(own, count)
    return replayed, stopped


def _play(
    steps: Iterable[Step], lessons: dict[str, Entry], project: Project, stopped: dict[str, list[GuardExample]]
) -> int:
    index, history, count = GuardIndex(lessons.values()), History(), 0
    for step in steps:
        if step.kind == "call" and not index.may_concern(step.call):
            count += 1
        elif step.kind == "call" or (step.kind == "reply" and index.checks_replies):
            actions = step.actions = Actions(
                step.call if step.kind == "call" else ToolCall(folder=step.call.folder), project
            )
            # Whether a head would have fired on the turn is not known, so only rules for every reply are tried on one.
            hits = index.hits(actions) if step.kind == "call" else index.reply_hits(step.text)
            counting = (hit for hit in hits if hit.kind != "reply" or lessons[hit.lesson_id].always)
            for finding in verdict_on(counting, lessons, actions, history).stops:
                what = (
                    examples_of(actions)[-1]
                    if step.kind == "call"
                    else GuardExample("reply", step.text, True)
                )
                stopped[finding.lesson.id].append(replace(what, source="history"))
            count += 1
        history.steps.append(step)
    return count


def _entry(lesson: Lesson) -> Entry:
    # The transcripts may be of another clone, so globs start at the top of whichever project a call was made in.
    return Entry(
        lesson.id,
        lesson.rule,
        "",
        "live",
        GLOBAL,
        lesson.always,
        guards=lesson.guards,
        excused=lesson.excused,
    )


class _Rivals:
    """The live lessons, with the calls that each asks for."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._entries = runtime, runtime.snapshot().entries
        self._trials: dict[str, GuardTrial] = {}
        self._wanted: dict[str, list[GuardExample]] | None = None

    def of(self, lesson: Lesson) -> tuple[int, list[Clash]]:
        """A global lesson meets those of every project, since it will act in each."""
        home = lesson.workspace
        others = [
            entry
            for entry in (live_in(self._entries.values(), home) if home else self._entries.values())
            if entry.status == "live" and entry.id != lesson.id
        ]
        found: dict[str, Clash] = {}

        def note(other: Entry, call: GuardExample, *, forbids: bool) -> None:
            found.setdefault(other.id, Clash(other, call, forbids, bool(home) and not other.workspace))

        by_id = {other.id: other for other in others}
        for call in (example for example in lesson.guard_examples if example.wanted):
            if home not in self._trials:
                self._trials[home] = GuardTrial(e for e in self._entries.values() if e.status == "live")
            for hit in self._trials[home].hits(call):
                if hit.lesson_id in by_id and _forbids(hit.effect, hit.guard.check):
                    note(by_id[hit.lesson_id], call, forbids=False)
        if any(guard.effect == "deny" for guard in lesson.guards):
            trial = GuardTrial([lesson])
            for other in others:
                for call in self._asked_for(other):
                    if any(_forbids(hit.effect, hit.guard.check) for hit in trial.hits(call)):
                        note(other, call, forbids=True)
        own = self._entries.get(lesson.id)
        return len(others), [
            clash for clash in found.values() if not (own and own.tag in clash.other.overrides)
        ]

    def _asked_for(self, entry: Entry) -> list[GuardExample]:
        if self._wanted is None:
            with self._runtime.store.read() as connection:
                self._wanted = stored.wanted_calls(connection)
        if entry.id not in self._wanted:  # A pack, or an earlier Morrow, may not have said.
            self._wanted[entry.id] = wanted_by(entry.rule)
        return self._wanted[entry.id]


def _forbids(effect: str, check: str) -> bool:
    """A guard that only wants something done first does not forbid the call."""
    return effect == "deny" and not looks_back(check)
