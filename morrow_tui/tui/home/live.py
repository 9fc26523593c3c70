"""The list of what is happening: the log's prompts, calls and replies, under the line that is being tried."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.conversation.feed import Tried, actors
from morrow_tui.domain import STEP_EVENTS, ActivityRow, Entry
from morrow_tui.tui.dialogs import confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, clock, figure, joined, line, plain, spread
from morrow_tui.tui.widgets.table import Column, Table
from morrow_tui.tui.wording import EFFECTS, EVENTS

_PAGE = 200
_KINDS = {"command": "$ ", "write": "edit ", "text": "edit ", "reply": "↩ ", "finish": "↩ "}
_NO_LESSON_ACTED = plain("–", MUTED)
_NOTHING_YET = "Prompts and calls appear here as your assistant makes them."


class LiveList(InShell, Table[ActivityRow]):
    """Newest first. While the cursor is at the top and nothing holds it, it stays there as rows arrive."""

    def __init__(self) -> None:
        super().__init__(
            Column("", _time, width=6, needs=56),
            Column("", lambda row: line(row.source, MUTED), width=11, needs=64),
            Column("", lambda row: partial(spread, row_text(row), self._verdict(row))),
            key=lambda row: row.id,
            gap=1,
            id="live",
            classes="box",
        )
        self.lessons: Mapping[str, Entry] = {}
        self.tried: Tried | None = None
        self.typed: ActivityRow | None = None
        self.search, self.is_held = "", False
        self.stamp = (-1, -1)
        self._rows: Sequence[ActivityRow] = ()
        self._limit = _PAGE

    def verbs(self) -> Iterator[Verb]:
        row, keeps = self.current, self.shell.overview.settings.activity
        if row and row.prompt and not row.event:
            yield Key.COPY_PROMPT.does(partial(self._copy, row))
        if row and row.id:
            yield Verb("Delete the chosen row from the log", partial(self._delete, row))
        yield Verb("Delete every row from the log", partial(self._delete, None))
        yield Verb(f"{'Stop' if keeps else 'Start'} keeping the log", partial(self.shell.switch, "activity"))

    def poll(self) -> None:
        """The log is no part of the store, so the shell's poll does not see it."""
        self.jobs.run(
            lambda job: self.morrow.activity.stamp(),
            lambda stamp: self.reload() if stamp != self.stamp else None,
            group="poll",
            failed=lambda _: None,
        )

    def reload(self) -> None:
        activity, limit, search = self.morrow.activity, self._limit, self.search

        def work(job: Job) -> tuple[tuple[int, int], list[ActivityRow]]:
            if search:
                job.give_way()
            return activity.stamp(), activity.recent(
                limit, search=search, steps=True
            ) if search == self.search else []

        def loaded(found: tuple[tuple[int, int], list[ActivityRow]]) -> None:
            if search == self.search:
                self.stamp, self._rows = found
                self._draw(from_top=not (self.cursor or self.is_held))

        self.jobs.run(work, loaded, group="load")

    def find(self, search: str) -> None:
        if search != self.search:
            self.search, self._limit = search, _PAGE
            self.action_move(-self.cursor if search else 0)
            self.reload()

    def try_out(self, typed: ActivityRow | None) -> None:
        self.typed = typed
        self._draw(from_top=True)

    def last_actor(self) -> str | None:
        """On the chosen row, or else on the nearest before it, back to its prompt. Failing that, the best scored."""
        for row in self.items[self.cursor :]:
            if acted := actors(row, self.lessons):
                return acted[0].id
            if not row.event:
                return next(
                    (name for name in row.scores if name in self.lessons and self.lessons[name].has_head),
                    None,
                )
        return None

    def on_table_highlighted(self) -> None:
        if len(self._rows) == self._limit and self.cursor > self._limit - _PAGE // 4:
            self._limit += _PAGE
            self.reload()

    def _draw(self, *, from_top: bool) -> None:
        nothing_yet = _NOTHING_YET if self.shell.connected else f"{_NOTHING_YET}\n\nPress f2 to connect one."
        self.empty = "No row matches. Esc clears the search." if self.search else nothing_yet
        self.show([self.typed, *self._rows] if self.typed else self._rows, cursor=0 if from_top else None)
        settings = self.shell.overview.settings
        kept = plain(f"kept {counted(settings.activity_days, 'day')}")
        self.entitle(
            "Live", self.search, kept if settings.activity else plain("‖ new rows are not kept", WARN)
        )

    def _verdict(self, row: ActivityRow) -> Content:
        if row.fault:
            return plain("✗ fault", BAD)
        if row.event:
            return plain("□ shadow", WARN) if row.shadow else EVENTS.get(row.event, _NO_LESSON_ACTED)
        if not row.id and self.tried and not self.tried.row.id:
            if self.tried.call:
                return next((EFFECTS[f.effect] for f in self.tried.findings.values()), plain("passes", MUTED))
            row = self.tried.scored_row
        fired = actors(row, self.lessons)
        if not fired:
            return _NO_LESSON_ACTED
        return plain(
            f"{'●' * min(len(fired), 3)} {figure(row.scores[fired[0].id])}", WARN if row.shadow else GOOD
        )

    def _copy(self, row: ActivityRow) -> None:
        from morrow_tui.tui.setup.copying import copy_prompt

        copy_prompt(self.shell, row.prompt, row.workspace)

    def _delete(self, row: ActivityRow | None) -> None:
        what = row_text(row) if row else "Every kept row goes. Lessons and their counts stay."
        delete = partial(
            self.shell.change,
            lambda job: self.morrow.activity.delete(row.id if row else None),
            then=self.poll,
        )
        self.app.push_screen(confirm("Delete from the log, for good?", what, "delete", delete))


def row_text(row: ActivityRow) -> Content:
    kind = _KINDS.get(row.kind, f"{row.kind} ") if row.event else ""
    style = MUTED if row.event in STEP_EVENTS else ""
    return joined(plain(kind, MUTED), line(row.prompt, style)) or line(row.fault, BAD)


def _time(row: ActivityRow) -> Content:
    if not row.id:
        return plain("trying", ACCENT)
    today = clock(row.time, "%Y-%m-%d") == clock(time.time(), "%Y-%m-%d")
    return plain(clock(row.time, "%H:%M" if today else "%b %d"), MUTED)
