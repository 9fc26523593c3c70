"""Drafts that wait for approval, wherever they came from."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content

from morrow_tui.common.errors import CancelledError, MorrowError
from morrow_tui.common.text import counted
from morrow_tui.domain import Draft
from morrow_tui.facts.ledger import Doubt
from morrow_tui.scopes import scope_name
from morrow_tui.tui.dialogs.models import with_writer
from morrow_tui.tui.facts.doubts_box import DoubtsBox
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.messages import OpenLesson
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.scoping import switch_scope
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.teach.batches import Approval, approve_unless_doubtful, state_of
from morrow_tui.tui.teach.discarding import ask_to_discard
from morrow_tui.tui.teach.summary import doubts, draft_summary
from morrow_tui.tui.text import BAD, GOOD, MUTED, WARN, joined, line, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

Result = TypeVar("Result")
_STATES = {
    "unwritten": plain("○ to write", MUTED),
    "refused": plain("✗ refused", BAD),
    "ready": plain("● ready", GOOD),
}
_NOTHING = (
    "Nothing waits for approval. Drafts come here from the Teach tab, from imports (f2), "
    "and from typing `morrow: ...` to a connected assistant."
)


class InboxPane(Pane):
    HELP = (
        "Drafts from every workspace. Writing can be stopped and goes on where it left off, even after a quit. "
        "Approving all runs the gates on every ready draft, and holds back any that may clash with a live lesson. "
        "Questions about your facts stand below the drafts: tab moves there."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "write_all", "Write all", tooltip="Write the examples of every draft that lacks them"),
        Binding("a", "approve", "Approve", tooltip="Approve this draft"),
        Binding("A", "approve_all", "Approve all", tooltip="Approve every ready draft"),
        Binding("e", "open", "Open", show=False, tooltip="Open this draft in the Teach tab"),
        Binding("g", "switch_scope", "Scope", tooltip="Move this draft between its project and everywhere"),
        Binding("x", "discard", "Discard", tooltip="Discard this draft"),
        Binding("escape", "stop", "Stop", tooltip="Stop writing or approving"),
    ]

    def compose(self) -> ComposeResult:
        self._problems: dict[str, str] = {}
        self._projects: dict[str, str] = {}
        self._doubts: dict[str, tuple[object, list[str]]] = {}
        """What each draft's review found, with the state of things that it was made in."""
        self._table: Table[Draft] = Table(
            Column("state", self._state, width=13),
            Column("rule", lambda draft: draft.lesson.rule, share=3),
            Column("project", self._project, width=10),
            Column("from", lambda draft: line(draft.origin, MUTED), width=10, needs=76),
            key=lambda draft: draft.id,
            empty=_NOTHING,
            classes="box",
        )
        self._table.border_title = "Inbox"
        self._detail = Panel("Draft", id="detail")
        self._drafts, self._questions = Container(self._table, self._detail, classes="split"), DoubtsBox()
        yield self._drafts
        yield self._questions

    def reload(self) -> None:
        self.jobs.run(
            lambda job: (self.morrow.catalog.list_drafts(None), self.morrow.memory.doubts()),
            lambda found: self._loaded(*found),
            group="load",
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if self._questions.has_focus_within and action != "stop":
            return False
        if action in ("stop", "write_all", "approve", "approve_all"):
            return (action == "stop") == self.jobs.running("batch")
        return True

    def on_table_highlighted(self) -> None:
        if draft := self._table.current:
            warnings = self._warnings(draft)
            self._detail.show(lambda width: draft_summary(draft, warnings, width), "Draft")
        else:
            self._detail.show("A draft's rule and examples appear here.", "Draft")

    def on_table_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if draft := self._table.current:
            self.post_message(OpenLesson(draft.id))

    def action_switch_scope(self) -> None:
        if draft := self._table.current:
            switch_scope(self.shell, draft.lesson)

    def action_discard(self) -> None:
        if draft := self._table.current:
            ask_to_discard(self.shell, draft)

    def action_stop(self) -> None:
        self.jobs.stop("batch")

    def action_write_all(self) -> None:
        waiting = self._in_state("unwritten")

        def work(job: Job) -> dict[str, str]:
            return self.morrow.teacher.write_queue(waiting, progress=job.progress, cancel=job.cancel)[1]

        if self._in_state("unwritten"):
            with_writer(self.shell, lambda: self._run(work, self._written))
        else:
            self.shell.tell("No draft is waiting for its examples.")

    def action_approve(self) -> None:
        if (draft := self._table.current) and state_of(draft) == "ready":
            self._approve([draft.id], open_if_stuck=True)
        else:
            self.action_open()

    def action_approve_all(self) -> None:
        if ready := self._in_state("ready"):
            self._approve(ready, open_if_stuck=False)
        else:
            self.shell.tell("No draft is ready. w writes their examples, and enter opens one.")

    def _approve(self, draft_ids: Sequence[str], *, open_if_stuck: bool) -> None:
        def work(job: Job) -> Approval:
            return approve_unless_doubtful(self.morrow, draft_ids, CAUSE, job)

        def done(approval: Approval) -> None:
            live = sum(outcome.passed for outcome in approval.outcomes)
            refused, held = len(approval.outcomes) - live, len(approval.held_back)
            doubt = "It may clash with a live lesson, or its examples may be off topic. Press enter to see."
            self._problems = dict.fromkeys(approval.held_back, doubt)
            if open_if_stuck and not live:
                self.post_message(OpenLesson(draft_ids[0]))
                return
            parts = [
                f"{live} approved",
                f"{refused} refused" * bool(refused),
                f"{held} held back" * bool(held),
            ]
            self.shell.tell(
                f"{', '.join(filter(None, parts))}.", severity="warning" if refused or held else "information"
            )

        self._run(work, done)

    def _written(self, failures: dict[str, str]) -> None:
        self._problems = failures
        if failures:
            cause = next(iter(failures.values()))
            self.shell.tell(f"{counted(len(failures), 'draft')} failed. {cause}", severity="error")

    def _run(self, work: Callable[[Job], Result], done: Callable[[Result], None]) -> None:
        def ended() -> None:
            self.refresh_bindings()
            self.shell.check_store()
            self.reload()

        def succeeded(result: Result) -> None:
            done(result)
            ended()

        def failed(error: MorrowError) -> None:
            if isinstance(error, CancelledError):
                self.shell.tell("Stopped. The same key goes on from here.")
            self.shell.report_error(error)
            ended()

        self.jobs.run(work, succeeded, group="batch", failed=failed)
        self.refresh_bindings()

    def _loaded(self, drafts: Sequence[Draft], questions: Sequence[Doubt]) -> None:
        had_focus = self.has_focus_within
        self._questions.show(questions)
        self._drafts.display = bool(drafts) or not questions
        if had_focus and not (self._drafts.display and self._questions.display):
            self.take_focus()
        self._projects = {home: scope_name(home) for home in {draft.lesson.workspace for draft in drafts}}
        self._table.show(drafts)
        self._review_next()
        self.on_table_highlighted()
        names = {"ready": "ready", "unwritten": "to write", "refused": "refused"}
        counts = [f"{len(ids)} {name}" for state, name in names.items() if (ids := self._in_state(state))]
        self._table.border_subtitle = joined(*counts, by=" · ")

    def _review_next(self) -> None:
        """One draft at a time, the one under the cursor first, and only while the tab is open."""
        revision, current = self.shell.overview.revision, self._table.current
        stamps = {draft.id: (draft.lesson, revision) for draft in self._table.items}
        # A review quotes other lessons, which may have been erased since.
        self._doubts = {name: found for name, found in self._doubts.items() if found[0] == stamps.get(name)}
        due = (
            d
            for d in (current, *self._table.items)
            if d and d.id not in self._doubts and state_of(d) == "ready"
        )
        if not self.display or self.jobs.running("review") or not (draft := next(due, None)):
            return

        def work(job: Job) -> list[str]:
            job.give_way()
            return doubts(self.morrow.reviewer.review(draft.id))

        def done(found: list[str]) -> None:
            self._doubts[draft.id] = (stamps[draft.id], found)
            self._review_next()
            self._table.refresh()
            self.on_table_highlighted()

        # Approving reviews the draft again if this fails, and then shows the cause.
        self.jobs.run(work, done, group="review", failed=lambda _: done([]))

    def _warnings(self, draft: Draft) -> list[str]:
        found = self._doubts.get(draft.id, (None, []))[1]
        return [*(found or filter(None, [self._problems.get(draft.id)])), *draft.notes]

    def _project(self, draft: Draft) -> Content:
        return line(self._projects[draft.lesson.workspace], "" if draft.lesson.workspace else MUTED)

    def _in_state(self, state: str) -> list[str]:
        return [draft.id for draft in self._table.items if state_of(draft) == state]

    def _state(self, draft: Draft) -> Content:
        state = state_of(draft)
        if draft.id in self._problems:
            return plain("▲ held back", WARN) if state == "ready" else plain("✗ failed", BAD)
        return plain("▲ read first", WARN) if state == "ready" and self._warnings(draft) else _STATES[state]
