"""Choosing one thing from a list that typing narrows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.text import MUTED, line, plain
from morrow_tui.tui.widgets.fields import LineField
from morrow_tui.tui.widgets.hints import Hint
from morrow_tui.tui.widgets.table import Column, Table


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    detail: str = ""


class Picker(Dialog[str]):
    """Answers a choice's value. `load` runs in a job. With `other`, what was typed is offered too, so described.

    `shares` divides the width between the labels and their details.
    """

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(
        self,
        title: str,
        load: Callable[[], Sequence[Choice]],
        *,
        intro: str = "",
        placeholder: str = "Type to narrow the list",
        other: str = "",
        current: str | None = None,
        empty: str = "Nothing matches.",
        shares: tuple[int, int] = (1, 2),
    ) -> None:
        super().__init__(title, [Hint("enter", "Choose", "choose")])
        self._load, self._intro, self._other, self._current, self._none = load, intro, other, current, empty
        self._choices: Sequence[Choice] = ()
        self._filter = LineField(placeholder=placeholder)
        self._table: Table[Choice] = Table(
            Column("", lambda choice: choice.label, share=shares[0]),
            Column("", lambda choice: line(choice.detail, MUTED), share=shares[1]),
            key=lambda choice: choice.value,
            empty="Looking…",
        )

    def body(self) -> ComposeResult:
        if self._intro:
            yield Static(plain(self._intro), classes="intro")
        yield self._filter
        yield self._table

    def on_mount(self) -> None:
        self.jobs.run(lambda job: self._load(), self._loaded)

    def on_input_changed(self) -> None:
        typed = self._filter.value.strip()
        found = [c for c in self._choices if typed.casefold() in f"{c.label} {c.detail} {c.value}".casefold()]
        found.sort(key=lambda choice: bool(typed) and choice.value != typed)
        if self._other and typed and all(typed != choice.value for choice in found):
            found.append(Choice(typed, typed, self._other))
        self._table.show(found, cursor=0)

    def on_input_submitted(self) -> None:
        self.action_choose()

    def on_table_chosen(self) -> None:
        self.action_choose()

    def action_move(self, rows: int) -> None:
        self._table.action_move(rows)

    def action_choose(self) -> None:
        if choice := self._table.current:
            self.answer(choice.value)

    def _loaded(self, choices: Sequence[Choice]) -> None:
        self._choices, self._table.empty = choices, self._none
        self.on_input_changed()
        if not self._filter.value:
            self._table.move_to(self._current)
