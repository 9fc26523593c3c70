"""The live lessons of a team file or a pack, read without a store."""

from pathlib import Path

from morrow_tui.common.files import read_text
from morrow_tui.domain import Entry, Lesson
from morrow_tui.guards.mending import usable
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.projects import team_format, team_tables


def entries_in(path: Path) -> list[Entry]:
    """A guard that cannot work is an error here, where no gate has been passed and a review would pass in silence."""
    if path.suffix == ".toml":
        tables = team_format.parse(read_text(path), path.name)
        lessons = [
            team_tables.lesson_of(key, t, path.name) for key, t in tables.items() if not t.get("paused")
        ]
    else:
        pack = read_pack(path)
        lessons = [lesson for lesson in pack if lesson.id not in pack.paused]
    return [*map(_entry, lessons)]


def _entry(lesson: Lesson) -> Entry:
    guards = tuple(map(usable, lesson.guards))
    return Entry(lesson.id, lesson.rule, lesson.when, "live", guards=guards, excused=lesson.excused)
