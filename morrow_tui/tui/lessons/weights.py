"""A lesson's weights, as a panel and as a screen of their own."""

from textual.app import ComposeResult
from textual.content import Content

from morrow_tui.domain import Entry
from morrow_tui.lessons.inspection import Weights
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.lessons.plots import drawn
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import named
from morrow_tui.tui.widgets.panel import Panel

_BESIDES_WORDS = 10
"""Rows taken by headings, gaps, the figures and the plot."""


class WeightsPanel(InShell, Panel):
    def __init__(self, classes: str = "box") -> None:
        super().__init__("Weights", classes=classes)
        self._showing: object = ()

    def show_lesson(self, lesson: Entry | None) -> None:
        # Teaching one lesson can refit another, so any change to the store counts.
        wanted = (lesson, self.shell.overview.changes)
        if wanted == self._showing:
            return
        self._showing = wanted
        if lesson is None or not lesson.has_head:
            always = "This lesson does not go by the prompt, so it has no weights."
            self.show(always if lesson else "What a lesson has learnt appears here.", "Weights")
            return

        def draw(weights: Weights) -> None:
            if wanted == self._showing:
                self.show(lambda width: self._fitted(weights, width), f"Weights · {named(lesson)}")

        self.jobs.run(
            lambda job: self.morrow.inspector.weights_of(lesson.id),
            draw,
            group="weights",
            failed=lambda error: self.show(str(error), "Weights"),
        )

    def _fitted(self, weights: Weights, width: int) -> Content:
        spare = self.content_size.height - _BESIDES_WORDS
        strip_rows = 6 if spare >= 12 else 3
        return drawn(weights, width, words=max(spare - strip_rows, 4), strip_rows=strip_rows)


class WeightsDialog(Dialog[None]):
    def __init__(self, lesson: Entry) -> None:
        super().__init__(f"Weights · {named(lesson)}", large=True)
        self._lesson = lesson

    def body(self) -> ComposeResult:
        yield WeightsPanel(classes="")

    def on_mount(self) -> None:
        self.query_one(WeightsPanel).show_lesson(self._lesson)
