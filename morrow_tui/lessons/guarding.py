"""Changing a lesson's guards: by hand, on the user's word about a call, or by accepting what Morrow offers."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from morrow_tui.common.errors import InputError
from morrow_tui.domain import GLOBAL, ActivityRow, Draft, Entry, Guard, GuardExample, Lesson
from morrow_tui.guards import mending
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import call_of, example_line, project_line
from morrow_tui.guards.checks import looks_back
from morrow_tui.guards.describing import describe
from morrow_tui.guards.index import GuardIndex
from morrow_tui.guards.literal import read_rule
from morrow_tui.guards.project import Project
from morrow_tui.guards.steps import example_in
from morrow_tui.guards.tally import Tally
from morrow_tui.lessons.approval import Approver, Change, Outcome
from morrow_tui.lessons.catalog import approved_entry
from morrow_tui.lessons.drafts import Drafts, with_reading
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, lessons
from morrow_tui.store.transactions import StoreReader

BREACHES = 3
"""So many make a habit."""
_DECLINED = "decline guards"
_LONG_COMMAND = 4000


@dataclass(frozen=True)
class Offer:
    lesson: Lesson
    """As it would be."""
    breaches: int

    @property
    def lines(self) -> list[str]:
        return describe(self.lesson)


class GuardEditor:
    """A draft's guards are saved at once. A live lesson's go through the gates, and its head stays as it is."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._drafts, self._tally = Drafts(runtime), Tally(runtime)

    def drop_guard(self, draft_id: str, guard: Guard) -> Draft:
        return self._drafts.edit_lesson(draft_id, lambda lesson: mending.without_guards(lesson, [guard]))

    def revise(
        self,
        lesson_ids: Sequence[str],
        change: Callable[[Lesson], Lesson],
        action: str,
        *,
        cause: str,
        force: bool = False,
    ) -> list[Outcome]:
        def propose(connection: StoreReader) -> list[Change]:
            changes = []
            for lesson_id in dict.fromkeys(lesson_ids):
                entry, before = approved_entry(connection, lesson_id), lessons.get(connection, lesson_id)
                assert before
                after = change(before)
                kept = lessons.report(connection, lesson_id) if after.has_head == before.has_head else None
                changes.append(Change(after, action, entry.revision, force=force, standing_report=kept))
            return changes

        return Approver(self._runtime).commit(propose, cause=cause, heads_later=True)

    def give_feedback(self, lesson_id: str, example: GuardExample, *, cause: str) -> Outcome:
        """The newest word on a call overrides any earlier one."""
        said = replace(example, source="feedback")
        return self.revise(
            [lesson_id], lambda lesson: mending.with_example(lesson, said), "feedback", cause=cause
        )[0]

    def mark_wrong(self, row: ActivityRow, *, cause: str) -> Outcome:
        """Excuse exactly what a row of the feed held, stopped or counted as a breach, for that lesson alone."""
        if not (row.event and row.selected and row.prompt):
            raise InputError("That row is no stop by a lesson's guard, or its lesson has been erased.")
        if self.is_about_order(row):
            raise InputError(
                "That stop was for what came before the call, so excusing the call would lift the rule for good. "
                "Mend the lesson's guard, or pause it."
            )
        example = replace(example_in(row), positive=False, hold=row.event == "held")
        if row.kind == "command" and len(row.prompt) > _LONG_COMMAND and row.context:
            example = replace(example, text=row.context)  # The log has only the ends of a long script.
        project = Project()
        for run in Actions(call_of(example, row.workspace), project).runs:
            if run.implied and project.branch(
                run.folder
            ):  # On another branch, the same words do something else.
                example = replace(example, before=(f"branch {project.branch(run.folder)}",))
        lesson = self._runtime.snapshot().entries.get(row.selected[0])
        if lesson and not lesson.workspace and example.kind != "reply" and os.path.isabs(row.workspace):
            # What `rm -rf *` takes in a scratch project is no guide to what it takes in another.
            example = replace(example, before=(project_line(row.workspace), *example.before))
        return self.give_feedback(row.selected[0], example, cause=cause)

    def is_about_order(self, row: ActivityRow) -> bool:
        lesson = self._runtime.snapshot().entries.get(row.selected[0])
        if lesson is None or row.event == "held" or row.kind == "reply":
            return False
        if row.kind == "finish":
            return True
        actions = Actions(call_of(example_in(row), row.workspace), Project())
        hits = [hit for hit in GuardIndex([lesson]).hits(actions) if hit.stops]
        return bool(hits) and all(looks_back(hit.guard.check) for hit in hits)

    def open_for_mending(
        self, lesson_id: str, reason: str = "", *, origin: str, steps: Sequence[str] = ()
    ) -> Draft:
        """A draft in which a writer can mend the guard, so that the like of `steps` or of the excused call passes."""
        lesson = self._drafts.open_for_editing(lesson_id, origin=origin).lesson
        occasion = [f"The call: {example_line(example)[:2000]}" for example in lesson.excused[-1:]]
        occasion = [f"What was stopped: {' › '.join(steps)[-2000:]}"] if steps else occasion
        occasion += [f"The user says: {reason}"] if reason else []
        return self._drafts.update_draft(
            lesson_id, lambda d: replace(d, written=False, occasion=tuple(occasion))
        )

    def offers(self, workspace: str | None = GLOBAL) -> list[Offer]:
        """For lessons that stop nothing and could, the most breached first. None sees all workspaces."""
        snapshot = self._runtime.snapshot()
        return self._offers(
            [*snapshot.entries.values()] if workspace is None else snapshot.in_sight(workspace)
        )

    def offers_for(self, lesson_ids: Sequence[str]) -> list[Offer]:
        """For these lessons, even if the user has declined before."""
        counts = self._tally.counts()
        with self._runtime.store.read() as connection:
            stored = [lessons.get(connection, approved_entry(connection, i).id) for i in lesson_ids]
        offered = [_guarded(lesson, counts[lesson.id].breached) for lesson in stored if lesson]
        return [Offer(lesson, counts[lesson.id].breached) for lesson in offered if lesson]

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
        counts = self._tally.counts()
        with self._runtime.store.read() as connection:
            declines = [
                e for e in audit.events(connection, _DECLINED, None) if e.action == _DECLINED and e.detail
            ]
        due = {
            e.subject: int(e.detail.split()[0]) + BREACHES for e in sorted(declines, key=lambda e: e.number)
        }
        ids = [
            entry.id
            for entry in entries
            if entry.id in counts
            and not any(guard.stops for guard in entry.guards)
            and counts[entry.id].breached >= due.get(entry.id, 0)
            and any(guard.stops for guard in read_rule(entry.rule, firm=True).guards)
        ]
        return sorted(self.offers_for(ids), key=lambda offer: -offer.breaches)


def _guarded(lesson: Lesson, breaches: int) -> Lesson | None:
    """A preference becomes a ban once it has been breached enough."""
    reading = read_rule(lesson.rule, firm=breaches >= BREACHES)
    if all(guard in lesson.guards for guard in reading.guards if guard.stops):
        return None
    return with_reading(lesson, reading, instead_of=lesson.rule)
