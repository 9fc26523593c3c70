"""Choosing the topics and the situations that a lesson fires on."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from morrow_tui.domain import Lesson
from morrow_tui.lessons.triggers import TriggerChoice
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.text import GOOD, line
from morrow_tui.tui.widgets.fields import LineField
from morrow_tui.tui.widgets.hints import Hint
from morrow_tui.tui.widgets.table import Column, Table


class TopicsDialog(Dialog[None]):
    """Each tick takes effect at once, through `choose`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(self, lesson: Lesson, choose: Callable[[list[str]], object]) -> None:
        super().__init__("What should it fire on?", [Hint("enter", "Take or leave", "tick")], large=True)
        self._lesson, self._choose = lesson, choose
        self._choices: Sequence[TriggerChoice] = ()
        self._chosen: list[str] = []
        self._filter = LineField(placeholder="Type to narrow the list")
        self._table: Table[TriggerChoice] = Table(
            Column("", self._ticked), key=lambda choice: choice.id, empty="Reading the bank…"
        )

    def body(self) -> ComposeResult:
        yield self._filter
        yield self._table

    def on_mount(self) -> None:
        self.jobs.run(lambda job: self.morrow.triggers.choices(self._lesson), self._loaded)

    def on_input_changed(self) -> None:
        words = self._filter.value.casefold().split()
        found = [c for c in self._choices if all(word in f"{c.id} {c.label}".casefold() for word in words)]
        self._table.show(found, cursor=0)

    def on_input_submitted(self) -> None:
        self.action_tick()

    def on_table_chosen(self) -> None:
        self.action_tick()

    def action_move(self, rows: int) -> None:
        self._table.action_move(rows)

    def action_tick(self) -> None:
        if choice := self._table.current:
            kept = [other for other in self._chosen if other != choice.id]
            self._chosen = kept if choice.id in self._chosen else [*kept, choice.id]
            self._table.refresh()
            self._choose(self._chosen)

    def _loaded(self, choices: Sequence[TriggerChoice]) -> None:
        self._choices, self._chosen = choices, [choice.id for choice in choices if choice.chosen]
        self._table.empty = "Nothing matches."
        self.on_input_changed()

    def _ticked(self, choice: TriggerChoice) -> Content:
        taken = choice.id in self._chosen
        return line(f"[x] {choice.label}", f"bold {GOOD}") if taken else line(f"[ ] {choice.label}")
