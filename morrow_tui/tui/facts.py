"""Facts to search, approve, edit and erase, beside their sources and the notebook."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import StoredFact
from morrow_tui.facts.memory import Details, FactRow, Listing
from morrow_tui.models.chat import ChatModel
from morrow_tui.tui.acts import erased
from morrow_tui.tui.dialogs import Field, Form, confirm, typed_path
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.setup.notices import fact_question
from morrow_tui.tui.setup.proposition import propose
from morrow_tui.tui.shell import CAUSE, Done, Pane
from morrow_tui.tui.text import GOOD, MUTED, WARN, joined, labelled, line, lines, paragraphs, plain
from morrow_tui.tui.widgets.fields import Search
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

_NO_FACTS = "No facts yet. Press ctrl+n to write one, or I to distil a transcript."
_NO_ANSWER = "Nothing that is stored answers that. Esc clears the search."
_ERASING = "Erase this for good? Distilling again will not bring it back."
_STATES = {
    "proposed": ("? proposed", WARN),
    "approved": ("● approved", GOOD),
    "superseded": ("↳ replaced", MUTED),
    "declined": ("✗ declined", MUTED),
    "turn": ("“ said", MUTED),
}


class FactsPane(Pane):
    HELP = (
        "Facts say what is so. Ask a question to see what recall finds, source turns included. Distilled facts "
        "wait for your approval. Only approved ones are injected, and only once you have pressed i. v also lists "
        "replaced and declined facts, and approving one brings it back."
    )

    def compose(self) -> ComposeResult:
        self._history, self._last_transcript, self._shown_question = False, "", ""
        self._search = Search(placeholder="Ask a question, or type a word")
        self._table: Table[FactRow] = Table(
            Column("state", _state, width=10),
            Column(
                "fact",
                lambda row: line(row.fact.text, MUTED * (row.fact.state in ("superseded", "declined"))),
                share=4,
            ),
            Column("subject", lambda row: line(row.fact.subject, MUTED), needs=90),
            Column("date", lambda row: line(row.fact.date, MUTED), width=10, needs=78),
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

    def verbs(self) -> Iterator[Verb]:
        fact, memory = self._fact, self.morrow.memory
        yield from self._search.verbs(self._table)
        if self.shell.overview.fact_questions:
            yield Key.ASK.does(partial(propose, self.shell, partial(fact_question, self.morrow)), "questions")
        if fact and fact.state not in ("approved", "turn"):
            yield Key.APPROVE.does(partial(self._answer, memory.approve, [fact]))
        if fact and fact.state == "proposed":
            yield Key.DROP.does(partial(self._answer, memory.decline, [fact]), "decline")
        if fact and fact.state != "turn":
            yield Key.EDIT.does(partial(self._edit, fact))
            yield Key.OPEN.does(partial(self._edit, fact), "")
        if fact:
            yield Key.ERASE.does(partial(self._erase, fact))
        yield Key.NEW.does(self._new)
        if self.jobs.running("distil"):
            yield Key.STOP.does(partial(self.jobs.stop, "distil"))
        else:
            yield Key.READ.does(self._ask_for_transcript, "distil")
        if proposed := [row.fact for row in self._table.items if row.fact.state == "proposed"]:
            yield Key.APPROVE_ALL.does(partial(self._approve_all, proposed), "")
        yield Key.VIEW.does(self._switch_history, "")
        yield Key.INJECT.does(partial(self.shell.switch, "inject_facts"))

    def on_input_changed(self) -> None:
        self.reload()

    def on_table_highlighted(self) -> None:
        if fact := self._fact:
            self.jobs.run(
                lambda job: self.morrow.memory.details(fact.id, fact.workspace),
                self._describe,
                group="details",
                failed=lambda error: self.reload(),
            )
        else:
            self._detail.show("A fact's sources and history appear here.", "Fact")

    def _switch_history(self) -> None:
        self._history = not self._history
        self.reload()

    def _answer(self, how: Callable[..., object], facts: Sequence[StoredFact]) -> None:
        def work(job: Job) -> Done:
            ids = [fact.id for fact in facts]
            how(ids, workspace=workspace, cause=CAUSE)
            return Done(undo=partial(self.morrow.memory.undo, ids, workspace=workspace, cause=CAUSE))

        workspace = self.workspace
        self._table.action_move(1)
        self.shell.change(work)

    def _approve_all(self, facts: Sequence[StoredFact]) -> None:
        approve = partial(self._answer, self.morrow.memory.approve, facts)
        texts = lines(*(f"· {fact.text}" for fact in facts))
        self.app.push_screen(confirm(f"Approve {counted(len(facts), 'fact')}?", texts, "approve", approve))

    def _edit(self, fact: StoredFact) -> None:
        edit = partial(self.morrow.memory.edit, fact.id, workspace=fact.workspace, cause=CAUSE)

        def save(text: str, date: str) -> None:
            edit(text, date)
            self.shell.undos.append(partial(edit, fact.text, fact.date))

        self.app.push_screen(
            Form("Edit the fact", [Field("Fact", fact.text), Field("Date", fact.date, "2024-03-01")], save)
        )

    def _new(self) -> None:
        memory, workspace = self.morrow.memory, self.workspace

        def save(text: str, date: str) -> Done:
            kept = memory.remember(text, date=date, workspace=workspace, cause=CAUSE)
            if kept.outcome == "new":
                self.shell.undos.append(
                    partial(memory.undo, [kept.fact.id], workspace=workspace, cause=CAUSE)
                )
            replaced = [f"It replaces “{one_line(old.text, 80)}”." for old in kept.replaces]
            return Done(" ".join([*replaced, kept.warning]).strip(), warns=bool(kept.warning))

        fields = [
            Field("Fact", placeholder="I live in Oslo"),
            Field("Since when, if not today", placeholder="2024-03-01"),
        ]
        self.app.push_screen(Form("New fact", fields, save))

    def _erase(self, fact: StoredFact) -> None:
        eraser = self.morrow.fact_eraser

        def erase(job: Job) -> Done:
            return erased(eraser.erase([fact.id], workspace=fact.workspace, cause=CAUSE), "Erased.")

        def ask(going: list[str]) -> None:
            question = paragraphs(one_line(fact.text, 400), *going, _ERASING)
            self.app.push_screen(confirm("Erase", question, "erase", partial(self.shell.change, erase)))

        self.jobs.run(lambda job: eraser.preview([fact.id], workspace=fact.workspace), ask, group="preview")

    def _ask_for_transcript(self) -> None:
        """The form closes before the work begins, so that the app stays usable meanwhile."""

        def check(typed: str, spec: str) -> tuple[Path, ChatModel | None]:
            if not typed_path(typed).exists():
                raise InputError("There is no such file or folder.")
            return typed_path(typed), self.morrow.memory.open_model(spec.strip() or "none")

        fields = [
            Field(
                "A transcript, a chat export or a folder of them",
                self._last_transcript,
                "~/Downloads/conversations.json",
            ),
            Field(
                "Model: a hosted one is sent what people said; none only stores it",
                self.morrow.memory.default_model,
            ),
        ]
        self.app.push_screen(
            Form("Distil facts", fields, check, verb="distil", then=lambda found: self._distil(*found))
        )

    def _distil(self, path: Path, model: ChatModel | None) -> None:
        self._last_transcript, workspace = str(path), self.workspace

        def work(job: Job) -> str:
            result = self.morrow.memory.distil(
                path, model, workspace=workspace, cause=CAUSE, progress=job.progress, cancel=job.cancel
            )
            return "\n".join(filter(None, [str(result), *result.skipped, result.warning]))

        self.jobs.run(
            work,
            self.shell.report,
            group="distil",
            failed=lambda error: self.shell.report(Done(str(error), True)),
        )

    def _describe(self, details: Details) -> None:
        if self._fact and self._fact.number == details.fact.number:
            self._detail.show(partial(_described, details), details.fact.id)

    def _loaded(self, listing: Listing) -> None:
        settings, counts = self.shell.overview.settings, listing.counts
        self._table.empty = _NO_ANSWER if listing.question else _NO_FACTS
        self._table.show(listing.rows, cursor=None if listing.question == self._shown_question else 0)
        self._shown_question = listing.question
        numbers = [f"{counts[key]:,} {key}" for key in ("proposed", "approved") if key in counts]
        turns = counted(counts["turn"], "turn") if "turn" in counts else ""
        self._table.border_subtitle = joined(
            *numbers, turns, f"injection {'on' if settings.inject_facts else 'off'}", by=" · "
        )
        self._notebook.show(
            plain(listing.notebook) if listing.notebook else "Your own facts are noted here.",
            f"Notebook {len(listing.notebook)}/{settings.notebook_budget}",
        )
        self.on_table_highlighted()


def _state(row: FactRow) -> Content:
    return (
        plain("↳ earlier", MUTED)
        if row.earlier and row.fact.state == "approved"
        else plain(*_STATES[row.fact.state])
    )


def _described(details: Details, width: int) -> Content:
    rows = details.described()
    sources = [lines(plain(label, MUTED), value) for label, value in rows if label.startswith("Said in")]
    rest = [(label.lower(), value) for label, value in rows if not label.startswith(("Said in", "State"))]
    return paragraphs(lines(plain(details.fact.text, "bold"), labelled(rest, width)), *sources)
