"""The frame of every modal screen."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen

from morrow_tui.domain import Entry
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import line
from morrow_tui.tui.widgets.hints import Hint, Hints

Answer = TypeVar("Answer")


class Dialog(InShell, ModalScreen[Answer | None]):
    """Esc answers None and cancels the dialog's jobs. A `large` one fills most of the screen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", "Close")]

    def __init__(self, title: str, hints: Sequence[Hint] = (), *, large: bool = False) -> None:
        super().__init__(classes="-large" if large else "")
        self._heading, self._hints = title, hints
        self._quoted: set[Entry] = set()

    def quoting(self, lessons: Iterable[Entry]) -> Self:
        """It shows these lessons' text, so it closes when any process erases one."""
        self._quoted.update(lessons)
        return self

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = line(self._heading)
            yield from self.body()
            yield Hints(*self._hints, Hint("esc", "Close", "close"), id="dialog-keys")

    def answer(self, value: Answer | None) -> None:
        """Safe to call twice, as a double click or a held key does."""
        if self.is_active:
            self.dismiss(value)

    def action_close(self) -> None:
        self.answer(None)

    def on_mount(self) -> None:
        self.shell.changed.subscribe(self, lambda overview: self._close_if_erased())

    def on_unmount(self) -> None:
        self.jobs.stop()

    def _close_if_erased(self) -> None:
        if quoted := list(self._quoted):
            self.jobs.run(
                lambda job: self.morrow.catalog.any_erased(quoted),
                lambda erased: self.answer(None) if erased else None,
                group="erased",
            )
