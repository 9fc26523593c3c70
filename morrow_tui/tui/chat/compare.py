"""One prompt answered three ways, side by side."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from morrow_tui.common.errors import MorrowError
from morrow_tui.conversation import chat
from morrow_tui.conversation.chat import ChatTurn
from morrow_tui.conversation.scoreboard import SIMILAR
from morrow_tui.tui.chat.turns import reply_text, rules_line
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.text import ACCENT, line, paragraphs
from morrow_tui.tui.widgets.panel import Panel

_WAYS = {
    "No memory": "the prompt alone",
    "Retrieval": f"cosine>{SIMILAR}, top {chat.RETRIEVED}",
    "Adaptive": "each lesson's head",
}


class Compare(Dialog[None]):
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
        self._panels[at].show(paragraphs(rules_line(turn), reply_text(turn)))

    def _failed(self, error: MorrowError) -> None:
        for at in range(len(self._panels)):
            self._draw(at, ChatTurn(self._prompt, problem=str(error)))
