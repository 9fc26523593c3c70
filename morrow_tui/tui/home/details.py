"""The tabs under the lists, which explain the chosen lesson, and the keys that mend what they show.

A wide screen has two of them open, side by side.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from morrow_tui.common.errors import MorrowError
from morrow_tui.conversation.feed import Tried, recipients
from morrow_tui.domain import Entry, Example, Guard, GuardExample
from morrow_tui.guards.mending import without_guards
from morrow_tui.lessons.catalog import RevisionStep
from morrow_tui.lessons.sheets import AnyExample
from morrow_tui.morrow import Morrow
from morrow_tui.tui.acts import revise
from morrow_tui.tui.dialogs import Choice, Field, Form, Picker, Reader
from morrow_tui.tui.home import tabs, weights, why
from morrow_tui.tui.home.lessons import Listed
from morrow_tui.tui.home.tabs import Viewed
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb, numbered
from morrow_tui.tui.shell import CAUSE, Done, InShell
from morrow_tui.tui.text import named, tab_strip
from morrow_tui.tui.widgets.panel import Drawing
from morrow_tui.tui.widgets.table import Rows, TextRow
from morrow_tui.tui.wording import note, programs, revised

_TABS: dict[str, Callable[[Morrow, Viewed], list[TextRow]]] = {
    "Why": why.why_rows,
    "Sent": why.sent_rows,
    "Weights": weights.weight_rows,
    "Examples": tabs.examples_tab,
    "Guard": tabs.guard_tab,
    "History": tabs.history_tab,
}
_AT_THE_LEFT = ("Why", "Sent")


class DetailPanes(InShell, Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self._panes = Rows(id="first"), Rows(id="second")
        self._picked = ["Why", ""]
        """Until the user picks the second tab, it is the one that suits the row."""
        self._recipient = ""
        self._wanted = self._shown = Viewed(None, None)
        self._asked: object = None
        self._drawn: list[object] = [None, None]
        self._titles: object = None

    def compose(self) -> ComposeResult:
        yield from self._panes

    def on_resize(self) -> None:
        self._load()

    def show(self, chosen: Listed | None, tried: Tried | None, overlapping: Sequence[Entry]) -> None:
        self._wanted = Viewed(chosen, tried, overlapping)
        self._load()

    def verbs(self) -> Iterator[Verb]:
        lesson, in_view = self._shown.lesson, self._in_view().values()
        if lesson and lesson == self._wanted.lesson:
            focused = self.screen.focused
            if isinstance(focused, Rows):
                yield from self._item_verbs(lesson, focused.item)
            label = None if isinstance(focused, Rows) else ""
            if lesson.guards and ("Guard" in in_view or not lesson.has_head):
                yield Key.VIEW.does(partial(self._read, "Guards", lesson, programs(lesson.guards)), label)
            elif lesson.has_head:
                yield Key.VIEW.does(partial(weights.show_all, self.shell, lesson), label)
        for digit, name in enumerate(_TABS, 1):
            yield numbered(digit, f"Show {name}", partial(self._pick, name))
        yield Key.RECIPIENT.does(self._choose_recipient, "connection" if "Sent" in in_view else "")

    def draw_titles(self) -> None:
        is_wide, in_view = self.screen.has_class("-wide"), [*self._in_view().values()]
        has_digits = not self.shell.is_typed("1")
        if self._titles == (wanted := (is_wide, in_view, has_digits)):
            return
        self._titles = wanted
        for side, pane in enumerate(self._panes):
            names = [
                (digit if has_digits else None, name)
                for digit, name in enumerate(_TABS, 1)
                if not is_wide or (name not in _AT_THE_LEFT) == side
            ]
            pane.border_title = tab_strip(names, in_view)

    def _in_view(self) -> dict[int, str]:
        """The name of the open tab, for each side that can be seen."""
        lesson, tried = self._wanted.lesson, self._wanted.tried
        suits = "Weights" if lesson and lesson.has_head and not (tried and tried.call) else "Guard"
        both = {0: self._picked[0], 1: self._picked[1] or suits}
        side = int(self.has_class("-second"))
        return both if self.screen.has_class("-wide") else {side: both[side]}

    def _pick(self, name: str) -> None:
        """The focus goes there at the second press, so that one can leave a tab open and move through the lists."""
        side = int(name not in _AT_THE_LEFT)
        takes_focus = name in self._in_view().values() or self.has_focus_within
        self._picked[side] = name
        self.set_class(bool(side), "-second")
        if takes_focus:
            self.screen.set_focus(self._panes[side])
        self._load()

    def _load(self) -> None:
        shell, in_view = self.shell, self._in_view()
        known = recipients(shell.overview.settings, shell.connected)
        recipient = next((to for to in known if to.name == self._recipient), known[0])
        topic = replace(self._wanted, recipient=recipient, roomy=self.screen.has_class("-tall"))
        self.draw_titles()
        if self._asked == (asked := (topic, in_view, shell.overview)):
            return
        self._asked = asked

        def rows_of(name: str) -> list[TextRow]:
            try:
                return _TABS[name](self.morrow, topic)
            except MorrowError as error:
                return [note("fail", str(error))]

        def work(job: Job) -> dict[int, list[TextRow]]:
            job.give_way()  # They are costly to draw, and unreadable while they change with every key.
            return {side: rows_of(name) for side, name in in_view.items()} if self._asked is asked else {}

        def done(found: dict[int, list[TextRow]]) -> None:
            for side, rows in found.items():
                about = (in_view[side], topic.lesson and topic.lesson.tag, topic.tried and topic.tried.row)
                self._panes[side].show(rows, cursor=None if self._drawn[side] == about else 0)
                self._drawn[side], self._shown = about, topic

        self.jobs.run(work, done, group="load")

    def _item_verbs(self, lesson: Entry, item: object) -> Iterator[Verb]:
        if isinstance(item, Example | GuardExample):
            yield Key.FLIP.does(partial(self._mend, lesson, item, replace(item, positive=not item.positive)))
            yield Key.DROP.does(partial(self._mend, lesson, item, None))
        elif isinstance(item, str):
            yield Key.SHOULD.does(partial(self._mend_word, lesson, item, should_fire=True), "mend the word")
            yield Key.SHOULD_NOT.does(
                partial(self._mend_word, lesson, item, should_fire=False), "mend the word"
            )
        elif isinstance(item, Guard):
            yield Key.DROP.does(partial(self._drop_guard, lesson, item))
        elif isinstance(item, RevisionStep):
            yield Key.OPEN.does(partial(self._open_revision, lesson, item), "what changed")

    def _read(self, title: str, lesson: Entry, text: Content | Drawing, *answers: Verb) -> None:
        self.app.push_screen(Reader(f"{title} · {named(lesson)}", text, *answers).quoting([lesson]))

    def _mend(self, lesson: Entry, old: AnyExample, new: AnyExample | None) -> None:
        said = (
            f"{named(lesson)} {'has that example on the other side' if new else 'does without that example'}"
        )
        revise(self.shell, lesson, lambda: self.morrow.sheets.mend(lesson.id, old, new, cause=CAUSE), said)

    def _mend_word(self, lesson: Entry, word: str, *, should_fire: bool) -> None:
        """A word has its weight from the examples, so it is mended by one more."""
        does = "fire" if should_fire else "stay quiet"

        def save(prompt: str) -> Done:
            with self.shell.undoable([lesson.id]):
                outcome = self.morrow.approver.give_feedback(
                    lesson.id, prompt, should_fire=should_fire, cause=CAUSE
                )
            return revised(outcome, f"{named(lesson)} has learnt to {does} on that")

        field = Field(f"A prompt with this word, or the word alone, on which it should {does}", word)
        self.app.push_screen(Form(f"Mend “{word}”", [field], save, verb="refit").quoting([lesson]))

    def _drop_guard(self, lesson: Entry, guard: Guard) -> None:
        change = partial(
            self.morrow.guard_editor.revise,
            [lesson.id],
            lambda old: without_guards(old, [guard]),
            "edit",
            cause=CAUSE,
        )
        revise(self.shell, lesson, lambda: change()[0], f"{named(lesson)} does without that guard")

    def _open_revision(self, lesson: Entry, step: RevisionStep) -> None:
        number = step.revision.number
        change = partial(self.morrow.approver.roll_back, lesson.id, number, cause=CAUSE)
        back = partial(revise, self.shell, lesson, change, f"The lesson is as it was in revision {number}")
        answers = [Key.YES.does(back, "roll back to it")] * (number != lesson.revision)
        self._read(f"Revision {number}", lesson, partial(tabs.diff, step), *answers)

    def _choose_recipient(self) -> None:
        def chosen(name: str) -> None:
            self._recipient = name
            if "Sent" not in self._in_view().values():
                self._pick("Sent")
            self._load()

        choices = [
            Choice(to.name, to.title, f"{to.connection.profile}, up to {to.connection.budget:,} characters")
            for to in recipients(self.shell.overview.settings, self.shell.connected)
        ]
        self.app.push_screen(Picker("Who gets the prompt?", choices, chosen, current=self._recipient))
