"""A titled, scrolling block of text."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from morrow_tui.tui.text import MUTED, line, plain


class Panel(VerticalScroll):
    def __init__(self, title: str = "", *, id: str | None = None, classes: str = "box") -> None:
        super().__init__(id=id, classes=classes)
        self.border_title = line(title)
        self.text = Content()
        self._body = Static(markup=False)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, text: Content | str, title: str | None = None) -> None:
        """A string is a quiet remark, such as what to do next."""
        text = plain(text, MUTED) if isinstance(text, str) else text
        if title is not None:
            self.border_title = line(title)
        if not text.is_same(self.text):
            self.text = text
            self._body.update(text)
