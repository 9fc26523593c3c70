"""Changing guards and their examples: on a draft, where it is saved at once, or on a live lesson."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from morrow_tui.domain import Draft, Guard, GuardExample, Lesson
from morrow_tui.service.lessons.catalog import approved_entry
from morrow_tui.service.lessons.commit import Change, Outcome, commit
from morrow_tui.service.lessons.draft_editor import edit_lesson
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import lessons
from morrow_tui.store.transactions import StoreReader
from morrow_tui.teach.guards import mending
from morrow_tui.teach.guards.derived import Derived
from morrow_tui.teach.guards.deriving import with_guards
from morrow_tui.teach.guards.gate import check_guard, misplaced


def add_example(runtime: Runtime, draft_id: str, example: GuardExample) -> Draft:
    """The guards are mended to fit it."""
    return edit_lesson(runtime, draft_id, lambda lesson: mending.with_example(lesson, example))


def replace_example(runtime: Runtime, draft_id: str, old: GuardExample, new: GuardExample | None) -> Draft:
    """Edit or flip an example, or drop it with None. The guards are mended to fit."""
    chosen = new and replace(new, source="user")
    return edit_lesson(runtime, draft_id, lambda lesson: mending.with_example(lesson, chosen, old))


def add_guard(runtime: Runtime, draft_id: str, guard: Guard) -> Draft:
    return edit_lesson(runtime, draft_id, lambda lesson: with_guard(lesson, guard))


def drop_guard(runtime: Runtime, draft_id: str, guard: Guard) -> Draft:
    return edit_lesson(runtime, draft_id, lambda lesson: without_guards(lesson, [guard]))


def with_guard(lesson: Lesson, guard: Guard) -> Lesson:
    return mending.without_outdated_examples(with_guards(lesson, [Derived(check_guard(guard))]))


def without_guards(lesson: Lesson, guards: Sequence[Guard]) -> Lesson:
    """The examples that only they caught go with them."""
    lesson = replace(lesson, guards=tuple(guard for guard in lesson.guards if guard not in guards))
    wrong = misplaced(lesson) if lesson.guards else lesson.guard_examples
    return replace(lesson, guard_examples=tuple(e for e in lesson.guard_examples if e not in wrong))


def revise(
    runtime: Runtime,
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

    return commit(runtime, propose, cause=cause)
