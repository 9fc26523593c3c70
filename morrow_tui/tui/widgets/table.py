"""A table that draws only the rows in view and fits its columns to the width.

Textual's DataTable measures every cell as it is added, which stalls typing when a thousand rows are replaced.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size, Spacing
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.visual import Visual

from morrow_tui.tui.text import ACCENT, MUTED, line, plain

Item = TypeVar("Item")
Cell = str | Content | Callable[[int], Content]
"""A string is shown as plain text on one line. A function is given the column's width."""
_GAP = "  "


@dataclass(frozen=True)
class Column(Generic[Item]):
    title: str | Callable[[int], Content]
    cell: Callable[[Item], Cell]
    width: int = 0
    """0 takes a share of the room that is left."""
    share: int = 1
    right: bool = False
    needs: int = 0
    """The column is left out of a table narrower than this."""


class Table(ScrollView, Generic[Item], can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--cursor"}
    DEFAULT_CSS = """
    Table { height: 1fr; overflow-x: hidden; overflow-y: auto; background: transparent; }
    Table > .table--cursor { background: $surface; }
    Table:focus > .table--cursor { background: $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "page(-1000000)", show=False),
        Binding("end", "page(1000000)", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class Highlighted(Message):
        """The cursor is on another row, or its row has changed. `table.current` is None in an empty table."""

        table: "Table[Any]"

        @property
        def control(self) -> "Table[Any]":
            return self.table

    @dataclass
    class Chosen(Message):
        """Enter, or a double click, on `table.current`."""

        table: "Table[Any]"

        @property
        def control(self) -> "Table[Any]":
            return self.table

    def __init__(
        self,
        *columns: Column[Item],
        key: Callable[[Item], Hashable],
        empty: str | Content = "",
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        """`key` names a row, so that the cursor stays with it. `empty` says what to do when there are none."""
        super().__init__(id=id, classes=classes)
        self.set_columns(*columns)
        self.empty = empty
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self._key = key

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    def set_columns(self, *columns: Column[Item]) -> None:
        self.columns, self._header = columns, int(any(column.title for column in columns))

    def show(self, items: Sequence[Item], *, cursor: int | None = None) -> None:
        before = self.current
        if cursor is None:
            cursor = self.cursor if before is None else self._position(items, self._key(before), self.cursor)
        self.items = items
        self.virtual_size = Size(0, len(items) + self._header)
        self._place(cursor, before)

    def move_to(self, key: Hashable) -> None:
        self._place(self._position(self.items, key, self.cursor), self.current)

    def action_move(self, rows: int) -> None:
        self._place(self.cursor + rows, self.current)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - self._header, 1))

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        row = at.y - self._header + self.scroll_offset.y if at and at.y >= self._header else -1
        if 0 <= row < len(self.items):
            self._place(row, self.current)
            if event.chain == 2:
                self.action_choose()

    def render_line(self, y: int) -> Strip:
        width, style = self.scrollable_content_region.width, self.visual_style
        row = y - self._header + self.scroll_offset.y
        if not self.items:
            message = plain(self.empty, MUTED) if isinstance(self.empty, str) else self.empty
            strips = Visual.to_strips(self, message, max(width - 2, 1), None, style)
            text = strips[y] if y < len(strips) else Strip([])
            return Strip.join([Strip.blank(1, style.rich_style), text]).adjust_cell_length(
                width, style.rich_style
            )
        if row >= len(self.items):
            return Strip.blank(width, style.rich_style)
        if y < self._header:
            return self._draw(" ", _heading, width, style)
        marker = " "
        if row == self.cursor:
            marker, style = "▌" if self.has_focus else "▏", self.get_visual_style("table--cursor")
        return self._draw(marker, lambda column: column.cell(self.items[row]), width, style)

    def _draw(self, marker: str, cell_of: Callable[[Column[Item]], Cell], width: int, style: Style) -> Strip:
        shown = [column for column in self.columns if width >= column.needs]
        spare = width - 2 - len(_GAP) * (len(shown) - 1) - sum(column.width for column in shown)
        shares = sum(column.share for column in shown if not column.width)
        cells = []
        for column in shown:
            room = column.width or max(spare * column.share // shares, 3)
            cell = cell_of(column)
            text = line(cell) if isinstance(cell, str) else cell if isinstance(cell, Content) else cell(room)
            text = text.truncate(room, ellipsis=True)
            gap = room - text.cell_length
            cells.append(text.pad_left(gap) if column.right else text.pad_right(gap))
        whole = (plain(marker, ACCENT) + Content(_GAP).join(cells)).truncate(width, pad=True)
        pieces = whole.render(style, end="", parse_style=self.app.stylesheet.parse_style)
        strip = Strip([Segment(text, look.rich_style) for text, look in pieces])
        return strip.adjust_cell_length(width, style.rich_style)

    def _position(self, items: Sequence[Item], key: Hashable, default: int) -> int:
        return next((at for at, item in enumerate(items) if self._key(item) == key), default)

    def _place(self, cursor: int, before: Item | None) -> None:
        moved = cursor != self.cursor
        self.cursor = max(min(cursor, len(self.items) - 1), 0)
        if moved:
            self.call_after_refresh(self._reveal)
        self.refresh()
        if self.current != before:
            self.post_message(self.Highlighted(self))

    def _reveal(self) -> None:
        row = Region(0, self.cursor + self._header, 1, 1)
        self.scroll_to_region(row, spacing=Spacing(top=self._header), animate=False, immediate=True)


def _heading(column: Column[Item]) -> Cell:
    return column.title if callable(column.title) else plain(column.title, f"bold {MUTED}")
