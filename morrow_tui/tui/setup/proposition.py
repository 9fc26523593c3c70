"""A change that is shown in full, and then made with one key."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from textual.content import Content

from morrow_tui.domain import Entry
from morrow_tui.tui.desk import follow_with_heads
from morrow_tui.tui.dialogs import Reader
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, numbered
from morrow_tui.tui.shell import Shell
from morrow_tui.tui.text import MUTED, hanging, lines, paragraphs, plain

Work = Callable[[Job], object]
"""Makes a change, and returns what to tell the user, or the `Proposition` that comes next."""


@dataclass(frozen=True)
class Proposition:
    title: str
    intro: str
    items: Sequence[tuple[Content, Content]] = ()
    """Each a mark, and the text that wraps to the right of it."""
    verb: str = "accept"
    accept: Work | None = None
    """None if there is only something to read."""
    decline: Callable[[], object] | None = None
    quotes: Sequence[Entry] = ()
    changes: Collection[str] | None = ()
    """The lessons that accepting changes, for undoing. None stands for any."""
    choices: Mapping[str, Work] = field(default_factory=dict)
    """Answers that are no yes or no."""


def bullets(texts: Sequence[Content]) -> list[tuple[Content, Content]]:
    return [(plain("· ", MUTED), text) for text in texts]


def propose(shell: Shell, load: Callable[[], Proposition]) -> None:
    """`load` runs in a job."""
    depth = len(shell.screen_stack)

    def work(job: Job) -> Proposition:
        job.progress("Looking", 0, 0)
        return load()

    shell.jobs.run(
        work, lambda found: show(shell, found) if len(shell.screen_stack) == depth else None, group="propose"
    )


def show(shell: Shell, proposition: Proposition) -> None:
    """Enter is no answer, so that a stray one changes nothing."""

    def answer(work: Work) -> None:
        is_waiting = shell.undisturbed()

        def go_on(following: Proposition) -> None:
            if is_waiting():
                show(shell, following)
            else:
                shell.tell(
                    "The writer has finished. Import again to see its drafts together, or review them at Home."
                )

        def with_heads(job: Job) -> object:
            result = work(job)
            if isinstance(result, Proposition):
                job.send(go_on, result)
            follow_with_heads(shell)
            return result

        shell.change(
            with_heads, proposition.changes, then=lambda: shell.noticed.publish(None), group="accept"
        )

    def text(width: int) -> Content:
        return paragraphs(proposition.intro, lines(*(hanging(*item, width) for item in proposition.items)))

    verbs = (
        [Key.YES.does(partial(answer, proposition.accept), proposition.verb)] if proposition.accept else []
    )
    for digit, (name, work) in enumerate(proposition.choices.items(), 1):
        verbs.append(numbered(digit, name, partial(answer, work), name))
    if decline := proposition.decline:
        verbs.append(Key.NO.does(partial(answer, lambda job: decline()), "no, for good"))
    shell.push_screen(Reader(proposition.title, text, *verbs).quoting(proposition.quotes))
