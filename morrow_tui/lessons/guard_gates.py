"""The gates for a lesson's guards."""

from collections.abc import Collection, Sequence

from morrow_tui.domain import GateReport, Lesson
from morrow_tui.runtime import Runtime


def guard_refusals(
    runtime: Runtime, lessons: Sequence[Lesson], *, waived: Collection[str]
) -> dict[str, GateReport]:
    """By lesson id. `waived` holds the ids under --force. Of a report that passes, only `guard_lines` is kept."""
    guarded = [lesson for lesson in lessons if lesson.guards or lesson.guard_examples]
    if not guarded:
        return {}
    from morrow_tui.guards.gate import guards_report

    return {lesson.id: report for lesson in guarded if not (report := guards_report(lesson)).passed}
