"""The live feed of the prompts that any process has scored, and of the calls and replies that were stopped."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content

from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import ActivityRow, Entry
from morrow_tui.tui.activity.rows import Lessons, columns, described
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.dialogs.prompts import Confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.messages import StartCorrection, TryPrompt
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.revising import give_feedback, revise
from morrow_tui.tui.shell import CAUSE
from morrow_tui.tui.text import WARN, named, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.search import SEARCH_KEY, Search
from morrow_tui.tui.widgets.table import Table

_PAGE = 200
_POLL_SECONDS = 0.7
_NOTHING = (
    "No prompts yet. They appear here as your assistant gets them, with every call that a lesson stops. "
    "Press f2 to connect one."
)


class ActivityPane(Pane):
    HELP = (
        "Prompts and stopped calls from every assistant, newest first. + and - pin a prompt on the right side of a "
        "lesson and refit it through the gates. w says that a stop was wrong, and mends the guard. Enter tries "
        "the prompt or the call again in the Try tab, which says why."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "wrong", "Wrong", tooltip="This should have been let through: mend the guard"),
        Binding(
            "plus", "feedback(True)", "Should fire", key_display="+", tooltip="A lesson should have fired"
        ),
        Binding(
            "minus", "feedback(False)", "Should not", key_display="-", tooltip="A lesson should not have"
        ),
        Binding("c", "correct", "Correct", tooltip="Start a correction from this prompt"),
        Binding("x", "delete", "Delete", tooltip="Delete this prompt"),
        Binding("X", "clear", "Clear", show=False, tooltip="Delete all prompts"),
        Binding("s", "switch_keeping", "Keep", show=False, tooltip="Stop or start keeping prompts"),
        SEARCH_KEY,
    ]

    def compose(self) -> ComposeResult:
        self._limit, self._newest = _PAGE, -1
        self._search = Search("Search the prompts and calls")
        self._table: Table[ActivityRow] = Table(key=lambda row: row.id, classes="box")
        self._lessons: Lessons = {}
        self._table.border_title = "Activity"
        self._detail = Panel("Details", id="detail")
        yield self._search
        yield Container(self._table, self._detail, classes="split")

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)

    def reload(self) -> None:
        limit, search = self._limit, self._search.value.strip()

        def work(job: Job) -> tuple[Sequence[ActivityRow], Lessons]:
            rows = self.morrow.activity.recent(limit, search=search, actions=True)
            return rows, self.morrow.snapshot().entries

        self.jobs.run(work, self._loaded, group="load")

    def action_search(self) -> None:
        self._search.focus()

    def on_input_changed(self) -> None:
        self._limit = _PAGE
        self._table.action_move(-self._table.cursor)
        self.jobs.run(Job.give_way, lambda _: self.reload(), group="lull")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        row = self._table.current
        if action == "wrong":
            return bool(row and row.event and row.selected)
        return action not in ("feedback", "correct") or not (row and row.event)

    def on_table_highlighted(self) -> None:
        self.refresh_bindings()
        if row := self._table.current:
            self._detail.show(lambda width: described(row, self._lessons, width))
        else:
            self._detail.show("A prompt's scores appear here.")
        if len(self._table.items) == self._limit and self._table.cursor > self._limit - _PAGE // 4:
            self._limit += _PAGE
            self.reload()

    def on_table_chosen(self) -> None:
        if row := self._with_prompt():
            self.post_message(TryPrompt(row.prompt, "" if row.event else row.context, row.workspace))

    def action_wrong(self) -> None:
        if (row := self._table.current) and (lesson := self._lessons.get(row.selected[0])):
            revise(
                self.shell,
                lambda: self.morrow.guard_editor.mark_wrong(row, cause=CAUSE),
                f"{named(lesson)} now lets this through",
            )

    def action_correct(self) -> None:
        if row := self._with_prompt():
            self.post_message(StartCorrection(row.prompt, row.context))

    def action_feedback(self, should_fire: bool) -> None:
        if row := self._with_prompt():
            self.jobs.run(
                lambda job: self.morrow.activity.correctable(row, fired=not should_fire),
                lambda lessons: self._blame(row, lessons, should_fire),
                group="feedback",
            )

    def action_delete(self) -> None:
        if row := self._table.current:
            self._delete(row.id)

    def action_clear(self) -> None:
        question = "Every kept prompt is deleted for good. Lessons and their counts stay."
        self.app.push_screen(Confirm("Clear the activity?", question, "Clear", lambda: self._delete(None)))

    def action_switch_keeping(self) -> None:
        keep = not self.shell.overview.settings.activity
        self.jobs.run(lambda job: self.morrow.activity.set_keeping(keep), lambda _: self.shell.check_store())

    def _poll(self) -> None:
        def seen(newest: int) -> None:
            if newest != self._newest:
                self._newest = newest
                self.reload()

        if self.display:
            # A fault shows once, when the rows are loaded, and not at every poll.
            self.jobs.run(
                lambda job: self.morrow.activity.newest_id(), seen, group="poll", failed=lambda _: None
            )

    def _loaded(self, found: tuple[Sequence[ActivityRow], Lessons]) -> None:
        rows, self._lessons = found
        self._table.set_columns(*columns(self._lessons))
        self._table.empty = "No prompt matches. Esc clears the search." if self._search.value else _NOTHING
        self._table.show(rows, cursor=None if self._table.cursor else 0)
        self.on_table_highlighted()
        settings = self.shell.overview.settings
        kept = f"kept {counted(settings.activity_days, 'day')}, {settings.activity_rows:,} at most · s turns it off"
        off = plain("‖ new prompts are not kept · s turns it on", WARN)
        self._table.border_subtitle = (plain(kept) if settings.activity else off) + Content(" · X clears")

    def _with_prompt(self) -> ActivityRow | None:
        row = self._table.current
        if row and not row.prompt:
            self.shell.tell("This row holds no prompt.")
        return row if row and row.prompt else None

    def _blame(self, row: ActivityRow, lessons: Sequence[Entry], should_fire: bool) -> None:
        def chosen(lesson_id: str | None) -> None:
            if lesson := next((lesson for lesson in lessons if lesson.id == lesson_id), None):
                give_feedback(self.shell, lesson, row.prompt, row.context, should_fire=should_fire)

        if not lessons:
            self.shell.tell(
                "No other lesson could fire. Press c to teach one."
                if should_fire
                else "No lesson's head fired here."
            )
        elif len(lessons) == 1:
            chosen(lessons[0].id)
        elif len(self.app.screen_stack) == 1:
            choices = [
                Choice(e.id, e.rule, f"{row.scores[e.id]:.2f}" if e.id in row.scores else "") for e in lessons
            ]
            title = (
                "Which lesson should have fired?" if should_fire else "Which lesson should not have fired?"
            )
            picker = Picker(title, lambda: choices, intro=one_line(row.prompt, 140), shares=(8, 1))
            self.app.push_screen(picker.quoting(lessons), chosen)

    def _delete(self, row_id: int | None) -> None:
        self.jobs.run(
            lambda job: self.morrow.activity.delete(row_id),
            lambda _: self.reload(),
            group="delete",
            queue=True,
        )
