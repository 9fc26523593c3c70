"""Talking to a model with the rules shown under each message, and one prompt answered three ways."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from morrow_tui.activity import clipped
from morrow_tui.common.errors import MorrowError
from morrow_tui.common.text import counted
from morrow_tui.conversation import chat
from morrow_tui.conversation.chat import ChatTurn
from morrow_tui.conversation.feed import SIMILAR
from morrow_tui.domain import Entry
from morrow_tui.guards.describing import enforcement
from morrow_tui.tui.acts import lesson_verbs
from morrow_tui.tui.desk import Desk
from morrow_tui.tui.dialogs import Dialog
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.pickers import ModelPicker
from morrow_tui.tui.shell import Pane
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, joined, line, lines, listed, paragraphs, plain
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table
from morrow_tui.tui.wording import ENFORCEMENT

_WAYS = {
    "No memory": "the prompt alone",
    "Retrieval": f"cosine>{SIMILAR}, top {chat.RETRIEVED}",
    "Adaptive": "each lesson's head",
}
_START = (
    "Ask anything. The rules that go with each message are shown under it.\n\n"
    "To correct a reply, start a message with “morrow:”, as you would in your assistant.\n\n"
    "ctrl+s answers one prompt three ways: with no memory, with similarity search, and with your lessons."
)
_CORRECTING = "morrow:"
_REDRAW_SECONDS = 0.05


class ChatPane(Pane):
    HELP = (
        "Only the newest message carries rules, so a lesson that is paused or erased is gone from the next one. "
        "A reply that breaks a lesson's reply check is sent back once. "
        "The conversation is not saved, though its prompts go to the log. Side by side answers the "
        "prompt that is typed, or else the last one, without the rest of the conversation."
    )
    FIRST_FOCUS = "TextField"

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk

    def compose(self) -> ComposeResult:
        self._turns: list[ChatTurn] = []
        self._shown: list[Static] = []
        self._streaming: ChatTurn | None = None
        self._start = Static(plain(_START, MUTED))
        self._log = VerticalScroll(self._start, id="log", classes="box")
        self._message = TextField(placeholder="Type a message")
        self._message.add_class("box").border_title = "Message"
        self._rules: Table[Entry] = Table(
            Column("", _mark, width=1),
            Column("", lambda rule: rule.rule),
            key=lambda rule: rule.tag,
            empty="Those sent so far appear here, to pause or erase.",
            classes="box",
        )
        self._rules.border_title = "Rules in this chat"
        self._injected = Panel("Sent with the last message", id="injected")
        yield Container(self._log, Vertical(self._rules, self._injected, id="side"), classes="split")
        yield self._message

    def on_mount(self) -> None:
        # A fast model sends pieces more often than they are worth drawing.
        self._ticker = self.set_interval(_REDRAW_SECONDS, self._draw_streaming, pause=True)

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

        self.jobs.run(lambda job: chat.as_things_stand(self.morrow, turns), loaded, group="load")

    def on_text_area_changed(self) -> None:
        self.refresh_bindings()

    def verbs(self) -> Iterator[Verb]:
        typed = self._message.text.strip()
        if self.jobs.running("reply"):
            yield Key.STOP.does(partial(self.jobs.stop, "reply"))
        if self.screen.focused is not self._message:
            yield Key.CORRECT.does(self._begin_correction)
        elif typed.lower().startswith(_CORRECTING):
            yield Key.OPEN.does(partial(self._teach, typed[len(_CORRECTING) :]), "teach it")
        elif typed and not self.jobs.running("reply"):
            yield Key.OPEN.does(partial(self._with_model, self._send), "send")
        if self._rules.current:
            yield from lesson_verbs(self.shell, self._rules.current)
            if self.screen.focused is self._message:
                yield Key.BACK.does(partial(self.screen.set_focus, self._rules), "to the rules")
        yield Key.TRY.does(partial(self.screen.set_focus, self._message), "type")
        if prompt := typed or (self._turns[-1].prompt if self._turns else ""):
            yield Key.COMPARE.does(
                partial(self._with_model, lambda model: self.app.push_screen(Compare(prompt, model)))
            )
        yield Key.RECIPIENT.does(self._choose_model)
        yield Key.NEW.does(self._clear)

    def _begin_correction(self) -> None:
        self._message.fill(f"{_CORRECTING} ")
        self.screen.set_focus(self._message)

    def _teach(self, correction: str) -> None:
        """The last prompt and its reply go along to the writer."""
        said = [
            (who, text) for t in self._turns[-1:] for who, text in (("user", t.prompt), ("reply", t.reply))
        ]
        occasion = [f"{who}: {clipped(text)}" for who, text in said if text]
        self._desk.teach(correction, occasion, lambda: self._message.fill(""))

    def _choose_model(self, then: Callable[[str], object] = lambda model: None) -> None:
        def chosen(spec: str) -> None:
            self.shell.change(lambda job: chat.choose_model(self.morrow, spec), then=partial(then, spec))

        self.app.push_screen(ModelPicker("Chat with which model?", self.morrow, chosen, self._model))

    def _clear(self) -> None:
        self.jobs.stop("reply")
        self._log.remove_children(self._shown)
        self._turns, self._shown, self._streaming, self._start.display = [], [], None, True
        self._message.focus()
        self.reload()

    def _with_model(self, then: Callable[[str], object]) -> None:
        if self._model:
            then(self._model)
        else:
            self._choose_model(then)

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
        self._shown[at].update(lines(_prompt_text(turn), _rules_line(turn), _reply_text(turn)))


class Compare(Dialog):
    def __init__(self, prompt: str, model: str) -> None:
        super().__init__(f"Side by side · {model}", large=True)
        self._prompt = prompt
        self._panels = [Panel(name) for name in _WAYS]

    def body(self) -> ComposeResult:
        yield Static(line(f"› {self._prompt}", f"bold {ACCENT}", limit=220), classes="intro")
        for panel, how in zip(self._panels, _WAYS.values(), strict=True):
            panel.border_subtitle = line(how)
            panel.show("…")
        yield Horizontal(*self._panels)

    def on_mount(self) -> None:
        workspace = self.workspace

        def work(job: Job) -> None:
            job.progress("Answering three ways", 0, 0)
            chat.compare(
                self.morrow,
                self._prompt,
                workspace=workspace,
                on_change=lambda at, turn: job.send(self._draw, at, turn),
                cancel=job.cancel,
            )

        self.jobs.run(work, failed=self._failed)

    def _draw(self, at: int, turn: ChatTurn) -> None:
        self.quoting(rule for rule, _ in turn.sent)
        self._panels[at].show(paragraphs(_rules_line(turn), _reply_text(turn)))

    def _failed(self, error: MorrowError) -> None:
        for at in range(len(self._panels)):
            self._draw(at, ChatTurn(self._prompt, problem=str(error)))


def _rules_line(turn: ChatTurn) -> Content:
    if not turn.selected:
        return Content()
    likeliest = [rule for rule, _ in sorted(turn.sent, key=lambda pair: -pair[1])]
    names = line(listed(likeliest, most=3), GOOD) if likeliest else ""
    facts = plain(counted(len(turn.injection.facts), "fact"), GOOD) if turn.injection.facts else ""
    left_out = plain(f"{len(turn.injection.left_out)} did not fit", WARN) if turn.injection.left_out else ""
    erased = plain(counted(turn.erased, "erased rule"), MUTED) if turn.erased else ""
    sent = joined(names, erased, facts, left_out, by=" · ")
    return joined(plain("● ", GOOD), sent) if sent else plain("○ no rules", MUTED)


def _reply_text(turn: ChatTurn) -> Content:
    problem = plain(f"✗ {turn.problem}", BAD) if turn.problem else ""
    retried = (
        f"↻ The first reply broke {listed(turn.retried_for)}, and was sent back." if turn.retried_for else ""
    )
    breached = f"▲ This reply breaks {listed(turn.breaches)}." if turn.breaches else ""
    reply = lines(plain(turn.reply.strip()), problem) or plain("…", MUTED)
    return lines(line(retried, MUTED), reply, line(breached, WARN))


def _prompt_text(turn: ChatTurn) -> Content:
    return joined(plain("› ", f"bold {ACCENT}"), plain(turn.prompt, "bold"))


def _mark(rule: Entry) -> Content:
    return ENFORCEMENT[enforcement(rule)] if rule.status == "live" else plain("‖", WARN)
