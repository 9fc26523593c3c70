"""A lesson's sheet: its examples on both sides with the least certain first, and changing one of them."""

from contextlib import suppress
from dataclasses import dataclass, replace

from morrow_tui.common.errors import EncoderError
from morrow_tui.domain import (
    CAPTURED,
    THRESHOLD,
    Case,
    Draft,
    Entry,
    Example,
    GateReport,
    GuardExample,
    Lesson,
)
from morrow_tui.guards import mending
from morrow_tui.language.terms import stems
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.approval import Approver, Change, Outcome
from morrow_tui.lessons.catalog import approved_entry
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.lessons.guarding import GuardEditor
from morrow_tui.runtime import Runtime
from morrow_tui.store import drafts, lessons
from morrow_tui.store.transactions import StoreReader

AnyExample = Example | GuardExample
_ALIKE = 0.4
_MOST_RIVALS, _COMPARED = 10, 1000


@dataclass(frozen=True)
class Judged:
    """A prompt or a call, and what the gates made of it."""

    example: AnyExample
    score: float | None = None
    wrong: bool = False
    """A gate holds it against the lesson."""
    clashes: bool = False
    """It is worded like one that failed the separation gate, from the other side, and so may be the cause."""
    unseen: bool = False
    """Its score is from a head that was fitted without it."""

    @property
    def certainty(self) -> float:
        if self.score is None:
            return 1.0
        return self.score if self.example.positive else 1 - self.score


@dataclass(frozen=True)
class LessonSheet:
    lesson: Lesson
    draft: Draft | None
    entry: Entry | None
    """None until the lesson's first approval."""
    report: GateReport | None
    calls: tuple[Judged, ...]
    prompts: tuple[Judged, ...]
    """Those at fault first, and then the least certain."""


class Sheets:
    """`morrow.sheets`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def load(self, lesson_id: str, *, approved: bool = False) -> LessonSheet | None:
        """Its draft if it has one, unless the `approved` content is asked for. None if it is gone."""
        with self._runtime.store.read() as connection:
            entry = lessons.entry(connection, lesson_id)
            draft = None if approved else drafts.get(connection, lesson_id)
            lesson = draft.lesson if draft else lessons.get(connection, lesson_id)
            report = draft.report if draft else lessons.report(connection, lesson_id)
        if lesson is None:
            return None
        wrong = mending.misplaced(lesson)
        calls = [Judged(call, wrong=call in wrong) for call in lesson.guard_examples]
        calls.sort(key=lambda each: not each.wrong)
        has_head = bool(entry and entry.has_head and not draft)
        prompts = [] if lesson.always else self._prompts(lesson, report or GateReport(), has_head=has_head)
        return LessonSheet(lesson, draft, entry, report, tuple(calls), tuple(prompts))

    def edit(self, draft_id: str, old: AnyExample | None, new: AnyExample | None) -> None:
        """Add an example to a draft, change one, or drop it."""
        Drafts(self._runtime).edit_lesson(draft_id, lambda lesson: _with_change(lesson, old, new))

    def mend(self, lesson_id: str, old: AnyExample | None, new: AnyExample | None, *, cause: str) -> Outcome:
        """The same for a live lesson, through the gates at once. A prompt is pinned where the user has put it."""
        if isinstance(old or new, GuardExample):
            return GuardEditor(self._runtime).revise(
                [lesson_id], lambda lesson: _with_change(lesson, old, new), "feedback", cause=cause
            )[0]
        if isinstance(new, Example):
            pinned = replace(new, source="feedback", pinned=True, held_out=False)
            return Approver(self._runtime).pin(lesson_id, [pinned], cause=cause)

        def propose(connection: StoreReader) -> list[Change]:
            revision = approved_entry(connection, lesson_id).revision
            lesson, report = lessons.get(connection, lesson_id), lessons.report(connection, lesson_id)
            assert lesson
            return [
                Change(
                    _with_change(lesson, old, None), "edit", revision, force=bool(report and report.forced)
                )
            ]

        return Approver(self._runtime).commit(propose, cause=cause)[0]

    def _prompts(self, lesson: Lesson, report: GateReport, *, has_head: bool) -> list[Judged]:
        # A head is sure of what it was fitted on, so a score says more where it had not seen the example.
        unseen = {(case.text, case.positive): case.score for case in report.held_out}
        scores = {(case.text, case.positive): case.score for case in report.trained}
        if has_head and not scores:
            from morrow_tui.lessons.inspection import Inspector

            with suppress(EncoderError):  # The lesson can be read and edited without its scores.
                scored = Inspector(self._runtime).weights_of(lesson.id).examples
                scores = {(example.text, example.positive): score for example, score in scored}
        scores |= unseen | {(case.text, case.positive): case.score for case in report.misplaced}
        misplaced = {(case.text, case.positive) for case in report.misplaced}
        rivals = {_rival(case, lesson) for case in report.misplaced[:_MOST_RIVALS]}
        judged = []
        for example in lesson.examples:
            score = scores.get(key := (example.text, example.positive))
            is_missed = score is not None and (score > THRESHOLD) != example.positive
            wrong = key in misplaced or (is_missed and report.weak)
            judged.append(
                Judged(example, score, wrong, example in rivals, key in unseen and key not in misplaced)
            )
        return sorted(judged, key=lambda each: (not each.wrong, not each.clashes, each.certainty))


def _with_change(lesson: Lesson, old: AnyExample | None, new: AnyExample | None) -> Lesson:
    if isinstance(old, Example):
        assert not isinstance(new, GuardExample)
        return edits.with_replaced(lesson, old, new)
    if isinstance(new, Example):
        return edits.with_example(lesson, new)
    # A call that was really made keeps its source, which keeps it out of shared files.
    own = new and replace(new, source=new.source if new.source in CAPTURED else "user", wanted=False)
    return mending.with_example(lesson, own, old)


def _rival(case: Case, lesson: Lesson) -> Example | None:
    """The example on the other side that shares the most of its words with a case which the lesson still holds."""
    if case.text not in lesson.texts(positive=case.positive):
        return None
    words = set(stems(case.text[:_COMPARED]))

    def likeness(example: Example) -> float:
        others = set(stems(example.text[:_COMPARED]))
        return len(words & others) / (len(words | others) or 1)

    best = max((e for e in lesson.examples if e.positive != case.positive), key=likeness, default=None)
    return best if best and likeness(best) >= _ALIKE else None
