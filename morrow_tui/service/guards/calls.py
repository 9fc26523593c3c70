"""Lessons that fire on what an agent does: the files that it touches and the commands that it runs."""

from collections.abc import Iterable, Sequence
from functools import partial

from morrow_tui.domain import Entry
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.index import GuardIndex
from morrow_tui.guards.tool_call import ToolCall
from morrow_tui.service.guards.locating import spellings


def fired_by(
    lessons: Iterable[Entry], folder: str, command: str = "", files: Sequence[str] = ()
) -> list[Entry]:
    by_id = {lesson.id: lesson for lesson in lessons}
    actions = Actions(ToolCall("", command, tuple(files), (), folder))
    hits = GuardIndex(by_id.values()).hits(actions, partial(spellings, folder))
    return [*{hit.lesson_id: by_id[hit.lesson_id] for hit in hits}.values()]
