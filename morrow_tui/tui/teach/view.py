"""The open lesson: its steps, its wording, what the checks found, and its examples."""

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Static

from morrow_tui.service.sheets import ExampleRow
from morrow_tui.store.records import Example
from morrow_tui.tui.teach.checks import Standing, findings, steps, ways_on
from morrow_tui.tui.teach.summary import wording
from morrow_tui.tui.text import ACCENT, BAD, COOL, MUTED, joined, line, plain
from morrow_tui.tui.widgets.hints import Hint, Hints
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

_EXAMPLE_KEYS = (
    Hint("f", "Flip", "flip"),
    Hint("d", "Drop", "drop"),
    Hint("enter", "Edit", "edit_example"),
    Hint("p", "Pin", "pin"),
    Hint("+", "Add", "add(True)"),
    Hint("-", "Add miss", "add(False)"),
    Hint("m", "More", "more"),
    Hint("s", "Situations", "situations"),
)


def example_key(example: Example) -> tuple[str, str, bool]:
    return example.text, example.context, example.positive


class SheetView(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._steps = Static(id="steps")
        self._wording, self._findings = Panel(id="wording"), Panel(id="findings", classes="")
        self._wording.can_focus = False
        self._ways, self._example_keys = Hints(), Hints(*_EXAMPLE_KEYS, id="example-keys")
        self.examples: Table[ExampleRow] = Table(
            Column("should", _side, width=7),
            Column("prompt", _prompt, share=3),
            Column("", _part, width=8),
            Column("from", lambda row: line(row.example.source, MUTED), needs=90),
            Column("score", _score, width=6, right=True),
            key=lambda row: example_key(row.example),
            classes="box",
        )
        self.examples.border_title = "Examples"

    def compose(self) -> ComposeResult:
        yield self._steps
        with Container(id="sheet"):
            with Vertical(id="standing"):
                yield self._wording
                with Vertical(self._findings, self._ways, id="checks", classes="box") as checks:
                    checks.border_title = "Checks"
            yield Vertical(self.examples, self._example_keys, id="examples")

    def show(self, now: Standing) -> None:
        sheet, lesson = now.sheet, now.sheet.lesson
        kind = "Lesson" if not sheet.draft else "Edit of" if sheet.entry else "Draft"
        self._steps.update(steps(now))
        self._wording.show(lambda width: wording(lesson, sheet.draft, width), f"{kind} {lesson.id}")
        self._wording.border_subtitle = "e edits · g sets files and commands"
        self._findings.show(lambda width: findings(now, width, roomy=self.screen.has_class("-wide")))
        self._ways.show(ways_on(now))
        self._example_keys.display = not lesson.always
        writer = sheet.draft.writer if sheet.draft else ""
        if lesson.always:
            self.examples.empty = "An always-on lesson needs no examples. Press w to give it a trigger."
        elif now.writing:
            self.examples.empty = f"Waiting for {writer or 'the writer'}…"
        else:
            self.examples.empty = "No examples yet. Press + to add a prompt on which it should fire."
        self.examples.show(() if lesson.always else sheet.rows)
        positives = len(lesson.texts(positive=True))
        counts = f"{positives} fire · {len(sheet.rows) - positives} quiet"
        subtitle = joined(counts, writer and f"written by {writer}", by=" · ")
        self.examples.border_subtitle = subtitle if self.examples.items else None


def _side(row: ExampleRow) -> Content:
    return plain("+ fire", ACCENT) if row.example.positive else plain("− quiet", COOL)


def _prompt(row: ExampleRow) -> Content:
    before = line(f"(after: {row.example.context})", MUTED) if row.example.context else ""
    return joined(line(row.example.text, BAD if row.wrong else ""), before, by=" ")


def _part(row: ExampleRow) -> Content:
    if row.example.pinned:
        return plain("pinned", "bold")
    return plain("held out" if row.example.held_out else "", MUTED)


def _score(row: ExampleRow) -> Content:
    if row.score is None:
        return Content()
    return plain(f"✗ {row.score:.2f}", f"bold {BAD}") if row.wrong else plain(f"{row.score:.2f}", MUTED)
