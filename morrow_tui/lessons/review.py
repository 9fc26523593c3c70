"""A draft's sheet: what its gates found, and all else that the user should see before approving it."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import canonical, counted, one_line, rule_name
from morrow_tui.domain import BANK, Draft, Entry, GateReport, Lesson
from morrow_tui.guards.cases import GuardTrial, example_text
from morrow_tui.guards.catalogue import telling
from morrow_tui.guards.describing import describe, enforcement_line
from morrow_tui.guards.mending import no_longer_stopped
from morrow_tui.lessons.approval import Approver
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.guard_gates import GuardFindings, examine
from morrow_tui.lessons.regression import Regression
from morrow_tui.runtime import Runtime

MARKS = {"pass": "✓", "warn": "▲", "fail": "✗", "not tested": "·"}
_ALIKE_IN_MEANING, _ALIKE_IN_WORDS = 0.68, 0.6
_LISTED = 5
_IN_BATCHES = ("rules", "transcript")
"""The origins of drafts for which a writer gives no examples, so that the bank finds their triggers later."""


@dataclass(frozen=True)
class Conflict:
    lesson: Entry
    reason: str
    is_clash: bool = False
    """Proved by a call that one asks for and the other denies. Otherwise the two are only alike."""


@dataclass(frozen=True)
class Review:
    draft: Draft
    report: GateReport
    regression: Regression
    guards: GuardFindings
    conflicts: tuple[Conflict, ...] = ()
    """Clashes first, then repeats, then the closest lesson."""
    no_longer_stopped: tuple[str, ...] = ()
    """What an edit of a live lesson would let through."""

    @property
    def passed(self) -> bool:
        return self.report.passed

    @property
    def failures(self) -> list[str]:
        """What a writer can mend. A clash is for the user to settle."""
        found = [*self.guards.problems]
        for case in self.guards.misplaced:
            if case.positive and case.source == "history" and self.draft.occasion:
                calls = [
                    line
                    for line in self.draft.occasion
                    if not line.startswith(("user:", "reply:", "branch "))
                ]
                listed = "; ".join(one_line(line, 120) for line in calls[-8:])
                found.append(f"Its guards stop none of the recent calls, though the user means one: {listed}")
                continue
            should = "be stopped, and passes" if case.positive else "pass, and is stopped"
            hits = [] if case.positive else GuardTrial([self.draft.lesson]).hits(case)
            by = f" (by “{hits[0].guard.label}”)" if hits and hits[0].guard.label else ""
            found.append(f"This should {should}{by}: {example_text(case)}")
        if self.guards.stops_too_much:
            some = "; ".join(dict.fromkeys(map(example_text, self.guards.would_stop[:_LISTED])))
            found.append(f"Its guards would have stopped much of the user's ordinary work, such as: {some}")
        if not (found or self.guards.blocking):
            found += self.report.failures
        return found

    def lines(self) -> list[str]:
        """All that approving it would do, and what the gates say, for a front end that only prints."""
        from morrow_tui.lessons.triggers import describe_trigger

        lesson, found = self.draft.lesson, []
        if lesson.always:
            found.append("The model is told it in every conversation.")
        elif lesson.when:
            found.append(f"When: {one_line(lesson.when)}")
        if lesson.has_head and (lesson.topics or self.draft.situations):
            found.append(f"Fires on: {describe_trigger(lesson)}")
        found += [*describe(lesson), enforcement_line(lesson)]
        found += [f"It would no longer stop: {one_line(text, 120)}" for text in self.no_longer_stopped]
        shown = [
            line for line in self.report.lines if line.verdict != "not tested" or line.gate == "Held-out"
        ]
        found += [f"{MARKS[line.verdict]} {line.gate}: {line.text or line.verdict}" for line in shown]
        stopped = [*dict.fromkeys(map(example_text, self.guards.would_stop))]
        found += [f"  It would have stopped: {one_line(text, 120)}" for text in stopped[:_LISTED]]
        if len(stopped) > _LISTED:
            found.append(f"  And {counted(len(stopped) - _LISTED, 'other call')}.")
        for flip in self.regression.flips[:_LISTED]:
            found.append(
                f"  It would {'now' if flip.fires else 'no longer'} fire on: {one_line(flip.prompt, 100)}"
            )
        return [*found, *(conflict.reason for conflict in self.conflicts[:_LISTED]), *self.draft.notes]


def acts_unselected(lesson: Lesson) -> bool:
    """Whether it has a guard that acts whichever prompts its head would pick."""
    return any(guard.stops and guard.kind != "reply" for guard in lesson.guards)


class Reviewer:
    """Runs a draft's gates while it is still a draft, so that the user approves a result."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog = Catalog(runtime)

    def review(
        self,
        draft_id: str,
        *,
        replacing: str = "",
        force: bool = False,
        guards_only: bool = False,
        transcripts: Sequence[str | os.PathLike[str]] = (),
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> Review:
        """A guard is replayed on the activity log, and from now on also on the `transcripts`."""
        draft = self._catalog.get_draft(draft_id)
        if paths := tuple(map(os.path.abspath, transcripts)):
            draft = Drafts(self._runtime).update_draft(draft_id, lambda d: replace(d, transcripts=paths))
        progress("Running the gates", 0, 0)
        lesson = draft.lesson
        if replaced := self._runtime.snapshot().entries.get(replacing):
            lesson = replace(lesson, id=replaced.id, workspace=replaced.workspace)
        guards = examine(self._runtime, [lesson], draft.transcripts)[lesson.id]
        overridden = [clash.other.tag for clash in guards.clashes if clash.is_override]
        if not {*overridden} <= {*lesson.overrides}:
            draft = Drafts(self._runtime).override(draft_id, overridden)
        [outcome] = Approver(self._runtime).check(
            [draft_id],
            force=force,
            replacing=replacing,
            heads_later=guards_only or self.head_waits(draft),
            progress=progress,
            cancel=cancel,
        )
        conflicts = tuple(self._conflicts(replace(draft.lesson, id=lesson.id), guards))
        lost = tuple(no_longer_stopped(self._catalog.get_lesson(draft_id), draft.lesson))
        draft = replace(draft, report=outcome.report)
        return Review(draft, outcome.report, outcome.regression, guards, conflicts, lost)

    def head_waits(self, draft: Draft) -> bool:
        """Whether its head is left until it is live: a ban needs none to act, and a hook may not fetch the encoder."""
        lesson = draft.lesson
        if not draft.written or (
            lesson.has_head and not (self._runtime.may_download or self._runtime.has_encoder())
        ):
            return True
        if draft.origin in _IN_BATCHES and not any(e.positive and not e.pinned for e in lesson.examples):
            return True
        return (
            draft.writer == BANK
            and acts_unselected(lesson)
            and not lesson.has_head
            and not draft.base_revision
        )

    def repeat_of(self, rule: str, workspace: str) -> Entry | None:
        """The approved lesson in sight that says the same."""
        said = canonical(rule)
        return next(
            (e for e in self._runtime.snapshot().in_sight(workspace) if canonical(e.rule) == said), None
        )

    def _conflicts(self, lesson: Lesson, guards: GuardFindings) -> list[Conflict]:
        found = {}
        for clash in guards.clashes:
            outcome = " That rule gives way to this one, in this project alone." if clash.is_override else ""
            found[clash.other.id] = Conflict(clash.other, f"{clash.words}.{outcome}", not clash.is_override)
        others = [e for e in self._runtime.snapshot().in_sight(lesson.workspace) if e.id != lesson.id]
        for other in others:
            if other.tag in lesson.overrides:
                found.setdefault(
                    other.id,
                    Conflict(other, f"{rule_name(other.rule)} gives way to it, in this project alone."),
                )
        repeat = self.repeat_of(lesson.rule, lesson.workspace)
        if repeat and repeat.id != lesson.id:
            found.setdefault(repeat.id, Conflict(repeat, f"{rule_name(repeat.rule)} says the same."))
        if not found and (closest := self._closest(lesson, others)):
            found[closest.id] = Conflict(closest, f"It is close to {rule_name(closest.rule)}.")
        return [*found.values()]

    def _closest(self, lesson: Lesson, others: Sequence[Entry]) -> Entry | None:
        """Only a hint, for a user who may want to replace that lesson. The encoder is not loaded for it alone."""
        own = telling(lesson.rule)
        shares = [len(own & (words := telling(other.rule))) / (len(own | words) or 1) for other in others]
        margins = [share - _ALIKE_IN_WORDS for share in shares]
        if others and lesson.has_head and self._runtime.has_encoder():
            from morrow_tui.lessons.inspection import Inspector

            with suppress(EncoderError):
                cosines = Inspector(self._runtime).cosines(lesson.rule, lesson.workspace)
                margins = [
                    max(m, cosines[o.id] - _ALIKE_IN_MEANING) for m, o in zip(margins, others, strict=True)
                ]
        best = max(range(len(others)), key=margins.__getitem__, default=None)
        return others[best] if best is not None and margins[best] >= 0 else None
