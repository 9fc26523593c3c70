"""Boxes to type in. Nothing that a terminal would act on gets into them, typed, pasted or loaded."""

from collections.abc import Iterator

from textual import events
from textual.widget import Widget
from textual.widgets import Input, TextArea
from textual.widgets.text_area import Edit, EditResult

from morrow_tui.common.text import printable
from morrow_tui.tui.keys import Key, Verb


class LineField(Input):
    """One line. A paste of several lines is joined, where Input would keep only the first."""

    def __init__(self, value: str = "", placeholder: str = "", *, id: str | None = None) -> None:
        super().__init__(value, placeholder, id=id, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return printable(value).replace("\n", " ").replace("\t", " ")

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(printable(event.text.replace("\r", "\n")).split("\n"))


class Search(LineField):
    """The search box above a list."""

    def verbs(self, results: Widget) -> Iterator[Verb]:
        def clear() -> None:
            self.value = ""
            self.screen.set_focus(results)

        if self.screen.focused is self:
            yield Key.OPEN.does(lambda: self.screen.set_focus(results), "to the list")
        if self.screen.focused is self or self.value:
            yield Key.BACK.does(clear, "clear")
        yield Key.SEARCH.does(lambda: self.screen.set_focus(self))


class TextField(TextArea):
    """Any number of lines. Enter is left to the screen, and ctrl+j starts a new line."""

    def __init__(self, text: str = "", placeholder: str = "", *, id: str | None = None) -> None:
        super().__init__(
            printable(text), placeholder=placeholder, id=id, compact=True, highlight_cursor_line=False
        )
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def fill(self, text: str) -> None:
        self.load_text(printable(text))
        self.move_cursor(self.document.end)

    def edit(self, edit: Edit) -> EditResult:
        edit.text = printable(edit.text.replace("\r\n", "\n").replace("\r", "\n"))
        return super().edit(edit)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "ctrl+j", "shift+enter"):
            event.stop()
            event.prevent_default()
            if event.key != "enter":
                self.insert("\n")
