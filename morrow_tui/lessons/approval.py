"""How content reaches a live lesson: fitted outside the write lock, gated, then committed all or nothing."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from morrow_tui.common.errors import InputError, StoreError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import Draft, Example, GateReport, Lesson, Status
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.catalog import approved_entry, not_found
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons, weights
from morrow_tui.store.database import LESSONS, bump
from morrow_tui.store.transactions import StoreReader, StoreWriter
from morrow_tui.store.weights import Space

if TYPE_CHECKING:
    from morrow_tui.lessons.heads.planner import FitPlan

_ATTEMPTS = 40
_GUARDS_ALONE = "The bank's prompts did not pass the gates, so it acts through its guards alone."


@dataclass(frozen=True)
class Change:
    """New content for one lesson, and the state of the store that it was made from."""

    lesson: Lesson
    action: str
    base_revision: int
    draft: Draft | None = None
    """The draft that it comes from, which a pass removes."""
    force: bool = False
    standing_report: GateReport | None = None
    """Given when only guards change. The head then stays as it is, and so does this report on it."""


@dataclass(frozen=True)
class Outcome:
    id: str
    report: GateReport
    revision: int = 0
    """The new revision, or 0 if the gates refused it and the change waits as a draft."""
    draft_id: str = ""
    status: Status = "draft"

    @property
    def passed(self) -> bool:
        return self.report.passed


class Approver:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def approve(
        self,
        draft_ids: Sequence[str],
        *,
        cause: str,
        force: bool = False,
        replacing: str = "",
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[Outcome]:
        """Put drafts through the gates together. Refused ones stay as drafts, with their reports.

        With `replacing`, the one draft becomes the next revision of that lesson.
        """
        if replacing and len(draft_ids) != 1:
            raise InputError("Only one draft can replace a lesson.")

        def propose(connection: StoreReader) -> list[Change]:
            return [
                _approval(connection, draft_id, force, replacing) for draft_id in dict.fromkeys(draft_ids)
            ]

        return self.commit(propose, cause=cause, progress=progress, cancel=cancel)

    def give_feedback(
        self, lesson_id: str, prompt: str, *, should_fire: bool, cause: str, previous: str = ""
    ) -> Outcome:
        """Pin a prompt on one side and refit. The newest word on a prompt overrides any earlier one."""
        from morrow_tui.selection.views import leans_on_history

        example = Example(
            prompt, should_fire, "feedback", pinned=True, context=previous if leans_on_history(prompt) else ""
        )
        return self.pin(lesson_id, [example], cause=cause)

    def pin(self, lesson_id: str, examples: Sequence[Example], *, cause: str) -> Outcome:
        def pinned(lesson: Lesson, connection: StoreReader) -> Lesson:
            if lesson.always:
                raise InputError(
                    f"{lesson_id} is always on, so it has no trigger to correct. Edit it to give it one."
                )
            return edits.with_examples(lesson, examples)

        return self._revise(lesson_id, pinned, "feedback", cause)

    def roll_back(self, lesson_id: str, number: int, *, cause: str) -> Outcome:
        """An earlier revision's content becomes a new revision, through the gates."""

        def earlier(lesson: Lesson, connection: StoreReader) -> Lesson:
            for revision in lessons.revisions(connection, lesson_id):
                if revision.number == number:
                    return revision.lesson
            raise InputError(f"{lesson_id} has no revision {number}.")

        return self._revise(lesson_id, earlier, "roll back", cause)

    def commit(
        self,
        propose: Callable[[StoreReader], Sequence[Change]],
        *,
        cause: str,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
        along: Callable[[StoreWriter, Sequence[Outcome]], None] = lambda db, outcomes: None,
    ) -> list[Outcome]:
        """Gate and save what `propose` makes of the store. If another writer gets in between, it is asked again.

        `along` writes whatever must be saved in the same transaction.
        """
        for _ in range(_ATTEMPTS):
            with self._runtime.store.read() as connection:
                proposed = propose(connection)
            changes = [_without_examples_if_always(change) for change in proposed]
            if not changes:
                return []
            refused = _refused_guards(changes)
            to_fit = [c for c in changes if not (c.standing_report or c.lesson.id in refused)]
            plan, space = self._plan(to_fit, progress, cancel)
            with self._runtime.store.write() as db:
                if propose(db) != proposed or (plan and not plan_stands(db, plan, space)):
                    continue
                keeps_a_head = plan and any(judged.report.passed for judged in plan.judged.values())
                if space and keeps_a_head and weights.space_key(db) is None:
                    weights.put_space(db, space)
                along(db, outcomes := _apply(db, changes, plan, refused, cause))
            self._runtime.lessons_changed()
            return outcomes
        raise StoreError(
            "The store kept changing while the lesson was being fitted. Nothing was saved; try again."
        )

    def _revise(
        self,
        lesson_id: str,
        change: Callable[[Lesson, StoreReader], Lesson],
        action: str,
        cause: str,
    ) -> Outcome:
        def propose(connection: StoreReader) -> list[Change]:
            entry = approved_entry(connection, lesson_id)
            lesson, report = lessons.get(connection, lesson_id), lessons.report(connection, lesson_id)
            assert lesson
            # The user has waived the held-out check for this lesson once, and need not at every correction.
            return [
                Change(
                    change(lesson, connection), action, entry.revision, force=bool(report and report.forced)
                )
            ]

        return self.commit(propose, cause=cause)[0]

    def _plan(
        self, changes: Sequence[Change], progress: Progress, cancel: threading.Event | None
    ) -> "tuple[FitPlan | None, Space | None]":
        headed = [change.lesson for change in changes if change.lesson.has_head]
        if not headed:
            return None, None
        from morrow_tui.lessons.heads.planner import Planner

        background = background_of(self._runtime)
        planner = Planner(
            self._runtime.store,
            background,
            lambda texts: self._runtime.encoder_for(background.space).embed(texts),
            progress,
            cancel,
        )
        return planner.teach(
            headed, {change.lesson.id for change in changes if change.force}
        ), background.space


def _approval(connection: StoreReader, draft_id: str, force: bool, replacing: str) -> Change:
    draft = drafts.get(connection, draft_id)
    if draft is None:
        if lessons.entry(connection, draft_id):
            raise InputError(f"{draft_id} is approved already.")
        raise not_found(draft_id)
    if replacing and replacing != draft_id:
        old = approved_entry(connection, replacing)
        if draft.base_revision:
            raise InputError(f"{draft_id} is a lesson of its own. Erase {replacing} instead of replacing it.")
        return Change(
            replace(draft.lesson, id=old.id, workspace=old.workspace), "replace", old.revision, draft, force
        )
    entry, live = lessons.entry(connection, draft_id), lessons.get(connection, draft_id)
    if entry is None or live is None:
        return Change(draft.lesson, "approve", 0, draft, force)
    lesson = draft.lesson
    if 0 < draft.base_revision < entry.revision:
        base = lessons.revisions(connection, draft_id)[draft.base_revision - 1].lesson
        lesson = edits.merged(base, lesson, live)
    return Change(lesson, "edit", entry.revision, draft, force)


def plan_stands(connection: StoreReader, plan: "FitPlan", space: Space | None) -> bool:
    if space and weights.space_key(connection) not in (None, space.key):
        return False
    now = {lesson_id: lessons.entry(connection, lesson_id) for lesson_id in plan.read}
    return all(entry and (entry.tag, entry.revision) == plan.read[i] for i, entry in now.items())


def save_refits(db: StoreWriter, plan: "FitPlan") -> None:
    for lesson_id, judged in plan.refits.items():
        assert judged.head
        weights.put_head(db, lesson_id, judged.head, judged.lenders)
        before = lessons.report(db, lesson_id)
        # A refit skips the out-of-fold check, so a report that rests on one stays as it is.
        if before and not before.out_of_fold:
            lessons.put_report(db, lesson_id, replace(judged.report, forced=before.forced))


def _without_examples_if_always(change: Change) -> Change:
    return (
        replace(change, lesson=replace(change.lesson, examples=(), topics=()))
        if change.lesson.always
        else change
    )


def _refused_guards(changes: Sequence[Change]) -> dict[str, GateReport]:
    guarded = [change.lesson for change in changes if change.lesson.guards or change.lesson.guard_examples]
    if not guarded:
        return {}
    from morrow_tui.guards.gate import guards_report

    return {lesson.id: report for lesson in guarded if not (report := guards_report(lesson)).passed}


def _apply(
    db: StoreWriter,
    changes: Sequence[Change],
    plan: "FitPlan | None",
    refused: dict[str, GateReport],
    cause: str,
) -> list[Outcome]:
    judged = plan.judged if plan else {}
    outcomes = []
    for change in changes:
        if not (change.draft or change.base_revision):
            _move_draft_aside(db, change.lesson.id)
        report = judged[change.lesson.id].report if change.lesson.id in judged else change.standing_report
        report = refused.get(change.lesson.id) or report or GateReport()
        if not report.passed and change.lesson.id in judged and _can_do_without_its_head(change):
            change = replace(change, lesson=replace(change.lesson, examples=(), topics=()))
            report = GateReport(weaknesses=(_GUARDS_ALONE,))
        outcomes.append((_save_lesson if report.passed else _keep_as_draft)(db, change, report, cause))
    # Heads go in last, since they name the lessons that they borrowed from.
    for outcome in outcomes:
        if outcome.passed and (found := judged.get(outcome.id)) and found.report.passed and found.head:
            weights.put_head(db, outcome.id, found.head, found.lenders)
            weights.put_vectors(db, outcome.id, found.material.vectors)
    if plan:
        save_refits(db, plan)
    if any(outcome.passed for outcome in outcomes):
        bump(db, LESSONS)
    return outcomes


def _can_do_without_its_head(change: Change) -> bool:
    """A new lesson that acts on calls, and whose prompts no person chose, is not refused for the bank's sake."""
    lesson = change.lesson
    acts = any(guard.kind != "reply" for guard in lesson.guards)
    return acts and change.action == "approve" and all(e.source.startswith("bank") for e in lesson.examples)


def _move_draft_aside(db: StoreWriter, lesson_id: str) -> None:
    """A pack's ids are kept, so a draft of the user's that happens to hold one takes another."""
    if draft := drafts.get(db, lesson_id):
        moved = drafts.put(db, replace(draft, lesson=replace(draft.lesson, id=drafts.free_id(db, lesson_id))))
        drafts.delete(db, lesson_id)
        audit.rename(db, lesson_id, moved.id)


def _save_lesson(db: StoreWriter, change: Change, report: GateReport, cause: str) -> Outcome:
    lesson = change.lesson
    revision = lessons.put(db, lesson, f"{change.action} ({cause})")
    lessons.put_report(db, lesson.id, report)
    if not change.standing_report:
        weights.delete_head(db, lesson.id)
    if change.draft:
        drafts.delete(db, change.draft.id)
        audit.rename(db, change.draft.id, lesson.id)
    audit.record(db, change.action, cause, lesson.id, f"revision {revision}{', weak' if report.weak else ''}")
    if report.forced and not change.standing_report:
        audit.record(db, "force", cause, lesson.id, " ".join(report.refusals))
    return Outcome(lesson.id, report, revision, status=approved_entry(db, lesson.id).status)


def _keep_as_draft(db: StoreWriter, change: Change, report: GateReport, cause: str) -> Outcome:
    from morrow_tui.lessons.examples import merged

    draft = Draft(change.lesson, change.action, written=True, base_revision=change.base_revision)
    pending = drafts.get(db, change.lesson.id)
    if change.draft and change.action != "import":
        draft = change.draft
    elif pending and not change.draft and (live := lessons.get(db, change.lesson.id)):
        # An edit is waiting already: it gains this change and loses nothing.
        draft = replace(pending, lesson=merged(live, change.lesson, pending.lesson))
    # Importing the same refused content again changes nothing.
    before = pending and pending.report and (pending.lesson, pending.report.reasons)
    if change.action != "import" or before != (draft.lesson, report.reasons):
        drafts.put(db, replace(draft, report=report))
        audit.record(db, "refuse", cause, draft.id, " ".join(report.reasons))
    return Outcome(change.lesson.id, report, draft_id=draft.id)
