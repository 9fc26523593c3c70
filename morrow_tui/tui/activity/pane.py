"""The live feed of prompts that any process has scored."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content

from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import ActivityRow, Entry
from morrow_tui.service.prompts import activity
from morrow_tui.tui.activity.rows import COLUMNS, described
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.dialogs.prompts import Confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.messages import StartCorrection, TryPrompt
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.revising import give_feedback
from morrow_tui.tui.text import WARN, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.search import SEARCH_KEY, Search
from morrow_tui.tui.widgets.table import Table

_PAGE = 200
_POLL_SECONDS = 0.7
_NOTHING = (
    "No prompts yet. Those scored by a hook, the proxy, the chat or the Try tab appear here as they come. "
    "`morrow connect` hooks Morrow into your assistant."
)


class ActivityPane(Pane):
    HELP = (
        "Prompts scored by any process, newest first. + and - pin a prompt on the right side of a lesson and "
        "refit it through the gates. Enter scores the prompt again in the Try tab, which says why."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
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
        self._search = Search("Search the prompts")
        self._table: Table[ActivityRow] = Table(*COLUMNS, key=lambda row: row.id, classes="box")
        self._table.border_title = "Activity"
        self._detail = Panel("Prompt", id="detail")
        yield self._search
        yield Container(self._table, self._detail, classes="split")

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)

    def reload(self) -> None:
        limit, search = self._limit, self._search.value.strip()
        self.jobs.run(
            lambda job: activity.recent(self.runtime, limit, search=search), self._loaded, group="load"
        )

    def action_search(self) -> None:
        self._search.focus()

    def on_input_changed(self) -> None:
        self._limit = _PAGE
        self._table.action_move(-self._table.cursor)
        self.jobs.run(Job.give_way, lambda _: self.reload(), group="lull")

    def on_table_highlighted(self) -> None:
        if row := self._table.current:
            self._detail.show(lambda width: described(row, width))
        else:
            self._detail.show("A prompt's scores appear here.")
        if len(self._table.items) == self._limit and self._table.cursor > self._limit - _PAGE // 4:
            self._limit += _PAGE
            self.reload()

    def on_table_chosen(self) -> None:
        if row := self._with_prompt():
            self.post_message(TryPrompt(row.prompt, row.context, row.workspace))

    def action_correct(self) -> None:
        if row := self._with_prompt():
            self.post_message(StartCorrection(row.prompt, row.context))

    def action_feedback(self, should_fire: bool) -> None:
        if row := self._with_prompt():
            self.jobs.run(
                lambda job: activity.correctable(self.runtime, row, fired=not should_fire),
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
        self.jobs.run(
            lambda job: activity.set_keeping(self.runtime, keep), lambda _: self.shell.check_store()
        )

    def _poll(self) -> None:
        def seen(newest: int) -> None:
            if newest != self._newest:
                self._newest = newest
                self.reload()

        if self.display:
            # A fault shows once, when the rows are loaded, and not at every poll.
            self.jobs.run(
                lambda job: activity.newest_id(self.runtime), seen, group="poll", failed=lambda _: None
            )

    def _loaded(self, rows: Sequence[ActivityRow]) -> None:
        self._table.empty = "No prompt matches. Esc clears the search." if self._search.value else _NOTHING
        self._table.show(rows, cursor=None if self._table.cursor else 0)
        self.on_table_highlighted()
        settings = self.shell.overview.settings
        kept = f"kept {counted(settings.activity_days, 'day')}, {settings.activity_rows:,} at most · s stops"
        off = plain("‖ new prompts are not kept · s starts", WARN)
        self._table.border_subtitle = (plain(kept) if settings.activity else off) + Content(" · X clears")

    def _with_prompt(self) -> ActivityRow | None:
        row = self._table.current
        if row and not row.prompt:
            self.shell.tell("This row holds no prompt.")
        return row if row and row.prompt else None

    def _blame(self, row: ActivityRow, lessons: Sequence[Entry], should_fire: bool) -> None:
        def chosen(lesson_id: str | None) -> None:
            if lesson_id:
                give_feedback(self.shell, lesson_id, row.prompt, row.context, should_fire=should_fire)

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
                Choice(
                    e.id,
                    e.id,
                    f"{row.scores[e.id]:.2f}  {e.rule}" if e.id in row.scores else f"      {e.rule}",
                )
                for e in lessons
            ]
            title = (
                "Which lesson should have fired?" if should_fire else "Which lesson should not have fired?"
            )
            picker = Picker(title, lambda: choices, intro=one_line(row.prompt, 140))
            self.app.push_screen(picker.quoting(lessons), chosen)

    def _delete(self, row_id: int | None) -> None:
        self.jobs.run(
            lambda job: activity.delete(self.runtime, row_id),
            lambda _: self.reload(),
            group="delete",
            queue=True,
        )
