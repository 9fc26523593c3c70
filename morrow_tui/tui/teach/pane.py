"""The Teach tab: a box for the correction, and below it the lesson that is open."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget

from morrow_tui.common.text import one_line
from morrow_tui.domain import Draft, Example
from morrow_tui.service.lessons import draft_editor, inspection
from morrow_tui.tui.messages import Handover, OpenLesson, StartCorrection, TryPrompt
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.teach.discarding import ask_to_discard
from morrow_tui.tui.teach.gating import GatingPane
from morrow_tui.tui.teach.welcome import welcome
from morrow_tui.tui.text import line
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.panel import Panel

_WITH_NOTHING_OPEN = ("new", "escape")
_FOR_DRAFTS = ("approve", "replace", "force", "discard")


class TeachPane(GatingPane):
    HELP = (
        "Type a correction and press enter. A writer supplies example prompts. Approving fits the lesson's head: "
        "every training example must land on its side (the separation gate), and examples that it was not trained "
        "on must rank above unrelated prompts (the held-out check). Every edit is saved at once."
    )
    FIRST_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New", tooltip="Type a new correction"),
        Binding("t", "try", "Try it", show=False, tooltip="Score a prompt in the Try tab"),
        Binding("x", "discard", "Discard", tooltip="Discard the draft"),
        Binding("escape", "escape", "Stop", show=False, tooltip="Stop writing, or leave the text box"),
    ]

    def compose(self) -> ComposeResult:
        self._pinned: list[Example] = []
        self._restored = False
        self._correction = TextField(placeholder="What should your assistant do differently, and when?")
        self._correction.add_class("box").border_title = "Correction"
        self._welcome = Panel(id="welcome", classes="")
        self._welcome.show(welcome)
        yield self._correction
        yield self._welcome
        yield self.view

    def reload(self) -> None:
        if not self._restored:
            self._restored, workspace = True, self.workspace
            self.jobs.run(lambda job: inspection.left_open(self.runtime, workspace, CAUSE), self._restore)
        super().reload()

    def redraw(self) -> None:
        if self.opening:
            return
        now, was_open = self.standing, self.has_class("-open")
        if now:
            self.view.show(now)
        elif self.view.has_focus_within:
            self.action_new()
        self.set_class(now is not None, "-open")
        if now and not was_open and self._welcome.has_focus:
            self.view.examples.focus()
        self.refresh_bindings()

    def take_focus(self) -> None:
        if self.sheet and self.sheet.draft:
            self.view.examples.focus()
        else:
            self.action_new()

    def receive(self, handover: Handover) -> None:
        if isinstance(handover, OpenLesson):
            self._show(handover.lesson_id)
        elif isinstance(handover, StartCorrection):
            prompt = handover.prompt.strip()
            self._pin([Example(prompt, True, pinned=True, context=handover.previous)] if prompt else [])
            self.action_new()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _FOR_DRAFTS:
            return bool(self.sheet and self.sheet.draft)
        return self.sheet is not None or action in _WITH_NOTHING_OPEN

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self.set_class(self._correction.has_focus, "-typing")

    def on_text_field_submitted(self) -> None:
        text, workspace, pinned = self._correction.text, self.workspace, self._pinned

        def created(draft: Draft) -> None:
            self._correction.fill("")
            self._pin([])
            self._show(draft.id)
            self.shell.check_store()
            if not draft.lesson.always:
                self.write(draft.id)

        if not self.jobs.running("create"):
            self.jobs.run(
                lambda job: draft_editor.create_draft(
                    self.runtime, text, origin=CAUSE, workspace=workspace, examples=pinned
                ),
                created,
                group="create",
            )

    def action_new(self) -> None:
        self.add_class("-typing")
        self._focus(self._correction)

    def action_try(self) -> None:
        self.post_message(TryPrompt(""))

    def action_discard(self) -> None:
        if self.sheet and self.sheet.draft:
            ask_to_discard(self.shell, self.sheet.draft)

    def action_escape(self) -> None:
        if self._correction.has_focus:
            self._pin([])
            (self.view.examples if self.sheet else self._welcome).focus()
        else:
            self.stop()

    def _show(self, lesson_id: str) -> None:
        self._correction.border_subtitle = None
        self.open(lesson_id)
        self.add_class("-open")
        self._focus(self.view.examples)

    def _focus(self, widget: Widget) -> None:
        """A job can end after the user has gone to another tab, whose focus must stay."""
        if self.display:
            self.screen.set_focus(widget)

    def _restore(self, draft_id: str) -> None:
        """The focus stays in the box: a correction typed at once must not be taken for keys."""
        if draft_id and not self.lesson_id:
            self.open(draft_id)
            self._correction.border_subtitle = "your last draft is below · esc goes to it"

    def _pin(self, examples: list[Example]) -> None:
        self._pinned = examples
        about = line(f"it must fire on “{one_line(examples[0].text, 48)}”") if examples else None
        self._correction.border_subtitle = about
