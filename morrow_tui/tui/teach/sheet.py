"""The open lesson: its steps, its wording, what the checks found, and its examples."""

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widgets import Static

from morrow_tui.tui.lessons.weights import WeightsPanel
from morrow_tui.tui.teach.checks import findings, steps, ways_on
from morrow_tui.tui.teach.controller import Standing
from morrow_tui.tui.teach.examples import CallRow, ExamplesTable
from morrow_tui.tui.teach.summary import wording
from morrow_tui.tui.text import plain
from morrow_tui.tui.widgets.hints import Hint, Hints
from morrow_tui.tui.widgets.panel import Panel

_FOR_ANY = (Hint("f", "Flip", "flip"), Hint("d", "Drop", "drop"), Hint("enter", "Edit", "edit_example"))
_FOR_CALLS = (
    Hint("+", "Add a stop", "add(True)"),
    Hint("-", "Add a pass", "add(False)"),
    Hint("G", "Drop a guard", "drop_guard"),
)
_FOR_PROMPTS = (
    Hint("p", "Pin", "pin"),
    Hint("+", "Add", "add(True)"),
    Hint("-", "Add miss", "add(False)"),
    Hint("m", "More", "more"),
    Hint("s", "Topics", "topics"),
)


class SheetView(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._steps = Static(id="steps")
        self._wording, self._findings = Panel(id="wording"), Panel(id="findings", classes="")
        self._wording.can_focus = False
        self._ways, self._example_keys = Hints(), Hints(id="example-keys")
        self._given, self._weights = Panel("What your assistant is told", id="given"), WeightsPanel()
        self.examples = ExamplesTable()

    def compose(self) -> ComposeResult:
        yield self._steps
        with Container(id="sheet"):
            with Vertical(id="standing"):
                yield self._wording
                with Vertical(self._findings, self._ways, id="checks", classes="box") as checks:
                    checks.border_title = "Checks"
                yield self._given
                yield self._weights
            yield Vertical(self.examples, self._example_keys, id="examples")

    def show(self, now: Standing) -> None:
        sheet, lesson = now.sheet, now.sheet.lesson
        kind = "Lesson" if not sheet.draft else "Edit of a lesson" if sheet.entry else "Draft"
        self._steps.update(steps(now))
        self._wording.show(lambda width: wording(lesson, sheet.draft, width, now.scope), kind)
        self._wording.border_subtitle = "> wider · < narrower" if lesson.has_head else None
        self._findings.show(lambda width: findings(now, width, roomy=self.screen.has_class("-wide")))
        self._ways.show(ways_on(now))
        has_head = not sheet.draft and lesson.has_head
        self.set_class(has_head, "-has-head")
        self._weights.show_lesson(sheet.entry if has_head else None)
        self._given.show(plain(sheet.injected))
        self.examples.show_standing(now)
        self.on_table_highlighted()

    def on_table_highlighted(self) -> None:
        row = self.examples.current
        self._example_keys.show(
            (*_FOR_ANY, *(_FOR_CALLS if isinstance(row, CallRow) else _FOR_PROMPTS)) if row else ()
        )
