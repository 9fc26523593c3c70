"""A lesson's revisions, what each changed, and the way back."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from morrow_tui.domain import Entry
from morrow_tui.lessons.catalog import RevisionStep
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.revising import revise
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import BAD, GOOD, MUTED, clock, hanging, joined, line, lines, named, plain
from morrow_tui.tui.widgets.hints import Hint
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table


class History(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("r", "roll_back", "Roll back")]

    def __init__(self, lesson: Entry) -> None:
        super().__init__(
            f"History · {named(lesson)}", [Hint("r", "Roll back to this one", "roll_back")], large=True
        )
        self._lesson_id = lesson.id
        self._diff = Panel()
        self._steps: Table[RevisionStep] = Table(
            Column("revision", lambda step: str(step.revision.number), width=8),
            Column("time", lambda step: plain(clock(step.revision.time), MUTED), width=16),
            Column("cause", lambda step: step.revision.cause),
            Column("lines", _size, width=9),
            key=lambda step: step.revision.number,
        )

    def body(self) -> ComposeResult:
        yield self._steps
        yield self._diff

    def on_mount(self) -> None:
        self.jobs.run(lambda job: self.morrow.catalog.history(self._lesson_id), self._steps.show)

    def on_table_highlighted(self) -> None:
        if step := self._steps.current:
            self._diff.show(lambda width: _diff(step, width), f"What revision {step.revision.number} changed")

    def action_roll_back(self) -> None:
        if not (step := self._steps.current) or not self.is_active:
            return
        if self._steps.cursor == 0:
            self.shell.tell("This is the current revision. Move to an earlier one.")
            return
        morrow, lesson_id, number = self.morrow, self._lesson_id, step.revision.number
        self.answer(None)
        revise(
            self.shell,
            lambda: morrow.approver.roll_back(lesson_id, number, cause=CAUSE),
            f"The lesson is as it was in revision {number}",
        )


def _size(step: RevisionStep) -> Content:
    added = sum(sign == "+" for sign, _ in step.diff)
    removed = len(step.diff) - added
    return joined(plain(f"+{added}" * bool(added), GOOD), plain(f"−{removed}" * bool(removed), BAD), by=" ")


def _diff(step: RevisionStep, width: int) -> Content:
    rows = [
        hanging(plain(f"{sign} ", style), line(text, style, limit=2000), width)
        for sign, text in step.diff
        for style in [GOOD if sign == "+" else BAD]
    ]
    return lines(*rows) or plain("Nothing: the same content was saved again.", MUTED)
