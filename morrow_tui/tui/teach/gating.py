"""The open lesson's way to going live: its examples are written, it is reviewed, and it is approved."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from morrow_tui.common.errors import CancelledError, MorrowError, NotFoundError
from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.service.lessons import approval, draft_editor, draft_review, draft_writer, inbox, inspection
from morrow_tui.service.lessons.inspection import Sheet
from morrow_tui.tui.dialogs.models import with_writer
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.dialogs.prompts import Confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.teach.checks import Standing
from morrow_tui.tui.teach.editing import EditingPane


class GatingPane(EditingPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "approve", "Approve", tooltip="Approve: run both gates and go live"),
        Binding(
            "r", "replace", "Replace", show=False, tooltip="Approve in place of the lesson it clashes with"
        ),
        Binding("F", "force", "Force", show=False, tooltip="Approve, waiving the held-out check"),
        Binding("m", "more", "More", show=False, tooltip="Have more examples written"),
        Binding("w", "always", "Always on", show=False, tooltip="Switch between always on and a trigger"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._writing: dict[str, object] = {}
        """The drafts being written, each with a token of its latest run."""
        self._problems: dict[str, str] = {}
        self._gating = ""
        self._reviewed: object = None
        self._revision = 0

    @property
    def standing(self) -> Standing | None:
        name = self.lesson_id
        if self.sheet is None:
            return None
        return Standing(
            self.sheet, self.review, name in self._writing, name == self._gating, self._problems.get(name, "")
        )

    def sheet_loaded(self, sheet: Sheet | None) -> None:
        before, revision = self.sheet, self.shell.overview.revision
        # A review quotes other lessons and logged prompts, which may have been erased since.
        if not (sheet and before) or sheet.lesson.rule != before.lesson.rule or revision != self._revision:
            self.review = self._reviewed = None
        self._revision = revision
        super().sheet_loaded(sheet)
        if sheet and before and sheet.report and sheet.report != before.report:
            self.view.examples.action_move(-self.view.examples.cursor)  # The examples at fault come first.
        if sheet and sheet.draft and self.lesson_id not in self._writing:
            self._start_review(sheet)

    def stop(self) -> None:
        self.jobs.stop("write")
        self.jobs.stop("gate")
        self._writing.clear()
        self.reload()

    def write(self, draft_id: str, *, more: bool = False) -> None:
        def work(job: Job) -> None:
            stop_if_cancelled(job.cancel)
            inspection.make_editable(self.runtime, draft_id, origin=CAUSE)
            draft_writer.write_draft(
                self.runtime,
                draft_id,
                more=more,
                on_change=lambda draft: job.send(self.reload),
                progress=job.progress,
                cancel=job.cancel,
            )

        def ended(error: MorrowError | None) -> None:
            if self._writing.get(draft_id) is work:
                del self._writing[draft_id]
            if error and not isinstance(error, CancelledError | NotFoundError):
                self._problems[draft_id] = str(error)
            self.reload()

        def start() -> None:
            self._writing[draft_id] = work
            self._problems.pop(draft_id, None)
            self.jobs.run(work, ended, group="write", queue=True, failed=ended)
            self.redraw()

        with_writer(self.shell, start)

    def action_more(self) -> None:
        if (now := self.standing) and not now.writing and not now.sheet.lesson.always:
            draft = now.sheet.draft
            self.write(self.lesson_id, more=draft is None or (draft.written and not now.needs_examples))

    def action_always(self) -> None:
        if sheet := self.sheet:
            lacks_examples = sheet.lesson.always and not sheet.rows
            then = (lambda: self.write(sheet.lesson.id)) if lacks_examples else None
            self.edit(draft_editor.set_always, not sheet.lesson.always, then=then)

    def action_approve(self) -> None:
        self._approve()

    def action_replace(self) -> None:
        conflicts = self.review.conflicts if self.review else ()
        if len(conflicts) == 1:
            self._approve(replacing=conflicts[0].lesson.id)
        elif conflicts:
            choices = [Choice(c.lesson.id, c.lesson.id, c.lesson.rule) for c in conflicts]
            picker = Picker("Which lesson does this one replace?", lambda: choices)
            picker.quoting(conflict.lesson for conflict in conflicts)
            self.app.push_screen(picker, lambda chosen: self._approve(replacing=chosen) if chosen else None)

    def action_force(self) -> None:
        report = self.sheet and self.sheet.report
        if report and report.separated and report.refusals:
            question = (
                f"{' '.join(report.refusals)}\n\nIt goes live marked weak, and the audit trail says so."
            )
            self.app.push_screen(
                Confirm("Waive the held-out check?", question, "Force", lambda: self._approve(force=True))
            )
        else:
            self.shell.tell("Only a refusal by the held-out check can be waived.")

    def _approve(self, *, force: bool = False, replacing: str = "") -> None:
        if not (now := self.standing) or self._gating:
            return
        if now.writing:
            self.shell.tell("Examples are still being written. Wait, or press esc to make do with these.")
            return
        draft_id, reviewed = self.lesson_id, self.review is not None or force

        def work(job: Job) -> inbox.Approval:
            ids, progress, cancel = [draft_id], job.progress, job.cancel
            if not reviewed:
                return inbox.approve_unless_doubtful(
                    self.runtime, ids, cause=CAUSE, progress=progress, cancel=cancel
                )
            outcomes = approval.approve(
                self.runtime,
                ids,
                cause=CAUSE,
                force=force,
                replacing=replacing,
                progress=progress,
                cancel=cancel,
            )
            return inbox.Approval(outcomes)

        def failed(error: MorrowError) -> None:
            self.shell.report_error(error)
            done(inbox.Approval(()))

        def done(approval: inbox.Approval) -> None:
            self._gating = ""
            if approval.held_back:
                self.shell.tell(
                    "Read the warning under Checks first. Pressing a again approves.", severity="warning"
                )
            for outcome in approval.outcomes:
                self._problems.pop(draft_id, None)
                if self.lesson_id == draft_id:
                    self.open(outcome.draft_id or outcome.id)
            self.reload()
            self.shell.check_store()

        self._gating = draft_id
        self.jobs.run(work, done, group="gate", failed=failed)
        self.redraw()

    def _start_review(self, sheet: Sheet) -> None:
        if self._reviewed == sheet.lesson:
            return
        self._reviewed, about = sheet.lesson, (sheet.lesson.id, sheet.lesson.rule, self._revision)

        def done(review: draft_review.Review) -> None:
            if self.sheet and (self.lesson_id, self.sheet.lesson.rule, self._revision) == about:
                self.review = review
                self.redraw()

        # Approving reviews the draft again if this fails, and then shows the cause.
        self.jobs.run(
            lambda job: draft_review.review(self.runtime, sheet.lesson.id),
            done,
            group="review",
            failed=lambda _: None,
        )
