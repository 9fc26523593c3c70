"""The open lesson: its steps, its wording, what the checks found, and its examples."""

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Static

from morrow_tui.domain import Example, GateReport
from morrow_tui.service.lessons.inspection import ExampleRow, situations_of
from morrow_tui.teach.bank.matching import BANK
from morrow_tui.tui.lessons.weights import WeightsPanel
from morrow_tui.tui.teach.checks import findings, steps, ways_on
from morrow_tui.tui.teach.controller import Standing
from morrow_tui.tui.teach.summary import wording
from morrow_tui.tui.text import ACCENT, BAD, COOL, MUTED, WARN, joined, line, plain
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
        self._given, self._weights = (
            Panel("Your assistant gets this when it fires", id="given"),
            WeightsPanel(),
        )
        self.examples: Table[ExampleRow] = Table(key=lambda row: example_key(row.example), classes="box")
        self.examples.border_title = "Examples"
        self.follow: Example | None = None
        """The cursor goes to this example once it has been saved."""
        self._report: GateReport | None = None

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
        self._wording.show(lambda width: wording(lesson, sheet.draft, width), kind)
        self._wording.border_subtitle = "e edits · g moves · c files and commands"
        self._findings.show(lambda width: findings(now, width, roomy=self.screen.has_class("-wide")))
        self._ways.show(ways_on(now))
        has_head = not sheet.draft and not lesson.always
        self.set_class(has_head, "-has-head")
        self._weights.show_lesson(sheet.entry if has_head else None)
        self._given.show(plain(sheet.injected))
        self._show_examples(now)
        if self.follow and self.follow in lesson.examples:
            self.examples.move_to(example_key(self.follow))
            self.follow = None
        if sheet.report and sheet.report != self._report:
            self.examples.action_move(-self.examples.cursor)  # The examples at fault come first.
        self._report = sheet.report

    def _show_examples(self, now: Standing) -> None:
        sheet, lesson = now.sheet, now.sheet.lesson
        writer = sheet.draft.writer if sheet.draft else ""
        if lesson.always:
            self.examples.empty = "An always-on lesson needs no examples. Press w to give it a trigger."
        elif now.writing:
            self.examples.empty = f"Waiting for {writer or 'the writer'}…"
        else:
            self.examples.empty = "No examples yet. Press + to add a prompt on which it should fire."
        out_of_fold = bool(sheet.report and sheet.report.out_of_fold)
        part: Column[ExampleRow] = Column("", lambda row: _part(row, out_of_fold), width=9)
        scored = any(row.score is not None for row in sheet.rows)
        self.examples.set_columns(*_COLUMNS[:2], part, *_COLUMNS[2:], *([_SCORES] if scored else []))
        self.examples.show(() if lesson.always else sheet.rows)
        self._example_keys.display = not lesson.always
        positives = len(lesson.texts(positive=True))
        counts = f"{positives} fire, {len(sheet.rows) - positives} quiet"
        self.examples.border_title = f"Examples · {counts}" if self.examples.items else "Examples"
        bank = ", ".join(situations_of(lesson))
        sources = joined("" if writer == BANK else line(writer), line(bank and f"bank: {bank}"), by=" · ")
        self.examples.border_subtitle = sources if self.examples.items else None


def _side(row: ExampleRow) -> Content:
    return plain("+ fire", ACCENT) if row.example.positive else plain("− quiet", COOL)


def _prompt(row: ExampleRow) -> Content:
    before = line(f"(after: {row.example.context})", MUTED) if row.example.context else ""
    return joined(line(row.example.text, BAD if row.wrong else ""), before, by=" ")


def _part(row: ExampleRow, out_of_fold: bool) -> Content:
    if row.example.pinned:
        return plain("pinned", "bold")
    if out_of_fold and row.wrong and not row.example.held_out:
        return plain("if unseen", MUTED)
    return plain("held out" if row.example.held_out else "", MUTED)


def _score(row: ExampleRow) -> Content:
    if row.clashes and not row.wrong:
        return plain("clash?", WARN)
    if row.score is None:
        return Content()
    return plain(f"✗ {row.score:.2f}", f"bold {BAD}") if row.wrong else plain(f"{row.score:.2f}", MUTED)


def _source(row: ExampleRow) -> Content:
    kind, _, name = row.example.source.partition(":")
    return line(kind if kind == BANK else name or kind, MUTED)


_COLUMNS: tuple[Column[ExampleRow], ...] = (
    Column("should", _side, width=7),
    Column("prompt", _prompt),
    Column("from", _source, width=12, needs=90),
)
_SCORES: Column[ExampleRow] = Column("score", _score, width=6, right=True)
