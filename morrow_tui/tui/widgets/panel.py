"""A titled, scrolling block of text."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from morrow_tui.tui.text import MUTED, line, plain

Drawing = Callable[[int], Content]
"""Text that depends on the width, such as a plot."""
_NARROWEST = 30


class Panel(VerticalScroll):
    def __init__(self, title: str = "", *, id: str | None = None, classes: str = "box") -> None:
        super().__init__(id=id, classes=classes)
        self.border_title = line(title)
        self.text = Content()
        self._drawing: Drawing | None = None
        self._body = Static(markup=False)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, text: Content | str | Drawing, title: str | None = None) -> None:
        """A string is a quiet remark, such as what to do next."""
        self._drawing = text if callable(text) else None
        if callable(text):
            # One column is kept for the scrollbar, whose coming would otherwise wrap every line.
            text = text(max(self.content_size.width - 1, _NARROWEST))
        text = plain(text, MUTED) if isinstance(text, str) else text
        if title is not None:
            self.border_title = line(title)
        if not text.is_same(self.text):
            self.text = text
            self._body.update(text)

    def on_resize(self) -> None:
        if self._drawing:
            self.show(self._drawing)
