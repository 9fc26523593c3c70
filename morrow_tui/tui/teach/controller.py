"""The state of the Teach tab, and everything that changes it. It draws nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from morrow_tui.common.errors import CancelledError, MorrowError, NotFoundError
from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.domain import Draft, Example, GuardExample
from morrow_tui.lessons.inspection import Sheet
from morrow_tui.lessons.review import Review
from morrow_tui.morrow import Morrow
from morrow_tui.scopes import names_this_project, scope_for
from morrow_tui.tui.jobs import Job, Jobs
from morrow_tui.tui.scoping import scopes_of
from morrow_tui.tui.shell import CAUSE, Shell
from morrow_tui.tui.teach.batches import Approval, approve_unless_doubtful

Edit = Callable[..., object]
"""Called with the draft's id, and then its own arguments."""


@dataclass(frozen=True)
class Standing:
    """Where the open lesson stands: all that the view needs."""

    sheet: Sheet
    scope: str = ""
    wrong_calls: tuple[GuardExample, ...] = ()
    """The examples on which its guards do not do as they should."""
    connected: bool = False
    """Whether any assistant has Morrow's hooks."""
    review: Review | None = None
    writing: bool = False
    gating: bool = False
    problem: str = ""
    """Why the writer stopped."""

    @property
    def needs_examples(self) -> bool:
        lesson = self.sheet.lesson
        return lesson.has_head and not (lesson.topics or lesson.texts(positive=True))


class TeachController:
    """Takes one lesson at a time from a correction to going live, and calls `draw` whenever it has changed.

    A change to a live lesson makes a draft of it first.
    """

    def __init__(self, shell: Shell, jobs: Jobs, draw: Callable[[Standing | None], object]) -> None:
        self._shell, self._morrow, self._jobs, self._draw = shell, shell.morrow, jobs, draw
        self.lesson_id = ""
        self._stored: Standing | None = None
        self._review: Review | None = None
        self._reviewed: object = None
        self._revision = 0
        self._writing: dict[str, object] = {}
        """The drafts being written, each with a token of its latest run."""
        self._problems: dict[str, str] = {}
        self._gating = ""

    @property
    def standing(self) -> Standing | None:
        """None while no lesson is open, or the one that is has not been read yet."""
        name = self.lesson_id
        return self._stored and replace(
            self._stored,
            connected=bool(self._shell.connected),
            review=self._review,
            writing=name in self._writing,
            gating=name == self._gating,
            problem=self._problems.get(name, ""),
        )

    @property
    def sheet(self) -> Sheet | None:
        return self._stored.sheet if self._stored else None

    def create(self, correction: str, pinned: Sequence[Example], then: Callable[[Draft], object]) -> None:
        shell = self._shell
        workspace = scope_for(
            correction, shell.workspace or (shell.project if names_this_project(correction) else "")
        )

        def work(job: Job) -> Draft:
            return self._morrow.drafts.create_draft(
                correction, origin=CAUSE, workspace=workspace, examples=pinned
            )

        if not self._jobs.running("create"):
            self._jobs.run(work, then, group="create")

    def restore(self, then: Callable[[], object]) -> None:
        """Open the draft that the app was last closed on, if there is one."""
        workspace = self._shell.workspace

        def found(draft_id: str) -> None:
            if draft_id and not self.lesson_id:
                self.open(draft_id)
                then()

        self._jobs.run(lambda job: self._morrow.inspector.left_open(workspace, CAUSE), found)

    def open(self, lesson_id: str) -> None:
        if lesson_id != self.lesson_id:
            self.lesson_id, self._stored, self._review = lesson_id, None, None
        self.reload()

    def reload(self) -> None:
        lesson_id = self.lesson_id
        self._jobs.run(
            lambda job: _read(self._morrow, lesson_id),
            lambda stored: self._loaded(stored) if lesson_id == self.lesson_id else None,
            group="load",
        )

    def add_example(self, draft_id: str, example: Example | GuardExample) -> Draft:

        if isinstance(example, GuardExample):
            return self._morrow.guard_editor.add_example(draft_id, example)
        return self._morrow.drafts.add_example(draft_id, example)

    def replace_example(self, draft_id: str, old: Example | GuardExample, new: Any) -> Draft:
        """`new` is of the same kind as `old`, or None to drop it."""

        if isinstance(old, GuardExample):
            return self._morrow.guard_editor.replace_example(draft_id, old, new)
        return self._morrow.drafts.replace_example(draft_id, old, new)

    def saver(self, change: Edit) -> Callable[..., object]:
        """For a job's thread. It keeps to the lesson that is open now."""
        morrow, lesson_id = self._morrow, self.lesson_id

        def save(*arguments: object) -> object:
            morrow.inspector.make_editable(lesson_id, origin=CAUSE)
            return change(lesson_id, *arguments)

        return save

    def edit(self, change: Edit, *arguments: object, then: Callable[[], object] = lambda: None) -> None:
        def done(_: object) -> None:
            self.reload()
            then()

        save = self.saver(change)
        self._jobs.run(lambda job: save(*arguments), done, group="edit", queue=True)

    def write(self, draft_id: str, *, more: bool = False, conditional: bool = False) -> None:
        def work(job: Job) -> None:
            stop_if_cancelled(job.cancel)
            self._morrow.inspector.make_editable(draft_id, origin=CAUSE)
            self._morrow.teacher.write_draft(
                draft_id,
                more=more,
                conditional=conditional,
                progress=job.progress,
                cancel=job.cancel,
            )

        def ended(error: MorrowError | None) -> None:
            if self._writing.get(draft_id) is work:
                del self._writing[draft_id]
            if error and not isinstance(error, CancelledError | NotFoundError):
                self._problems[draft_id] = str(error)
            self.reload()

        self._writing[draft_id] = work
        self._problems.pop(draft_id, None)
        self._jobs.run(work, ended, group="write", queue=True, failed=ended)
        self._redraw()

    def approve(self, *, force: bool = False, replacing: str = "") -> None:
        if not (now := self.standing) or self._gating:
            return
        if now.writing:
            self._shell.tell("Examples are still being written. Wait, or press esc to make do with these.")
            return
        morrow, draft_id, reviewed = self._morrow, self.lesson_id, now.review is not None or force

        def work(job: Job) -> Approval:
            ids, progress, cancel = [draft_id], job.progress, job.cancel
            if not reviewed:
                return approve_unless_doubtful(morrow, ids, CAUSE, job)
            outcomes = morrow.teacher.approve(
                ids, cause=CAUSE, force=force, replacing=replacing, progress=progress, cancel=cancel
            )
            return Approval(outcomes)

        def failed(error: MorrowError) -> None:
            self._shell.report_error(error)
            self._gated(draft_id, Approval(()))

        self._gating = draft_id
        self._jobs.run(work, lambda result: self._gated(draft_id, result), group="gate", failed=failed)
        self._redraw()

    def stop(self) -> None:
        self._jobs.stop("write")
        self._jobs.stop("gate")
        self._writing.clear()
        self.reload()

    def _redraw(self) -> None:
        if self.sheet or not self.lesson_id:
            self._draw(self.standing)

    def _loaded(self, stored: Standing | None) -> None:
        sheet = stored.sheet if stored else None
        before, revision = self.sheet, self._shell.overview.revision
        # A review quotes other lessons and logged prompts, which may have been erased since.
        if not (sheet and before) or sheet.lesson.rule != before.lesson.rule or revision != self._revision:
            self._review = self._reviewed = None
        self._stored, self._revision = stored, revision
        if sheet is None:
            self.lesson_id = ""
        self._redraw()
        if sheet and sheet.draft and self.lesson_id not in self._writing and self._reviewed != sheet.lesson:
            self._start_review(sheet)

    def _start_review(self, sheet: Sheet) -> None:
        self._reviewed, about = sheet.lesson, (sheet.lesson.id, sheet.lesson.rule, self._revision)

        def done(review: Review) -> None:
            if self.sheet and (self.lesson_id, self.sheet.lesson.rule, self._revision) == about:
                self._review = review
                self._redraw()

        # Approving reviews the draft again if this fails, and then shows the cause.
        self._jobs.run(
            lambda job: self._morrow.reviewer.review(sheet.lesson.id),
            done,
            group="review",
            failed=lambda _: None,
        )

    def _gated(self, draft_id: str, result: Approval) -> None:
        self._gating = ""
        if result.held_back:
            self._shell.tell(
                "Read the warning under Checks first. Pressing a again approves.", severity="warning"
            )
        for outcome in result.outcomes:
            self._problems.pop(draft_id, None)
            if self.lesson_id == draft_id:
                self.open(outcome.draft_id or outcome.id)
        self.reload()
        self._shell.check_store()


def _read(morrow: Morrow, lesson_id: str) -> Standing | None:
    if (sheet := morrow.inspector.load_sheet(lesson_id)) is None:
        return None
    # These are slow to import, so they wait for a lesson, and for a job's thread.
    import_module("morrow_tui.lessons.triggers")
    from morrow_tui.guards.mending import misplaced

    return Standing(sheet, scopes_of(morrow, [sheet.lesson])[lesson_id], tuple(misplaced(sheet.lesson)))
