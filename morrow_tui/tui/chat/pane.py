"""Talk to a model, and see which rules go with each message."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from morrow_tui.conversation import chat
from morrow_tui.conversation.chat import ChatTurn
from morrow_tui.domain import Entry
from morrow_tui.tui.chat.compare import Compare
from morrow_tui.tui.chat.turns import prompt_text, reply_text, rules_line
from morrow_tui.tui.dialogs.models import model_picker
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.lessons.keys import LessonPane, lesson_bindings
from morrow_tui.tui.text import GOOD, MUTED, line, lines, plain
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

_START = (
    "Ask anything. The rules that go with each message are shown under it.\n\n"
    "ctrl+s answers one prompt three ways: with no memory, with similarity search, and with your lessons."
)
_REDRAW_SECONDS = 0.05


class ChatPane(LessonPane):
    HELP = (
        "Only the newest message carries rules, so a lesson that is paused or erased is gone from the next one. "
        "A reply that breaks a lesson's reply check is sent back once. "
        "The conversation is not saved, though its prompts go to the activity feed. Side by side answers the "
        "prompt that is typed, or else the last one, without the rest of the conversation."
    )
    FIRST_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("i", "type", "Type", tooltip="Go to the message box"),
        *lesson_bindings(in_footer="px"),
        Binding("ctrl+s", "compare", "Side by side", tooltip="Answer with no memory, retrieval and adaptive"),
        Binding("ctrl+r", "choose_model", "Model", tooltip="Choose the model to chat with"),
        Binding("ctrl+l", "clear", "Clear", tooltip="Start a new conversation"),
        Binding("escape", "escape", "Stop/rules", tooltip="Stop the reply, or else go to the rules"),
    ]

    def compose(self) -> ComposeResult:
        self._turns: list[ChatTurn] = []
        self._shown: list[Static] = []
        self._streaming: ChatTurn | None = None
        self._start = Static(plain(_START, MUTED))
        self._log = VerticalScroll(self._start, id="log", classes="box")
        self._message = TextField(placeholder="Type a message")
        self._message.add_class("box").border_title = "Message"
        self._rules: Table[Entry] = Table(
            Column("", _status, width=8),
            Column("", lambda rule: rule.rule),
            key=lambda rule: rule.tag,
            empty="Those sent so far appear here, to pause or erase.",
            classes="box",
        )
        self._rules.border_title = "Rules in this chat"
        self._injected = Panel("Injected with the last message", id="injected")
        yield Container(self._log, Vertical(self._rules, self._injected, id="side"), classes="split")
        yield self._message

    def on_mount(self) -> None:
        # A fast model sends pieces more often than they are worth drawing.
        self._ticker = self.set_interval(_REDRAW_SECONDS, self._draw_streaming, pause=True)

    @property
    def lesson(self) -> Entry | None:
        return self._rules.current

    @property
    def _model(self) -> str:
        return self.shell.overview.settings.chat_model

    def reload(self) -> None:
        self._log.border_title = line(f"Chat with {self._model}" if self._model else "Chat")
        turns = list(self._turns)

        def loaded(found: tuple[list[ChatTurn], list[Entry]]) -> None:
            for at, (before, turn) in enumerate(zip(turns, found[0], strict=True)):
                if turn is not before and self._turns[at : at + 1] == [before]:
                    self._draw(at, turn)
            self._rules.show(found[1], cursor=None if self._rules.has_focus else 0)
            if self._rules.has_focus and not found[1]:
                self._log.focus()
            self.set_class(bool(found[1]), "-has-rules")
            last = self._turns[-1].injection.text if self._turns else ""
            self._injected.show(plain(last) if last else "Nothing.")
            self.refresh_bindings()

        self.jobs.run(lambda job: chat.as_things_stand(self.morrow, turns), loaded, group="load")

    def on_text_field_submitted(self) -> None:
        if self.jobs.running("reply"):
            self.shell.tell("The model is still answering. Esc stops it.")
        elif self._message.text.strip():
            self._with_model(self._send)

    def action_compare(self) -> None:
        if prompt := self._message.text.strip() or (self._turns[-1].prompt if self._turns else ""):
            self._with_model(lambda model: self.app.push_screen(Compare(prompt, model)))
        else:
            self.shell.tell("Type a prompt first.")

    def action_choose_model(self, then: Callable[[str], object] = lambda model: None) -> None:
        def chosen(spec: str | None) -> None:
            def saved(_: None) -> None:
                self.shell.check_store()
                then(str(spec))

            if spec:
                self.jobs.run(lambda job: chat.choose_model(self.morrow, spec), saved)

        self.app.push_screen(model_picker(self.morrow, "Chat with which model?", self._model), chosen)

    def action_clear(self) -> None:
        self.jobs.stop("reply")
        self._log.remove_children(self._shown)
        self._turns, self._shown, self._streaming, self._start.display = [], [], None, True
        self._message.focus()
        self.reload()

    def action_escape(self) -> None:
        if self.jobs.running("reply"):
            self.jobs.stop("reply")
        else:
            (self._rules if self._rules.items else self._log).focus()

    def action_type(self) -> None:
        self._message.focus()

    def _with_model(self, then: Callable[[str], object]) -> None:
        if self._model:
            then(self._model)
        else:
            self.action_choose_model(then)

    def _send(self, model: str) -> None:
        prompt, turns, workspace = self._message.text.strip(), self._turns, self.workspace
        earlier = list(turns)

        def heard(turn: ChatTurn) -> None:
            if turns is self._turns:
                self._streaming = turn

        def work(job: Job) -> ChatTurn:
            job.progress(f"Asking {model}", 0, 0)
            return chat.answer(
                self.morrow, prompt, earlier, workspace=workspace, on_change=heard, cancel=job.cancel
            )

        def done(turn: ChatTurn) -> None:
            self._ticker.pause()
            self._streaming = None
            if turns is self._turns:
                self._draw(len(earlier), turn)
                if not turn.reply and not self._message.text:
                    self._message.fill(prompt)
                self.reload()

        self._message.fill("")
        self._start.display = False
        turns.append(ChatTurn(prompt))
        self._shown.append(Static(classes="turn"))
        self._log.mount(self._shown[-1])
        self._log.anchor()
        self._draw(len(earlier), turns[-1])
        self._ticker.resume()
        self.jobs.run(work, done, group="reply")

    def _draw_streaming(self) -> None:
        if (turn := self._streaming) and self._turns and turn is not self._turns[-1]:
            rules_are_new = not self._turns[-1].selected
            self._draw(len(self._turns) - 1, turn)
            if rules_are_new:
                self.reload()

    def _draw(self, at: int, turn: ChatTurn) -> None:
        self._turns[at] = turn
        self._shown[at].update(lines(prompt_text(turn), rules_line(turn), reply_text(turn)))


def _status(rule: Entry) -> Content:
    return plain("● live", GOOD) if rule.status == "live" else plain("‖ paused", MUTED)
