"""Type a prompt, and see every lesson's score, why, and what the assistant would be given."""

from dataclasses import replace
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import Entry
from morrow_tui.select.injection import CLOSING, OPENING
from morrow_tui.service.lessons import inspection
from morrow_tui.service.prompts.scoreboard import Attempt, Scoreboard, scoreboard
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.lesson_keys import LessonPane, lesson_bindings
from morrow_tui.tui.lessons.weights import WeightsPanel
from morrow_tui.tui.messages import Handover, StartCorrection, TryPrompt
from morrow_tui.tui.revising import give_feedback
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import BAD, GOOD, MUTED, WARN, line, lines, plain
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.workbench.scores import Scores
from morrow_tui.tui.workbench.why import explained

_NO_LESSONS = "No lessons yet. Teach one in the Teach tab, or run `morrow demo` to play with six."


class TryPane(LessonPane):
    HELP = (
        "Every lesson scores the prompt as you type, and those past the mark are sent. Enter logs the prompt and "
        "moves to the scores, where each lesson says why. Cosine is what similarity search would see: a false "
        "friend is a rule that it would send and the lesson's head does not."
    )
    FIRST_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("plus", "feedback(True)", "Should fire", key_display="+", tooltip="It should have fired"),
        Binding(
            "minus", "feedback(False)", "Should not", key_display="-", tooltip="It should not have fired"
        ),
        Binding("i", "type", "Type", tooltip="Go to the prompt"),
        *lesson_bindings(in_footer="px"),
        Binding("c", "correct", "Correct", show=False, tooltip="Start a correction from this prompt"),
        Binding("ctrl+r", "switch_profile", "Profile", tooltip="Switch between precise and generous"),
        Binding("ctrl+l", "toggle_cosine", "Cosine", tooltip="Show or hide cosine similarity"),
        Binding("escape", "leave", "Scores", tooltip="Go to the scores"),
    ]

    def compose(self) -> ComposeResult:
        self._attempt, self._cosine = Attempt(), False
        self._borrowed_workspace: str | None = None
        self._board = Scoreboard(self._attempt)
        self._explained: object = None
        self._prompt = TextField(placeholder="Type or paste a prompt, as you would to your assistant")
        self._prompt.add_class("box").border_title = "Prompt"
        self._scores, self._why, self._weights = Scores(), Panel("Why", id="why"), WeightsPanel()
        self._injected = Panel("Injected", id="injected")
        yield self._prompt
        with Container(id="bench"):
            yield Vertical(self._scores, self._injected, id="verdicts")
            yield Vertical(self._why, self._weights, id="reasons")

    @property
    def lesson(self) -> Entry | None:
        return self._scores.current.lesson if self._scores.current else None

    @property
    def _is_roomy(self) -> bool:
        return self.screen.has_class("-wide") or self.screen.has_class("-tall")

    def reload(self, source: str = "") -> None:
        place = self.workspace if self._borrowed_workspace is None else self._borrowed_workspace
        attempt = self._attempt = replace(self._attempt, prompt=self._prompt.text, workspace=place)
        cosine = self._cosine
        self.jobs.run(
            lambda job: scoreboard(self.runtime, attempt, cosine=cosine, source=source),
            None if source else self._scored,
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

    def action_switch_profile(self) -> None:
        generous = self._attempt.profile == "generous"
        self._attempt = replace(self._attempt, profile="precise" if generous else "generous")
        self.reload()

    def action_toggle_cosine(self) -> None:
        self._cosine = not self._cosine
        self.reload()

    def action_feedback(self, should_fire: bool) -> None:
        attempt = self._board.attempt
        if self.lesson and attempt.prompt.strip():
            give_feedback(
                self.shell, self.lesson.id, attempt.prompt, attempt.previous, should_fire=should_fire
            )

    def action_correct(self) -> None:
        self.post_message(StartCorrection(self._attempt.prompt, self._attempt.previous))

    def _scored(self, board: Scoreboard) -> None:
        new_prompt, self._board = board.attempt.prompt != self._board.attempt.prompt, board
        self._scores.empty = (
            "The example lessons appear here once they are fitted." if self.shell.demo else _NO_LESSONS
        )
        had_lesson = self.lesson is not None
        self._scores.show_board(board, cosine=self._cosine, from_top=new_prompt)
        if had_lesson != (self.lesson is not None):
            self.refresh_bindings()
        attempt = board.attempt
        notes = [
            f"after “{one_line(attempt.previous, 24)}”" if attempt.previous else "",
            f"in {one_line(attempt.workspace[-24:]) or 'global'}"
            if attempt.workspace != self.workspace
            else "",
            f"profile {attempt.profile}",
        ]
        if (subtitle := line(" · ".join(filter(None, notes)))).plain != self._prompt.border_subtitle:
            self._prompt.border_subtitle = subtitle
        self._show_injection(board)
        if new_prompt:
            # Why and Weights are costly to draw, and unreadable while they change with every key.
            self.jobs.run(Job.give_way, lambda _: self._explain(), group="lull")
        else:
            self._explain()

    def _cannot_score(self, error: MorrowError) -> None:
        self._scores.empty = plain(f"✗ {error}", BAD)
        self._scores.show(())
        self._injected.show("Nothing, while the prompt cannot be scored.", "Injected")
        self._explain()

    def _show_injection(self, board: Scoreboard) -> None:
        injection = board.injection
        notes = [plain(f"▲ {warning}", WARN) for warning in board.warnings]
        if injection.left_out:
            notes.append(plain(f"▲ Over the budget, so left out: {', '.join(injection.left_out)}", WARN))
        rows = [
            plain(row or " ", MUTED if row in (OPENING, CLOSING) else GOOD if row[:2] in ("- ", "  ") else "")
            for row in injection.text.splitlines()
        ]
        nothing = "Nothing. The prompt goes to your assistant as it is."
        waiting = "The exact text that your assistant would be given appears here."
        rows = rows or [plain(nothing if board.attempt.prompt.strip() else waiting, MUTED)]
        size = f" · {counted(len(injection.text), 'character')}" if injection.text else ""
        self._injected.show(lines(*notes, *rows), f"Injected{size}")

    def _explain(self) -> None:
        self._weights.show_lesson(self.lesson)
        board, score = self._board, self._scores.current
        if self._explained == (wanted := (board.attempt, score)):
            return
        self._explained = wanted
        if score is None or score.value is None or score.lesson.always:
            self._why.show(self._nothing_to_explain(), "Why")
            return
        attempt, lesson_id = board.attempt, score.lesson.id

        def draw(why: inspection.Why) -> None:
            if self.lesson == score.lesson and self._board.attempt.prompt.strip():
                self._why.show(
                    lambda width: explained(
                        why, score, attempt.prompt, board.threshold, width, roomy=self._is_roomy
                    ),
                    f"Why · {lesson_id}",
                )

        self.jobs.run(
            lambda job: inspection.why(self.runtime, lesson_id, attempt.prompt, attempt.previous),
            draw,
            group="why",
            failed=lambda error: self._why.show(str(error), "Why"),
        )

    def _nothing_to_explain(self) -> str:
        if self.lesson and self.lesson.status == "paused":
            return "This lesson is paused, so it is not scored. Press p to resume it."
        if self.lesson and self.lesson.always:
            return "This lesson is always on: it goes with every prompt."
        return "Type a prompt to see which words and which clause decide a lesson's score."
