"""Type a prompt, and see every lesson's score, why, and what the assistant would be given."""

from dataclasses import replace
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widgets import Static

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.text import counted, one_line
from morrow_tui.conversation.scoreboard import Attempt, Scoreboard, scoreboard
from morrow_tui.domain import Entry
from morrow_tui.guards.describing import describe
from morrow_tui.lessons.inspection import Why
from morrow_tui.scopes import scope_name
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.lessons.keys import LessonPane, lesson_bindings
from morrow_tui.tui.lessons.weights import WeightsPanel
from morrow_tui.tui.messages import Handover, StartCorrection, TryPrompt
from morrow_tui.tui.revising import give_call_feedback, give_feedback
from morrow_tui.tui.setup.copying import copy_prompt
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import BAD, MUTED, line, lines, named, plain
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.workbench.actions import TriedCall, as_call, call_summary, told_about
from morrow_tui.tui.workbench.outcome import sent_text, summary
from morrow_tui.tui.workbench.recipients import Recipient, recipients
from morrow_tui.tui.workbench.scores import Scores
from morrow_tui.tui.workbench.why import explained, in_words

_NO_LESSONS = "No lessons yet. Teach one in the Teach tab, or run `morrow demo` to play with six."
_PAUSED = "This lesson is paused, so it is not scored. Press p to resume it."


class TryPane(LessonPane):
    HELP = (
        "Type a prompt to see which rules an assistant would get at the start of a conversation, and why. Type a "
        "command or a path to see whether it would be stopped. Enter logs a prompt and moves to the scores. With "
        "the numbers on, cosine is what similarity search would see: a false friend is a rule that it would send "
        "and the lesson's head does not."
    )
    FIRST_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "plus",
            "feedback(True)",
            "Should fire",
            key_display="+",
            tooltip="It should have fired, or stopped the call",
        ),
        Binding(
            "minus", "feedback(False)", "Should not", key_display="-", tooltip="It should not have fired"
        ),
        Binding("i", "type", "Type", tooltip="Go to the prompt"),
        Binding("escape", "leave", "Why", tooltip="Go to the scores, where each lesson says why"),
        Binding("ctrl+l", "toggle_numbers", "Numbers", tooltip="Show or hide the arithmetic and the weights"),
        Binding("ctrl+r", "choose_recipient", "Connection", tooltip="Try it as another connection"),
        Binding("ctrl+y", "copy", "Copy", priority=True, tooltip="Copy the prompt with its rules"),
        *lesson_bindings(in_footer="px"),
        Binding("c", "correct", "Correct", show=False, tooltip="Start a correction from this prompt"),
    ]

    def compose(self) -> ComposeResult:
        self._attempt, self._chosen = Attempt(), ""
        self._borrowed_workspace: str | None = None
        self._board = Scoreboard(self._attempt)
        self._call: TriedCall | None = None
        self._explained: object = None
        self._prompt = TextField(placeholder="A prompt, a command or a path")
        self._prompt.add_class("box").border_title = "Prompt"
        self._scores, self._why, self._weights = Scores(), Panel("Why", id="why"), WeightsPanel()
        self._injected = Panel("What it gets", id="injected")
        self._outcome = Static(id="outcome")
        yield self._prompt
        yield self._outcome
        with Container(id="bench"):
            yield Vertical(self._scores, self._injected, id="verdicts")
            yield Vertical(self._why, self._weights, id="reasons")

    @property
    def lesson(self) -> Entry | None:
        return self._scores.current.lesson if self._scores.current else None

    @property
    def _is_roomy(self) -> bool:
        return self.screen.has_class("-wide") or self.screen.has_class("-tall")

    @property
    def _recipient(self) -> Recipient:
        known = recipients(self.shell.overview.settings, self.shell.connected)
        return next((recipient for recipient in known if recipient.name == self._chosen), known[0])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not self._scores.has_focus if action == "leave" else super().check_action(action, parameters)

    def reload(self, source: str = "") -> None:
        place = self.workspace if self._borrowed_workspace is None else self._borrowed_workspace
        attempt = self._attempt = self._recipient.attempt(self._prompt.text, self._attempt.previous, place)
        cosine = self.has_class("-numbers")

        def work(job: Job) -> tuple[Scoreboard, TriedCall | None]:
            call = as_call(self.morrow, attempt.prompt, attempt.workspace)
            return scoreboard(self.morrow, attempt, cosine=cosine, source="" if call else source), call

        self.jobs.run(
            work,
            None if source else lambda found: self._scored(*found),
            group="log" if source else "score",
            queue=bool(source),
            failed=self._cannot_score,
        )

    def receive(self, handover: Handover) -> None:
        if isinstance(handover, TryPrompt):
            self._attempt = replace(self._attempt, previous=handover.previous)
            self._borrowed_workspace = handover.workspace
            self._prompt.fill(handover.prompt)

    def on_text_area_changed(self) -> None:
        if not self._prompt.text:
            self._attempt, self._borrowed_workspace = replace(self._attempt, previous=""), None
        self.reload()

    def on_text_field_submitted(self) -> None:
        self.reload(source=CAUSE)
        self._scores.focus()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget in (self._prompt, self._scores):
            self.set_class(event.widget is self._scores, "-asking-why")

    def on_table_highlighted(self) -> None:
        if not self._prompt.has_focus:
            self._explain()

    def on_table_chosen(self) -> None:
        self.action_weights_lesson()

    def action_type(self) -> None:
        self._prompt.focus()

    def action_leave(self) -> None:
        self._scores.focus()

    def action_choose_recipient(self) -> None:
        def chosen(name: str | None) -> None:
            self._chosen = name or self._chosen
            self.reload()

        choices = [
            Choice(to.name, to.title, f"{to.connection.profile}, up to {to.connection.budget:,} characters")
            for to in recipients(self.shell.overview.settings, self.shell.connected)
        ]
        self.app.push_screen(
            Picker("Who gets the prompt?", lambda: choices, current=self._recipient.name), chosen
        )

    def action_toggle_numbers(self) -> None:
        self.toggle_class("-numbers")
        self.reload()

    def action_copy(self) -> None:
        copy_prompt(self.shell, self._prompt.text, self._attempt.workspace)

    def action_feedback(self, should_fire: bool) -> None:
        attempt = self._board.attempt
        if self.lesson and self._call:
            give_call_feedback(self.shell, self.lesson, replace(self._call.example, positive=should_fire))
        elif self.lesson and attempt.prompt.strip():
            give_feedback(self.shell, self.lesson, attempt.prompt, attempt.previous, should_fire=should_fire)

    def action_correct(self) -> None:
        self.post_message(StartCorrection(self._attempt.prompt, self._attempt.previous))

    def _scored(self, board: Scoreboard, call: TriedCall | None) -> None:
        self._call = call
        new_prompt, self._board = board.attempt.prompt != self._board.attempt.prompt, board
        self._scores.empty = (
            "The example lessons appear here once they are fitted." if self.shell.demo else _NO_LESSONS
        )
        had_lesson = self.lesson is not None
        self._scores.show_board(board, call, cosine=self.has_class("-numbers"), from_top=new_prompt)
        if had_lesson != (self.lesson is not None):
            self.refresh_bindings()
        attempt = board.attempt
        notes = [
            f"after “{one_line(attempt.previous, 24)}”" if attempt.previous else "",
            f"in {scope_name(attempt.workspace)}" if attempt.workspace != self.workspace else "",
            f"{self._recipient.title} · {attempt.profile}",
        ]
        if (subtitle := line(" · ".join(filter(None, notes)))).plain != self._prompt.border_subtitle:
            self._prompt.border_subtitle = subtitle
        self._show_outcome(board, call)
        if new_prompt:
            # Why and Weights are costly to draw, and unreadable while they change with every key.
            self.jobs.run(Job.give_way, lambda _: self._explain(), group="lull")
        else:
            self._explain()

    def _show_outcome(self, board: Scoreboard, call: TriedCall | None) -> None:
        if call and call.verdict.findings:
            self._outcome.update(call_summary(call, shadow=self.shell.overview.settings.shadow))
            self._injected.show(told_about(call), "What the model is told")
            return
        said = summary(board, self._recipient.title)
        self._outcome.update(
            lines(call_summary(call, shadow=False), plain(said.plain, MUTED)) if call else said
        )
        size = f" · {counted(len(board.injection.text), 'character')}" if board.injection.text else ""
        self._injected.show(sent_text(board), f"What it gets{size}")

    def _cannot_score(self, error: MorrowError) -> None:
        self._scores.empty = plain(f"✗ {error}", BAD)
        self._scores.show(())
        self._outcome.update("")
        self._injected.show("Nothing, while the prompt cannot be scored.", "What it gets")
        self._explain()

    def _explain(self) -> None:
        board, score, numbers = self._board, self._scores.current, self.has_class("-numbers")
        self._weights.show_lesson(self.lesson if numbers else None)
        if self._explained == (wanted := (board.attempt, score, numbers)):
            return
        self._explained = wanted
        if score is None or score.value is None:
            paused = score and score.lesson.status == "paused"
            self._why.show(
                _PAUSED if paused else "Type a prompt to see why a rule is sent, or is not.", "Why"
            )
            return
        attempt, lesson = board.attempt, score.lesson
        if self._call and not numbers:
            does = describe(lesson) or ["It has no guard. Press + if it should stop this."]
            self._why.show(lines(*does), f"Why · {named(lesson)}")
            return

        def work(job: Job) -> Why | None:
            if lesson.id not in self.morrow.snapshot().heads:
                return None
            return self.morrow.inspector.why(lesson.id, attempt.prompt, attempt.previous)

        def draw(why: Why | None) -> None:
            def drawing(width: int) -> Content:
                if why and numbers:
                    return explained(why, score, attempt.prompt, board.threshold, width, roomy=self._is_roomy)
                return in_words(why, score, attempt.prompt, board.threshold)

            if self.lesson == lesson and self._board.attempt.prompt.strip():
                self._why.show(drawing, f"Why · {named(lesson)}")

        self.jobs.run(work, draw, group="why", failed=lambda error: self._why.show(str(error), "Why"))
