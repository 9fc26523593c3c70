"""Facts to search, approve, edit and erase, beside their sources and the notebook."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.notifications import SeverityLevel

from morrow_tui.common.settings import save_settings
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import StoredFact
from morrow_tui.erasure.eraser import BLOCKED, Erasure
from morrow_tui.facts.memory import Details, FactRow, Listing
from morrow_tui.models.chat import ChatModel
from morrow_tui.tui.dialogs.prompts import Confirm, Field, Form
from morrow_tui.tui.facts import drawing
from morrow_tui.tui.facts.distil_form import DistilForm
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import MUTED, line, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.search import SEARCH_KEY, Search
from morrow_tui.tui.widgets.table import Column, Table

_NO_FACTS = "No facts yet. Press n to write one, or d to distil a transcript."
_NO_ANSWER = "Nothing that is stored answers that. Esc clears the search."
_ERASING = "Erase this for good? Distilling again will not bring it back."


class FactsPane(Pane):
    HELP = (
        "Facts say what is so. Ask a question to see what recall finds, source turns included. Distilled facts "
        "wait for your approval. Only approved ones are injected, and only once you have pressed i."
    )
    SCOPED_CSS = False
    DEFAULT_CSS = """
    FactsPane #fact { height: 1fr; }
    FactsPane #notebook { height: auto; max-height: 50%; }
    .-narrow FactsPane #side { layout: horizontal; }
    .-narrow FactsPane #fact { width: 3fr; }
    .-narrow FactsPane #notebook { width: 2fr; height: 1fr; max-height: 100%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        SEARCH_KEY,
        Binding(
            "a", "approve", "Approve", tooltip="Allow the fact to be injected, or bring a replaced one back"
        ),
        Binding(
            "A", "approve_all", "Approve all", show=False, tooltip="Approve every proposed fact in the list"
        ),
        Binding("r", "decline", "Refuse", tooltip="Decline the fact, so that it is not proposed again"),
        Binding("e", "edit", "Edit", tooltip="Reword the fact, or change its date"),
        Binding("x", "erase", "Erase", tooltip="Erase the fact or turn without trace"),
        Binding("n", "new", "New", tooltip="Write a fact"),
        Binding("d", "distil", "Distil", tooltip="Propose facts from a transcript"),
        Binding("h", "history", "History", show=False, tooltip="Show or hide replaced facts"),
        Binding("i", "inject", "Injection", show=False, tooltip="Switch the injection of facts on or off"),
        Binding("escape", "stop", "Stop", tooltip="Stop distilling. It can be resumed"),
    ]

    def compose(self) -> ComposeResult:
        self._history, self._last_transcript, self._shown_question = False, "", ""
        self._search = Search("Ask a question, or type a word")
        self._table: Table[FactRow] = Table(
            Column("state", drawing.state, width=10),
            Column("fact", lambda row: drawing.text(row.fact), share=4),
            Column("subject", lambda row: line(row.fact.subject, MUTED), needs=90),
            Column("date", lambda row: line(row.fact.date, MUTED), width=10, needs=85),
            Column("", lambda row: "" if row.score is None else f"{row.score:.2f}", width=4, right=True),
            key=lambda row: row.fact.number,
            classes="box",
        )
        self._table.border_title = "Facts"
        self._detail, self._notebook = Panel("Fact", id="fact"), Panel("Notebook", id="notebook")
        yield self._search
        yield Container(self._table, Vertical(self._detail, self._notebook, id="side"), classes="split")

    @property
    def _fact(self) -> StoredFact | None:
        return self._table.current.fact if self._table.current else None

    def reload(self) -> None:
        asked = (self._search.value, self.workspace, self._history)
        self.jobs.run(lambda job: self.morrow.memory.listing(*asked), self._loaded, group="load")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        state = self._fact.state if self._fact else None
        return {
            "approve": state in ("proposed", "superseded", "declined"),
            "decline": state == "proposed",
            "approve_all": any(row.fact.state == "proposed" for row in self._table.items),
            "edit": state not in (None, "turn"),
            "erase": state is not None,
            "distil": not self.jobs.running("distil"),
            "stop": self.jobs.running("distil"),
        }.get(action, True)

    def on_input_changed(self) -> None:
        self.reload()

    def on_table_chosen(self) -> None:
        self.action_edit()

    def on_table_highlighted(self) -> None:
        self.refresh_bindings()
        if fact := self._fact:
            self.jobs.run(
                lambda job: self.morrow.memory.details(fact.id, fact.workspace),
                self._describe,
                group="details",
                failed=lambda error: self.reload(),
            )
        else:
            self._detail.show("A fact's sources and history appear here.", "Fact")

    def action_search(self) -> None:
        self._search.focus()

    def action_history(self) -> None:
        self._history = not self._history
        self.reload()

    def action_inject(self) -> None:
        wanted = not self.shell.overview.settings.inject_facts
        self._change(lambda: save_settings({"inject_facts": wanted}))

    def action_approve(self) -> None:
        if fact := self._fact:
            self._table.action_move(1)
            self._change(lambda: self.morrow.memory.approve([fact.id], workspace=fact.workspace, cause=CAUSE))

    def action_decline(self) -> None:
        if fact := self._fact:
            self._change(lambda: self.morrow.memory.decline([fact.id], workspace=fact.workspace, cause=CAUSE))

    def action_approve_all(self) -> None:
        ids, workspace = (
            [row.fact.id for row in self._table.items if row.fact.state == "proposed"],
            self.workspace,
        )

        def approve() -> None:
            self._change(lambda: self.morrow.memory.approve(ids, workspace=workspace, cause=CAUSE))

        self.app.push_screen(
            Confirm("Approve all", f"Approve {counted(len(ids), 'fact')}?", "Approve", approve)
        )

    def action_edit(self) -> None:
        if (fact := self._fact) and fact.state != "turn":
            save = partial(self.morrow.memory.edit, fact.id, workspace=fact.workspace, cause=CAUSE)
            self.app.push_screen(
                Form(
                    "Edit the fact", [Field("Fact", fact.text), Field("Date", fact.date, "2024-03-01")], save
                )
            )

    def action_new(self) -> None:
        save = partial(self.morrow.memory.remember, workspace=self.workspace, cause=CAUSE)
        self.app.push_screen(Form("New fact", [Field("Fact", placeholder="I live in Oslo")], save))

    def action_erase(self) -> None:
        if fact := self._fact:
            preview = partial(self.morrow.fact_eraser.preview, [fact.id], workspace=fact.workspace)
            self.jobs.run(lambda job: preview(), partial(self._confirm_erasure, fact), group="preview")

    def _confirm_erasure(self, fact: StoredFact, going: list[str]) -> None:
        work = partial(self.morrow.fact_eraser.erase, [fact.id], workspace=fact.workspace, cause=CAUSE)
        parts = [one_line(fact.text, 400), *going, _ERASING]
        self.app.push_screen(
            Confirm(
                "Erase", "\n\n".join(parts), "Erase", lambda: self.jobs.run(lambda job: work(), self._erased)
            )
        )

    def action_distil(self) -> None:
        self.app.push_screen(DistilForm(self.morrow.memory, self._last_transcript, self._distil))

    def action_stop(self) -> None:
        self.jobs.stop("distil")

    def _distil(self, path: Path, model: ChatModel | None) -> None:
        self._last_transcript = str(path)
        work = partial(self.morrow.memory.distil, path, model, workspace=self.workspace, cause=CAUSE)
        self.jobs.run(
            lambda job: work(progress=job.progress, cancel=job.cancel),
            lambda result: self._finished(
                "\n".join(filter(None, [str(result), *result.skipped, result.warning]))
            ),
            group="distil",
            failed=lambda error: self._finished(str(error), "warning"),
        )
        self.refresh_bindings()

    def _finished(self, message: str, severity: SeverityLevel = "information") -> None:
        self.shell.tell(message, severity=severity)
        self.shell.check_store()
        self.refresh_bindings()

    def _erased(self, erasure: Erasure) -> None:
        notes = [*erasure.left, *erasure.unwritten]
        said = "\n".join(["Erased." if erasure.scrubbed else BLOCKED, *notes])
        self._finished(said, "information" if erasure.scrubbed and not notes else "warning")

    def _change(self, work: Callable[[], object]) -> None:
        self.jobs.run(lambda job: work(), lambda _: self.shell.check_store(), group="change", queue=True)

    def _describe(self, details: Details) -> None:
        if self._fact and self._fact.number == details.fact.number:
            self._detail.show(lambda width: drawing.described(details, width), details.fact.id)

    def _loaded(self, listing: Listing) -> None:
        settings = self.shell.overview.settings
        self._table.empty = _NO_ANSWER if listing.question else _NO_FACTS
        self._table.show(listing.rows, cursor=None if listing.question == self._shown_question else 0)
        self._shown_question = listing.question
        self._table.border_subtitle = drawing.totals(listing.counts, settings.inject_facts)
        self._notebook.show(
            plain(listing.notebook) if listing.notebook else "Your own facts are noted here.",
            f"Notebook {len(listing.notebook)}/{settings.notebook_budget}",
        )
        self.on_table_highlighted()
