"""Throwaway stores for the selection benchmarks, taught through the product's own calls."""

import tempfile
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from evals.selection_sets import RememberingEncoder
from morrow_tui.common.settings import Settings
from morrow_tui.service.lessons import approval, draft_editor, draft_writer
from morrow_tui.service.lessons.packs import import_lessons
from morrow_tui.service.prompts.selector import select
from morrow_tui.service.runtime import Runtime

CAUSE = "benchmark"
encoder = cache(RememberingEncoder)


class RememberingRuntime(Runtime):
    def open_encoder(self, stored_identity=""):
        return encoder()


@contextmanager
def empty_store():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(RememberingRuntime(Path(folder, "lessons.db"), settings=Settings())) as runtime,
    ):
        yield runtime


def teach(runtime, lessons, *, with_examples):
    """Import them, or teach each correction with no model. Returns the set's id for each id in the store."""
    if with_examples:
        import_lessons(runtime, lessons, cause=CAUSE)
        return {lesson.id: lesson.id for lesson in lessons}
    ids = {}
    for lesson in lessons:
        draft = draft_editor.create_draft(runtime, lesson.correction, origin=CAUSE)
        draft_writer.write_draft(runtime, draft.id)
        approval.approve(runtime, [draft.id], cause=CAUSE)
        ids[draft.id] = lesson.id
    return ids


def choices(runtime, prompts, ids, profile="precise"):
    found = (select(runtime, each.prompt, history=each.history, profile=profile) for each in prompts)
    return [[ids[lesson_id] for lesson_id in selection.selected] for selection in found]
