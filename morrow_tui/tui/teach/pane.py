"""The Teach tab's view: a box for the correction and the open lesson below it. Its keys call the controller."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget

from morrow_tui.common.text import one_line
from morrow_tui.domain import Draft, Example, GuardExample
from morrow_tui.lessons.inspection import Sheet
from morrow_tui.tui.dialogs.models import with_writer
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.dialogs.prompts import Confirm
from morrow_tui.tui.messages import Handover, OpenLesson, StartCorrection, TryPrompt
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.scoping import switch_personal, switch_scope
from morrow_tui.tui.teach import forms
from morrow_tui.tui.teach.controller import Standing, TeachController
from morrow_tui.tui.teach.discarding import ask_to_discard
from morrow_tui.tui.teach.examples import CallRow
from morrow_tui.tui.teach.sheet import SheetView
from morrow_tui.tui.teach.welcome import welcome
from morrow_tui.tui.text import line
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.panel import Panel

_WITH_NOTHING_OPEN = ("new", "escape")
_FOR_DRAFTS = ("approve", "replace", "force", "discard")


def _hidden(key: str, action: str, name: str, tooltip: str, display: str | None = None) -> Binding:
    return Binding(key, action, name, show=False, key_display=display, tooltip=tooltip)


class TeachPane(Pane):
    HELP = (
        "Type a correction and press enter. The draft says what it will stop and which prompts it goes with, and "
        "lists examples on both sides. Approving runs two gates: every example must land on its side (separation), "
        "and prompts that it was not trained on must rank above unrelated ones (held-out). Edits are saved at once."
    )
    FIRST_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "approve", "Approve", tooltip="Approve: run both gates and go live"),
        Binding("e", "edit_rule", "Edit rule", tooltip="Edit the rule and its when"),
        Binding("g", "switch_scope", "Scope", tooltip="Move it between this project and everywhere"),
        Binding("n", "new", "New", tooltip="Type a new correction"),
        Binding("x", "discard", "Discard", tooltip="Discard the draft"),
        _hidden("t", "try", "Try it", "Try it on a prompt or a command"),
        _hidden("w", "always", "Always on", "Switch between always on and a trigger"),
        _hidden("s", "topics", "Topics", "Choose the topics and situations that it fires on"),
        _hidden("greater_than_sign", "resize_trigger(True)", "Wider", "Fire on more topics", ">"),
        _hidden("less_than_sign", "resize_trigger(False)", "Narrower", "Fire on fewer topics", "<"),
        _hidden("u", "questions", "Ask me", "Answer for the ten past prompts that it is least sure of"),
        _hidden("c", "edit_patterns", "Files", "Set the files and commands that it is about"),
        _hidden("P", "switch_personal", "Personal", "Keep it out of shared files, or put it in"),
        _hidden("G", "drop_guard", "Drop guard", "Drop one of its guards"),
        _hidden("f", "flip", "Flip", "Move the example to the other side"),
        _hidden("d", "drop", "Drop", "Drop the example"),
        _hidden("p", "pin", "Pin", "Pin or unpin the prompt: no change may flip it"),
        _hidden("plus", "add(True)", "Add", "Add a prompt to fire on, or a call to stop", "+"),
        _hidden(
            "minus", "add(False)", "Miss", "Add a prompt to stay quiet on, or a call to let through", "-"
        ),
        _hidden("m", "more", "More", "Have more examples written"),
        _hidden("D", "drop_at_fault", "Drop", "Drop what failed the separation gate"),
        _hidden("r", "replace", "Replace", "Approve in place of the lesson it clashes with"),
        _hidden("F", "force", "Force", "Approve, waiving the held-out check"),
        _hidden("escape", "escape", "Stop", "Stop writing, or leave the text box"),
    ]

    def compose(self) -> ComposeResult:
        self._controller = TeachController(self.shell, self.jobs, self._draw)
        self._pinned: list[Example] = []
        self._restored = False
        self._correction = TextField(placeholder="What should your assistant do differently, and when?")
        self._correction.add_class("box").border_title = "Correction"
        self._welcome = Panel(id="welcome", classes="")
        self._welcome.show(welcome)
        self._view = SheetView()
        yield self._correction
        yield self._welcome
        yield self._view

    @property
    def _sheet(self) -> Sheet | None:
        return self._controller.sheet

    def reload(self) -> None:
        def restored() -> None:
            # The focus stays in the box: a correction typed at once must not be taken for keys.
            self._correction.border_subtitle = "your last draft is below · esc goes to it"

        if not self._restored:
            self._restored = True
            self._controller.restore(restored)
        self._controller.reload()

    def take_focus(self) -> None:
        if self._sheet and self._sheet.draft:
            self._view.examples.focus()
        else:
            self.action_new()

    def receive(self, handover: Handover) -> None:
        if isinstance(handover, OpenLesson):
            self._open(handover.lesson_id)
        elif isinstance(handover, StartCorrection):
            prompt = handover.prompt.strip()
            self._pin([Example(prompt, True, pinned=True, context=handover.previous)] if prompt else [])
            self.action_new()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _FOR_DRAFTS:
            return bool(self._sheet and self._sheet.draft)
        return self._sheet is not None or action in _WITH_NOTHING_OPEN

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.set_class(self._correction.has_focus, "-typing")

    def on_text_field_submitted(self) -> None:
        def created(draft: Draft) -> None:
            self._correction.fill("")
            self._pin([])
            self._open(draft.id)
            self.shell.check_store()
            if not draft.lesson.always:
                self._write(draft.id)

        self._controller.create(self._correction.text, self._pinned, created)

    def on_table_chosen(self) -> None:
        self.action_edit_example()

    def action_new(self) -> None:
        self.add_class("-typing")
        self._focus(self._correction)

    def action_try(self) -> None:
        self.post_message(TryPrompt(""))

    def action_escape(self) -> None:
        if self._correction.has_focus:
            self._pin([])
            (self._view.examples if self._sheet else self._welcome).focus()
        else:
            self._controller.stop()

    def action_discard(self) -> None:
        if self._sheet and self._sheet.draft:
            ask_to_discard(self.shell, self._sheet.draft)

    def action_edit_rule(self) -> None:
        if sheet := self._sheet:
            self.app.push_screen(
                forms.rule_form(sheet.lesson, self._controller.saver(self.morrow.drafts.set_wording))
            )

    def action_switch_scope(self) -> None:
        if self._sheet:
            switch_scope(self.shell, self._sheet.lesson)

    def action_switch_personal(self) -> None:
        if self._sheet:
            switch_personal(self.shell, self._sheet.lesson)

    def action_edit_patterns(self) -> None:
        if sheet := self._sheet:
            save = self._controller.saver(self.morrow.drafts.set_patterns)
            self.app.push_screen(forms.patterns_form(sheet.lesson, save))

    def action_always(self) -> None:
        if sheet := self._sheet:
            lesson, lacks_examples = sheet.lesson, sheet.lesson.always and not sheet.rows
            self._controller.edit(
                self.morrow.drafts.set_always,
                not lesson.always,
                then=lambda: self._write(lesson.id, conditional=True) if lacks_examples else None,
            )

    def action_topics(self) -> None:
        from morrow_tui.tui.teach.topics import TopicsDialog

        if sheet := self._sheet:
            self.app.push_screen(
                TopicsDialog(sheet.lesson, partial(self._controller.edit, self.morrow.triggers.choose))
            )

    def action_resize_trigger(self, wider: bool) -> None:

        self._controller.edit(self.morrow.triggers.widen if wider else self.morrow.triggers.narrow)

    def action_questions(self) -> None:
        from morrow_tui.tui.lessons.questions import QuestionsDialog

        if (sheet := self._sheet) and sheet.lesson.has_head:
            self.app.push_screen(QuestionsDialog(sheet.lesson).quoting([sheet.entry] if sheet.entry else []))

    def action_edit_example(self) -> None:
        if self._sheet and (row := self._view.examples.current):
            self.app.push_screen(forms.example_form(self._controller, row.example))

    def action_add(self, positive: bool) -> None:
        def follow(example: Example | GuardExample) -> None:
            self._view.examples.follow = example
            self._controller.reload()

        if sheet := self._sheet:
            is_call = isinstance(self._view.examples.current, CallRow) or not sheet.lesson.has_head
            form = forms.new_example_form(
                self._controller, sheet.lesson, follow, is_call=is_call, positive=positive
            )
            self.app.push_screen(form)

    def action_flip(self) -> None:
        if row := self._view.examples.current:
            self._change_example(row.example, replace(row.example, positive=not row.example.positive))

    def action_pin(self) -> None:
        if (row := self._view.examples.current) and isinstance(old := row.example, Example):
            self._change_example(old, replace(old, pinned=not old.pinned, held_out=False))

    def action_drop(self) -> None:
        if row := self._view.examples.current:
            self._change_example(row.example, None)

    def action_drop_guard(self) -> None:
        if self._sheet and self._sheet.lesson.guards:
            forms.choose_guard_to_drop(self.shell, self._controller, self._sheet.lesson)

    def action_drop_at_fault(self) -> None:
        if (sheet := self._sheet) and sheet.refused and sheet.report and sheet.report.misplaced:
            self._controller.edit(self.morrow.drafts.drop_misplaced)

    def action_more(self) -> None:
        if (now := self._controller.standing) and not now.writing and not now.sheet.lesson.always:
            draft = now.sheet.draft
            self._write(now.sheet.lesson.id, more=draft is None or (draft.written and not now.needs_examples))

    def action_approve(self) -> None:
        self._controller.approve()

    def action_replace(self) -> None:
        def chosen(lesson_id: str | None) -> None:
            if lesson_id:
                self._controller.approve(replacing=lesson_id)

        now = self._controller.standing
        rivals = [conflict.lesson for conflict in now.review.conflicts] if now and now.review else []
        if len(rivals) == 1:
            chosen(rivals[0].id)
        elif rivals:
            picker = Picker(
                "Which lesson does this one replace?",
                lambda: [Choice(r.id, r.rule) for r in rivals],
                shares=(1, 0),
            )
            self.app.push_screen(picker.quoting(rivals), chosen)

    def action_force(self) -> None:
        report = self._sheet and self._sheet.report
        if not (report and report.separated and report.refusals):
            self.shell.tell("Only a refusal by the held-out check can be waived.")
            return
        question = f"{' '.join(report.refusals)}\n\nIt goes live marked weak, and the audit trail says so."
        self.app.push_screen(
            Confirm(
                "Waive the held-out check?", question, "Force", lambda: self._controller.approve(force=True)
            )
        )

    def _draw(self, now: Standing | None) -> None:
        was_open = self.has_class("-open")
        if now:
            self._view.show(now)
        elif self._view.has_focus_within:
            self.action_new()
        self.set_class(now is not None, "-open")
        if now and not was_open and self._welcome.has_focus:
            self._view.examples.focus()
        self.refresh_bindings()

    def _open(self, lesson_id: str) -> None:
        self._correction.border_subtitle = None
        if lesson_id != self._controller.lesson_id:
            self._view.examples.show((), cursor=0)
        self._controller.open(lesson_id)
        self.add_class("-open")
        self._focus(self._view.examples)

    def _write(self, draft_id: str, *, more: bool = False, conditional: bool = False) -> None:
        with_writer(self.shell, lambda: self._controller.write(draft_id, more=more, conditional=conditional))

    def _change_example(self, old: Example | GuardExample, new: Example | GuardExample | None) -> None:
        self._view.examples.follow = new
        self._controller.edit(self._controller.replace_example, old, new)

    def _focus(self, widget: Widget) -> None:
        """A job can end after the user has gone to another tab, whose focus must stay."""
        if self.display:
            self.screen.set_focus(widget)

    def _pin(self, examples: list[Example]) -> None:
        self._pinned = examples
        about = line(f"it must fire on “{one_line(examples[0].text, 48)}”") if examples else None
        self._correction.border_subtitle = about
