"""The three kinds of dialog: text with a few answers, a form, and a list that typing narrows."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from morrow_tui.common.errors import InputError, MorrowError
from morrow_tui.domain import Entry
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import BAD, MUTED, line, plain
from morrow_tui.tui.widgets.bars import KeyBar
from morrow_tui.tui.widgets.fields import LineField, TextField
from morrow_tui.tui.widgets.panel import Drawing, Panel
from morrow_tui.tui.widgets.table import Column, Table

_WIDEST_CELL = 70


class Dialog(InShell, ModalScreen[None]):
    """Esc closes it and cancels its jobs. A `large` one fills most of the screen."""

    def __init__(self, title: str, *, large: bool = False) -> None:
        super().__init__(classes="-large" if large else "")
        self._heading = title
        self._quoted: set[Entry] = set()

    def quoting(self, lessons: Iterable[Entry]) -> Self:
        """It shows these lessons' text, so it closes when any process erases one."""
        self._quoted.update(lessons)
        return self

    def body(self) -> ComposeResult:
        yield from ()

    def verbs(self) -> Iterator[Verb]:
        yield Key.BACK.does(self.close, "close")

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = line(self._heading)
            yield from self.body()
            yield KeyBar()

    def close(self, then: Callable[[], object] = lambda: None) -> None:
        """Safe to call twice, as a double click or a held key does."""
        if self.is_active:
            self.dismiss()
            then()

    def on_mount(self) -> None:
        self.shell.changed.subscribe(self, lambda _: self._close_if_erased())

    def on_unmount(self) -> None:
        self.jobs.stop()

    def _close_if_erased(self) -> None:
        if quoted := [*self._quoted]:
            self.jobs.run(
                lambda job: self.morrow.catalog.any_erased(quoted),
                lambda erased: self.close() if erased else None,
                group="erased",
            )


class Reader(Dialog):
    """Text to read. Each of the `answers` closes it."""

    def __init__(
        self, title: str, text: str | Content | Drawing, *answers: Verb, large: bool = False
    ) -> None:
        super().__init__(title, large=large)
        self._answers, self._panel = answers, Panel(classes="" if large else "fitted")
        self._text = plain(text) if isinstance(text, str) else text

    def body(self) -> ComposeResult:
        self._panel.show(self._text)
        yield self._panel

    def verbs(self) -> Iterator[Verb]:
        for answer in self._answers:
            yield answer._replace(run=partial(self.close, answer.run))
        yield from super().verbs()


def confirm(title: str, question: str | Content | Drawing, verb: str, then: Callable[[], object]) -> Reader:
    """Enter is no answer, so that a stray one destroys nothing."""
    return Reader(title, question, Key.YES.does(then, verb), Key.NO.does(lambda: None))


class Field(NamedTuple):
    label: str
    value: str = ""
    placeholder: str = ""


def typed_path(text: str) -> Path:
    """A file that is dropped on a terminal arrives in quotes, or with its spaces escaped."""
    name = os.path.expanduser(text.strip().strip("'\""))
    if not name:
        raise InputError("Type a path first.")
    return Path(os.path.abspath(name if os.path.lexists(name) else name.replace("\\ ", " ")))


class Form(Dialog):
    """`save` is given the fields' texts, in a job. If it raises a MorrowError the form stays open and says why.

    `then` is given what `save` returned. By default that is reported as a change is.
    """

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        save: Callable[..., object],
        *,
        verb: str = "save",
        then: Callable[[Any], object] | None = None,
    ) -> None:
        super().__init__(title)
        self._fields, self._save, self._verb, self._then = fields, save, verb, then
        self._boxes = [TextField(field.value, field.placeholder) for field in fields]
        self._problem = Static(id="problem")

    def body(self) -> ComposeResult:
        for field, box in zip(self._fields, self._boxes, strict=True):
            yield Static(plain(field.label, MUTED))
            yield box
        yield self._problem

    def verbs(self) -> Iterator[Verb]:
        yield Key.OPEN.does(self._submit, self._verb)
        if len(self._fields) > 1:
            yield Verb("Go to the next field", self.focus_next, ("tab",), "next field")
        yield from super().verbs()

    def _submit(self) -> None:
        texts = [box.text for box in self._boxes]
        if not self.jobs.running("save"):
            self.jobs.run(lambda job: self._save(*texts), self._saved, group="save", failed=self._refused)

    def _saved(self, result: object) -> None:
        self.close(partial(self._then or self.shell.report, result))

    def _refused(self, error: MorrowError) -> None:
        self._problem.update(plain(f"✗ {error}", BAD))


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    detail: str = ""
    about: str = ""
    """Shown under the list while the cursor is on it."""


class Picker(Dialog):
    """Gives `then` the chosen value. A function that makes the `choices` runs in a job.

    With `other`, what was typed is offered too, so described.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice] | Callable[[], Sequence[Choice]],
        then: Callable[[str], object],
        *,
        intro: str = "",
        placeholder: str = "Type to narrow the list",
        other: Choice | None = None,
        current: str | None = None,
        empty: str = "Nothing matches.",
    ) -> None:
        super().__init__(title)
        self._source, self._then, self._intro = choices, then, intro
        self._other, self._current, self._none = other, current, empty
        self._choices: Sequence[Choice] = ()
        self._filter, self._about = LineField(placeholder=placeholder), Static(id="about")
        self._table: Table[Choice] = Table(key=lambda choice: choice.value, empty="Looking…")
        self._table.can_focus = False

    def body(self) -> ComposeResult:
        if self._intro:
            yield Static(plain(self._intro), classes="intro")
        yield self._filter
        yield self._table
        yield self._about

    def verbs(self) -> Iterator[Verb]:
        if choice := self._table.current:
            yield Key.OPEN.does(partial(self.choose, choice.value), "choose")
        yield from super().verbs()

    def label_of(self, choice: Choice) -> Content:
        return line(choice.label)

    def choose(self, value: str) -> None:
        self.close(partial(self._then, value))

    def load(self, choices: Sequence[Choice] | Callable[[], Sequence[Choice]]) -> None:
        if callable(choices):
            self.jobs.run(lambda job: choices(), self.load)
            return
        self._choices, self._table.empty = choices, self._none
        self.on_input_changed()

    def on_mount(self) -> None:
        self.load(self._source)

    def on_input_changed(self) -> None:
        typed = self._filter.value.strip()
        words = typed.casefold().split()
        found = [
            c for c in self._choices if all(w in f"{c.label} {c.detail} {c.value}".casefold() for w in words)
        ]
        if typed:
            found.sort(key=lambda c: (c.value != typed, not c.label.casefold().startswith(typed.casefold())))
        if self._other and typed and all(typed != choice.value for choice in found):
            found.append(Choice(typed, typed, self._other.detail, self._other.about))
        labels = max((min(len(choice.label), _WIDEST_CELL) for choice in found), default=0)
        details = max((min(len(choice.detail), _WIDEST_CELL) for choice in found), default=0)
        self._table.set_columns(
            Column("", self.label_of, share=labels + 1),
            Column("", lambda choice: line(choice.detail, MUTED), share=details),
        )
        self._table.show(found, cursor=0)
        if not typed:
            self._table.move_to(self._current)

    def on_table_highlighted(self) -> None:
        about = self._table.current.about if self._table.current else ""
        self._about.update(plain(about))
        self._about.display = any(choice.about for choice in self._choices)

    def action_move(self, rows: int) -> None:
        self._table.action_move(rows)
