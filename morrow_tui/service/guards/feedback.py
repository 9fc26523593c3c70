"""The user's word on one call or reply, which mends a live lesson's guards."""

from dataclasses import replace
from typing import cast

from morrow_tui.common.errors import InputError
from morrow_tui.domain import ActivityRow, GuardExample, GuardKind
from morrow_tui.service.guards.editing import revise
from morrow_tui.service.lessons.commit import Outcome
from morrow_tui.service.runtime import Runtime
from morrow_tui.teach.guards import mending


def give_guard_feedback(runtime: Runtime, lesson_id: str, example: GuardExample, *, cause: str) -> Outcome:
    """The newest word on a call overrides any earlier one."""
    said = replace(example, source="feedback")
    return revise(
        runtime, [lesson_id], lambda lesson: mending.with_example(lesson, said), "feedback", cause=cause
    )[0]


def mark_wrong(runtime: Runtime, row: ActivityRow, *, cause: str) -> Outcome:
    """Say that what a row of the feed held, stopped or counted as a breach was fine."""
    if not (row.event and row.selected and row.prompt):
        raise InputError("That row is no stop by a guard, or its lesson has been erased.")
    kind, hold = cast(GuardKind, row.kind), row.event == "held"
    if kind == "command":
        # Of a long script, only the command at fault is kept.
        example = GuardExample(kind, row.prompt if len(row.prompt) < 500 else row.context, False, hold=hold)
    elif kind == "reply":
        example = GuardExample(kind, row.prompt, False)
    else:
        example = GuardExample(kind, row.context, False, row.prompt, hold)
    return give_guard_feedback(runtime, row.selected[0], example, cause=cause)
