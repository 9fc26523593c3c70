"""The open lesson, and the keys that change it. A change to a live lesson makes a draft of it first."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType

from morrow_tui.domain import Example
from morrow_tui.service.lessons import draft_editor, draft_review, draft_writer, inspection
from morrow_tui.service.lessons.inspection import Sheet
from morrow_tui.tui.dialogs.prompts import Field, Form
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.teach.situations import Situations
from morrow_tui.tui.teach.view import SheetView, example_key

Edit = Callable[..., object]
"""Called with the runtime, the draft's id, and then its own arguments."""


class EditingPane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "edit_rule", "Edit rule", tooltip="Edit the rule and its when"),
        Binding("g", "edit_reach", "Files", show=False, tooltip="Set files, commands and workspace"),
        Binding("f", "flip", "Flip", show=False, tooltip="Move the example to the other side"),
        Binding("d", "drop", "Drop", show=False, tooltip="Drop the example"),
        Binding("p", "pin", "Pin", show=False, tooltip="Pin or unpin the example: no change may flip it"),
        Binding("plus", "add(True)", "Add", show=False, key_display="+", tooltip="Add a prompt to fire on"),
        Binding(
            "minus",
            "add(False)",
            "Miss",
            show=False,
            key_display="-",
            tooltip="Add a prompt to stay quiet on",
        ),
        Binding("s", "situations", "Situations", show=False, tooltip="Swap the bank's situations"),
        Binding("D", "drop_at_fault", "Drop", show=False, tooltip="Drop what failed the separation gate"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.view = SheetView()
        self.lesson_id, self.opening = "", False
        self.sheet: Sheet | None = None
        self.review: draft_review.Review | None = None
        self._cursor_for: Example | None = None

    def redraw(self) -> None:
        raise NotImplementedError

    def open(self, lesson_id: str) -> None:
        if lesson_id != self.lesson_id:
            self.lesson_id, self.sheet, self.review = lesson_id, None, None
            self.opening = True
            self.view.examples.show((), cursor=0)
        self.reload()

    def reload(self) -> None:
        lesson_id = self.lesson_id

        def loaded(sheet: Sheet | None) -> None:
            if lesson_id == self.lesson_id:
                self.sheet_loaded(sheet)

        self.jobs.run(lambda job: inspection.load_sheet(self.runtime, lesson_id), loaded, group="load")

    def sheet_loaded(self, sheet: Sheet | None) -> None:
        self.sheet, self.opening = sheet, False
        if sheet is None:
            self.lesson_id = ""
        self.redraw()
        if self._cursor_for and sheet and self._cursor_for in sheet.lesson.examples:
            self.view.examples.move_to(example_key(self._cursor_for))
            self._cursor_for = None

    def edit(self, change: Edit, *arguments: object, then: Callable[[], object] | None = None) -> None:
        def done(_: object) -> None:
            self.reload()
            if then:
                then()

        save = self._saver(change)
        self.jobs.run(lambda job: save(*arguments), done, group="edit", queue=True)

    def on_table_chosen(self) -> None:
        self.action_edit_example()

    def action_edit_rule(self) -> None:
        if self.sheet:
            lesson = self.sheet.lesson
            fields = [
                Field("Rule: what the assistant should do", lesson.rule),
                Field("When it applies", lesson.when),
            ]
            self.app.push_screen(Form("Edit the rule", fields, self._saver(draft_editor.set_wording)))

    def action_edit_reach(self) -> None:
        if not self.sheet:
            return
        lesson, save = self.sheet.lesson, self._saver(inspection.set_reach)
        fields = [
            Field(
                "Also fire when an agent touches these files (ctrl+j adds a line)",
                "\n".join(lesson.globs),
                "such as src/**/*.sql",
            ),
            Field(
                "Also fire when an agent runs these commands", "\n".join(lesson.commands), "such as git push"
            ),
        ]
        if not self.sheet.entry:
            fields.append(Field("Workspace: a name or a folder", lesson.workspace, "empty for everywhere"))
        form = Form(
            "Files, commands and workspace",
            fields,
            lambda globs, commands, *place: save(globs.splitlines(), commands.splitlines(), *place),
        )
        self.app.push_screen(form)

    def action_edit_example(self) -> None:
        if not (row := self.view.examples.current):
            return
        old, save = row.example, self._saver(draft_editor.replace_example)

        def reword(text: str) -> None:
            if text != old.text:
                save(old, replace(old, text=text, source="user"))

        self.app.push_screen(Form("Edit the example", [Field(_meaning(old.positive), old.text)], reword))

    def action_add(self, positive: bool) -> None:
        save = self._saver(draft_editor.add_example)

        def add(text: str) -> None:
            self._cursor_for = Example(text.strip(), positive)
            save(self._cursor_for)

        self.app.push_screen(Form("Add an example", [Field(_meaning(positive))], add, verb="Add"))

    def action_flip(self) -> None:
        self._change_example(lambda old: replace(old, positive=not old.positive))

    def action_pin(self) -> None:
        self._change_example(lambda old: replace(old, pinned=not old.pinned, held_out=False))

    def action_drop(self) -> None:
        self._change_example(lambda old: None)

    def action_drop_at_fault(self) -> None:
        if self.sheet and self.sheet.refused and self.sheet.report and self.sheet.report.misplaced:
            self.edit(draft_editor.drop_misplaced)

    def action_situations(self) -> None:
        if sheet := self.sheet:
            chosen = inspection.situations_of(sheet.lesson)
            self.app.push_screen(
                Situations(sheet.lesson, chosen, lambda ids: self.edit(draft_writer.set_situations, ids))
            )

    def _change_example(self, change: Callable[[Example], Example | None]) -> None:
        if row := self.view.examples.current:
            self._cursor_for = change(row.example)
            self.edit(draft_editor.replace_example, row.example, self._cursor_for)

    def _saver(self, change: Edit) -> Callable[..., object]:
        """For a job's thread. It keeps to the lesson that is open now."""
        runtime, lesson_id = self.runtime, self.lesson_id

        def save(*arguments: object) -> object:
            inspection.make_editable(runtime, lesson_id, origin=CAUSE)
            return change(runtime, lesson_id, *arguments)

        return save


def _meaning(positive: bool) -> str:
    return f"A prompt on which the lesson should {'fire' if positive else 'stay quiet'}"
