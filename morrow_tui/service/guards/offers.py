"""Guards that Morrow offers: to lessons from before guards, and to lessons that keep being breached."""

from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.common.errors import InputError
from morrow_tui.domain import GLOBAL, Entry, Lesson
from morrow_tui.service.guards import recording
from morrow_tui.service.guards.editing import revise
from morrow_tui.service.guards.watching import can_stop
from morrow_tui.service.lessons.catalog import approved_entry
from morrow_tui.service.lessons.commit import Outcome
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, lessons
from morrow_tui.teach.guards.deriving import firm_bans, with_derived_guards, with_guards
from morrow_tui.teach.guards.describing import describe
from morrow_tui.teach.guards.mending import without_outdated_examples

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


def offers(runtime: Runtime, workspace: str | None = GLOBAL) -> list[Offer]:
    """The most breached first. None sees all workspaces. It takes a few milliseconds a lesson."""
    snapshot = runtime.snapshot()
    return _offers(
        runtime, [*snapshot.entries.values()] if workspace is None else snapshot.in_sight(workspace)
    )


def offers_for(runtime: Runtime, lesson_ids: Sequence[str]) -> list[Offer]:
    """For these lessons, even if the user has declined before."""
    counts = recording.counts(runtime)
    with runtime.store.read() as connection:
        stored = [
            lessons.get(connection, approved_entry(connection, lesson_id).id) for lesson_id in lesson_ids
        ]
    offered = [_guarded(lesson, counts[lesson.id].breached) for lesson in stored if lesson]
    return [Offer(lesson, counts[lesson.id].breached) for lesson in offered if lesson]


def breach_offer(runtime: Runtime, lesson_id: str) -> Offer | None:
    entry = runtime.snapshot().entries.get(lesson_id)
    return next(
        (offer for offer in _offers(runtime, [entry] if entry else []) if offer.breaches >= BREACHES), None
    )


def accept(runtime: Runtime, lesson_ids: Sequence[str], *, cause: str) -> list[Outcome]:
    """An offer that was declined can still be accepted."""
    counts = recording.counts(runtime)

    def guarded(lesson: Lesson) -> Lesson:
        offered = _guarded(lesson, counts[lesson.id].breached if lesson.id in counts else 0)
        if offered is None:
            raise InputError(
                f"Morrow has no guard to offer for {lesson.id}. `morrow guards add` takes one of yours."
            )
        return offered

    return revise(runtime, lesson_ids, guarded, "guard", cause=cause)


def decline(runtime: Runtime, lesson_ids: Sequence[str], *, cause: str) -> None:
    """They are offered again only after further breaches."""
    counts = recording.counts(runtime)
    with runtime.store.write() as db:
        for lesson_id in lesson_ids:
            approved_entry(db, lesson_id)
            audit.record(db, _DECLINED, cause, lesson_id, f"{counts[lesson_id].breached} breaches")


def _offers(runtime: Runtime, entries: Sequence[Entry]) -> list[Offer]:
    counts, found = recording.counts(runtime), []
    with runtime.store.read() as connection:
        declines = [event for event in audit.events(connection, _DECLINED, None) if event.action == _DECLINED]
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
            if e.id in breaches and breaches[e.id] >= due.get(e.id, BREACHES if e.holds or e.guards else 0)
        ]
        stored = [lesson for lesson_id in asked if (lesson := lessons.get(connection, lesson_id))]
    for lesson in stored:
        if offered := _guarded(lesson, breaches[lesson.id]):
            found.append(Offer(offered, breaches[lesson.id]))
    return sorted(found, key=lambda offer: -offer.breaches)


def _guarded(lesson: Lesson, breaches: int) -> Lesson | None:
    offered = lesson if lesson.guards else with_derived_guards(lesson, lesson.rule)
    if breaches >= BREACHES or lesson.guards:
        offered = without_outdated_examples(with_guards(offered, firm_bans(lesson.rule)))
    return offered if describe(offered) != describe(lesson) else None
