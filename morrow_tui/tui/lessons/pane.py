"""Every approved lesson, with its record."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.content import Content

from morrow_tui.common.errors import MorrowError, NotFoundError
from morrow_tui.common.text import counted
from morrow_tui.domain import Entry, GateReport
from morrow_tui.service.lessons import catalog, inspection
from morrow_tui.service.lessons.catalog import LessonRecord
from morrow_tui.tui.lesson_keys import LessonPane, lesson_bindings
from morrow_tui.tui.lessons.weights import WeightsPanel
from morrow_tui.tui.text import GOOD, MUTED, WARN, ago, joined, labelled, line, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.search import SEARCH_KEY, Search
from morrow_tui.tui.widgets.table import Column, Table

_NO_LESSONS = "No lessons yet. Press 1 and type a correction to teach the first."
_FIRINGS_SECONDS = 5


class LessonsPane(LessonPane):
    HELP = (
        "Held out is how many examples that the head never saw came out right. The search also knows the words "
        "paused, weak, never fired, overlaps and always on. An edit goes live only after it has passed the gates."
    )
    BINDINGS: ClassVar[list[BindingType]] = [SEARCH_KEY, *lesson_bindings(in_footer="epxwho")]

    def compose(self) -> ComposeResult:
        self._records: Sequence[LessonRecord] = ()
        self._overlaps: Sequence[catalog.Overlap] = ()
        self._compared: object = None
        self._search = Search("Search the lessons, or type: paused, weak, never fired, overlaps")
        self._table: Table[LessonRecord] = Table(
            Column("status", _status, width=8),
            Column("lesson", lambda record: record.lesson.id, share=2),
            Column("rule", lambda record: line(record.lesson.rule, MUTED), share=3, needs=90),
            Column("fired", lambda record: _count(record.firings.count), width=5, right=True),
            Column("last", _last, width=10),
            Column("held out", lambda record: _held_out(record.report), width=8, right=True),
            Column("", _remarks, width=12),
            key=lambda record: record.lesson.id,
            classes="box",
        )
        self._table.border_title = "Lessons"
        self._detail, self._weights = Panel("Lesson", id="detail"), WeightsPanel()
        yield self._search
        yield Container(self._table, Vertical(self._detail, self._weights, id="side"), classes="split")

    def on_mount(self) -> None:
        # Firings are not changes to the store, so no poll reports them.
        self.set_interval(_FIRINGS_SECONDS, lambda: self.reload() if self.display else None)

    def on_hide(self) -> None:
        if self.jobs.running("overlaps"):
            self.jobs.stop("overlaps")
            self._compared = None

    @property
    def lesson(self) -> Entry | None:
        return self._table.current.lesson if self._table.current else None

    def reload(self) -> None:
        workspace, overlaps = self.workspace, self._overlaps
        self.jobs.run(
            lambda job: catalog.records(self.runtime, workspace, overlaps), self._loaded, group="load"
        )

    def action_search(self) -> None:
        self._search.focus()

    def on_input_changed(self) -> None:
        search = self._search.value
        self._table.empty = "No lesson matches. Esc clears the search." if self._records else _NO_LESSONS
        self._table.show([record for record in self._records if record.matches(search)])

    def on_table_highlighted(self) -> None:
        self.refresh_bindings()
        self._weights.show_lesson(self.lesson)
        if record := self._table.current:
            self._detail.show(lambda width: _described(record, width), record.lesson.id)
        else:
            self._detail.show("A lesson's rule and record appear here.", "Lesson")

    def on_table_chosen(self) -> None:
        self.action_edit_lesson()

    def _loaded(self, records: Sequence[LessonRecord]) -> None:
        self._records = records
        self.on_input_changed()
        self.on_table_highlighted()
        never, overlapping = sum(r.never_fired for r in records), sum(len(r.overlaps) for r in records) // 2
        self._table.border_subtitle = joined(
            counted(len(records), "lesson"),
            f"{never:,} never fired" if never else "",
            counted(overlapping, "pair overlaps", "pairs overlap") if overlapping else "",
            by=" · ",
        )
        if self.display and self._compared != (
            lessons := [(r.lesson.tag, r.lesson.revision) for r in records]
        ):
            self._compared, workspace = lessons, self.workspace
            self.jobs.stop("overlaps")
            self.jobs.run(
                lambda job: inspection.overlaps(
                    self.runtime, workspace, progress=job.idle_progress, cancel=job.cancel
                ),
                self._overlaps_found,
                group="overlaps",
                failed=self._not_compared,
            )

    def _not_compared(self, error: MorrowError) -> None:
        # A lesson that is erased meanwhile ends this comparison, and the reload that follows starts another.
        if not isinstance(error, NotFoundError):
            self.shell.report_error(error)

    def _overlaps_found(self, overlaps: Sequence[catalog.Overlap]) -> None:
        if overlaps != self._overlaps:
            self._overlaps = overlaps
            self.reload()


def _status(record: LessonRecord) -> Content:
    return plain("● live", GOOD) if record.lesson.status == "live" else plain("‖ paused", MUTED)


def _count(count: int) -> str:
    return str(count) if count < 100_000 else f"{count // 1000}k"


def _last(record: LessonRecord) -> Content:
    return plain(ago(record.firings.last), WARN if record.never_fired else MUTED)


def _held_out(report: GateReport | None) -> Content:
    if report is None or not report.held_out:
        return plain("–", MUTED)
    right = len(report.held_out) - len(report.held_out_errors)
    return plain(f"{right}/{len(report.held_out)}", WARN if report.weak else "")


def _remarks(record: LessonRecord) -> Content:
    remarks = [remark for remark in record.remarks if remark != "never fired"]
    return joined(*(plain(r, MUTED if r == "always on" else WARN) for r in remarks), by=", ")


def _described(record: LessonRecord, width: int) -> Content:
    lesson, report = record.lesson, record.report
    overlaps = ", ".join(f"{other} ({share:.0%})" for other, share in record.overlaps[:5])
    unfired = "It has never fired. If it should have, find that prompt in Activity and press +."
    rows: list[tuple[str, Content | str]] = [
        ("rule", plain(lesson.rule, "bold")),
        ("when", "always" if lesson.always else lesson.when),
        ("files", "  ".join(lesson.globs)),
        ("commands", "  ".join(lesson.commands)),
        ("workspace", lesson.workspace),
        ("overlaps", plain(overlaps and f"▲ Fires on the same examples as {overlaps}.", WARN)),
        ("weak", plain(f"▲ {' '.join(report.reasons)}", WARN) if report and report.weak else ""),
        ("edit", plain("▲ An edit waits for approval. Press e.", WARN) if record.edit_pending else ""),
        ("unused", plain(unfired, MUTED) if record.never_fired and not lesson.always else ""),
        ("revision", plain(f"{lesson.revision}, first taught {ago(lesson.created)}", MUTED)),
    ]
    return labelled(rows, width)
