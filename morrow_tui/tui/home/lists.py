"""Home's two lists: what is happening, and what every lesson makes of the chosen row."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.conversation.feed import Tried
from morrow_tui.domain import STEP_EVENTS, ActivityRow, Draft, Effect, Entry
from morrow_tui.guards.describing import enforcement
from morrow_tui.lessons.catalog import LessonRecord
from morrow_tui.scopes import scope_name
from morrow_tui.tui.desk import Desk
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    COOL,
    FAINT,
    GOOD,
    MUTED,
    WARN,
    clock,
    figure,
    fires,
    joined,
    line,
    plain,
    score_bar,
    spread,
)
from morrow_tui.tui.widgets.table import Column, Table
from morrow_tui.tui.wording import ENFORCEMENT

EVENTS = {
    "stopped": plain("■ stopped", BAD),
    "held": plain("◐ held", COOL),
    "breached": plain("▲ breach", WARN),
    "allowed": plain("○ allowed", MUTED),
    "failed": plain("failed", MUTED),
}
EFFECTS: dict[Effect, Content] = {
    "deny": plain("■ stops", BAD),
    "ask": plain("■ asks", BAD),
    "hold": plain("◐ holds", COOL),
    "remind": plain("○ reminds", GOOD),
}
_KINDS = {"command": "$ ", "write": "edit ", "text": "edit ", "reply": "↩ ", "finish": "↩ "}
_UNFOLDED, _ROOMY = 3, 56
_NOTHING_YET = "Prompts and calls appear here as your assistant makes them.\n\nPress f2 to connect one."
SUGGESTIONS = ("use pnpm, not npm", "never force push to main", "my son is allergic to peanuts", "be brief")
_WELCOME = joined(
    plain("Correct your assistant once.", "bold"),
    plain("Type above and press enter, as in:", MUTED),
    plain(" "),
    *(joined(plain("› ", ACCENT), plain(text, "italic")) for text in SUGGESTIONS),
    by="\n",
)


def actors(row: ActivityRow, lessons: Mapping[str, Entry]) -> list[Entry]:
    """The lessons that fired on a logged row, or whose guards acted on it. The best scored is first."""
    if row.event:
        return [lessons[name] for name in row.selected if name in lessons]
    fired = (lessons.get(name) for name, score in row.scores.items() if fires(score))
    return [lesson for lesson in fired if lesson and not lesson.told_always]


def row_text(row: ActivityRow) -> Content:
    kind = _KINDS.get(row.kind, f"{row.kind} ") if row.event else ""
    style = MUTED if row.event in STEP_EVENTS else ""
    return joined(plain(kind, MUTED), line(row.prompt, style)) or line(row.fault, BAD)


class LiveList(Table[ActivityRow]):
    """The log, newest first, under the line that is being tried."""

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

    def show_rows(self, rows: Sequence[ActivityRow], search: str, *, from_top: bool) -> None:
        self.empty = "No row matches. Esc clears the search." if search else _NOTHING_YET
        self.show(rows, cursor=0 if from_top else None)

    def _verdict(self, row: ActivityRow) -> Content:
        if row.fault:
            return plain("✗ fault", BAD)
        if row.event:
            return plain("□ shadow", WARN) if row.shadow else EVENTS.get(row.event, Content())
        if row.id:
            best = [row.scores[lesson.id] for lesson in actors(row, self.lessons)]
        elif self.tried and not self.tried.row.id:
            if self.tried.call:
                return next((EFFECTS[f.effect] for f in self.tried.findings.values()), plain("passes", MUTED))
            best = [self.tried.scores[lesson.id] for lesson in fired_on(self.tried, self.lessons)]
        else:
            return Content()
        if not best:
            return plain("–", MUTED)
        return plain(f"{'●' * min(len(best), 3)} {figure(best[0])}", WARN if row.shadow else GOOD)


def fired_on(tried: Tried, lessons: Mapping[str, Entry]) -> list[Entry]:
    fired = (lessons.get(name) for name, score in tried.scores.items() if fires(score))
    return [lesson for lesson in fired if lesson and lesson.has_head]


def _time(row: ActivityRow) -> Content:
    if not row.id:
        return plain("trying", ACCENT)
    today = clock(row.time, "%Y-%m-%d") == clock(time.time(), "%Y-%m-%d")
    return plain(clock(row.time, "%H:%M" if today else "%b %d"), MUTED)


@dataclass(frozen=True)
class DraftGroup:
    drafts: Sequence[Draft]


Listed = Entry | Draft | DraftGroup


def key_of(item: Listed) -> Hashable:
    return item.id if isinstance(item, Entry) else ("draft", item.id if isinstance(item, Draft) else "")


class LessonList(Table[Listed]):
    """Those that act on the chosen row, then the drafts, then the rest by score."""

    def __init__(self, desk: Desk) -> None:
        super().__init__(key=key_of, gap=1, id="lessons", classes="box")
        self.set_columns(
            Column("", self._mark, width=1),
            Column("", lambda item: partial(self._rule_and_result, item)),
            Column("", self._scope, width=7, needs=_ROOMY, right=True),
        )
        self._desk = desk
        self.records: Mapping[str, LessonRecord] = {}
        """The lessons of every workspace, since a row may come from any."""
        self.lessons: Mapping[str, Entry] = {}
        self.in_sight: Sequence[str] = ()
        self.drafts: Sequence[Draft] = ()
        self.unfolded: bool | None = None
        """Whether the drafts are listed. Until the user says, they are if they are few."""
        self._tried: Tried | None = None
        self._scopes: dict[str, str] = {}

    @property
    def is_unfolded(self) -> bool:
        return len(self.drafts) <= _UNFOLDED if self.unfolded is None else self.unfolded

    def rank(self, tried: Tried | None, search: str) -> None:
        self._tried, lessons = tried, self.lessons
        first, scored = list[str](), list[str]()
        if tried:
            first = [*(tried.row.selected if tried.call else ()), *tried.findings]
            first += [lesson.id for lesson in fired_on(tried, lessons)]
            scored = [name for name in tried.scores if name in lessons and lessons[name].has_head]
        if tried and tried.call:
            scored = [name for name in self.in_sight if enforcement(lessons[name]) != "not enforced"]
        names = [name for name in dict.fromkeys((*first, *scored, *self.in_sight)) if name in lessons]
        drafts = self.drafts
        if words := search.casefold().split():
            names = [name for name in names if self.records[name].matches(words)]
            drafts = [d for d in drafts if all(word in f"draft {d.lesson.rule}".casefold() for word in words)]
        listed: list[Listed] = [lessons[name] for name in names]
        if drafts:
            at = len({*first} & {*names[: len(first)]})
            listed[at:at] = [DraftGroup(drafts), *(drafts if self.is_unfolded or words else ())]
        self.empty = "No lesson matches. Esc clears the search." if search else _WELCOME
        self.show(listed)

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
        tried = self._tried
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
        tried = self._tried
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
