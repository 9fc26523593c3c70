"""A row of keys that can also be clicked."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.style import Style
from textual.widget import Widget

from morrow_tui.tui.text import ACCENT, joined, line, lines, plain

_GAP = "  "


class Hint(NamedTuple):
    key: str
    label: str
    action: str
    """Run on the nearest ancestor that has it."""


class Hints(Widget):
    DEFAULT_CSS = "Hints { height: auto; }"
    ALLOW_SELECT = False

    def __init__(self, *hints: Hint, id: str | None = None) -> None:
        super().__init__(id=id)
        self.hints: Sequence[Hint] = hints

    def show(self, hints: Sequence[Hint]) -> None:
        if hints != self.hints:
            self.hints = hints
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def render(self) -> Content:
        return lines(*self._rows(self.size.width))

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("hint"):
            method = f"action_{action.partition('(')[0]}"
            await self.app.run_action(action, next(node for node in self.ancestors if hasattr(node, method)))

    def _rows(self, width: int) -> list[Content]:
        """A key stays on the same row as its label."""
        rows: list[Content] = []
        for key, label, action in self.hints:
            text = joined(plain(key, f"bold {ACCENT}"), line(label), by=" ")
            text = text.stylize(Style.from_meta({"hint": action}))
            if rows and rows[-1].cell_length + len(_GAP) + text.cell_length <= width:
                rows[-1] = joined(rows[-1], text, by=_GAP)
            else:
                rows.append(text)
        return rows
