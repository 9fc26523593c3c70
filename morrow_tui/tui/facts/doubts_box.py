"""Morrow's questions about facts, as the Inbox shows them. One key answers each."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content

from morrow_tui.common.text import one_line
from morrow_tui.facts.ledger import OF_A_PAIR, OF_AN_OFFER, Answered, Doubt
from morrow_tui.tui.messages import OpenLesson
from morrow_tui.tui.shell import CAUSE, InShell
from morrow_tui.tui.text import MUTED, WARN, labelled, line, lines, paragraphs, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table


class DoubtsBox(InShell, Container):
    """Hidden while there are no questions."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(choice[0], f"answer({choice!r})", choice.title(), tooltip=meaning)
        for choice, meaning in (OF_A_PAIR | OF_AN_OFFER).items()
    ]

    def __init__(self) -> None:
        super().__init__(classes="split")
        self.display = False
        self.table: Table[Doubt] = Table(
            Column("", lambda doubt: plain("? two facts" if doubt.older else "? a lesson", WARN), width=13),
            Column("", _facts),
            key=lambda doubt: doubt.id,
            classes="box",
        )
        self.table.border_title = "Questions about facts"
        self._detail = Panel("Question", id="detail")

    def compose(self) -> ComposeResult:
        yield self.table
        yield self._detail

    def show(self, found: Sequence[Doubt]) -> None:
        self.display = bool(found)
        self.table.show(found)
        self._describe()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "answer" or bool(self.table.current and parameters[0] in self.table.current.answers)

    def on_table_highlighted(self, event: Table.Highlighted) -> None:
        event.stop()
        self._describe()

    def on_table_chosen(self, event: Table.Chosen) -> None:
        event.stop()

    def action_answer(self, choice: str) -> None:
        if (doubt := self.table.current) and not self.jobs.running("answer"):
            self.jobs.run(
                lambda job: self.morrow.memory.answer(doubt.id, choice, cause=CAUSE),
                self._answered,
                group="answer",
            )

    def _answered(self, answered: Answered) -> None:
        self.shell.check_store()
        if answered.draft_id:
            self.post_message(OpenLesson(answered.draft_id))
        else:
            self.shell.tell(answered.summary)

    def _describe(self) -> None:
        self.refresh_bindings()
        doubt = self.table.current
        self._detail.show(lambda width: _described(doubt, width) if doubt else plain(""), "Question")


def _facts(doubt: Doubt) -> Content:
    return line(f"{one_line(doubt.older.text, 60)} → {doubt.fact.text}" if doubt.older else doubt.fact.text)


def _described(doubt: Doubt, width: int) -> Content:
    said = (
        [("older", doubt.older.text), ("newer", doubt.fact.text)]
        if doubt.older
        else [("fact", doubt.fact.text)]
    )
    keys = (plain(f"{choice[0]}  {meaning}", MUTED) for choice, meaning in doubt.answers.items())
    return paragraphs(lines(plain(doubt.question, "bold"), labelled(said, width)), lines(*keys))
