"""Asking for a yes, or for some text."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from morrow_tui.common.errors import InputError, MorrowError
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.text import BAD, MUTED, plain
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.hints import Hint
from morrow_tui.tui.widgets.panel import Panel


class Confirm(Dialog[bool]):
    """Calls `then` on a yes. Enter is no answer, so that a stray one destroys nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "agree", "Yes"), Binding("n", "close", "No")]

    def __init__(self, title: str, question: str | Content, verb: str, then: Callable[[], object]) -> None:
        super().__init__(title, [Hint("y", verb, "agree")])
        self._question = plain(question) if isinstance(question, str) else question
        self._then = then

    def body(self) -> ComposeResult:
        panel = Panel(classes="fitted")
        panel.show(self._question)
        yield panel

    def action_agree(self) -> None:
        if self.is_active:
            self.answer(True)
            self._then()


class Field(NamedTuple):
    label: str
    value: str = ""
    placeholder: str = ""


def typed_path(text: str) -> Path:
    """A file that is dropped on a terminal arrives in quotes, or with its spaces escaped."""
    if not (name := os.path.expanduser(text.strip().strip("'\""))):
        raise InputError("Type a path first.")
    return Path(os.path.abspath(name if os.path.lexists(name) else name.replace("\\ ", " ")))


class Form(Dialog[bool]):
    """`save` is given the fields' texts, in a job. If it raises a MorrowError the form stays open and says why.

    `then` is given what `save` returned.
    """

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        save: Callable[..., object],
        *,
        verb: str = "Save",
        then: Callable[[Any], object] = lambda result: None,
    ) -> None:
        more = [Hint("tab", "Next field", "focus_next")] if len(fields) > 1 else []
        super().__init__(title, [Hint("enter", verb, "save"), *more])
        self._fields, self._save, self._then = fields, save, then

    def body(self) -> ComposeResult:
        for field in self._fields:
            yield Static(plain(field.label, MUTED), classes="label")
            yield TextField(field.value, field.placeholder)
        yield Static(id="problem")

    def on_text_field_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        texts = [field.text for field in self.query(TextField)]
        if not self.jobs.running("save"):
            self.jobs.run(lambda job: self._save(*texts), self._saved, group="save", failed=self._refused)

    def _saved(self, result: object) -> None:
        self.answer(True)
        self.shell.check_store()
        self._then(result)

    def _refused(self, error: MorrowError) -> None:
        self.query_one("#problem", Static).update(plain(f"✗ {error}", BAD))
