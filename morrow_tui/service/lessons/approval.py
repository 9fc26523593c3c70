"""The ways in which content reaches a live lesson: approval, feedback and rolling back."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import Example, Lesson
from morrow_tui.service.lessons.catalog import approved_entry, not_found
from morrow_tui.service.lessons.commit import Change, Outcome, commit
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import drafts, lessons
from morrow_tui.store.transactions import StoreReader
from morrow_tui.teach import examples as edits


def approve(
    runtime: Runtime,
    draft_ids: Sequence[str],
    *,
    cause: str,
    force: bool = False,
    replacing: str = "",
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> list[Outcome]:
    """Put drafts through the gates together. Refused ones stay as drafts, with their reports.

    With `replacing`, the one draft becomes the next revision of that lesson.
    """
    if replacing and len(draft_ids) != 1:
        raise InputError("Only one draft can replace a lesson.")

    def propose(connection: StoreReader) -> list[Change]:
        return [_approval(connection, draft_id, force, replacing) for draft_id in dict.fromkeys(draft_ids)]

    return commit(runtime, propose, cause=cause, progress=progress, cancel=cancel)


def give_feedback(
    runtime: Runtime, lesson_id: str, prompt: str, *, should_fire: bool, cause: str, previous: str = ""
) -> Outcome:
    """Pin a prompt on one side and refit. The newest word on a prompt overrides any earlier one."""
    from morrow_tui.select.views import leans_on_history

    example = Example(
        prompt, should_fire, "feedback", pinned=True, context=previous if leans_on_history(prompt) else ""
    )
    return pin(runtime, lesson_id, [example], cause=cause)


def pin(runtime: Runtime, lesson_id: str, examples: Sequence[Example], *, cause: str) -> Outcome:
    def pinned(lesson: Lesson, connection: StoreReader) -> Lesson:
        if lesson.always:
            raise InputError(
                f"{lesson_id} is always on, so it has no trigger to correct. Edit it to give it one."
            )
        return edits.with_examples(lesson, examples)

    return _revise(runtime, lesson_id, pinned, "feedback", cause)


def roll_back(runtime: Runtime, lesson_id: str, number: int, *, cause: str) -> Outcome:
    """An earlier revision's content becomes a new revision, through the gates."""

    def earlier(lesson: Lesson, connection: StoreReader) -> Lesson:
        for revision in lessons.revisions(connection, lesson_id):
            if revision.number == number:
                return revision.lesson
        raise InputError(f"{lesson_id} has no revision {number}.")

    return _revise(runtime, lesson_id, earlier, "roll back", cause)


def _revise(
    runtime: Runtime,
    lesson_id: str,
    change: Callable[[Lesson, StoreReader], Lesson],
    action: str,
    cause: str,
) -> Outcome:
    def propose(connection: StoreReader) -> list[Change]:
        entry = approved_entry(connection, lesson_id)
        lesson, report = lessons.get(connection, lesson_id), lessons.report(connection, lesson_id)
        assert lesson
        # The user has waived the held-out check for this lesson once, and need not at every correction.
        return [
            Change(change(lesson, connection), action, entry.revision, force=bool(report and report.forced))
        ]

    return commit(runtime, propose, cause=cause)[0]


def _approval(connection: StoreReader, draft_id: str, force: bool, replacing: str) -> Change:
    draft = drafts.get(connection, draft_id)
    if draft is None:
        if lessons.entry(connection, draft_id):
            raise InputError(f"{draft_id} is approved already.")
        raise not_found(draft_id)
    if replacing and replacing != draft_id:
        old = approved_entry(connection, replacing)
        if draft.base_revision:
            raise InputError(f"{draft_id} is a lesson of its own. Erase {replacing} instead of replacing it.")
        return Change(
            replace(draft.lesson, id=old.id, workspace=old.workspace), "replace", old.revision, draft, force
        )
    entry, live = lessons.entry(connection, draft_id), lessons.get(connection, draft_id)
    if entry is None or live is None:
        return Change(draft.lesson, "approve", 0, draft, force)
    lesson = draft.lesson
    if 0 < draft.base_revision < entry.revision:
        base = lessons.revisions(connection, draft_id)[draft.base_revision - 1].lesson
        lesson = edits.merged(base, lesson, live)
    return Change(lesson, "edit", entry.revision, draft, force)
