"""Every approved lesson, with its record."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical
from textual.content import Content

from morrow_tui.common.errors import MorrowError, NotFoundError
from morrow_tui.common.text import counted
from morrow_tui.domain import Entry
from morrow_tui.guards.describing import describe
from morrow_tui.guards.tally import GuardCounts
from morrow_tui.lessons.catalog import LessonRecord, Overlap
from morrow_tui.scopes import scope_name
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.lessons.keys import LessonPane, lesson_bindings
from morrow_tui.tui.lessons.weights import WeightsPanel
from morrow_tui.tui.scoping import scopes_of
from morrow_tui.tui.text import GOOD, MUTED, WARN, ago, joined, labelled, line, lines, listed, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.search import SEARCH_KEY, Search
from morrow_tui.tui.widgets.table import Column, Table

_NO_LESSONS = "No lessons yet. Press 1 and type a correction, or f2 to import the rules that you have."
_FIRINGS_SECONDS = 5
_COUNTED = ("told", "held", "stopped", "breached")


class LessonsPane(LessonPane):
    HELP = (
        "Told is how often a model was sent the rule. Held is how often a call waited until the rule was read, "
        "stopped how often a call or a reply was refused, and breached how often one broke the rule all the same. "
        "The search also knows the words "
        "paused, weak, never fired, overlaps and always on. An edit goes live only after it has passed the gates."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        *lesson_bindings(in_footer="epgux"),
        Binding("C", "app.copy_rules", "Copy rules", tooltip="Copy the rules for ChatGPT or Claude.ai"),
        SEARCH_KEY,
    ]

    def compose(self) -> ComposeResult:
        self._records: Sequence[LessonRecord] = ()
        self._overlaps: Sequence[Overlap] = ()
        self._compared: object = None
        self._counts: Mapping[str, GuardCounts] = {}
        self._scopes: Mapping[str, str] = {}
        self._reach: Mapping[str, str] = {}
        self._search = Search("Search the lessons, or type: paused, weak, never fired, overlaps")
        self._table: Table[LessonRecord] = Table(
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

        def work(job: Job) -> tuple[Sequence[LessonRecord], Mapping[str, GuardCounts], Mapping[str, str]]:
            records = self.morrow.catalog.records(workspace, overlaps)
            return (
                records,
                self.morrow.tally.counts(),
                scopes_of(self.morrow, (r.lesson for r in records)),
            )

        self.jobs.run(work, lambda found: self._loaded(*found), group="load")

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
            counts = self._counts.get(record.lesson.id, GuardCounts())
            lessons = {other.lesson.id: other.lesson for other in self._records} if record.overlaps else {}
            self._detail.show(
                lambda width: _described(
                    record, counts, self._reach.get(record.lesson.id, ""), lessons, width
                )
            )
        else:
            self._detail.show("A lesson's rule and record appear here.", "Lesson")

    def on_table_chosen(self) -> None:
        self.action_edit_lesson()

    def _scope(self, record: LessonRecord) -> Content:
        home = record.lesson.workspace
        return line(self._scopes.get(home, ""), "" if home else MUTED)

    def _count_column(self, name: str) -> Column[LessonRecord]:
        def cell(record: LessonRecord) -> Content:
            count = getattr(self._counts.get(record.lesson.id, GuardCounts()), name)
            if not count:
                return plain("·", MUTED)
            return plain(
                str(count) if count < 10_000 else f"{count // 1000}k", WARN if name == "breached" else ""
            )

        # On a small screen, a column that would be empty gives its room to the rules.
        used = name == "told" or any(getattr(counts, name) for counts in self._counts.values())
        return Column(name, cell, width=len(name), right=True, needs=0 if used else 84)

    def _loaded(
        self, records: Sequence[LessonRecord], counts: Mapping[str, GuardCounts], reach: Mapping[str, str]
    ) -> None:
        self._records, self._counts, self._reach = records, counts, reach
        self._scopes = {home: scope_name(home) for home in {record.lesson.workspace for record in records}}
        self._table.set_columns(
            Column("", _status, width=1),
            Column("rule", _rule),
            Column(
                "scope", self._scope, width=max([5, *(min(len(name), 16) for name in self._scopes.values())])
            ),
            *map(self._count_column, _COUNTED),
        )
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
                lambda job: self.morrow.inspector.overlaps(
                    workspace, progress=job.idle_progress, cancel=job.cancel
                ),
                self._overlaps_found,
                group="overlaps",
                failed=self._not_compared,
            )

    def _not_compared(self, error: MorrowError) -> None:
        # A lesson that is erased meanwhile ends this comparison, and the reload that follows starts another.
        if not isinstance(error, NotFoundError):
            self.shell.report_error(error)

    def _overlaps_found(self, overlaps: Sequence[Overlap]) -> None:
        if overlaps != self._overlaps:
            self._overlaps = overlaps
            self.reload()


def _status(record: LessonRecord) -> Content:
    if record.lesson.status != "live":
        return plain("‖", MUTED)
    return plain("▲", WARN) if _concerns(record) else plain("●", GOOD)


def _concerns(record: LessonRecord) -> list[str]:
    return [remark for remark in record.remarks if remark not in ("never fired", "always on", "overlaps")]


def _rule(record: LessonRecord) -> Content:
    if record.lesson.status != "live":
        return line(f"paused: {record.lesson.rule}", MUTED)
    return joined(line(record.lesson.rule), plain(", ".join(_concerns(record)), WARN), by=" · ")


def _described(
    record: LessonRecord, counts: GuardCounts, scope: str, lessons: Mapping[str, Entry], width: int
) -> Content:
    lesson, report = record.lesson, record.report
    others = [lessons[other] for other, _ in record.overlaps if other in lessons]
    fired = f"{counted(record.firings.count, 'time')}, last {ago(record.firings.last)}"
    unfired = "Never. If it should have, press + on that prompt in Activity."
    tally = [f"{name} {getattr(counts, name):,}" for name in _COUNTED]
    tally += [f"{counts.shadow:,} more in shadow mode"] if counts.shadow else []
    rows: list[tuple[str, Content | str]] = [
        ("rule", plain(lesson.rule, "bold")),
        ("when", "always" if lesson.always else lesson.when),
        ("does", lines(*describe(lesson))),
        ("scope", scope),
        ("overlaps", plain(f"Fires on the same examples as {listed(others)}.") if others else ""),
        ("weak", plain(f"▲ {' '.join(report.reasons)}", WARN) if report and report.weak else ""),
        ("edit", plain("▲ An edit waits for approval. Press e.", WARN) if record.edit_pending else ""),
        ("so far", plain(" · ".join(tally), MUTED)),
        ("fired", plain(fired if record.firings.count else unfired if lesson.has_head else "", MUTED)),
        ("misses", plain(report.summary if report and not report.weak else "", MUTED)),
        ("id", plain(f"{lesson.id}, revision {lesson.revision}, first taught {ago(lesson.created)}", MUTED)),
    ]
    return labelled(rows, width)
