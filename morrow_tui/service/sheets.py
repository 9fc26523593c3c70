"""A lesson as an editor shows it: its draft if it has one, else its live content, with what the gates found."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from morrow_tui.common import workspaces
from morrow_tui.common.errors import EncoderError, InputError
from morrow_tui.select.injection import compose
from morrow_tui.select.terms import stems
from morrow_tui.service import catalog, drafting, inspecting
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import drafts, lessons
from morrow_tui.store.records import Case, Draft, Entry, Example, GateReport, Lesson
from morrow_tui.teach.bank_writer import BANK

_ALIKE = 0.4
_MOST_RIVALS, _COMPARED = 10, 1000


@dataclass(frozen=True)
class ExampleRow:
    example: Example
    score: float | None = None
    wrong: bool = False
    """It scored on the wrong side of the threshold."""
    clashes: bool = False
    """It is worded like one that failed the separation gate, from the other side, and so may be the cause."""


@dataclass(frozen=True)
class Sheet:
    lesson: Lesson
    draft: Draft | None
    entry: Entry | None
    """None until the lesson's first approval."""
    report: GateReport | None
    rows: tuple[ExampleRow, ...]
    """Those at fault first, then positives, then negatives."""

    @property
    def refused(self) -> bool:
        return bool(self.draft and self.report and not self.report.passed)

    @property
    def injected(self) -> str:
        """What an assistant is given when this lesson alone fires."""
        lesson = self.lesson
        return compose([Entry(lesson.id, lesson.rule, lesson.when, "live", always=lesson.always)]).text

    @property
    def at_fault(self) -> int:
        return sum(row.wrong for row in self.rows)


def load_sheet(runtime: Runtime, lesson_id: str) -> Sheet | None:
    """None if the lesson is gone."""
    with runtime.store.read() as connection:
        draft, entry = drafts.get(connection, lesson_id), lessons.entry(connection, lesson_id)
        lesson = draft.lesson if draft else lessons.get(connection, lesson_id)
        report = draft.report if draft else lessons.report(connection, lesson_id)
    if lesson is None:
        return None
    cases = (*report.misplaced, *report.held_out) if report else ()
    if report and report.out_of_fold and report.separated and not report.weak:
        cases = ()  # The live head has trained on these and gets them right, so there is nothing to mend.
    scores = {(case.text, case.positive): case.score for case in cases}
    wrong = {(case.text, case.positive) for case in cases if not case.right}
    if not draft and not lesson.always:
        # The lesson can be read and edited even if its scores cannot be had.
        with suppress(EncoderError):
            scored = inspecting.weights_of(runtime, lesson_id).examples
            missed = {key: scores[key] for key in wrong}
            scores = {(example.text, example.positive): score for example, score in scored} | missed
    rivals = {_rival(case, lesson) for case in report.misplaced[:_MOST_RIVALS]} if report else set()
    rows = [
        ExampleRow(e, scores.get((e.text, e.positive)), (e.text, e.positive) in wrong, e in rivals)
        for e in lesson.examples
    ]
    rows.sort(key=lambda row: (not row.wrong, not row.clashes, not row.example.positive))
    return Sheet(lesson, draft, entry, report, tuple(rows))


def left_open(runtime: Runtime, workspace: str, origin: str) -> str:
    """The id of the draft that `origin` last worked on, or nothing."""
    own = [draft for draft in catalog.list_drafts(runtime, workspace) if draft.origin == origin]
    return max(own, key=lambda draft: draft.updated).id if own else ""


def set_reach(
    runtime: Runtime,
    draft_id: str,
    globs: Sequence[str],
    commands: Sequence[str],
    workspace: str | None = None,
) -> Draft:
    """The files and commands that fire a lesson, and for a new one its workspace."""
    draft = drafting.set_patterns(runtime, draft_id, globs, commands)
    if workspace is None or (home := workspaces.normalise(workspace)) == draft.lesson.workspace:
        return draft
    if draft.base_revision:
        raise InputError(
            "An approved lesson cannot move to another workspace. Teach it there, and erase it here."
        )
    return drafting.edit_lesson(runtime, draft_id, lambda lesson: replace(lesson, workspace=home))


def situations_of(lesson: Lesson) -> tuple[str, ...]:
    """The bank's situations that a lesson holds examples of."""
    sources = (example.source.partition(":") for example in lesson.examples)
    return tuple(dict.fromkeys(name for kind, _, name in sources if kind == BANK))


def make_editable(runtime: Runtime, lesson_id: str, *, origin: str) -> None:
    """See that there is a draft, and that it knows its situations, which an approved lesson does not record."""
    draft = drafting.open_for_editing(runtime, lesson_id, origin=origin)
    if not draft.situations and (held := situations_of(draft.lesson)):
        drafting.update_draft(runtime, lesson_id, lambda draft: replace(draft, situations=held))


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
