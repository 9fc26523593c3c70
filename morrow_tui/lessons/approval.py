"""How content reaches a live lesson: fitted outside the write lock, gated, then committed all or nothing."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from morrow_tui.common.errors import InputError, StoreError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import FROM_BANK, Draft, Example, GateReport, Lesson, Status, stops_calls
from morrow_tui.lessons import examples as edits
from morrow_tui.lessons.catalog import approved_entry, not_found
from morrow_tui.lessons.guard_gates import guard_refusals
from morrow_tui.lessons.heads.fitter import Fitter
from morrow_tui.lessons.pending_heads import PendingHeads
from morrow_tui.lessons.regression import Baseline, Past, Regression
from morrow_tui.runtime import Runtime
from morrow_tui.selection.views import leans_on_history
from morrow_tui.store import audit, drafts, heads, lessons
from morrow_tui.store.database import LESSONS, bump
from morrow_tui.store.transactions import StoreReader, StoreWriter

_ATTEMPTS = 40
_HEADLESS = "Its prompts did not pass the gates, so it does without a head."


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
    own_trigger: bool = False
    """Its author chose what it fires on, so a head that comes later takes nothing from the bank."""


@dataclass(frozen=True)
class Outcome:
    id: str
    report: GateReport
    revision: int = 0
    """The new revision, or 0 if the gates refused it and the change waits as a draft."""
    draft_id: str = ""
    status: Status = "draft"
    regression: Regression = field(default_factory=Regression)

    @property
    def passed(self) -> bool:
        return self.report.passed


Propose = Callable[[StoreReader], Sequence[Change]]


class Approver:
    """Puts changes through the gates, and saves those that pass."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._pending = PendingHeads(runtime)

    def check(
        self,
        draft_ids: Sequence[str],
        *,
        force: bool = False,
        replacing: str = "",
        heads_later: bool = False,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[Outcome]:
        """What `approve` would find, with nothing approved. Each draft keeps its report, and its head for later."""

        def rehearse(db: StoreWriter, trial: _Trial) -> list[Outcome]:
            with heads.rehearsal(db):
                outcomes = trial.save(db, "check")
            checked = []
            for change, outcome in zip(trial.changes, outcomes, strict=True):
                assert change.draft
                drafts.put(db, replace(change.draft, report=outcome.report))
                if fit := trial.fits.get(outcome.id):
                    report = replace(fit.report, unchanged=outcome.report.unchanged)
                    heads.put_draft_fit(db, change.draft.id, replace(fitter.whole(fit), report=report))
                checked.append(replace(outcome, revision=0, draft_id=change.draft.id, status="draft"))
            return checked

        fitter = Fitter(self._runtime, progress, cancel)
        return self._run(
            _approvals(draft_ids, force, replacing), fitter, heads_later, rehearse, thorough=True
        )

    def approve(
        self,
        draft_ids: Sequence[str],
        *,
        cause: str,
        force: bool = False,
        replacing: str = "",
        heads_later: bool = False,
        shown: Mapping[str, Lesson] | None = None,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> list[Outcome]:
        """Put drafts through the gates together. Refused ones stay as drafts, with their reports.

        With `replacing`, the one draft becomes the next revision of that lesson. With `heads_later`, text
        and guards go live without the encoder, and any head that is not at hand is left to `finish_heads`.
        With `shown`, nothing is approved unless each draft still holds that lesson.
        """
        propose = _approvals(draft_ids, force, replacing, shown)
        return self.commit(propose, cause=cause, heads_later=heads_later, progress=progress, cancel=cancel)

    def finish_heads(
        self,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
        *,
        only: Collection[str] | None = None,
    ) -> dict[str, GateReport]:
        """Fit the heads that are pending, going on where an earlier run stopped. Returns their reports by id."""
        return self._pending.finish(progress, cancel, only)

    def finish_heads_in_background(self) -> bool:
        """The same in a process of its own, if any is pending. True if one was started."""
        return self._pending.finish_in_background()

    def finish_few_heads(self, workspace: str) -> None:
        """Before selecting for a script: fit the pending heads in sight, if they are few and need no download."""
        self._pending.finish_if_few(workspace)

    def finish_outdated_heads(self) -> None:
        """Fit again the heads that had learned from a prompt which has been erased. Downloads nothing."""
        outdated = [each.lesson for each in self._pending.waiting() if each.outdated]
        if outdated and self._runtime.has_encoder():
            self._pending.finish(only=outdated)

    def give_feedback(
        self, lesson_id: str, prompt: str, *, should_fire: bool, cause: str, previous: str = ""
    ) -> Outcome:
        """Pin a prompt on one side and refit. The newest word on a prompt overrides any earlier one."""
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

        self._pending.finish(only=[lesson_id])  # It may still be owed its trigger.
        return self._revise(lesson_id, pinned, "feedback", cause)

    def roll_back(self, lesson_id: str, number: int, *, cause: str) -> Outcome:
        """An earlier revision's content becomes a new revision, through the gates."""

        def earlier(lesson: Lesson, connection: StoreReader) -> Lesson:
            for revision in lessons.revisions(connection, lesson_id):
                if revision.number == number:
                    return revision.lesson
            raise InputError(f"{lesson_id} has no revision {number}.")

        return self._revise(lesson_id, earlier, "roll back", cause)

    def take_back(self, lesson_id: str, number: int, *, cause: str) -> Outcome:
        """Undo what one revision did. What later ones have done stays."""

        def without(lesson: Lesson, connection: StoreReader) -> Lesson:
            contents = {each.number: each.lesson for each in lessons.revisions(connection, lesson_id)}
            if number not in contents or contents[number].rule != lesson.rule:
                raise InputError("It has been reworded since, so that cannot be undone.")
            return replace(edits.merged(contents[number], contents[number - 1], lesson), id=lesson_id)

        return self._revise(lesson_id, without, "roll back", cause)

    def commit(
        self,
        propose: Propose,
        *,
        cause: str,
        heads_later: bool = False,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
        along: Callable[[StoreWriter, Sequence[Outcome]], None] = lambda db, outcomes: None,
    ) -> list[Outcome]:
        """Gate and save what `propose` makes of the store. If another writer gets in between, it is asked again.

        `along` writes whatever must be saved in the same transaction.
        """

        def save(db: StoreWriter, trial: _Trial) -> list[Outcome]:
            along(db, outcomes := trial.save(db, cause))
            return outcomes

        outcomes = self._run(propose, Fitter(self._runtime, progress, cancel), heads_later, save)
        if outcomes:
            self._runtime.lessons_changed()
        return outcomes

    def _run(
        self,
        propose: Propose,
        fitter: Fitter,
        heads_later: bool,
        write: Callable[[StoreWriter, "_Trial"], list[Outcome]],
        *,
        thorough: bool = False,
    ) -> list[Outcome]:
        for _ in range(_ATTEMPTS):
            with self._runtime.store.read() as connection:
                proposed = propose(connection)
            if not proposed:
                return []
            trial = _Trial(self._runtime, proposed, fitter, heads_later=heads_later, thorough=thorough)
            with self._runtime.store.write() as db:
                if propose(db) == proposed and trial.stands(db):
                    return write(db, trial)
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


class _Trial:
    """Some changes, with all that their gates found outside the write lock."""

    def __init__(
        self,
        runtime: Runtime,
        proposed: Sequence[Change],
        fitter: Fitter,
        *,
        heads_later: bool,
        thorough: bool,
    ) -> None:
        """`thorough` fits a head even if its guards are refused, so that all the faults are seen at once."""
        self._runtime, self._fitter, self._heads_later = runtime, fitter, heads_later
        self.changes = [_without_examples_if_always(change) for change in proposed]
        waived = {change.lesson.id for change in self.changes if change.force}
        past = {path: None for change in self.changes if change.draft for path in change.draft.transcripts}
        self._of_guards = guard_refusals(runtime, [c.lesson for c in self.changes], [*past], waived=waived)
        with runtime.store.read() as connection:
            self._standing = self._standing_reports(connection)
            earlier = [heads.draft_fit(connection, c.draft.id) for c in self.changes if c.draft]
        for fit in filter(None, earlier):
            fitter.remember(fit, loading=not heads_later)
        headed = [
            lesson
            for lesson in (change.lesson for change in self.changes)
            if lesson.has_head
            and lesson.id not in self._standing
            and (thorough or self._of_guards.get(lesson.id, GateReport()).passed)
            and (not heads_later or (fitter.knows(lesson) and not _lacks_trigger(lesson)))
        ]
        self.fits = fitter.fit(headed)
        self._past = None
        if headed and not heads_later and (thorough or fitter.has_worked):
            self._past = Past(runtime, headed, runtime.snapshot().space or fitter.background.space)

    def stands(self, db: StoreReader) -> bool:
        return self._standing_reports(db) == self._standing and self._fitter.suits(db)

    def save(self, db: StoreWriter, cause: str) -> list[Outcome]:
        baseline = Baseline(self._runtime, db, self._past)
        outcomes = [self._save_one(db, change, cause) for change in self.changes]
        found = baseline.compare([change.lesson for change in self.changes])
        for at, outcome in enumerate(outcomes):
            if outcome.passed:
                report = outcome.report
                if self._past or not (report.unchanged and outcome.id in self.fits):
                    report = replace(report, unchanged=found[outcome.id].counts)
                lessons.put_report(db, outcome.id, report)
                outcomes[at] = replace(outcome, report=report, regression=found[outcome.id])
        if any(outcome.passed for outcome in outcomes):
            bump(db, LESSONS)
        return outcomes

    def _save_one(self, db: StoreWriter, change: Change, cause: str) -> Outcome:
        lesson, fit = change.lesson, self.fits.get(change.lesson.id)
        if not (change.draft or change.base_revision):
            _move_draft_aside(db, lesson.id)
        of_head = fit.report.waived(change.force) if fit else self._standing.get(lesson.id, GateReport())
        if change.action == "feedback" and not (of_head.problem or any(c.pinned for c in of_head.misplaced)):
            of_head = replace(
                of_head, misplaced=()
            )  # Its other examples are live already, and the pin is heeded.
        of_guards = self._of_guards.get(lesson.id, GateReport())
        report = of_head.beside(of_guards)
        if of_guards.passed and not of_head.passed:
            if _can_do_without_its_head(change):
                change = replace(change, lesson=replace(lesson, examples=(), topics=()))
            if self._heads_later or lesson.id in self._standing or change.lesson != lesson:
                report = GateReport(weaknesses=(_HEADLESS,), guard_lines=of_guards.guard_lines)
        if not report.passed:
            return _keep_as_draft(db, change, report, cause)
        outcome = _save_lesson(db, change, report, cause)
        if of_guards.forced or (fit and of_head.forced):
            audit.record(db, "force", cause, lesson.id, " ".join((*of_guards.refusals, *of_head.refusals)))
        if fit and of_head.passed:
            self._fitter.put(db, lesson.id, fit)
        elif fit:
            heads.mark_refused(db, lesson.id)
        elif lesson.id not in self._standing:
            heads.drop(db, lesson.id)
            needs_trigger = _lacks_trigger(lesson) and not change.own_trigger
            if self._heads_later and not lesson.always and (needs_trigger or lesson.has_head):
                heads.mark_pending(db, lesson.id, needs_trigger=needs_trigger, waived=change.force)
        return outcome

    def _standing_reports(self, connection: StoreReader) -> dict[str, GateReport]:
        """For the lessons whose heads stay as they are, since nothing changes that a head depends on."""
        found = {}
        for change in self.changes:
            entry = lessons.entry(connection, change.lesson.id)
            live = lessons.get(connection, entry.id) if entry and entry.has_head else None
            same = live and edits.head_digest(live) == edits.head_digest(change.lesson)
            if entry and (same or change.standing_report):
                found[entry.id] = lessons.report(connection, entry.id) or GateReport()
        return found


def _approvals(
    draft_ids: Sequence[str], force: bool, replacing: str, shown: Mapping[str, Lesson] | None = None
) -> Propose:
    if replacing and len(draft_ids) != 1:
        raise InputError("Only one draft can replace a lesson.")

    def propose(connection: StoreReader) -> list[Change]:
        changes = [_approval(connection, i, force, replacing) for i in dict.fromkeys(draft_ids)]
        if shown is not None and any(c.draft and c.draft.lesson != shown[c.draft.id] for c in changes):
            raise InputError("The draft has changed since you saw it. Read it again.")
        return changes

    return propose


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


def _lacks_trigger(lesson: Lesson) -> bool:
    """A pinned prompt shows one case, and not where the rule reaches."""
    return not (lesson.topics or any(example.positive and not example.pinned for example in lesson.examples))


def _without_examples_if_always(change: Change) -> Change:
    return (
        replace(change, lesson=replace(change.lesson, examples=(), topics=()))
        if change.lesson.always
        else change
    )


def _can_do_without_its_head(change: Change) -> bool:
    """A new lesson that acts on calls, and whose prompts no person chose, is not refused for the bank's sake."""
    from_bank = all(example.source.startswith(FROM_BANK) for example in change.lesson.examples)
    return from_bank and change.action == "approve" and stops_calls(change.lesson.guards)


def _move_draft_aside(db: StoreWriter, lesson_id: str) -> None:
    """A pack's ids are kept, so a draft of the user's that happens to hold one takes another."""
    if draft := drafts.get(db, lesson_id):
        moved = drafts.put(db, replace(draft, lesson=replace(draft.lesson, id=drafts.free_id(db, lesson_id))))
        drafts.delete(db, lesson_id)
        audit.rename(db, lesson_id, moved.id)


def _save_lesson(db: StoreWriter, change: Change, report: GateReport, cause: str) -> Outcome:
    lesson = change.lesson
    revision = lessons.put(db, lesson, f"{change.action} ({cause})")
    if change.draft:
        drafts.delete(db, change.draft.id)
        audit.rename(db, change.draft.id, lesson.id)
    audit.record(db, change.action, cause, lesson.id, f"revision {revision}{', weak' if report.weak else ''}")
    return Outcome(lesson.id, report, revision, status=approved_entry(db, lesson.id).status)


def _keep_as_draft(db: StoreWriter, change: Change, report: GateReport, cause: str) -> Outcome:
    draft = Draft(change.lesson, change.action, written=True, base_revision=change.base_revision)
    pending = drafts.get(db, change.lesson.id)
    if change.draft and change.action != "import":
        draft = change.draft
    elif pending and not change.draft and (live := lessons.get(db, change.lesson.id)):
        # An edit is waiting already: it gains this change and loses nothing.
        draft = replace(pending, lesson=edits.merged(live, change.lesson, pending.lesson))
    # Importing the same refused content again changes nothing.
    before = pending and pending.report and (pending.lesson, pending.report.reasons)
    if change.action != "import" or before != (draft.lesson, report.reasons):
        drafts.put(db, replace(draft, report=report))
        audit.record(db, "refuse", cause, draft.id, " ".join(report.reasons))
    return Outcome(change.lesson.id, report, draft_id=draft.id)
