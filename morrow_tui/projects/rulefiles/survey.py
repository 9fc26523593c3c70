"""Rule files beside the lessons that came from them: which passages are known, new, edited or gone."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from morrow_tui.common.text import canonical, one_line, rule_name
from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.language.corrections import trigger_of
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.projects.rulefiles.files import RuleFile, Shelf, files_at
from morrow_tui.projects.rulefiles.kinds import Kind, kinds_of
from morrow_tui.projects.rulefiles.passages import Passage
from morrow_tui.runtime import Runtime
from morrow_tui.store import passages
from morrow_tui.store.passages import PassageReading, Source


@dataclass(frozen=True)
class Row:
    """One passage."""

    file: RuleFile
    passage: Passage
    guess: Kind
    sources: tuple[Source, ...] = ()
    lessons: tuple[Entry, ...] = ()
    """Those that came from it, or one that says the same."""
    reading: PassageReading | None = None
    gone: tuple[Source, ...] = ()
    """Those that have left its file, and that it may be an edit of."""
    chosen: Kind | None = None

    @property
    def kind(self) -> Kind:
        if self.chosen:
            return self.chosen
        if self.is_left_out:
            return "other"
        if self.lessons:
            return "always" if all(lesson.always for lesson in self.lessons) else "conditional"
        return "other" if self.reading else self.guess

    @property
    def is_left_out(self) -> bool:
        """The writer or the user has said that it is no rule."""
        return self.reading == PassageReading(gave_lessons=False, settled=True)

    @property
    def is_new(self) -> bool:
        return not (self.lessons or self.reading)

    @property
    def key(self) -> str:
        return reading_key(self.source_for("", ""))

    @property
    def when(self) -> str:
        """As far as its words and its file say."""
        file, passage = self.file, self.passage
        trigger = passage.stated_when or trigger_of(passage.text[:1000].replace("**", ""))
        parts = filter(None, [trigger, file.limit and f"working on {file.limit}"])
        return one_line(", ".join(parts) or file.front.description, 300)

    @property
    def can_be_chosen(self) -> bool:
        return self.passage.fits and all(lesson.status == "draft" for lesson in self.lessons)

    def as_kind(self, kind: Kind) -> "Row":
        return replace(self, chosen=kind) if self.can_be_chosen else self

    def source_for(self, lesson_id: str, rule: str) -> Source:
        file, passage = self.file, self.passage
        return Source(
            lesson_id, str(file.path), rule, passage.mark, passage.above, file.limit, root=str(file.names[0])
        )


@dataclass(frozen=True)
class Survey:
    files: list[RuleFile]
    rows: list[Row]
    gone: list[Source] = field(default_factory=list)
    """Those of the lessons whose passage stands in none of their files."""
    stale: list[Source] = field(default_factory=list)
    """Those whose passage has left its file, while the lesson still stands in another."""
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """Imported files that are no longer there, or no longer included."""


def reading_key(source: Source) -> str:
    return f"{source.mark} {canonical(source.above)} {source.files}"


def compare(runtime: Runtime, shelf: Shelf, files: Sequence[RuleFile], missing: Sequence[str] = ()) -> Survey:
    entries = {entry.id: entry for entry in Catalog(runtime).list_lessons(None)}
    with runtime.store.read() as connection:
        sources = [source for source in passages.sources(connection) if source.lesson in entries]
        rows = _rows(files, sources, entries)
        rows = [replace(r, reading=passages.reading(connection, r.file.workspace, r.key)) for r in rows]
    # Once all that came from a file has been erased or dropped, importing it starts afresh.
    tracked = {source.path for source in sources}
    for at, row in enumerate(rows):
        if row.reading and row.reading.gave_lessons and not (row.lessons or str(row.file.path) in tracked):
            rows[at] = replace(row, reading=None)

    homes = {str(file.path): (file.workspace, GLOBAL) for file in files}
    found = {(source, str(row.file.path)) for row in rows for source in row.sources}
    moved, standing = runtime.snapshot().moved, {source.lesson for source, _ in found}
    gone, stale, notes = [], [], []
    others = [source for source in sources if source.path not in homes]
    standing |= {
        s.lesson for s in others if _stands(shelf, s, entries[s.lesson].workspace, s.path in missing)
    }
    for source in sources:
        in_scope = source.path in missing or entries[source.lesson].workspace in homes.get(source.path, ())
        if not in_scope or source.lesson in moved or (source, source.path) in found:
            continue
        if source.lesson not in standing:
            gone.append(source)
        elif source.path in homes:
            stale.append(source)
            notes.append(
                f"{rule_name(source.rule)} has left {source.path}, and stays since another file holds it."
            )
    for at, row in enumerate(rows):
        if row.is_new:
            former = (
                source for source in gone if source.path == str(row.file.path) and source.state != "removed"
            )
            rows[at] = replace(row, gone=tuple(former))
    return Survey([*files], rows, gone, stale, notes, [*missing])


def _rows(files: Sequence[RuleFile], sources: Sequence[Source], entries: dict[str, Entry]) -> list[Row]:
    by_mark = defaultdict(list)
    for source in sources:
        by_mark[source.mark].append(source)
    linked = {source.lesson for source in sources}
    alike = {(e.workspace, canonical(e.rule)): e for e in entries.values() if e.id not in linked}
    rows = []
    for file in files:
        for passage, guess in zip(file.passages, kinds_of(file.passages), strict=True):
            own = [s for s in by_mark[passage.mark] if _is_from(s, entries[s.lesson], file, passage)]
            lessons = [entries[lesson_id] for lesson_id in dict.fromkeys(source.lesson for source in own)]
            if not lessons and (same := alike.get((file.workspace, canonical(passage.rule)))):
                lessons = [same]
            rows.append(Row(file, passage, _within(file, guess), tuple(own), tuple(lessons)))
    return rows


def _is_from(source: Source, lesson: Entry, file: RuleFile, passage: Passage) -> bool:
    is_near = lesson.workspace == file.workspace or (not lesson.workspace and source.path == str(file.path))
    return is_near and source.files == file.limit and passage.stands_under(source.above)


def _within(file: RuleFile, guess: Kind) -> Kind:
    if guess == "other" or file.front.manual:
        return "other"
    if file.globs or file.front.always is False:
        return "conditional"
    return "always" if file.front.always else guess


def _stands(shelf: Shelf, source: Source, workspace: str, is_missing: bool) -> bool:
    """A file that is missing may have been renamed, or have been in a work tree that is gone."""
    paths = [Path(source.path)]
    if is_missing or not os.path.exists(source.path):
        paths = files_at(Path(workspace)) if os.path.isabs(workspace) else []
    return any(file and file.holds(source) for file in map(shelf.get, paths))
