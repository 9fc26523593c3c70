"""One sheet for a draft: its wording, both sides of its examples, and the gates, which run while it is on screen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from morrow_tui.common.errors import MorrowError, NotFoundError
from morrow_tui.domain import BANK, FROM_BANK, Draft, Entry, Example, GuardExample
from morrow_tui.lessons.review import Review
from morrow_tui.lessons.sheets import AnyExample, Judged, LessonSheet
from morrow_tui.tui.acts import draft_verbs, lesson_verbs
from morrow_tui.tui.desk import Desk
from morrow_tui.tui.dialogs import Choice, Picker, Reader, confirm
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.review.edits import editing_verbs
from morrow_tui.tui.shell import Pane
from morrow_tui.tui.text import ACCENT, MUTED, line, plain
from morrow_tui.tui.widgets.table import Rows, TextRow
from morrow_tui.tui.wording import (
    example_rows,
    gate_rows,
    labelled_rows,
    note,
    programs,
    scope_words,
    sharing_note,
    wording_rows,
)

_CONFLICTS_SHOWN = 3
_TITLES = {True: ("Should stop", "Should fire"), False: ("Should let through", "Should stay quiet")}
_SOURCES = {
    BANK: "the bank",
    "user": "you",
    "feedback": "you",
    "history": "your log",
    "derived": "its wording",
}


class ReviewPane(Pane):
    HELP = (
        "What the lesson says, what it stops, and examples on both sides with the least certain first. The gates run "
        "again after every edit. Separation: the examples fall on their sides. Held-out: it is right on prompts and "
        "calls that it never saw. Regression: no other lesson changes. A live lesson works as before until its edit "
        "is approved."
    )
    FIRST_FOCUS = "#acts"

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._ids: Sequence[str] = ()
        """The lesson on the sheet, and then those that its correction also became."""
        self._sheet: LessonSheet | None = None
        self._sharing = self._fault = ""
        self._review: Review | None = None
        self._reviewed: object = None
        self._wording, self._gates = Rows(id="wording"), Rows(id="gates", classes="")
        self._sides = {True: Rows(id="acts"), False: Rows(id="passes")}

    def compose(self) -> ComposeResult:
        yield self._wording
        yield Horizontal(*self._sides.values(), id="sides")
        yield self._gates

    def open(self, lesson_ids: Sequence[str]) -> None:
        if lesson_ids[:1] != self._ids[:1]:
            self._ids, self._sheet, self._review, self._reviewed = lesson_ids, None, None, None
            self._desk.became.pop(lesson_ids[0], None)
            for rows in (self._wording, self._gates, *self._sides.values()):
                rows.show((), cursor=0)
        if self.is_mounted:
            self.reload()

    def take_focus(self) -> None:
        if not self.has_focus_within:
            super().take_focus()

    def reload(self) -> None:
        if self._ids and self._ids[0] in self._desk.became:
            self._ids = (*self._desk.became.pop(self._ids[0]), *self._ids[1:])
            if not self._ids:
                self._leave()
        if not self._ids:
            return
        lesson_id, is_written = self._ids[0], self._ids[0] in self._desk.writing

        def work(job: Job) -> tuple[LessonSheet | None, str]:
            try:
                return self.morrow.sheets.load(lesson_id), sharing_note(self.morrow, lesson_id)
            except NotFoundError:
                return None, ""

        def loaded(found: tuple[LessonSheet | None, str]) -> None:
            if self._ids[:1] != (lesson_id,):
                return
            sheet, before = found[0], self._sheet
            if (
                sheet
                and before
                and before.draft
                and not sheet.draft
                and _revision(sheet) != _revision(before)
            ):
                self._leave()  # It has been approved.
            elif sheet:
                self._sheet, self._sharing = found
                self._run_the_gates(sheet)
            elif not (is_written or lesson_id in self._desk.writing or lesson_id in self._desk.became):
                self._leave()  # A writer's mending goes on under other ids, so only now is it gone for good.
            self._draw()

        self.jobs.run(work, loaded, group="load")

    def verbs(self) -> Iterator[Verb]:
        sheet, focused = self._sheet, self.screen.focused
        if sheet and self._ids[0] in self._desk.writing:
            is_armed = self._ids[0] in self._desk.armed
            yield Key.APPROVE.does(self._arm, "do not approve" if is_armed else "approve if the gates pass")
            yield Key.STOP.does(self._desk.stop)
            yield from self._program_verb(sheet)
        elif sheet:
            if sheet.draft:
                yield from self._approving_verbs(sheet, sheet.draft)
            yield from self._program_verb(sheet)
            chosen = focused.item if isinstance(focused, Rows) else None
            example = chosen if isinstance(chosen, Example | GuardExample) else None
            yield from editing_verbs(self.shell, self._desk, sheet, example)
        yield Key.BACK.does(self._leave, "later" if sheet and sheet.draft else "home")
        if sheet and sheet.draft:
            if self._ids[0] not in self._desk.writing:
                yield from draft_verbs(self.shell, sheet.draft)
        elif sheet and sheet.entry:
            yield from lesson_verbs(self.shell, sheet.entry)
        if not self.has_class("-bare"):
            yield Key.LEFT.does(partial(self.screen.set_focus, self._sides[True]))
            yield Key.RIGHT.does(partial(self.screen.set_focus, self._sides[False]))

    def on_table_highlighted(self) -> None:
        for rows in self._sides.values():
            if self._sheet and isinstance(rows.item, Example | GuardExample):
                rows.border_subtitle = line(_source(rows.item, self._sheet))
            else:
                rows.border_subtitle = None

    def _approving_verbs(self, sheet: LessonSheet, draft: Draft) -> Iterator[Verb]:
        desk, lesson, review = self._desk, sheet.lesson, self._review
        if review is None:
            yield Key.APPROVE.does(
                partial(desk.approve_if_clear, [lesson.id], lesson), "approve if the gates pass"
            )
            return
        approve = partial(desk.approve, [lesson])
        if review.passed:
            yield Key.APPROVE.does(approve, "approve, keep both" if review.conflicts else "approve")
        elif review.report.separated:
            question = (
                f"{' '.join(review.report.refusals)}\n\nIt goes live marked weak, and the history says so."
            )
            dialog = partial(confirm, "Waive the gate?", question, "force", partial(approve, force=True))
            yield Key.FORCE.does(lambda: self.app.push_screen(dialog()))
        if review.conflicts and not draft.base_revision:
            yield Key.REPLACE.does(
                partial(self._replace, [conflict.lesson for conflict in review.conflicts], sheet)
            )

    def _arm(self) -> None:
        self._desk.armed ^= {self._ids[0]}
        self._draw()

    def _replace(self, rivals: Sequence[Entry], sheet: LessonSheet) -> None:
        def chosen(at: str) -> None:
            self._desk.approve([sheet.lesson], replacing=rivals[int(at)])

        if len(rivals) == 1:
            chosen("0")
        else:
            choices = [Choice(str(at), rival.rule) for at, rival in enumerate(rivals)]
            self.app.push_screen(Picker("Which lesson does it replace?", choices, chosen).quoting(rivals))

    def _program_verb(self, sheet: LessonSheet) -> Iterator[Verb]:
        def show() -> None:
            reader = Reader("Its guards in full", programs(sheet.lesson.guards))
            self.app.push_screen(reader.quoting([sheet.entry] if sheet.entry else []))

        if sheet.lesson.guards:
            yield Key.VIEW.does(show, "program")

    def _leave(self) -> None:
        """To the next draft of the same correction, or else home."""
        rest, self._ids, self._sheet = self._ids[1:], (), None
        if rest:
            self.open(rest)
        elif self.display:
            self.shell.go_to("Home")

    def _run_the_gates(self, sheet: LessonSheet) -> None:
        # A review quotes other lessons and logged prompts, which may have been changed or erased since.
        wanted = sheet.draft and (sheet.lesson, sheet.draft.written, self.shell.overview.revision)
        if sheet.lesson.id in self._desk.writing:
            wanted = None
        if wanted == self._reviewed:
            return
        self._review, self._reviewed, self._fault = None, wanted, ""

        def done(review: Review) -> None:
            if self._reviewed is wanted and review.draft.lesson == sheet.lesson:
                self._review = review
                self._draw()
            self.reload()

        def failed(error: MorrowError) -> None:
            if self._reviewed is wanted and not isinstance(error, NotFoundError):
                self._fault = str(error)
                self._draw()

        def work(job: Job) -> Review:
            return self.morrow.reviewer.review(sheet.lesson.id, progress=job.progress, cancel=job.cancel)

        if wanted:
            self.jobs.run(work, done, group="gates", failed=failed)

    def _draw(self) -> None:
        sheet = self._sheet
        if sheet is None:
            return
        kind = "Edit of a lesson" if sheet.entry else "Draft"
        if sheet.entry and not sheet.draft:
            kind = f"{sheet.entry.status.capitalize()} lesson"
        more = f" · {len(self._ids) - 1} more after it" * (len(self._ids) > 1)
        self._wording.border_title = line(f"{kind} · {scope_words(sheet.lesson.workspace)}{more}")
        writer = sheet.draft.writer if sheet.draft and sheet.draft.written else ""
        self._wording.border_subtitle = line(f"written by {_SOURCES.get(writer, writer)}") if writer else None
        about = sheet.draft.occasion[-1] if sheet.draft and sheet.draft.occasion else ""
        self._wording.show([*wording_rows(sheet.lesson), *labelled_rows(("About", line(about, MUTED, 120)))])
        for positive, rows in self._sides.items():
            found = self._side(sheet, positive=positive)
            first = found[0].text if found else None
            rows.border_title = first if isinstance(first, Content) else _TITLES[positive][1]
            rows.empty = (
                "…"
                if sheet.lesson.id in self._desk.writing
                else f"None yet. {'+' if positive else '-'} adds one."
            )
            is_untouched = rows.cursor == 0 and not rows.scroll_offset.y
            rows.show(found[1:], cursor=0 if is_untouched else None)
        self.set_class(sheet.lesson.always and not sheet.calls, "-bare")
        self._gates.show(self._findings(sheet))
        self.on_table_highlighted()
        self.refresh_bindings()

    def _side(self, sheet: LessonSheet, *, positive: bool) -> list[TextRow]:
        """A group with an example at fault comes first. What it would have done in the past is under its cases."""
        titles = _TITLES[positive]
        groups: list[tuple[str, Sequence[Judged]]] = [(titles[0], sheet.calls), (titles[1], sheet.prompts)]
        if review := self._review:
            known = {judged.example.text for judged in (*sheet.calls, *sheet.prompts)}
            flips = [
                Judged(Example(f.prompt, f.fires, "history", context=f.context), f.after)
                for f in review.regression.flips
            ]
            fired = [Judged(Example(prompt, True, "history")) for prompt in review.regression.would_fire_on]
            past = {
                "Would have stopped": [
                    Judged(replace(e, positive=True)) for e in dict.fromkeys(review.guards.would_stop)
                ],
                "Would now fire on" if positive else "Would no longer fire on": flips,
                "Would have fired on": [] if sheet.entry else fired,
            }
            groups[:0] = [
                (t, [j for j in found if j.example.text not in known or t == "Would have stopped"])
                for t, found in past.items()
            ]
        groups.sort(key=lambda group: not any(judged.wrong for judged in group[1]))
        return [row for title, found in groups for row in example_rows(title, found, positive=positive)]

    def _findings(self, sheet: LessonSheet) -> list[TextRow]:
        desk, lesson_id, review = self._desk, sheet.lesson.id, self._review
        problems = [
            note("fail", problem) for problem in (desk.problems.get(lesson_id), self._fault) if problem
        ]
        if lesson_id in desk.writing:
            armed = "It goes live as soon as it is written, if the gates pass." * (lesson_id in desk.armed)
            return [
                TextRow(line(f"◐ {desk.writing[lesson_id]}…", ACCENT)),
                TextRow(plain(armed or "The gates come next.", MUTED)),
            ]
        if sheet.draft and not review:
            return problems or [
                TextRow(plain("◐ Running the gates…", ACCENT)),
                TextRow(plain(" ")),
                TextRow(plain(" ")),
            ]
        report = review.report if review else sheet.report
        warnings = [conflict.reason for conflict in review.conflicts[:_CONFLICTS_SHOWN]] if review else []
        if sheet.draft:
            warnings += [
                *sheet.draft.notes,
                *["It is not written yet."] * (not (sheet.draft.written or problems)),
            ]
        return [
            *problems,
            *(gate_rows(report, sheet.lesson) if report else []),
            *(note("warn", warning) for warning in warnings),
            *[note("not tested", self._sharing)] * bool(self._sharing),
        ]


def _revision(sheet: LessonSheet) -> int:
    return sheet.entry.revision if sheet.entry else 0


def _source(example: AnyExample, sheet: LessonSheet) -> str:
    name = BANK if example.source.startswith(FROM_BANK) else example.source
    unseen = any(judged.unseen and judged.example == example for judged in sheet.prompts)
    return f"from {_SOURCES.get(name, name)}{', scored unseen' * unseen}"
