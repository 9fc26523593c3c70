"""The table of a lesson's examples: calls that it stops or lets through, and prompts that it fires on or not."""

from collections.abc import Hashable
from dataclasses import dataclass

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.domain import BANK, Example, GuardExample
from morrow_tui.guards.cases import example_text
from morrow_tui.guards.describing import example_side
from morrow_tui.lessons.inspection import ExampleRow
from morrow_tui.tui.teach.controller import Standing
from morrow_tui.tui.text import ACCENT, BAD, COOL, MUTED, WARN, joined, line, plain
from morrow_tui.tui.widgets.table import Column, Table


@dataclass(frozen=True)
class CallRow:
    example: GuardExample
    wrong: bool


SheetRow = ExampleRow | CallRow


def example_key(example: Example | GuardExample) -> Hashable:
    if isinstance(example, GuardExample):
        return example.kind, example.path, example.text, example.hold, example.positive
    return example.text, example.context, example.positive


class ExamplesTable(Table[SheetRow]):
    def __init__(self) -> None:
        super().__init__(key=lambda row: example_key(row.example), classes="box")
        self.border_title = "Examples"
        self.follow: Example | GuardExample | None = None
        """The cursor goes to this example once it has been saved."""
        self._report: object = None

    def show_standing(self, now: Standing) -> None:
        sheet, lesson = now.sheet, now.sheet.lesson
        calls = [CallRow(call, call in now.wrong_calls) for call in lesson.guard_examples]
        calls.sort(key=lambda row: (row.example.hold, not row.example.positive))
        prompts = () if lesson.always else sheet.rows
        rows: list[SheetRow] = [*calls, *prompts]
        rows.sort(key=lambda row: not (sheet.refused and (row.wrong or getattr(row, "clashes", False))))
        out_of_fold = bool(sheet.report and sheet.report.out_of_fold)
        scored = any(row.score is not None for row in prompts) or bool(now.wrong_calls)
        part: Column[SheetRow] = Column("", lambda row: _part(row, out_of_fold), width=9)
        self.set_columns(
            Column("", _side, width=14 if calls else 7),
            Column("", _text),
            *([part] if any(map(part.cell, rows)) else []),
            *([Column("", _score, width=6, right=True)] if scored else []),
        )
        self.empty = _why_empty(now)
        self.show(rows)
        if self.follow and example_key(self.follow) in (example_key(row.example) for row in rows):
            self.move_to(example_key(self.follow))
            self.follow = None
        if sheet.report and sheet.report != self._report:
            self.action_move(-self.cursor)  # The examples at fault come first.
        self._report = sheet.report
        positives = sum(row.example.positive for row in prompts)
        self.border_title = joined(
            "Examples",
            counted(len(calls), "call") if calls else "",
            f"{positives} fire, {len(prompts) - positives} quiet" if prompts else "",
            by=" · ",
        )
        writer = sheet.draft.writer if sheet.draft and prompts else ""
        self.border_subtitle = (
            line(f"from {'the built-in bank' if writer == BANK else writer}") if writer else None
        )


def _why_empty(now: Standing) -> str:
    if now.sheet.lesson.always:
        return "An always-on lesson needs no examples."
    if now.writing:
        return f"Waiting for {(now.sheet.draft and now.sheet.draft.writer) or 'the writer'}…"
    return "No examples yet. Press + to add one."


def _side(row: SheetRow) -> Content:
    positive = row.example.positive
    said = example_side(row.example) if isinstance(row, CallRow) else "fire" if positive else "quiet"
    mark = "−" if not positive else "■" if isinstance(row, CallRow) else "+"
    return plain(f"{mark} {said}", ACCENT if positive else COOL)


def _text(row: SheetRow) -> Content:
    style = BAD if row.wrong else ""
    if isinstance(row, CallRow):
        return joined(
            plain("$ " * (row.example.kind == "command"), MUTED), line(example_text(row.example), style)
        )
    before = line(f"(after: {row.example.context})", MUTED) if row.example.context else ""
    return joined(line(row.example.text, style), before, by=" ")


def _part(row: SheetRow, out_of_fold: bool) -> Content:
    if isinstance(row, CallRow):
        return Content()
    if row.example.pinned:
        return plain("pinned", "bold")
    if out_of_fold and row.wrong and not row.example.held_out:
        return plain("if unseen", MUTED)
    return plain("held out" if row.example.held_out else "", MUTED)


def _score(row: SheetRow) -> Content:
    if isinstance(row, CallRow):
        return plain("✗" * row.wrong, f"bold {BAD}")
    if row.clashes and not row.wrong:
        return plain("clash?", WARN)
    if row.score is None:
        return Content()
    return plain(f"✗ {row.score:.2f}", f"bold {BAD}") if row.wrong else plain(f"{row.score:.2f}", MUTED)
