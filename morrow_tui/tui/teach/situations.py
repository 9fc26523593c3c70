"""Choosing which of the bank's situations lend a draft their examples."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from morrow_tui.domain import Lesson
from morrow_tui.service.lessons import draft_writer
from morrow_tui.teach.bank.matching import Match
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.text import GOOD, MUTED, line, lines
from morrow_tui.tui.widgets.fields import LineField
from morrow_tui.tui.widgets.hints import Hint
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table


class Situations(Dialog[None]):
    """Each tick takes effect at once, through `choose`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(self, lesson: Lesson, chosen: Sequence[str], choose: Callable[[list[str]], object]) -> None:
        super().__init__("Situations from the bank", [Hint("enter", "Take or leave", "tick")], large=True)
        self._lesson, self._chosen, self._choose = lesson, list(chosen), choose
        self._matches: Sequence[Match] = ()
        self._filter = LineField(placeholder="Type to narrow the list")
        self._preview = Panel("Its prompts")
        self._table: Table[Match] = Table(
            Column("situation", self._ticked, share=2),
            Column("when", lambda match: line(match.situation.when, MUTED), share=3),
            key=lambda match: match.situation.id,
            empty="Reading the bank…",
        )

    def body(self) -> ComposeResult:
        yield self._filter
        yield self._table
        yield self._preview

    def on_mount(self) -> None:
        self.jobs.run(lambda job: draft_writer.match_situations(self.runtime, self._lesson), self._loaded)

    def on_input_changed(self) -> None:
        words = self._filter.value.casefold().split()
        found = [
            match
            for match in self._matches
            if all(word in f"{match.situation.id} {match.situation.when}".casefold() for word in words)
        ]
        self._table.show(found, cursor=0)

    def on_table_highlighted(self) -> None:
        match = self._table.current
        self._preview.show(lines(*map(line, match.situation.prompts)) if match else "")

    def on_input_submitted(self) -> None:
        self.action_tick()

    def on_table_chosen(self) -> None:
        self.action_tick()

    def action_move(self, rows: int) -> None:
        self._table.action_move(rows)

    def action_tick(self) -> None:
        if match := self._table.current:
            name = match.situation.id
            kept = [other for other in self._chosen if other != name]
            self._chosen = kept if name in self._chosen else [*kept, name]
            self._table.refresh()
            self._choose(self._chosen)

    def _loaded(self, matches: Sequence[Match]) -> None:
        self._matches = sorted(matches, key=lambda match: match.situation.id not in self._chosen)
        self._table.empty = "No situation matches."
        self.on_input_changed()

    def _ticked(self, match: Match) -> Content:
        name = match.situation.id
        return line(f"[x] {name}", f"bold {GOOD}") if name in self._chosen else line(f"[ ] {name}")
