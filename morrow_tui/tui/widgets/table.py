"""Lists with a cursor, which draw only the lines in view: a table of columns, and rows of text that wrap.

Textual's DataTable measures every cell as it is added, which stalls typing when a thousand rows are replaced.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size, Spacing
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from morrow_tui.tui.text import ACCENT, MUTED, joined, line, plain
from morrow_tui.tui.widgets.panel import Drawing

Item = TypeVar("Item")
Cell = str | Content | Callable[[int], Content]
"""A string is shown as plain text on one line. A function is given the column's width."""
_NARROWEST = 12


@dataclass(frozen=True)
class Column(Generic[Item]):
    title: str
    cell: Callable[[Item], Cell]
    width: int = 0
    """0 takes a share of the room that is left."""
    share: int = 1
    right: bool = False
    needs: int = 0
    """The column is left out of a table narrower than this."""


class Table(ScrollView, Generic[Item], can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--cursor"}
    KEEPS_ITS_CURSOR: ClassVar[bool] = True
    """Whether the cursor also shows while the focus is elsewhere."""
    DEFAULT_CSS = """
    Table { height: 1fr; overflow-x: hidden; overflow-y: auto; background: transparent; }
    Table > .table--cursor { background: $surface; }
    Table:focus > .table--cursor { background: $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, priority=True)
        for keys, action in (
            ("up,k", "move(-1)"),
            ("down,j", "move(1)"),
            ("pageup", "page(-1)"),
            ("pagedown", "page(1)"),
            ("home", "page(-1000000)"),
            ("end", "page(1000000)"),
        )
    ]

    @dataclass
    class Highlighted(Message):
        """The cursor is on another row, or its row has changed. `table.current` is None in an empty table."""

        table: "Table[Any]"

    def __init__(
        self,
        *columns: Column[Item],
        key: Callable[[Item], Hashable],
        empty: str | Content = "",
        gap: int = 2,
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        """`key` names a row, so that the cursor stays with it. `empty` says what to do when there are none."""
        super().__init__(id=id, classes=classes)
        self.set_columns(*columns)
        self.empty = empty
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self._titles: object = None
        self._key, self._gap = key, gap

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

    def entitle(self, title: str, search: str, subtitle: Content) -> None:
        wanted = joined(title, line(search and f"/ {search}", ACCENT), by="  "), subtitle
        if self._titles != wanted:  # Setting a title redraws the whole list.
            self.border_title, self.border_subtitle = self._titles = wanted

    def move_to(self, key: Hashable, *, quietly: bool = False) -> None:
        """`quietly` draws nothing and tells nobody, for when the rows are about to be shown anew."""
        at = self._position(self.items, key, self.cursor)
        if quietly:
            self.cursor = at
        else:
            self._place(at, self.current)
            self._reveal()

    def action_move(self, rows: int) -> None:
        self._place(self.cursor + rows, self.current)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - self._header, 1))

    def on_click(self, event: events.Click) -> None:
        """A double click is the enter key."""
        at = event.get_content_offset(self)
        row = self._row_at(at.y + self.scroll_offset.y) if at and at.y >= self._header else None
        if row is not None:
            self._place(row, self.current)
            if event.chain == 2:
                self.app.simulate_key("enter")

    def render_line(self, y: int) -> Strip:
        width, style = self.scrollable_content_region.width, self.visual_style
        marker, room, row = " ", width - 2, self._row_at(y + self.scroll_offset.y)
        if not self.items:
            message = plain(self.empty, MUTED) if isinstance(self.empty, str) else self.empty
            text = next(iter(_wrapped(message, room)[y:]), Content())
        elif y < self._header:
            text = self._cells(_heading, room)
        else:
            text = self._line(y + self.scroll_offset.y, room)
            if row == self.cursor and (self.has_focus or self.KEEPS_ITS_CURSOR):
                marker, style = "▌" if self.has_focus else "▏", self.get_visual_style("table--cursor")
        whole = (plain(marker, ACCENT) + text).truncate(width, pad=True)
        pieces = whole.render(style, end="", parse_style=self.app.stylesheet.parse_style)
        strip = Strip([Segment(text, look.rich_style) for text, look in pieces])
        return strip.adjust_cell_length(width, style.rich_style)

    def _row_at(self, y: int) -> int | None:
        return y - self._header if 0 <= y - self._header < len(self.items) else None

    def _line(self, y: int, width: int) -> Content:
        row = self._row_at(y)
        return Content() if row is None else self._cells(lambda column: column.cell(self.items[row]), width)

    def _cells(self, cell_of: Callable[[Column[Item]], Cell], width: int) -> Content:
        shown = [column for column in self.columns if width >= column.needs]
        spare = width - self._gap * (len(shown) - 1) - sum(column.width for column in shown)
        shares = sum(column.share for column in shown if not column.width)
        cells = []
        for column in shown:
            room = column.width or max(spare * column.share // shares, 3)
            cell = cell_of(column)
            text = line(cell) if isinstance(cell, str) else cell if isinstance(cell, Content) else cell(room)
            text = text.truncate(room, ellipsis=True)
            gap = room - text.cell_length
            cells.append(text.pad_left(gap) if column.right else text.pad_right(gap))
        return Content(" " * self._gap).join(cells)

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
            self.refresh_bindings()

    def _reveal(self) -> None:
        row = Region(0, self.cursor + self._header, 1, 1)
        self.scroll_to_region(row, spacing=Spacing(top=self._header), animate=False, immediate=True)


@dataclass(frozen=True)
class TextRow:
    """Text that wraps to the right of `start`. The cursor stops only on a row that stands for an `item`."""

    text: Content | Drawing
    start: Content = field(default_factory=Content)
    item: Hashable = None


class Rows(Table[TextRow]):
    """Whole texts, with headings and notes among them. Arrows scroll through whatever the cursor cannot stop on."""

    KEEPS_ITS_CURSOR = False

    def __init__(self, *, id: str | None = None, classes: str = "box") -> None:
        super().__init__(key=lambda row: row.item, id=id, classes=classes)
        self._lines: list[tuple[int, Content]] = []
        self._width = 0

    @property
    def item(self) -> Hashable:
        return self.current.item if self.current else None

    def show(self, items: Sequence[TextRow], *, cursor: int | None = None) -> None:
        """With a `cursor`, it also scrolls back to the top."""
        before, stops = self.current, [at for at, row in enumerate(items) if row.item is not None]
        if cursor is None:
            cursor = self._position(items, self.item, self.cursor) if self.item is not None else 0
        else:
            self.scroll_home(animate=False, immediate=True)
        self.items = items
        self._lay_out(self._width)
        self.cursor = min(stops, key=lambda at: (at < cursor, abs(at - cursor)), default=0)
        self._place(self.cursor, before)

    def on_resize(self) -> None:
        self._lay_out(self.size.width)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._laid_out(width)) if width != self._width else len(self._lines)

    def action_move(self, rows: int) -> None:
        top, height = self.scroll_offset.y, self.size.height
        stops = [(y, row) for y, (row, _) in enumerate(self._lines) if self._row_at(y) is not None]
        onward = [(y, row) for y, row in stops[:: 1 if rows > 0 else -1] if (row - self.cursor) * rows > 0]
        if abs(rows) == 1 and onward and top - 1 <= onward[0][0] <= top + height:
            self._place(onward[0][1], self.current)
            return
        self.scroll_relative(y=rows, animate=False, immediate=True)
        top = self.scroll_offset.y
        in_view = [row for y, row in onward if top <= y < top + height]
        if in_view and abs(rows) > 1:
            self._place(in_view[-1], self.current)

    def _row_at(self, y: int) -> int | None:
        row = self._lines[y][0] if 0 <= y < len(self._lines) else None
        return None if row is None or self.items[row].item is None else row

    def _line(self, y: int, width: int) -> Content:
        return self._lines[y][1] if y < len(self._lines) else Content()

    def _reveal(self) -> None:
        own = [y for y, (row, _) in enumerate(self._lines) if row == self.cursor]
        if own:
            self.scroll_to_region(Region(0, own[0], 1, len(own)), animate=False, immediate=True)

    def _lay_out(self, width: int) -> None:
        self._lines, self._width = self._laid_out(width), width
        self.virtual_size = Size(0, len(self._lines))
        self.refresh(layout=self.styles.is_auto_height)

    def _laid_out(self, width: int) -> list[tuple[int, Content]]:
        found = []
        for at, row in enumerate(self.items if width else ()):
            indent = row.start.cell_length
            room = max(width - 3 - indent, _NARROWEST)
            first, *rest = _wrapped(row.text if isinstance(row.text, Content) else row.text(room), room)
            found += [(at, row.start + first), *((at, more.pad_left(indent)) for more in rest)]
        return found


def _wrapped(text: Content, width: int) -> list[Content]:
    parts = text.split(allow_blank=True)
    return [each for part in parts for each in (part.wrap(width) if part.cell_length > width > 0 else [part])]


def _heading(column: Column[Item]) -> Cell:
    return plain(column.title, f"bold {MUTED}")
