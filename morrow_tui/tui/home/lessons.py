"""The list of lessons, with what each makes of the chosen row, and the drafts as a group in it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from textual.content import Content

from morrow_tui.common.errors import NotFoundError
from morrow_tui.common.text import counted
from morrow_tui.conversation.feed import Tried, actors
from morrow_tui.domain import Draft, Entry
from morrow_tui.guards.describing import enforcement
from morrow_tui.lessons.catalog import LessonRecord, Overlap
from morrow_tui.scopes import scope_name
from morrow_tui.tui.acts import draft_verbs
from morrow_tui.tui.desk import Desk
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import InShell
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    MUTED,
    WARN,
    figure,
    fires,
    joined,
    line,
    plain,
    spread,
)
from morrow_tui.tui.widgets.table import Column, Table
from morrow_tui.tui.wording import EFFECTS, ENFORCEMENT, score_bar

_UNFOLDED = 3
_LEGEND = joined(*(joined(mark, plain(name, MUTED), by=" ") for name, mark in ENFORCEMENT.items()), by=" ")
SUGGESTIONS = ("use pnpm, not npm", "never force push to main", "my son is allergic to peanuts", "be brief")
_WELCOME = joined(
    plain("Correct your assistant once.", "bold"),
    plain("Type above and press enter, as in:", MUTED),
    plain(" "),
    *(joined(plain("› ", ACCENT), plain(text, "italic")) for text in SUGGESTIONS),
    by="\n",
)


@dataclass(frozen=True)
class DraftGroup:
    drafts: Sequence[Draft]


Listed = Entry | Draft | DraftGroup


def _key(item: Listed) -> Hashable:
    return item.id if isinstance(item, Entry) else ("draft", item.id if isinstance(item, Draft) else "")


class LessonList(InShell, Table[Listed]):
    """Those that act on the row come first, then the drafts, then the rest by score."""

    def __init__(self, desk: Desk, reloaded: Callable[[], object]) -> None:
        super().__init__(
            Column("", self._mark, width=1),
            Column("", lambda item: partial(self._rule_and_result, item)),
            Column("", self._scope, width=7, needs=56, right=True),
            key=_key,
            gap=1,
            id="lessons",
            classes="box",
        )
        self._desk, self._reloaded, self.search = desk, reloaded, ""
        self.lessons: Mapping[str, Entry] = {}
        """Those of every workspace, since a row may come from any."""
        self.tried: Tried | None = None
        self._records: Mapping[str, LessonRecord] = {}
        self._in_sight: Sequence[str] = ()
        self._guarding: Sequence[str] = ()
        self._ranked: Sequence[str] = ()
        self._with_heads, self._acting = set[str](), set[str]()
        self._drafts: Sequence[Draft] = ()
        self._unfolded: bool | None = None
        """Whether the drafts are listed. Until the user says, they are if they are few."""
        self._overlaps: tuple[object, Sequence[Overlap]] = (None, ())
        self._scopes: dict[str, str] = {}

    @property
    def is_unfolded(self) -> bool:
        return len(self._drafts) <= _UNFOLDED if self._unfolded is None else self._unfolded

    @property
    def overlapping(self) -> list[Entry]:
        record = self._records[self.current.id] if isinstance(self.current, Entry) else None
        return [self.lessons[name] for name in record.overlaps] if record else []

    def draft_verbs(self) -> Iterator[Verb]:
        desk, chosen = self._desk, self.current
        if isinstance(chosen, Entry | None):
            return
        if self.screen.focused is self and isinstance(chosen, Draft):
            yield Key.OPEN.does(partial(self.shell.open_sheet, chosen.id), "review")
        elif self.screen.focused is self:
            yield Key.OPEN.does(self._fold, "fold" if self.is_unfolded else "unfold")
        if isinstance(chosen, Draft) and chosen.id not in desk.writing:
            yield from draft_verbs(self.shell, chosen)
        free = [draft for draft in self._drafts if draft.id not in desk.writing]
        if unwritten := [draft.id for draft in free if not draft.written]:
            yield Key.WRITE.does(partial(desk.write_all, unwritten), f"write {len(unwritten)}")
        if written := [draft.id for draft in free if draft.written]:
            yield Key.APPROVE_ALL.does(partial(desk.approve_all, written))

    def reload(self) -> None:
        """Finding overlaps is slow, so it waits until they are searched for."""
        morrow, workspace = self.morrow, self.workspace
        stamp, wants_overlaps = (workspace, self.shell.overview.revision), "overlap" in self.search

        def work(job: Job) -> tuple[Sequence[LessonRecord], Sequence[Entry], Sequence[Draft]]:
            if wants_overlaps and self._overlaps[0] != stamp:
                with suppress(NotFoundError):  # A lesson was erased meanwhile, so another reload follows.
                    self._overlaps = stamp, morrow.inspector.overlaps(workspace, progress=job.progress)
            records = morrow.catalog.records(self._overlaps[1])
            return records, morrow.snapshot().in_sight(workspace), morrow.catalog.list_drafts(None)

        def loaded(found: tuple[Sequence[LessonRecord], Sequence[Entry], Sequence[Draft]]) -> None:
            known, self._records = self.lessons, {record.lesson.id: record for record in found[0]}
            self.lessons = {name: record.lesson for name, record in self._records.items()}
            self._in_sight, self._drafts = [e.id for e in found[1] if e.id in self.lessons], found[2]
            self._guarding = [
                name for name in self._in_sight if enforcement(self.lessons[name]) != "not enforced"
            ]
            self._with_heads = {name for name, lesson in self.lessons.items() if lesson.has_head}
            self.rank(self.tried)
            new = [name for name in self._in_sight if name not in known]
            if len(new) == 1 and self.screen.focused is not self and not self.tried:
                self.move_to(new[0])
            self._reloaded()

        self.jobs.run(work, loaded, group="load")

    def find(self, search: str) -> None:
        if search != self.search:
            self.search, before = search, self.items
            self._draw(if_changed=True)
            if search and self.items is not before:
                self.choose_first()
            if "overlap" in search or "never" in search:  # No change to the store tells of these.
                self.reload()

    def choose_first(self) -> None:
        self.move_to(next((item.id for item in self.items if isinstance(item, Entry)), None))

    def rank(self, tried: Tried | None) -> None:
        self.tried, lessons = tried, self.lessons
        acting, then = list[str](), self._in_sight
        if tried and tried.call:
            acting, then = [*tried.row.selected, *tried.findings], self._guarding
        elif tried:
            acting = [lesson.id for lesson in actors(tried.scored_row, lessons)]
            then = [*filter(self._with_heads.__contains__, tried.scores)]
        self._acting = {*acting}
        self._ranked = [*filter(lessons.__contains__, dict.fromkeys((*acting, *then, *self._in_sight)))]
        self._draw()

    def _draw(self, *, if_changed: bool = False) -> None:
        names, drafts, words = self._ranked, self._drafts, self.search.casefold().split()
        for word in words:
            names = [name for name in names if word in self._records[name].searched]
            drafts = [draft for draft in drafts if word in f"draft {draft.lesson.rule}".casefold()]
        listed: list[Listed] = [*map(self.lessons.__getitem__, names)]
        if drafts:
            at = len(self._acting.intersection(names[: len(self._acting)]))
            listed[at:at] = [DraftGroup(drafts), *(drafts if self.is_unfolded or words else ())]
        self.empty = "No lesson matches. Esc clears the search." if words else _WELCOME
        if not (if_changed and listed == self.items):
            self.show(listed)
        self.entitle("Lessons, for this row" if self.tried else "Lessons", self.search, _LEGEND)

    def _fold(self) -> None:
        self._unfolded = not self.is_unfolded
        self._draw()

    def _mark(self, item: Listed) -> Content:
        if isinstance(item, DraftGroup):
            return plain("✎", WARN)
        if isinstance(item, Draft):
            return Content()
        return plain("‖", WARN) if item.status == "paused" else ENFORCEMENT[enforcement(item)]

    def _rule_and_result(self, item: Listed, width: int) -> Content:
        return spread(self._rule(item), self._result(item, 12 if width > 44 else 6), width)

    def _rule(self, item: Listed) -> Content:
        if isinstance(item, DraftGroup):
            return plain(
                f"{counted(len(item.drafts), 'draft')} {'▾' if self.is_unfolded else '▸'}", f"bold {WARN}"
            )
        if isinstance(item, Draft):
            return joined(ENFORCEMENT[enforcement(item.lesson)], line(item.lesson.rule, "italic"), by=" ")
        tried = self.tried
        acts = tried and (
            item.id in tried.findings or (item.has_head and fires(tried.scores.get(item.id, 0)))
        )
        return line(item.rule, MUTED if item.status == "paused" else "bold" if acts else "")

    def _scope(self, item: Listed) -> Content:
        if isinstance(item, DraftGroup):
            return Content()
        home = item.workspace if isinstance(item, Entry) else item.lesson.workspace
        if home not in self._scopes:  # Naming a project reads the disk.
            self._scopes[home] = scope_name(home)
        return line(self._scopes[home], MUTED if home else FAINT)

    def _result(self, item: Listed, bar_width: int) -> Content:
        if not isinstance(item, Entry):
            return self._state(item) if isinstance(item, Draft) else Content()
        tried = self.tried
        if item.status == "paused":
            return plain("paused", WARN)
        if tried and item.id in tried.findings:
            return EFFECTS[tried.findings[item.id].effect]
        if tried and item.id in tried.scores and item.has_head:
            score = tried.scores[item.id]
            style = GOOD if fires(score) else MUTED
            return joined(score_bar(score, bar_width, style), plain(figure(score), style), by=" ")
        if tried and tried.call and item.id in tried.row.selected:
            return plain("passes now", GOOD)
        if tried and tried.call and enforcement(item) != "not enforced":
            return plain("passes", MUTED)
        if item.weak:
            return plain("▲ weak", WARN)
        return plain("always on" if item.always else "fitting" * (item.head == "pending"), MUTED)

    def _state(self, draft: Draft) -> Content:
        if draft.id in self._desk.writing:
            return plain("◐ writing", ACCENT)
        if draft.id in self._desk.problems:
            return plain("✗ failed", BAD)
        if not draft.written:
            return plain("to write", MUTED)
        if draft.report and not draft.report.passed:
            return plain("✗ refused", BAD)
        return plain("to review", WARN)
