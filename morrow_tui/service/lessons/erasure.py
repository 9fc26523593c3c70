"""Erasing, down to the bytes."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from morrow_tui.common.errors import CancelledError, EncoderError, InputError, StoreError
from morrow_tui.common.text import storable, without_keys
from morrow_tui.domain import Lesson
from morrow_tui.service.facts.forgetting import forget_turns
from morrow_tui.service.lessons.catalog import not_found
from morrow_tui.service.lessons.commit import plan_stands, save_refits
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons, weights
from morrow_tui.store.activity import MAX_PROMPT_CHARACTERS
from morrow_tui.store.database import LESSONS, UNSCRUBBED
from morrow_tui.store.transactions import StoreReader

BLOCKED = (
    "Erased, but another program is reading the store, so the old bytes could not be cleared yet. "
    "Morrow clears them at its next change; `morrow doctor` does it now."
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
        if not _versions(connection, lesson_id):
            raise not_found(lesson_id)
    with runtime.store.write(LESSONS, UNSCRUBBED) as db:
        entry = lessons.entry(db, lesson_id)
        # Activity goes before the commit: after a kill in between, the lesson is still there to be erased again.
        versions = _versions(db, lesson_id)
        runtime.activity.forget(_recogniser(versions), entry.tag if entry else "")
        # A past chat that happens to hold one of the bank's everyday prompts did not give rise to the lesson.
        forget_turns(db, _recogniser(versions, skipped_source="bank:"))
        weights.mark_borrowers_stale(db, lesson_id)
        lessons.delete(db, lesson_id)
        drafts.delete(db, lesson_id)
        audit.forget(db, lesson_id)
        audit.record(db, "erase", cause)
    return Erasure(finish_erasures(runtime))


def discard_draft(runtime: Runtime, draft_id: str, *, cause: str) -> Erasure:
    """Throw a draft away. If it was an edit, the live lesson stays as it is."""
    with runtime.store.write(UNSCRUBBED) as db:
        if drafts.get(db, draft_id) is None:
            raise not_found(draft_id)
        drafts.delete(db, draft_id)
        is_edit = lessons.entry(db, draft_id) is not None
        if not is_edit:
            audit.forget(db, draft_id)
        audit.record(db, "discard", cause, draft_id if is_edit else "")
    return Erasure(finish_erasures(runtime))


def finish_erasures(runtime: Runtime, *, wait: bool = True) -> bool:
    """Do what an erasure still owes: refit its borrowers, clear its bytes. True if no bytes are left."""
    try:
        # Heads that cannot be refitted now stay marked. They hold none of the erased text.
        with suppress(CancelledError, EncoderError, InputError):
            _refit_stale(runtime)
        return runtime.store.scrub(_READER_WAIT_SECONDS if wait else 0.0)
    except StoreError as error:
        cause = str(error).removesuffix(" Nothing changed.")
        raise StoreError(f"An erasure is not finished. {cause} `morrow doctor` then finishes it.") from error


def containing(passages: Iterable[str], wording: Collection[str] = ()) -> Callable[[str], bool]:
    """Recognises a logged prompt that holds any of these passages, or the wording even if it is short."""

    def needles(texts: Iterable[str]) -> set[str]:
        # The log keeps only the ends of a long prompt.
        return {without_keys(text.strip())[: MAX_PROMPT_CHARACTERS // 4].casefold() for text in texts} - {""}

    wanted = needles(passages) | needles(wording)
    # A short passage such as "thanks" also stands inside prompts that have nothing to do with it.
    distinctive = {passage for passage in wanted if len(passage) >= 12}
    phrases = [
        re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        for text in needles(wording) - distinctive
        if " " in text
    ]

    def holds_one(prompt: str) -> bool:
        text = without_keys(prompt.strip()).casefold()
        return (
            text in wanted
            or any(part in text for part in distinctive)
            or any(p.search(text) for p in phrases)
        )

    return holds_one


def _refit_stale(runtime: Runtime) -> None:
    for _ in range(_REFIT_ATTEMPTS):
        with runtime.store.read() as connection:
            stale = weights.stale_heads(connection)
        if not stale:
            return
        from morrow_tui.teach.heads.planner import Planner

        background = runtime.background()
        plan = Planner(runtime.store, background, runtime.embed, runtime.progress).refit(stale)
        if not plan.refits:
            return
        with runtime.store.write(LESSONS, UNSCRUBBED) as db:
            if plan_stands(db, plan, background.space):
                save_refits(db, plan)
                return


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
    passages += [text for lesson in versions for text in (lesson.rule, lesson.when)]
    return containing(passages, [lesson.correction for lesson in versions])
