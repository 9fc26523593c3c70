"""The guards that a lesson could have and has not. They stop nothing, and show how often it is breached."""

from dataclasses import replace

from morrow_tui.domain import Entry
from morrow_tui.select.selection import LiveLessons
from morrow_tui.service.runtime import Runtime

MAX_WATCHED = 100
"""Deriving takes a few milliseconds a lesson, and a hook is waiting."""


def can_stop(lesson: Entry) -> bool:
    return any(guard.effect in ("ask", "deny") for guard in lesson.guards)


def watched(runtime: Runtime, live: LiveLessons) -> list[Entry]:
    """The most used of the lessons that stop nothing, each with the bans that its rule would bear."""
    # A lesson that was taught with guards and got none has no ban to find.
    lessons = [e for e in live.entries.values() if not can_stop(e) and (e.guards or not e.holds)]
    if not lessons:
        return []
    from morrow_tui.teach.guards.deriving import firm_bans

    if len(lessons) > MAX_WATCHED:
        firings = runtime.activity.firings()
        lessons.sort(key=lambda entry: -firings[entry.tag].count if entry.tag in firings else 0)
    bans = [(lesson, tuple(ban.guard for ban in firm_bans(lesson.rule))) for lesson in lessons[:MAX_WATCHED]]
    return [replace(lesson, guards=guards, globs=(), commands=()) for lesson, guards in bans if guards]
