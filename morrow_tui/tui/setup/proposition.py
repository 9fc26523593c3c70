"""A change that is shown in full, and then made with one key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from morrow_tui.domain import Entry
from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.shell import Shell
from morrow_tui.tui.text import MUTED, hanging, lines, paragraphs, plain
from morrow_tui.tui.widgets.hints import Hint
from morrow_tui.tui.widgets.panel import Panel


@dataclass(frozen=True)
class Proposition:
    title: str
    intro: str
    items: Sequence[tuple[Content, Content]] = ()
    """Each a mark, and the text that wraps to the right of it."""
    verb: str = "Accept"
    accept: Callable[[Job], str] | None = None
    """Makes the change, and returns what to tell the user. None if there is only something to read."""
    decline: Callable[[], object] | None = None
    quotes: Sequence[Entry] = ()


def bullets(texts: Sequence[Content]) -> list[tuple[Content, Content]]:
    return [(plain("· ", MUTED), text) for text in texts]


def propose(shell: Shell, load: Callable[[], Proposition]) -> None:
    """`load` runs in a job."""
    depth = len(shell.screen_stack)

    def work(job: Job) -> Proposition:
        job.progress("Looking", 0, 0)
        return load()

    def loaded(proposition: Proposition) -> None:
        if len(shell.screen_stack) == depth:
            shell.push_screen(PropositionDialog(proposition))

    shell.jobs.run(work, loaded, group="propose")


class PropositionDialog(Dialog[None]):
    """Enter is no answer, so that a stray one changes nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "accept", "Yes"), Binding("n", "decline", "No")]

    def __init__(self, proposition: Proposition) -> None:
        hints = [Hint("y", proposition.verb, "accept")] if proposition.accept else []
        hints += [Hint("n", "No, and do not ask again", "decline")] if proposition.decline else []
        super().__init__(proposition.title, hints)
        self._proposition = proposition
        self.quoting(proposition.quotes)

    def body(self) -> ComposeResult:
        intro, items = self._proposition.intro, self._proposition.items
        panel = Panel(classes="fitted")
        panel.show(lambda width: paragraphs(intro, lines(*(hanging(*item, width) for item in items))))
        yield panel

    def action_accept(self) -> None:
        if self.is_active and (accept := self._proposition.accept):
            self._finish(accept)

    def action_decline(self) -> None:
        def work(job: Job) -> str:
            if decline := self._proposition.decline:
                decline()
            return ""

        if self.is_active:
            self._finish(work)

    def _finish(self, work: Callable[[Job], str]) -> None:
        shell = self.shell

        def done(said: str) -> None:
            shell.check_store()
            shell.check_notices()
            if said:
                shell.tell(said)

        self.answer(None)
        shell.jobs.run(work, done, group="accept", queue=True)
