"""Throwaway stores for the selection benchmarks, taught through the product's own calls."""

import tempfile
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from evals.selection_sets import RememberingEncoder
from morrow_tui.common.settings import Settings
from morrow_tui.lessons.teaching import UnclearError
from morrow_tui.morrow import Morrow

CAUSE = "benchmark"
encoder = cache(RememberingEncoder)


class RememberingRuntime(Morrow):
    def open_encoder(self, stored_identity=""):
        return encoder()


@contextmanager
def empty_store():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(RememberingRuntime(Path(folder, "lessons.db"), settings=Settings())) as core,
    ):
        yield core


def teach(core, lessons, *, with_examples):
    """Import them, or teach each correction with no model. Returns the set's id for each id in the store."""
    if with_examples:
        core.packs.import_lessons(lessons, cause=CAUSE)
        return {lesson.id: lesson.id for lesson in lessons}
    ids = {}
    for lesson in lessons:
        with suppress(UnclearError):  # It then counts as missed.
            drafts = [draft.id for draft in core.teacher.teach(lesson.correction, origin=CAUSE)]
            core.teacher.approve(drafts, cause=CAUSE)
            ids |= dict.fromkeys(drafts, lesson.id)
    core.approver.finish_heads()
    return ids


def choices(core, prompts, ids, profile="precise"):
    found = (core.selector.select(each.prompt, history=each.history, profile=profile) for each in prompts)
    return [list({ids[lesson_id]: 0 for lesson_id in selection.selected}) for selection in found]
