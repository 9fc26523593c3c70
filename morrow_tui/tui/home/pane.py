"""Home: one line to type in, and the keys that act on the chosen row and the chosen lesson."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Literal

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget

from morrow_tui.common.errors import MorrowError, NotFoundError
from morrow_tui.common.text import counted, one_line
from morrow_tui.conversation.feed import Tried, is_plainly_a_call, typed_row
from morrow_tui.domain import STEP_EVENTS, ActivityRow, Draft, Entry
from morrow_tui.lessons.catalog import LessonRecord, Overlap
from morrow_tui.tui.acts import draft_verbs, lesson_verbs
from morrow_tui.tui.desk import Desk
from morrow_tui.tui.dialogs import Choice, Picker, confirm
from morrow_tui.tui.home.details import DetailPanes
from morrow_tui.tui.home.lists import DraftGroup, LessonList, LiveList, actors, key_of, row_text
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import CAUSE, POLL_SECONDS, Pane
from morrow_tui.tui.text import ACCENT, MUTED, WARN, figure, joined, line, plain
from morrow_tui.tui.widgets.fields import TextField
from morrow_tui.tui.widgets.table import Table
from morrow_tui.tui.wording import ENFORCEMENT

Mode = Literal["either", "correct", "try", "search"]
_PAGE = 200
_LINE: dict[Mode, tuple[str, str]] = {
    "either": (
        "Correct your assistant, or try a prompt or a command",
        "As in “never force push to main”, or “git push -f”",
    ),
    "correct": ("Correct your assistant", "What should it do differently, and when?"),
    "try": ("Try a prompt or a command", "A prompt, a command, a path, `edit PATH: TEXT` or `reply: TEXT`"),
    "search": ("Search", "Words. For lessons also: paused, weak, never fired, overlaps, always on"),
}
_LEGEND = joined(*(joined(mark, plain(name, MUTED), by=" ") for name, mark in ENFORCEMENT.items()), by=" ")


class HomePane(Pane):
    HELP = (
        "Type a correction and press enter, or type a prompt or a command and watch the lessons answer. Nothing is "
        "run. Live lists what your assistants are doing. For the chosen row, each lesson shows its score, and fires "
        "above .50, or says whether it stops the call. The panes below explain the chosen lesson."
    )

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk, self._line = desk, TextField(id="line")
        self._live, self._lessons, self._details = LiveList(), LessonList(desk), DetailPanes()
        self._mode: Mode = "either"
        self._typed: ActivityRow | None = None
        """The line that is being tried, which stands at the top of Live."""
        self._about: ActivityRow | None = None
        """The row that the correction being typed is about."""
        self._searches: dict[Widget, str] = {self._live: "", self._lessons: ""}
        self._came_from: Widget = self._live
        self._returning_to: Widget = self._line
        self._rows: Sequence[ActivityRow] = ()
        self._limit, self._stamp = _PAGE, (-1, -1)
        self._tried: Tried | None = None
        self._followed: object = None
        """The row for which a lesson was last put under the cursor."""
        self._titles: dict[Widget, tuple[Content, Content]] = {}
        self._overlaps: tuple[object, Sequence[Overlap]] = (None, ())

    def compose(self) -> ComposeResult:
        yield self._line.add_class("box")
        yield Horizontal(self._live, self._lessons, id="lists")
        yield self._details

    def on_mount(self) -> None:
        self._set_mode("either")
        self._draw_titles()
        self.set_interval(POLL_SECONDS, self.poll)

    def take_focus(self) -> None:
        self.screen.set_focus(self._returning_to)

    def verbs(self) -> Iterator[Verb]:
        focused, row, chosen = self.screen.focused, self._live.current, self._lessons.current
        if focused is self._line:
            yield from self._line_verbs()
        elif focused in (self._live, self._lessons):
            yield Key.LEFT.does(partial(self.screen.set_focus, self._live))
            yield Key.RIGHT.does(partial(self.screen.set_focus, self._lessons))
        else:
            yield Key.BACK.does(partial(self.screen.set_focus, self._came_from), "")
            yield Key.LEFT.does(partial(self.screen.set_focus, self._live))
        yield from self._details.verbs()
        if not isinstance(chosen, Entry | None):
            yield from self._draft_verbs(chosen, on_it=focused is self._lessons)
        about = row if focused is self._live and row and row.prompt else None
        yield Key.CORRECT.does(partial(self.correct, about))
        if isinstance(chosen, Entry):
            yield from lesson_verbs(self.shell, chosen)
        if row and row.prompt:
            yield from self._mending_verbs(row, chosen if isinstance(chosen, Entry) else None)
        if self.shell.undos:
            yield Key.UNDO.does(self.shell.undo)
        yield Key.TRY.does(self._try)
        yield Key.SEARCH.does(self._search)
        if focused is self._live and row and row.prompt:
            yield Key.OPEN.does(partial(self._try, row), "")
        elif isinstance(chosen, Entry) and focused is not self._line:
            yield Key.OPEN.does(partial(self.shell.open_sheet, chosen.id))
        if self._typed or any(self._searches.values()):
            yield Key.BACK.does(self._clear, "clear")
        yield from self._log_verbs(row)

    def correct(self, about: ActivityRow | None) -> None:
        self._type("correct", self._line.text if self._mode == "correct" else "")
        self._about = about
        self._line.border_subtitle = joined("about ", row_text(about).stylize(ACCENT)) if about else None

    def reload(self) -> None:
        workspace, overlaps = self.workspace, self._overlaps[1]

        def work(job: Job) -> tuple[Sequence[LessonRecord], Sequence[Entry], Sequence[Draft]]:
            catalog = self.morrow.catalog
            return (
                catalog.records(overlaps),
                self.morrow.snapshot().in_sight(workspace),
                catalog.list_drafts(None),
            )

        self.jobs.run(work, lambda found: self._loaded(*found), group="lessons")

    def poll(self) -> None:
        """The log is no part of the store, so the shell's poll does not see it."""

        def seen(stamp: tuple[int, int]) -> None:
            if self._about and self._about.id and -1 != self._stamp[1] != stamp[1]:
                self._set_mode(self._mode)  # The row may have been erased, and must then reach no writer.
            if stamp != self._stamp:
                self._stamp = stamp
                self._load_rows()

        if self.display:
            self.jobs.run(lambda job: self.morrow.activity.stamp(), seen, group="poll", failed=lambda _: None)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if self.screen.focused is self._line:
            self._returning_to = self._line
        elif self.has_focus_within and self.screen.focused:
            self._returning_to = self.screen.focused
            if self._returning_to in (self._live, self._lessons):
                self._came_from = self._returning_to
            if self._mode == "search" or not self._line.text:
                self._reset_line()
        self._details.draw_titles()

    def on_text_area_changed(self) -> None:
        text = self._line.text
        if self._mode == "search":
            self._searches[self._came_from] = text.strip()
            self._search_changed()
        elif self._mode != "correct" and text != (self._typed.prompt if self._typed else ""):
            before = self._typed or typed_row("", self.workspace)
            self._typed = typed_row(text, before.workspace, before.context) if text.strip() else None
            self._show_rows(from_top=True)
        self.refresh_bindings()

    def on_table_highlighted(self, event: Table.Highlighted) -> None:
        if event.table is self._live:
            self._row_chosen()
        elif event.table is self._lessons:
            self._explain()

    def _line_verbs(self) -> Iterator[Verb]:
        text, mode = self._line.text, self._mode
        if mode == "search":
            yield Key.OPEN.does(partial(self.screen.set_focus, self._came_from), "to the list")
            yield Key.BACK.does(self._clear, "clear")
            return
        teach = partial(self._desk.teach, text, self._about, self._taught)
        if mode == "correct" or (mode == "either" and not is_plainly_a_call(text)):
            yield Key.OPEN.does(teach, "teach it")
        elif text.strip():
            yield Key.OPEN.does(self._keep_typed, "see why")
            yield Key.TEACH.does(teach)
        if mode == "correct":
            yield Key.BACK.does(self._give_up, "cancel")
        else:
            leave = partial(self.screen.set_focus, self._live if self._live.items else self._lessons)
            yield Key.BACK.does(leave, "to the lists")
            if self._line.cursor_at_last_line:
                yield Key.DOWN.does(leave)

    def _draft_verbs(self, chosen: Draft | DraftGroup, *, on_it: bool) -> Iterator[Verb]:
        desk, drafts = self._desk, [d for d in self._lessons.drafts if d.id not in self._desk.writing]
        if isinstance(chosen, Draft):
            if on_it:
                yield Key.OPEN.does(partial(self.shell.open_sheet, chosen.id), "review")
            yield from draft_verbs(self.shell, chosen)
        elif on_it:
            yield Key.OPEN.does(self._fold, "fold" if self._lessons.is_unfolded else "unfold")
        if unwritten := [draft.id for draft in drafts if not draft.written]:
            yield Key.WRITE.does(partial(desk.write_all, unwritten), f"write {len(unwritten)}")
        if written := [draft.id for draft in drafts if draft.written]:
            yield Key.APPROVE_ALL.does(partial(desk.approve_all, written))

    def _mending_verbs(self, row: ActivityRow, lesson: Entry | None) -> Iterator[Verb]:
        """On Live, the chosen lesson is one that acted, so `+` asks which other one should have."""
        tried = self._tried if self._tried and self._tried.row == row else None
        is_call = bool(row.event or (tried and tried.call))

        def can_act(other: object) -> bool:
            return isinstance(other, Entry) and other.status == "live" and (is_call or not other.always)

        if self.screen.focused is self._live and any(map(can_act, self._lessons.items)):
            others = (item for item in self._lessons.items if isinstance(item, Entry) and can_act(item))
            yield Key.SHOULD.does(partial(self._choose_who_should, row, others))
        elif lesson and can_act(lesson):
            yield Key.SHOULD.does(partial(self._desk.mend, row, lesson, should_act=True))
        if lesson and can_act(lesson):
            acts = lesson.id in tried.findings if tried else row.event not in STEP_EVENTS
            if acts or not is_call or (lesson.id in row.selected and row.event == "breached"):
                yield Key.SHOULD_NOT.does(partial(self._desk.mend, row, lesson, should_act=False))

    def _log_verbs(self, row: ActivityRow | None) -> Iterator[Verb]:
        if row and row.prompt and not row.event:
            yield Key.COPY_PROMPT.does(partial(self._copy, row))
        if row and row.id:
            yield Verb("Delete the chosen row from the log", partial(self._delete, row))
        yield Verb("Delete every row from the log", partial(self._delete, None))
        keeps = self.shell.overview.settings.activity
        yield Verb(
            f"{'Stop' if keeps else 'Start'} keeping prompts and calls",
            partial(self.shell.switch, "activity"),
        )

    def _type(self, mode: Mode, text: str) -> None:
        if self.screen.focused is not self._live:
            self._came_from = self._lessons
        self._set_mode(mode)
        self._line.fill(text)
        self.screen.set_focus(self._line)

    def _set_mode(self, mode: Mode) -> None:
        self._mode, self._about, self._line.border_subtitle = mode, None, None
        self._line.border_title, self._line.placeholder = _LINE[mode]
        if mode == "search":
            self._line.border_title = (
                "Search the log" if self._came_from is self._live else "Search the lessons"
            )

    def _reset_line(self) -> None:
        if self._mode != "either":
            self._set_mode("either")
            self._line.fill(self._typed.prompt if self._typed else "")

    def _try(self, row: ActivityRow | None = None) -> None:
        """A logged row is tried again as it was: in its project, and after the turn before it."""
        if row and row.id:
            self._typed = self.morrow.feed.retyped(row)
            self._show_rows(from_top=True)
        self._type("try", self._typed.prompt if self._typed else "")

    def _keep_typed(self) -> None:
        if typed := self._typed:
            self.shell.change(lambda job: self.morrow.feed.keep(typed, source=CAUSE))
            self.screen.set_focus(self._lessons)

    def _give_up(self) -> None:
        self._reset_line()
        self.screen.set_focus(self._came_from)

    def _taught(self) -> None:
        returning_to = self._came_from if self._mode == "correct" else self._line
        self._typed = None
        self._set_mode("either")
        self._line.fill("")
        self._show_rows()
        self._returning_to = returning_to

    def _search(self) -> None:
        self._type(
            "search", self._searches[self._live if self.screen.focused is self._live else self._lessons]
        )
        self.reload()

    def _search_changed(self) -> None:
        if self._came_from is self._live:
            self._limit = _PAGE
            self.jobs.run(Job.give_way, lambda _: self._load_rows(from_top=True), group="lull")
        else:
            self._rank()
            self._lessons.action_move(-self._lessons.cursor)
        self._draw_titles()

    def _clear(self) -> None:
        """First the searches, and then the line that is being tried."""
        if self._mode == "search":
            self._give_up()
        elif not any(self._searches.values()):
            self._typed = None
            self._line.fill("")
        self._searches = dict.fromkeys(self._searches, "")
        self._show_rows()
        self._load_rows()
        self._rank()

    def _fold(self) -> None:
        self._lessons.unfolded = not self._lessons.is_unfolded
        self._rank()

    def _choose_who_should(self, row: ActivityRow, among: Iterator[Entry]) -> None:
        lessons, scores = {lesson.id: lesson for lesson in among}, self._tried.scores if self._tried else {}
        choices = [
            Choice(e.id, e.rule, figure(scores[e.id]) if e.has_head and e.id in scores else "")
            for e in lessons.values()
        ]
        picker = Picker(
            "Which lesson should have acted on this?",
            choices,
            lambda name: self._desk.mend(row, lessons[name], should_act=True),
            intro=one_line(row.prompt, 140),
            shares=(20, 1),
        )
        self.app.push_screen(picker.quoting(lessons.values()))

    def _copy(self, row: ActivityRow) -> None:
        from morrow_tui.tui.setup.copying import copy_prompt

        copy_prompt(self.shell, row.prompt, row.workspace)

    def _delete(self, row: ActivityRow | None) -> None:
        def delete() -> None:
            self.shell.change(
                lambda job: self.morrow.activity.delete(row.id if row else None), then=self.poll
            )

        what = (
            row_text(row) if row else "Every kept prompt, call and reply goes. Lessons and their counts stay."
        )
        self.app.push_screen(confirm("Delete from the log, for good?", what, "delete", delete))

    def _loaded(
        self, records: Sequence[LessonRecord], in_sight: Sequence[Entry], drafts: Sequence[Draft]
    ) -> None:
        listed, known = self._lessons, self._lessons.lessons
        listed.records = {record.lesson.id: record for record in records}
        listed.lessons = self._live.lessons = {name: record.lesson for name, record in listed.records.items()}
        listed.in_sight, listed.drafts = [entry.id for entry in in_sight], drafts
        if self._typed and self._mode == "either" and self._typed.workspace != self.workspace:
            self._typed = typed_row(self._typed.prompt, self.workspace)
        self._rank()
        new = [name for name in listed.in_sight if name not in known]
        if len(new) == 1 and self.screen.focused is self._line:
            listed.move_to(new[0])
        self._load_rows()
        self._score()

    def _load_rows(self, *, from_top: bool = False) -> None:
        limit, search = self._limit, self._searches[self._live]

        def loaded(rows: Sequence[ActivityRow]) -> None:
            self._rows = rows
            is_watching = not self._live.cursor and self.screen.focused in (self._live, self._line)
            self._show_rows(from_top=from_top or (is_watching and not self._about))

        self.jobs.run(
            lambda job: self.morrow.activity.recent(limit, search=search, steps=True), loaded, group="rows"
        )

    def _show_rows(self, *, from_top: bool = False) -> None:
        rows = [self._typed, *self._rows] if self._typed else self._rows
        self._live.show_rows(rows, self._searches[self._live], from_top=from_top)
        self._draw_titles()

    def _row_chosen(self) -> None:
        """The lesson that acted is chosen at once, so that pausing it is one key."""
        live, row = self._live, self._live.current
        if row and row.id and row.id != self._followed:
            self._followed = row.id
            if (actor := self._last_actor()) is not None:
                self._lessons.move_to(actor)
        if len(self._rows) == self._limit and live.cursor > self._limit - _PAGE // 4:
            self._limit += _PAGE
            self._load_rows()
        self._score()

    def _last_actor(self) -> Hashable:
        """On the chosen row, or else on the nearest before it, back to its prompt. Failing that, the best scored."""
        for row in self._live.items[self._live.cursor :]:
            if acted := actors(row, self._lessons.lessons):
                return acted[0].id
            if not row.event:
                lessons = self._lessons.lessons
                return next((name for name in row.scores if name in lessons and lessons[name].has_head), None)
        return None

    def _score(self) -> None:
        row = self._live.current

        def scored(tried: Tried | None) -> None:
            before, self._tried = self._tried, tried
            self._live.tried = tried
            self._live.refresh()
            self._rank()
            if tried and not (before and before.row == tried.row):
                if not tried.row.id:
                    self._followed = None
                    self._lessons.action_move(-self._lessons.cursor)
                    if isinstance(self._lessons.current, DraftGroup):
                        first = next((item for item in self._lessons.items if isinstance(item, Entry)), None)
                        self._lessons.move_to(first and key_of(first))
                elif tried.row == self._live.current and self.screen.focused is not self._lessons:
                    self._lessons.move_to(self._last_actor())

        def failed(error: MorrowError) -> None:
            scored(Tried(row, problem=str(error)) if row else None)

        self.jobs.run(
            lambda job: self.morrow.feed.try_row(row) if row else None, scored, group="score", failed=failed
        )

    def _rank(self) -> None:
        search = self._searches[self._lessons]
        self._lessons.rank(self._tried, search)
        self._draw_titles()
        self._explain()
        stamp = (self.workspace, self.shell.overview.revision)
        if "overlap" in search and self._overlaps[0] != stamp:
            self._overlaps = (stamp, ())
            self._find_overlaps(stamp)

    def _find_overlaps(self, stamp: tuple[str, int]) -> None:
        def work(job: Job) -> Sequence[Overlap]:
            try:
                return self.morrow.inspector.overlaps(stamp[0], progress=job.progress, cancel=job.cancel)
            except NotFoundError:  # A lesson was erased meanwhile, and the reload that follows looks again.
                return ()

        def found(overlaps: Sequence[Overlap]) -> None:
            self._overlaps = (stamp, overlaps)
            self.reload()

        self.jobs.run(work, found, group="overlaps")

    def _explain(self) -> None:
        chosen, lessons = self._lessons.current, self._lessons.lessons
        record = self._lessons.records.get(chosen.id) if isinstance(chosen, Entry) else None
        overlapping = [lessons[name] for name in record.overlaps if name in lessons] if record else []
        self._details.show(chosen, self._tried, overlapping)

    def _draw_titles(self) -> None:
        def titled(table: Widget, title: str, subtitle: Content) -> None:
            search = self._searches[table]
            wanted = joined(title, line(search and f"/ {search}", ACCENT), by="  "), subtitle
            if self._titles.get(table) != wanted:  # Setting a title redraws the whole list.
                table.border_title, table.border_subtitle = self._titles[table] = wanted

        settings = self.shell.overview.settings
        kept = plain(f"kept {counted(settings.activity_days, 'day')}")
        titled(self._live, "Live", kept if settings.activity else plain("‖ new rows are not kept", WARN))
        titled(self._lessons, "Lessons, for this row" if self._live.current else "Lessons", _LEGEND)
