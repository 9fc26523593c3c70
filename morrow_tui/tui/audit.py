"""History: every change to the store, with its time and cause."""

from collections.abc import Iterator, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.domain import AuditEvent, Entry
from morrow_tui.tui.dialogs import Field, Form
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import Pane
from morrow_tui.tui.text import BAD, GOOD, MUTED, WARN, clock, joined, line, plain
from morrow_tui.tui.widgets.fields import Search
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

_SHOWN = 5000
_STYLES = {"approve": GOOD, "import": GOOD, "resume": GOOD, "erase": BAD, "refuse": WARN, "force": WARN}


class AuditPane(Pane):
    HELP = (
        "Every change, by any process, newest first. An erased lesson's events stay, without its id or its text. "
        "An export holds all the events that match the search."
    )

    def compose(self) -> ComposeResult:
        self._rules: dict[str, str] = {}
        self._search = Search(placeholder="Filter by action, cause, lesson or detail")
        self._table: Table[AuditEvent] = Table(
            Column("time", lambda event: plain(clock(event.time), MUTED), width=16),
            Column("action", lambda event: line(event.action, _STYLES.get(event.action, "")), width=10),
            Column("cause", lambda event: line(event.cause, MUTED), width=12),
            Column("subject", self._subject, share=2),
            Column("detail", lambda event: line(event.detail, MUTED), share=3, needs=110),
            key=lambda event: event.number,
            classes="box",
        )
        self._table.border_title = "History"
        self._detail = Panel("Event", id="event")
        yield self._search
        yield self._table
        yield self._detail

    def reload(self) -> None:
        search = self._search.value.strip()

        def work(job: Job) -> tuple[Sequence[AuditEvent], Sequence[Entry]]:
            return self.morrow.catalog.audit_events(search, _SHOWN), self.morrow.catalog.list_lessons(None)

        self.jobs.run(work, lambda found: self._loaded(*found), group="load")

    def verbs(self) -> Iterator[Verb]:
        yield from self._search.verbs(self._table)
        event = self._table.current
        if event and event.subject in self._rules:
            yield Key.OPEN.does(partial(self.shell.open_sheet, event.subject), "open the lesson")
        yield Key.EXPORT.does(self._export)

    def on_input_changed(self) -> None:
        self.reload()

    def on_table_highlighted(self) -> None:
        event = self._table.current
        self._detail.show(_described(event) if event else "", f"Event {event.number}" if event else "Event")

    def _export(self) -> None:
        search = self._search.value.strip()

        def save(name: str) -> str:
            path, events = self.morrow.upkeep.export_audit(name, search)
            return f"Wrote {counted(events, 'event')} to {path}."

        field = Field("File, ending in .jsonl or .csv", "morrow-audit.jsonl")
        self.app.push_screen(Form("Export the history", [field], save, verb="export"))

    def _subject(self, event: AuditEvent) -> Content:
        return line(self._rules.get(event.subject, event.subject)) or plain("–", MUTED)

    def _loaded(self, events: Sequence[AuditEvent], lessons: Sequence[Entry]) -> None:
        self._rules = {lesson.id: lesson.rule for lesson in lessons}
        nothing = "Nothing has changed yet. Teaching, editing, pausing and erasing are all recorded here."
        self._table.empty = "No event matches. Esc clears the filter." if self._search.value else nothing
        self._table.show(events, cursor=None if self._table.cursor else 0)
        newest = "the newest " if len(events) == _SHOWN else ""
        self._table.border_subtitle = f"{newest}{counted(len(events), 'event')}"


def _described(event: AuditEvent) -> Content:
    when = plain(clock(event.time, "%Y-%m-%d %H:%M:%S"), MUTED)
    return joined(when, line(f"{event.action} {event.subject}", "bold"), event.cause, event.detail, by=" · ")
