"""Home: one line to type in, and the keys that act on the chosen row and the chosen lesson."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widget import Widget

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.text import one_line
from morrow_tui.conversation.feed import Tried, is_plainly_a_call, typed_row
from morrow_tui.domain import STEP_EVENTS, ActivityRow, Entry
from morrow_tui.tui.acts import lesson_verbs
from morrow_tui.tui.desk import Desk
from morrow_tui.tui.dialogs import Choice, Picker
from morrow_tui.tui.home.details import DetailPanes
from morrow_tui.tui.home.lessons import LessonList
from morrow_tui.tui.home.live import LiveList, row_text
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import CAUSE, POLL_SECONDS, Pane
from morrow_tui.tui.text import ACCENT, figure, joined
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.table import Table

Mode = Literal["either", "correct", "try", "search"]
_LINE: dict[Mode, tuple[str, str]] = {
    "either": (
        "Correct your assistant, or try a prompt or a command",
        "As in “never force push to main”, or “git push -f”",
    ),
    "correct": ("Correct your assistant", "What should it do differently, and when?"),
    "try": ("Try a prompt or a command", "A prompt, a command, a path, `edit PATH: TEXT` or `reply: TEXT`"),
    "search": ("Search", "Words. For lessons also: paused, weak, never fired, overlaps, always on"),
}


class HomePane(Pane):
    HELP = (
        "Type a correction and press enter, or type a prompt or a command and watch the lessons answer. Nothing is "
        "run. Live lists what your assistants are doing. For the chosen row, each lesson shows its score, and fires "
        "above .50, or says whether it stops the call. The panes below explain the chosen lesson."
    )

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self._line = desk, TextField(id="line")
        self._live, self._lessons, self._details = (
            LiveList(),
            LessonList(desk, self._lessons_loaded),
            DetailPanes(),
        )
        self._mode: Mode = "either"
        self._about: ActivityRow | None = None
        """The row that the correction being typed is about."""
        self._deletions = 0
        """How many the log had seen when that row was chosen."""
        self._list: LiveList | LessonList = self._live
        """The one that had the focus last."""
        self._returning_to: Widget = self._line
        self._place = ""
        self._followed: object = None
        """The row for which a lesson was last put under the cursor."""

    def compose(self) -> ComposeResult:
        yield self._line.add_class("box")
        yield Horizontal(self._live, self._lessons, id="lists")
        yield self._details

    def on_mount(self) -> None:
        self._set_mode("either", "")
        self.set_interval(POLL_SECONDS, lambda: self._live.poll() if self.display else None)

    def take_focus(self) -> None:
        self.screen.set_focus(self._returning_to)

    def reload(self) -> None:
        if self._place != self.workspace and self._live.typed:
            self._live.try_out(typed_row(self._live.typed.prompt, self.workspace))
        self._place = self.workspace
        self._lessons.reload()

    def verbs(self) -> Iterator[Verb]:
        live, focused, focus = self._live, self.screen.focused, self.screen.set_focus
        row = live.current if live.current and live.current.prompt else None
        lesson = self._lessons.current if isinstance(self._lessons.current, Entry) else None
        if focused is self._line:
            yield from self._line_verbs()
        else:
            yield Key.LEFT.does(partial(focus, live))
            yield Key.RIGHT.does(partial(focus, self._lessons))
        if self._details.has_focus_within:
            yield Key.BACK.does(partial(focus, self._list), "")
        yield from self._details.verbs()
        yield from self._lessons.draft_verbs()
        yield Key.CORRECT.does(partial(self.correct, row if focused is live else None))
        if lesson:
            yield from lesson_verbs(self.shell, lesson)
        if row:
            yield from self._mending_verbs(row, lesson)
        if self.shell.undos:
            yield Key.UNDO.does(self.shell.undo)
        yield Key.TRY.does(self._try)
        yield Key.SEARCH.does(self._search)
        if row and focused is live:
            yield Key.OPEN.does(partial(self._try, row), "")
        elif lesson and focused is not self._line:
            yield Key.OPEN.does(partial(self.shell.open_sheet, lesson.id))
        if live.typed or live.search or self._lessons.search:
            yield Key.BACK.does(self._clear, "clear")
        yield from live.verbs()

    def correct(self, about: ActivityRow | None) -> None:
        self._type("correct", self._line.text if self._mode == "correct" else "")
        self._about, self._deletions, self._live.is_held = about, self._live.stamp[1], about is not None
        self._line.border_subtitle = joined("about ", row_text(about).stylize(ACCENT)) if about else None

    def on_descendant_focus(self) -> None:
        focused = self.screen.focused
        if focused is None or not self.has_focus_within:
            return
        self._returning_to = focused
        self._live.is_held = focused is not self._live and (focused is not self._line or bool(self._about))
        if isinstance(focused, LiveList | LessonList):
            self._list = focused
        if focused is not self._line and (self._mode == "search" or not self._line.text):
            self._reset_line()
        self._details.draw_titles()

    def on_text_area_changed(self) -> None:
        text, typed = self._line.text, self._live.typed
        if self._mode == "search":
            self._list.find(text.strip())
        elif self._mode != "correct" and text != (typed.prompt if typed else ""):
            place, before = (typed.workspace, typed.context) if typed else (self.workspace, "")
            self._live.try_out(typed_row(text, place, before) if text.strip() else None)
        self.refresh_bindings()

    def on_table_highlighted(self, event: Table.Highlighted) -> None:
        if event.table is self._live:
            self._follow()
            self._score()
        elif event.table is self._lessons:
            self._explain()

    def _line_verbs(self) -> Iterator[Verb]:
        text, mode, focus = self._line.text, self._mode, self.screen.set_focus
        if mode == "search":
            yield Key.OPEN.does(partial(focus, self._list), "to the list")
            yield Key.BACK.does(self._clear, "clear")
            return
        if mode == "correct" or (mode == "either" and not is_plainly_a_call(text)):
            yield Key.OPEN.does(self._teach, "teach it")
        elif self._live.typed:
            yield Key.OPEN.does(partial(self._keep, self._live.typed), "see why")
            yield Key.TEACH.does(self._teach)
        if mode == "correct":
            yield Key.BACK.does(self._give_up, "cancel")
            return
        leave = partial(focus, self._live if self._live.items else self._lessons)
        yield Key.BACK.does(leave, "to the lists")
        if self._line.cursor_at_last_line:
            yield Key.DOWN.does(leave)

    def _mending_verbs(self, row: ActivityRow, lesson: Entry | None) -> Iterator[Verb]:
        """On Live, the chosen lesson is one that acted, so `+` asks which other one should have."""
        tried = self._lessons.tried if self._lessons.tried and self._lessons.tried.row == row else None
        is_call = bool(row.event or (tried and tried.call))

        def can_act(other: Entry) -> bool:
            return other.status == "live" and (is_call or not other.always)

        def able() -> Iterator[Entry]:
            return (item for item in self._lessons.items if isinstance(item, Entry) and can_act(item))

        if self.screen.focused is self._live and any(able()):
            yield Key.SHOULD.does(lambda: self._choose_who_should(row, {each.id: each for each in able()}))
        if lesson and can_act(lesson):
            yield Key.SHOULD.does(partial(self._desk.mend, row, lesson, should_act=True))
            acts = lesson.id in tried.findings if tried else row.event not in STEP_EVENTS
            if acts or not is_call or (lesson.id in row.selected and row.event == "breached"):
                yield Key.SHOULD_NOT.does(partial(self._desk.mend, row, lesson, should_act=False))

    def _set_mode(self, mode: Mode, text: str) -> None:
        self._mode, self._about, self._line.border_subtitle = mode, None, None
        self._line.border_title, self._line.placeholder = _LINE[mode]
        self._line.fill(text)

    def _type(self, mode: Mode, text: str) -> None:
        self._set_mode(mode, text)
        self.screen.set_focus(self._line)

    def _reset_line(self) -> None:
        if self._mode != "either":
            self._set_mode("either", self._live.typed.prompt if self._live.typed else "")

    def _try(self, row: ActivityRow | None = None) -> None:
        if row and row.id:
            self._live.try_out(self.morrow.feed.retyped(row))
        self._type("try", self._live.typed.prompt if self._live.typed else "")

    def _keep(self, typed: ActivityRow) -> None:
        self.shell.change(lambda job: self.morrow.feed.keep(typed, source=CAUSE))
        self.screen.set_focus(self._lessons)

    def _teach(self) -> None:
        def taught() -> None:
            self._returning_to = self._list if self._mode == "correct" else self._line
            self._live.try_out(None)
            self._set_mode("either", "")

        # A row that has been erased meanwhile must reach no writer.
        about = self._about if self._deletions == self._live.stamp[1] else None
        self._desk.teach(self._line.text, about, taught)

    def _give_up(self) -> None:
        self._reset_line()
        self.screen.set_focus(self._list)

    def _search(self) -> None:
        self._list = self._live if self.screen.focused is self._live else self._lessons
        self._type("search", self._list.search)

    def _clear(self) -> None:
        """First the searches, and then the line that is being tried."""
        if self._mode == "search":
            self._give_up()
        elif not (self._live.search or self._lessons.search):
            self._live.try_out(None)
            self._set_mode("either", "")
        self._live.find("")
        self._lessons.find("")

    def _choose_who_should(self, row: ActivityRow, lessons: dict[str, Entry]) -> None:
        scores = self._lessons.tried.scores if self._lessons.tried else {}
        picker = Picker(
            "Which lesson should have acted on this?",
            [
                Choice(i, e.rule, figure(scores[i]) if e.has_head and i in scores else "")
                for i, e in lessons.items()
            ],
            lambda name: self._desk.mend(row, lessons[name], should_act=True),
            intro=one_line(row.prompt, 140),
        )
        self.app.push_screen(picker.quoting(lessons.values()))

    def _lessons_loaded(self) -> None:
        self._live.lessons = self._lessons.lessons
        self._live.reload()
        self._score()

    def _follow(self) -> None:
        """The lesson that acted on a logged row is chosen at once, so that pausing it is one key."""
        row = self._live.current
        if row and row.id and row.id != self._followed:
            self._lessons.move_to(self._live.last_actor(), quietly=True)
        self._followed = row and row.id

    def _score(self) -> None:
        row = self._live.current

        def work(job: Job) -> Tried | None:
            try:
                return self.morrow.feed.try_row(row) if row else None
            except MorrowError as error:
                return Tried(row, problem=str(error)) if row else None

        def scored(tried: Tried | None) -> None:
            is_new = tried and not (self._live.tried and self._live.tried.row == tried.row)
            self._live.tried = tried
            self._live.refresh()
            self._lessons.rank(tried)
            if tried and is_new and not tried.row.id:
                self._lessons.choose_first()
            elif is_new and row == self._live.current and not self._live.is_held:
                self._lessons.move_to(
                    self._live.last_actor()
                )  # It may be of another project, and new to the list.
            self._explain()

        self.jobs.run(work, scored, group="score")

    def _explain(self) -> None:
        self._details.show(self._lessons.current, self._lessons.tried, self._lessons.overlapping)
