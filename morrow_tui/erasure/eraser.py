"""Erasing, down to the bytes."""

from collections.abc import Callable
from dataclasses import dataclass

from morrow_tui.common.errors import CancelledError, EncoderError, InputError, StoreError, is_out_of_memory
from morrow_tui.common.text import storable
from morrow_tui.domain import FROM_BANK, Lesson
from morrow_tui.erasure.copies import forget_examples, forget_turns
from morrow_tui.erasure.traces import containing
from morrow_tui.lessons.approval import Approver
from morrow_tui.lessons.catalog import not_found
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, backups, drafts, lessons
from morrow_tui.store.database import ERASURES, LESSONS, UNSCRUBBED, bump
from morrow_tui.store.transactions import StoreReader, StoreWriter

BLOCKED = (
    "Erased, but another program is reading the store, so the old bytes could not be cleared yet. "
    "Morrow clears them at its next change; `morrow doctor` does it now."
)
_READER_WAIT_SECONDS = 5.0


@dataclass(frozen=True)
class Erasure:
    scrubbed: bool
    """False if a reader kept the old bytes from being cleared."""
    unwritten: tuple[str, ...] = ()
    """Why a team file or a rule block could not be brought up to date, and may still hold the rule."""


class Eraser:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def erase(self, lesson_id: str, *, cause: str) -> Erasure:
        """Remove a lesson or a draft, with all that was made from it. Never refused."""
        lesson_id = storable(lesson_id)
        with self._runtime.store.read() as connection:
            if not _versions(connection, lesson_id):
                raise not_found(lesson_id)
        with self._runtime.store.write(LESSONS, UNSCRUBBED) as db:
            entry = lessons.entry(db, lesson_id)
            # Activity goes before the commit: after a kill in between, the lesson is still there to be erased again.
            versions = _versions(db, lesson_id)
            self._runtime.log.forget(_recogniser(versions), entry.tag if entry else "")
            # A past chat that happens to hold one of the bank's everyday prompts did not give rise to the lesson.
            holds_own_text = _recogniser(versions, skipped_source=FROM_BANK)
            forget_turns(db, holds_own_text)
            lessons.delete(db, lesson_id)
            drafts.delete(db, lesson_id)
            self._forget_in_store(db, holds_own_text)
            audit.forget(db, lesson_id)
            audit.record(db, "erase", cause)
        unwritten = tuple(self._runtime.lessons_changed())
        return Erasure(self.finish_erasures(), unwritten)

    def forget_copies(self, db: StoreWriter, holds_erased_text: Callable[[str], bool]) -> None:
        """Clear an erased fact out of the places that it was only copied to, before the erasure commits."""
        self._runtime.log.forget(holds_erased_text)
        self._forget_in_store(db, holds_erased_text)

    def discard_draft(self, draft_id: str, *, cause: str) -> Erasure:
        """Throw a draft away. If it was an edit, the live lesson stays as it is."""
        with self._runtime.store.write(ERASURES, UNSCRUBBED) as db:
            if drafts.get(db, draft_id) is None:
                raise not_found(draft_id)
            drafts.delete(db, draft_id)
            is_edit = lessons.entry(db, draft_id) is not None
            if not is_edit:
                audit.forget(db, draft_id)
            audit.record(db, "discard", cause, draft_id if is_edit else "")
        return Erasure(self.finish_erasures())

    def finish_erasures(self, *, wait: bool = True) -> bool:
        """Do what an erasure still owes: refit heads that learned from it, clear its bytes. True if none are left."""
        try:
            self._refit_if_possible()
            return self._runtime.store.scrub(_READER_WAIT_SECONDS if wait else 0.0)
        except StoreError as error:
            cause = str(error).removesuffix(" Nothing changed.")
            raise StoreError(
                f"An erasure is not finished. {cause} `morrow doctor` then finishes it."
            ) from error

    def _forget_in_store(self, db: StoreWriter, holds_erased_text: Callable[[str], bool]) -> None:
        forget_examples(db, holds_erased_text)
        backups.drop_replaced(self._runtime.store)
        bump(db, ERASURES)

    def _refit_if_possible(self) -> None:
        """Heads that cannot be refitted now stay marked. They hold none of the erased text."""
        try:
            Approver(self._runtime).finish_outdated_heads()
        except Exception as error:
            if not (isinstance(error, CancelledError | EncoderError | InputError) or is_out_of_memory(error)):
                raise


def _versions(connection: StoreReader, lesson_id: str) -> list[Lesson]:
    draft = drafts.get(connection, lesson_id)
    return [revision.lesson for revision in lessons.revisions(connection, lesson_id)] + (
        [draft.lesson] if draft else []
    )


def _recogniser(versions: list[Lesson], skipped_source: str | None = None) -> Callable[[str], bool]:
    examples = {example for lesson in versions for example in lesson.examples}
    if skipped_source:
        examples = {example for example in examples if not example.source.startswith(skipped_source)}
    passages = [text for example in examples for text in (example.text, example.context)]
    passages += [lesson.when for lesson in versions]
    passages += [
        e.text for lesson in versions for e in lesson.guard_examples if e.source in ("user", "feedback")
    ]
    return containing(passages, [text for lesson in versions for text in (lesson.correction, lesson.rule)])
