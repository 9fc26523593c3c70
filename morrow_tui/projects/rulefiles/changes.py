"""What an import would do to the lessons, done with one approval and taken back with one word. Nothing here erases."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from morrow_tui.common.errors import NotFoundError
from morrow_tui.common.text import counted, one_line, rule_name
from morrow_tui.domain import Draft, Entry, Lesson
from morrow_tui.erasure.eraser import Eraser
from morrow_tui.guards.cases import example_text
from morrow_tui.guards.describing import enforcement_line, guard_line
from morrow_tui.lessons import approval
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.guard_gates import examine
from morrow_tui.lessons.review import Review, Reviewer
from morrow_tui.lessons.teaching import Teacher
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons, passages
from morrow_tui.store.database import LESSONS
from morrow_tui.store.transactions import StoreWriter, dumped, loaded

Action = Literal["add", "revise", "pause", "resume"]
_TITLES: dict[Action, str] = {"add": "New", "revise": "Changed", "pause": "Pause", "resume": "Resume"}
_STOPS_SHOWN = 3


@dataclass(frozen=True)
class RuleChange:
    action: Action
    lesson: Lesson
    """As it would be."""
    before: Entry | None = None
    remarks: tuple[str, ...] = ()
    problem: str = ""
    """Why the gates refuse it."""

    @property
    def id(self) -> str:
        return self.lesson.id

    @property
    def only_adds(self) -> bool:
        return self.action in ("add", "resume")

    @property
    def stops(self) -> bool:
        return any(guard.stops for guard in self.lesson.guards)

    def lines(self) -> list[str]:
        """All that approving it would do. A reminder is not listed, since it only sends the rule."""
        details, now, before = [], self.lesson.guards, self.before
        if before and before.rule != self.lesson.rule:
            details.append(f"Was: {one_line(before.rule)}")
        if before and self.action == "revise":
            details += [f"No longer: {guard_line(g)}" for g in before.guards if g.stops and g not in now]
        if self.action != "pause":
            details += [guard_line(guard) for guard in now if guard.effect != "remind"]
        if self.action != "pause" and self.lesson.unenforced:
            details.append(enforcement_line(self.lesson))
        if self.problem:
            details.append(f"It stays a draft. {self.problem}")
        title = f"{_TITLES[self.action]}: {one_line(self.lesson.rule)}"
        return [title, *(f"  · {line}" for line in dict.fromkeys([*details, *self.remarks]))]


@dataclass(frozen=True)
class _Step:
    action: Action
    tag: str
    was: int
    became: int


@dataclass(frozen=True)
class Approved:
    steps: list[_Step]
    refused: dict[str, str]
    """By id, why each of the others is still a draft."""

    @property
    def undo(self) -> str:
        """What `undo` takes. It holds tags and numbers, and no text."""
        return dumped(self.steps)

    @property
    def summary(self) -> str:
        words: dict[Action, str] = {
            "add": "New and live",
            "revise": "Changed",
            "resume": "Resumed",
            "pause": "Paused, and not erased",
        }
        actions = [step.action for step in self.steps]
        counts = {said: actions.count(action) for action, said in words.items()}
        counts["Still drafts"] = len(self.refused)
        return (
            " ".join(f"{said}: {count:,}." for said, count in counts.items() if count) or "Nothing changed."
        )


class Changes:
    """Shows, approves and undoes the drafts of an import, and the pauses that go with them."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._catalog = runtime, Catalog(runtime)

    def of_drafts(self, waiting: Sequence[Draft], leaving: Sequence[str] = ()) -> list[RuleChange]:
        """Those that stop something come first. Lessons that are `leaving` with the same approval clash with none."""
        entries, changes = self._runtime.snapshot().entries, []
        gated = [
            d.lesson for d in waiting if d.lesson.guard_examples or any(g.stops for g in d.lesson.guards)
        ]
        examine(self._runtime, gated)  # Past calls are then replayed once for them all.
        for draft in waiting:
            before = entries.get(draft.id)
            change = RuleChange("revise" if before else "add", draft.lesson, before)
            if draft.lesson in gated:
                change = _reviewed(
                    change, Reviewer(self._runtime).review(draft.id, guards_only=True), leaving
                )
            changes.append(replace(change, remarks=(*change.remarks, *draft.notes)))
        return sorted(changes, key=lambda change: not change.stops)

    def approve(self, shown: Sequence[RuleChange], *, cause: str) -> Approved:
        """Exactly these. Rules and guards act at once, and heads are left pending."""
        before, waiting = self._runtime.snapshot().entries, {d.id: d for d in self._catalog.list_drafts(None)}
        switched = [c for c in shown if c.action in ("pause", "resume") and c.id in before]
        with self._runtime.store.write(LESSONS) as db:
            for change in switched:
                _switch(db, change.id, "removed" if change.action == "pause" else "", cause)
        drafted = [change for change in shown if change.action in ("add", "revise")]
        same = [c for c in drafted if c.id in waiting and waiting[c.id].lesson == c.lesson]
        refused = {c.id: "It has changed since it was shown." for c in drafted if c.id in waiting}
        refused = {key: refused[key] for key in refused.keys() - {change.id for change in same}}
        # Edits go first, since a new rule may forbid what an old wording asked for.
        for action in ("revise", "add"):
            ids = [change.id for change in same if change.action == action]
            for outcome in Teacher(self._runtime).approve(ids, cause=cause):
                if not outcome.passed:
                    refused[outcome.id] = " ".join(outcome.report.reasons)
        after = self._runtime.snapshot().entries
        steps = [
            _Step(c.action, after[c.id].tag, before[c.id].revision if c.before else 0, after[c.id].revision)
            for c in (*switched, *same)
            if c.id not in refused
        ]
        if steps:
            with self._runtime.store.write() as db:
                passages.set_last_import(db, dumped(steps))
        if switched:
            self._runtime.lessons_changed()
        return Approved(steps, refused)

    def decline(self, shown: Sequence[RuleChange], *, cause: str) -> None:
        """The drafts go. A lesson that would have been paused or resumed stays as it is, and follows no file."""
        leaving = {change.id for change in shown if change.action in ("pause", "resume")}
        for change in shown:
            if change.id not in leaving:
                with suppress(NotFoundError):
                    Eraser(self._runtime).discard_draft(change.id, cause=cause)
        with self._runtime.store.write() as db:
            for source in passages.sources(db):
                if source.lesson in leaving:
                    passages.unlink(db, source)

    def undo(self, record: str = "", *, cause: str) -> str:
        """Take an approval back, by its `Approved.undo`, or else the last one. Its changes then wait again."""
        with self._runtime.store.read() as connection:
            steps = loaded(record or passages.last_import(connection) or "[]", list[_Step])
        entries = {entry.tag: entry for entry in self._runtime.snapshot().entries.values()}
        pairs = [(step, entries[step.tag]) for step in steps if step.tag in entries]
        if not pairs:
            return "There is no import to undo."
        with self._runtime.store.write(LESSONS) as db:
            for step, entry in pairs:
                if step.action != "revise":
                    _switch(db, entry.id, "" if step.action == "pause" else "undone", cause)
            passages.set_last_import(db, "")
        # An edit that the user has built on since stays.
        edits = [(step, entry) for step, entry in pairs if step.action == "revise"]
        kept = sum(
            not (e.revision == step.became and self._roll_back(e, step.was, cause)) for step, e in edits
        )
        self._runtime.lessons_changed()
        left = f" Changed again since, and left as they are: {kept:,}." if kept else ""
        return f"Took back {counted(len(pairs) - kept, 'change')}. Any lesson that was new is paused.{left}"

    def _roll_back(self, entry: Entry, revision: int, cause: str) -> bool:
        edited = self._catalog.get_lesson(entry.id)
        earlier = next(each.lesson for each in self._catalog.revisions(entry.id) if each.number == revision)
        change = approval.Change(earlier, "undo", entry.revision, force=True)
        [outcome] = approval.Approver(self._runtime).commit(lambda _: [change], cause=cause, heads_later=True)
        with self._runtime.store.write() as db:
            if outcome.passed and not drafts.get(db, entry.id):
                drafts.put(db, Draft(edited, "rules", written=True, base_revision=outcome.revision))
        return outcome.passed


def _reviewed(change: RuleChange, review: Review, leaving: Sequence[str]) -> RuleChange:
    stopped = [*dict.fromkeys(map(example_text, review.guards.would_stop))]
    remarks = [conflict.reason for conflict in review.conflicts if conflict.lesson.id not in leaving]
    if stopped:
        some = ", ".join(rule_name(text, 80) for text in stopped[:_STOPS_SHOWN])
        remarks.append(
            f"It would have stopped {counted(len(review.guards.would_stop), 'past call')}: {some}."
        )
    clashes = [clash for clash in review.guards.blocking if clash.other.id not in leaving]
    problem = " ".join(review.report.reasons) if review.failures or clashes else ""
    return replace(change, lesson=review.draft.lesson, remarks=tuple(remarks), problem=problem)


def _switch(db: StoreWriter, lesson_id: str, paused_as: passages.LinkState, cause: str) -> None:
    if lessons.entry(db, lesson_id):
        lessons.set_status(db, lesson_id, "paused" if paused_as else "live")
        passages.set_state(db, lesson_id, paused_as)
        audit.record(db, "pause" if paused_as else "resume", cause, lesson_id, "rule file")
