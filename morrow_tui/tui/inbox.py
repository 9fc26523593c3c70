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
from morrow_tui.service.lessons import catalog, inbox
from morrow_tui.service.lessons.inbox import Approval, state_of
from morrow_tui.tui.dialogs.models import with_writer
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.messages import OpenLesson
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.teach.discarding import ask_to_discard
from morrow_tui.tui.teach.summary import draft_summary
from morrow_tui.tui.text import BAD, GOOD, MUTED, WARN, joined, line, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

Result = TypeVar("Result")
_STATES = {
    "unwritten": plain("○ to write", MUTED),
    "empty": plain("▲ no examples", WARN),
    "refused": plain("✗ refused", BAD),
    "ready": plain("● ready", GOOD),
}
_NOTHING = (
    "Nothing waits for approval. Drafts come here from the Teach tab, from `morrow rules import`, "
    "and from typing `morrow: ...` to a connected assistant."
)


class InboxPane(Pane):
    HELP = (
        "Drafts from every workspace. Writing can be stopped and goes on where it left off, even after a quit. "
        "Approving all runs the gates on every ready draft, and holds back any that may clash with a live lesson."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "write_all", "Write all", tooltip="Write the examples of every draft that lacks them"),
        Binding("a", "approve", "Approve", tooltip="Approve this draft"),
        Binding("A", "approve_all", "Approve all", tooltip="Approve every ready draft"),
        Binding("e", "open", "Open", show=False, tooltip="Open this draft in the Teach tab"),
        Binding("x", "discard", "Discard", tooltip="Discard this draft"),
        Binding("escape", "stop", "Stop", tooltip="Stop writing or approving"),
    ]

    def compose(self) -> ComposeResult:
        self._problems: dict[str, str] = {}
        self._table: Table[Draft] = Table(
            Column("state", self._state, width=13),
            Column("rule", lambda draft: draft.lesson.rule, share=3),
            Column("from", lambda draft: line(draft.origin, MUTED), width=10),
            Column("examples", _examples, width=8, right=True),
            key=lambda draft: draft.id,
            empty=_NOTHING,
            classes="box",
        )
        self._table.border_title = "Inbox"
        self._detail = Panel("Draft", id="detail")
        yield Container(self._table, self._detail, classes="split")

    def reload(self) -> None:
        self.jobs.run(lambda job: catalog.list_drafts(self.runtime, None), self._loaded, group="load")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("stop", "write_all", "approve", "approve_all"):
            return (action == "stop") == self.jobs.running("batch")
        return True

    def on_table_highlighted(self) -> None:
        if draft := self._table.current:
            problem = self._problems.get(draft.id, "")
            self._detail.show(lambda width: draft_summary(draft, problem, width), draft.id)
        else:
            self._detail.show("A draft's rule and examples appear here.", "Draft")

    def on_table_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if draft := self._table.current:
            self.post_message(OpenLesson(draft.id))

    def action_discard(self) -> None:
        if draft := self._table.current:
            ask_to_discard(self.shell, draft)

    def action_stop(self) -> None:
        self.jobs.stop("batch")

    def action_write_all(self) -> None:
        def work(job: Job) -> dict[str, str]:
            return inbox.write_waiting(self.runtime, progress=job.progress, cancel=job.cancel)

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
            return inbox.approve_unless_doubtful(
                self.runtime, draft_ids, cause=CAUSE, progress=job.progress, cancel=job.cancel
            )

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

    def _loaded(self, drafts: Sequence[Draft]) -> None:
        self._table.show(drafts)
        self.on_table_highlighted()
        names = {"ready": "ready", "unwritten": "to write", "refused": "refused"}
        counts = [f"{len(ids)} {name}" for state, name in names.items() if (ids := self._in_state(state))]
        self._table.border_subtitle = joined(*counts, by=" · ")

    def _in_state(self, state: str) -> list[str]:
        return [draft.id for draft in self._table.items if state_of(draft) == state]

    def _state(self, draft: Draft) -> Content:
        state = state_of(draft)
        if draft.id in self._problems:
            return plain("▲ held back", WARN) if state == "ready" else plain("✗ failed", BAD)
        return _STATES[state]


def _examples(draft: Draft) -> Content:
    return plain("always" if draft.lesson.always else str(len(draft.lesson.examples)), MUTED)
