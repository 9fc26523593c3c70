"""Changing guards and their examples: on a draft, where it is saved at once, or on a live lesson."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from morrow_tui.common.errors import InputError
from morrow_tui.domain import GLOBAL, ActivityRow, Draft, Entry, Guard, GuardExample, GuardKind, Lesson
from morrow_tui.guards import mending
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.deriving import firm_bans, with_derived_guards, with_guards
from morrow_tui.guards.describing import describe
from morrow_tui.guards.gate import check_guard, misplaced
from morrow_tui.guards.judging import can_stop
from morrow_tui.guards.mending import without_outdated_examples
from morrow_tui.guards.tally import Tally
from morrow_tui.lessons.approval import Approver, Change, Outcome
from morrow_tui.lessons.catalog import approved_entry
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, lessons
from morrow_tui.store.transactions import StoreReader

BREACHES = 3
"""So many make a habit."""
_DECLINED = "decline guards"


@dataclass(frozen=True)
class Offer:
    lesson: Lesson
    """As it would be."""
    breaches: int

    @property
    def lines(self) -> list[str]:
        return describe(self.lesson)


class GuardEditor:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._tally = Tally(runtime)
        self._approver = Approver(runtime)
        self._drafts = Drafts(runtime)

    def add_example(self, draft_id: str, example: GuardExample) -> Draft:
        """The guards are mended to fit it."""
        return self._drafts.edit_lesson(draft_id, lambda lesson: mending.with_example(lesson, example))

    def replace_example(self, draft_id: str, old: GuardExample, new: GuardExample | None) -> Draft:
        """Edit or flip an example, or drop it with None. The guards are mended to fit."""
        chosen = new and replace(new, source="user")
        return self._drafts.edit_lesson(draft_id, lambda lesson: mending.with_example(lesson, chosen, old))

    def add_guard(self, draft_id: str, guard: Guard) -> Draft:
        return self._drafts.edit_lesson(draft_id, lambda lesson: with_guard(lesson, guard))

    def drop_guard(self, draft_id: str, guard: Guard) -> Draft:
        return self._drafts.edit_lesson(draft_id, lambda lesson: without_guards(lesson, [guard]))

    def revise(
        self,
        lesson_ids: Sequence[str],
        change: Callable[[Lesson], Lesson],
        action: str,
        *,
        cause: str,
    ) -> list[Outcome]:
        """Change the guards of live lessons, through the gate. Their heads stay as they are, so no encoder loads."""

        def propose(connection: StoreReader) -> list[Change]:
            changes = []
            for lesson_id in dict.fromkeys(lesson_ids):
                entry, before = approved_entry(connection, lesson_id), lessons.get(connection, lesson_id)
                assert before
                after = change(before)
                kept = lessons.report(connection, lesson_id) if after.has_head == before.has_head else None
                changes.append(Change(after, action, entry.revision, standing_report=kept))
            return changes

        return self._approver.commit(propose, cause=cause)

    def give_guard_feedback(self, lesson_id: str, example: GuardExample, *, cause: str) -> Outcome:
        """The newest word on a call overrides any earlier one."""
        said = replace(example, source="feedback")
        return self.revise(
            [lesson_id], lambda lesson: mending.with_example(lesson, said), "feedback", cause=cause
        )[0]

    def mark_wrong(self, row: ActivityRow, *, cause: str) -> Outcome:
        """Say that what a row of the feed held, stopped or counted as a breach was fine."""
        if not (row.event and row.selected and row.prompt):
            raise InputError("That row is no stop by a guard, or its lesson has been erased.")
        kind, hold = cast(GuardKind, row.kind), row.event == "held"
        if kind == "command":
            # Of a long script, only the command at fault is kept.
            example = GuardExample(
                kind, row.prompt if len(row.prompt) < 500 else row.context, False, hold=hold
            )
        elif kind == "reply":
            example = GuardExample(kind, row.prompt, False)
        else:
            example = GuardExample(kind, row.context, False, row.prompt, hold)
        return self.give_guard_feedback(row.selected[0], example, cause=cause)

    def offers(self, workspace: str | None = GLOBAL) -> list[Offer]:
        """The most breached first. None sees all workspaces. It takes a few milliseconds a lesson."""
        snapshot = self._runtime.snapshot()
        return self._offers(
            [*snapshot.entries.values()] if workspace is None else snapshot.in_sight(workspace)
        )

    def offers_for(self, lesson_ids: Sequence[str]) -> list[Offer]:
        """For these lessons, even if the user has declined before."""
        counts = self._tally.counts()
        with self._runtime.store.read() as connection:
            stored = [
                lessons.get(connection, approved_entry(connection, lesson_id).id) for lesson_id in lesson_ids
            ]
        offered = [_guarded(lesson, counts[lesson.id].breached) for lesson in stored if lesson]
        return [Offer(lesson, counts[lesson.id].breached) for lesson in offered if lesson]

    def breach_offer(self, lesson_id: str) -> Offer | None:
        entry = self._runtime.snapshot().entries.get(lesson_id)
        return next(
            (offer for offer in self._offers([entry] if entry else []) if offer.breaches >= BREACHES), None
        )

    def accept(self, lesson_ids: Sequence[str], *, cause: str) -> list[Outcome]:
        """An offer that was declined can still be accepted."""
        counts = self._tally.counts()

        def guarded(lesson: Lesson) -> Lesson:
            offered = _guarded(lesson, counts[lesson.id].breached if lesson.id in counts else 0)
            if offered is None:
                raise InputError(
                    f"Morrow has no guard to offer for {lesson.id}. `morrow guards add` takes one of yours."
                )
            return offered

        return self.revise(lesson_ids, guarded, "guard", cause=cause)

    def decline(self, lesson_ids: Sequence[str], *, cause: str) -> None:
        """They are offered again only after further breaches."""
        counts = self._tally.counts()
        with self._runtime.store.write() as db:
            for lesson_id in lesson_ids:
                approved_entry(db, lesson_id)
                audit.record(db, _DECLINED, cause, lesson_id, f"{counts[lesson_id].breached} breaches")

    def _offers(self, entries: Sequence[Entry]) -> list[Offer]:
        counts, found = self._tally.counts(), []
        with self._runtime.store.read() as connection:
            declines = [
                event for event in audit.events(connection, _DECLINED, None) if event.action == _DECLINED
            ]
            due = {
                e.subject: int(e.detail.split()[0]) + BREACHES
                for e in sorted(declines, key=lambda e: e.number)
                if e.detail
            }
            breaches = {
                entry.id: counts[entry.id].breached
                for entry in entries
                if entry.id in counts and not can_stop(entry)
            }
            asked = [
                e.id
                for e in entries
                if e.id in breaches
                and breaches[e.id]
                >= due.get(e.id, BREACHES if any(g.effect == "hold" for g in e.guards) else 0)
            ]
            stored = [lesson for lesson_id in asked if (lesson := lessons.get(connection, lesson_id))]
        for lesson in stored:
            if offered := _guarded(lesson, breaches[lesson.id]):
                found.append(Offer(offered, breaches[lesson.id]))
        return sorted(found, key=lambda offer: -offer.breaches)


def with_guard(lesson: Lesson, guard: Guard) -> Lesson:
    return mending.without_outdated_examples(with_guards(lesson, [Derived(check_guard(guard))]))


def without_guards(lesson: Lesson, guards: Sequence[Guard]) -> Lesson:
    """The examples that only they caught go with them."""
    lesson = replace(lesson, guards=tuple(guard for guard in lesson.guards if guard not in guards))
    wrong = misplaced(lesson) if lesson.guards else lesson.guard_examples
    return replace(lesson, guard_examples=tuple(e for e in lesson.guard_examples if e not in wrong))


def _guarded(lesson: Lesson, breaches: int) -> Lesson | None:
    holds = any(guard.effect != "remind" for guard in lesson.guards)
    offered = lesson if holds else with_derived_guards(lesson, lesson.rule)
    if breaches >= BREACHES or holds:
        offered = without_outdated_examples(with_guards(offered, firm_bans(lesson.rule)))
    return offered if describe(offered) != describe(lesson) else None
