"""Erasing, down to the bytes."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.text import storable
from morrow_tui.service.catalog import not_found
from morrow_tui.service.committing import plan_stands, save_refits
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons, weights
from morrow_tui.store.activity import clipped
from morrow_tui.store.database import LESSONS, UNSCRUBBED, counter
from morrow_tui.store.records import Lesson

BLOCKED = (
    "Erased, but another program is reading the store, so the old bytes could not be cleared yet. "
    "Morrow clears them at its next change or start; `morrow doctor` does it now."
)
_READER_WAIT_SECONDS = 5.0
_REFIT_ATTEMPTS = 5


@dataclass(frozen=True)
class Erasure:
    scrubbed: bool
    """False if a reader kept the old bytes from being cleared."""


def erase(runtime: Runtime, lesson_id: str, *, cause: str) -> Erasure:
    """Remove a lesson or a draft, with all that was made from it. Never refused."""
    lesson_id = storable(lesson_id)
    with runtime.store.read() as connection:
        entry, versions = lessons.entry(connection, lesson_id), _versions(connection, lesson_id)
    if not versions:
        raise not_found(lesson_id)
    # Activity goes first: after a kill in between, the lesson is still there to be erased again.
    runtime.activity.forget(_recogniser(versions), entry.tag if entry else "")
    with runtime.store.write(LESSONS, UNSCRUBBED) as db:
        versions = _versions(db.conn, lesson_id)
        weights.mark_borrowers_stale(db, lesson_id)
        lessons.delete(db, lesson_id)
        drafts.delete(db, lesson_id)
        audit.forget(db, lesson_id)
        audit.record(db, "erase", cause)
    runtime.activity.forget(_recogniser(versions), entry.tag if entry else "")
    return Erasure(finish_erasures(runtime))


def discard_draft(runtime: Runtime, draft_id: str, *, cause: str) -> Erasure:
    """Throw a draft away. If it was an edit, the live lesson stays as it is."""
    with runtime.store.write(UNSCRUBBED) as db:
        if drafts.get(db.conn, draft_id) is None:
            raise not_found(draft_id)
        drafts.delete(db, draft_id)
        is_edit = lessons.entry(db.conn, draft_id) is not None
        if not is_edit:
            audit.forget(db, draft_id)
        audit.record(db, "discard", cause, draft_id if is_edit else "")
    return Erasure(finish_erasures(runtime))


def finish_erasures(runtime: Runtime, *, wait: bool = True) -> bool:
    """Do what an erasure still owes: refit its borrowers, clear its bytes. True if no bytes are left."""
    with runtime.store.read() as connection:
        owed, stale = counter(connection, UNSCRUBBED), weights.stale_heads(connection)
    # With no encoder and no cached bank, the heads stay marked. They hold none of the erased text.
    with suppress(EncoderError):
        owed += bool(stale) and _refit_stale(runtime)
    if not owed:
        return True
    with runtime.store.read() as connection:
        owed = counter(connection, UNSCRUBBED)
    seconds = _READER_WAIT_SECONDS if wait else 0.0
    if not (runtime.store.scrub(seconds) & runtime.activity.scrub(seconds)):
        return False
    with runtime.store.write() as db:
        # An erasure made since the scrub began has moved the counter, and stays owed.
        db.execute("DELETE FROM counters WHERE name = ? AND value = ?", [UNSCRUBBED, owed])
    return True


def containing(passages: Iterable[str]) -> Callable[[str], bool]:
    """Recognises a logged prompt that holds any of these passages."""
    wanted = {clipped(passage).strip().casefold() for passage in passages} - {""}
    # A short passage such as "thanks" also stands inside prompts that have nothing to do with it.
    distinctive = [passage for passage in wanted if len(passage) >= 12]

    def holds_one(prompt: str) -> bool:
        text = prompt.strip().casefold()
        return text in wanted or any(passage in text for passage in distinctive)

    return holds_one


def _refit_stale(runtime: Runtime) -> bool:
    from morrow_tui.teach.planning import Planner

    for _ in range(_REFIT_ATTEMPTS):
        background = runtime.background()
        with runtime.store.read() as connection:
            stale = weights.stale_heads(connection)
        plan = Planner(runtime.store, background, runtime.embed, runtime.progress).refit(stale)
        if not plan.refits:
            return False
        with runtime.store.write(LESSONS, UNSCRUBBED) as db:
            if plan_stands(db.conn, plan, background.space):
                save_refits(db, plan)
                return True
    return True


def _versions(connection: sqlite3.Connection, lesson_id: str) -> list[Lesson]:
    draft = drafts.get(connection, lesson_id)
    return [revision.lesson for revision in lessons.revisions(connection, lesson_id)] + (
        [draft.lesson] if draft else []
    )


def _recogniser(versions: list[Lesson]) -> Callable[[str], bool]:
    examples = {example for lesson in versions for example in lesson.examples}
    wording = [text for lesson in versions for text in (lesson.correction, lesson.rule, lesson.when)]
    return containing([*wording, *(text for example in examples for text in (example.text, example.context))])
