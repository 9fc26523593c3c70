"""Boxes to type in. Nothing that a terminal would act on gets into them, typed, pasted or loaded."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import Input, TextArea
from textual.widgets.text_area import Edit, EditResult

from morrow_tui.common.text import printable


class LineField(Input):
    """One line. A paste of several lines is joined, where Input would keep only the first."""

    def __init__(self, value: str = "", placeholder: str = "", *, id: str | None = None) -> None:
        super().__init__(value, placeholder, id=id, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return printable(value).replace("\n", " ").replace("\t", " ")

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(printable(event.text.replace("\r", "\n")).split("\n"))


class TextField(TextArea):
    """Any number of lines. Enter submits, and ctrl+j starts a new line."""

    @dataclass
    class Submitted(Message):
        field: "TextField"

        @property
        def control(self) -> "TextField":
            return self.field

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
            if event.key == "enter":
                self.post_message(self.Submitted(self))
            else:
                self.insert("\n")
