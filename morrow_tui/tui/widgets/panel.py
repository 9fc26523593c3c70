"""A titled, scrolling block of text."""

from collections.abc import Callable
from functools import lru_cache

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from morrow_tui.tui.text import MUTED, line, plain

Drawing = Callable[[int], Content]
"""Text that depends on the width, such as a plot."""
_NARROWEST = 24


class _Canvas(Widget):
    """Asks for its text only once the layout knows the width."""

    DEFAULT_CSS = "_Canvas { height: auto; }"

    def __init__(self) -> None:
        super().__init__()
        self._at_width: Drawing = lambda width: Content()

    def draw(self, drawing: Drawing) -> None:
        self._at_width = lru_cache(maxsize=2)(lambda width: drawing(max(width, _NARROWEST)))
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self._at_width(width).get_height(self.styles.get_rules(), width) if width else 0

    def render(self) -> Content:
        return self._at_width(self.size.width)


class Panel(VerticalScroll):
    def __init__(self, title: str = "", *, id: str | None = None, classes: str = "box") -> None:
        super().__init__(id=id, classes=classes)
        self._title, self.border_title = title, line(title)
        self.text = Content()
        """What it shows, unless that is a drawing."""
        self._drawing: Drawing | None = None
        self._canvas = _Canvas()

    def compose(self) -> ComposeResult:
        yield self._canvas

    def show(self, text: Content | str | Drawing, title: str | None = None) -> None:
        """A string is a quiet remark, such as what to do next."""
        # Setting a title redraws the whole panel, even if it is the same.
        if title not in (None, self._title):
            self._title = str(title)
            self.border_title = line(self._title)
        if callable(text):
            self._drawing = text
            self._canvas.draw(text)
            return
        content = plain(text, MUTED) if isinstance(text, str) else text
        if self._drawing or not content.is_same(self.text):
            self.text, self._drawing = content, None
            self._canvas.draw(lambda width: content)

    def on_resize(self) -> None:
        """A drawing may also go by the panel's height."""
        if self._drawing and not self.styles.is_auto_height:
            self._canvas.draw(self._drawing)
