"""Importing and exporting packs."""

import json
import os
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.user_files import write_output
from morrow_tui.domain import GLOBAL, Entry, Lesson, Status
from morrow_tui.service.lessons.commit import Change, Outcome, commit
from morrow_tui.service.lessons.ids import bare_id, id_suffix
from morrow_tui.service.lessons.pack_targets import MARKDOWN_TITLE, check_target
from morrow_tui.service.projects.identity import home_for_new
from morrow_tui.service.projects.kept_files import keep_current
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, drafts, lessons, sharing
from morrow_tui.store.database import LESSONS, bump
from morrow_tui.store.transactions import StoreReader, StoreWriter
from morrow_tui.teach.examples import with_feedback_of
from morrow_tui.teach.pack_format import Pack, pack_line, read_pack

ExportFormat = Literal["jsonl", "json", "markdown"]


@dataclass(frozen=True)
class Imported:
    outcomes: list[Outcome]
    unchanged: list[str]
    statuses: dict[str, Status] = field(default_factory=dict)
    """The other lessons that the pack paused or resumed."""
    dropped: list[str] = field(default_factory=list)
    """Lessons that an earlier edition of the pack held, and this one does not."""

    @property
    def refused(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.passed]


def import_pack(
    runtime: Runtime,
    path: str | os.PathLike[str],
    *,
    cause: str,
    workspace: str = GLOBAL,
    force: bool = False,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> Imported:
    """A malformed file saves nothing."""
    pack = read_pack(path)
    return import_lessons(
        runtime, pack, cause=cause, workspace=workspace, force=force, progress=progress, cancel=cancel
    )


def import_lessons(
    runtime: Runtime,
    pack: Sequence[Lesson],
    *,
    cause: str,
    workspace: str = GLOBAL,
    force: bool = False,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> Imported:
    """Lessons that pass go live, and the rest stay as drafts. The same content changes nothing.

    A `Pack` also brings its pauses, and a later edition of one pauses the lessons that it has dropped.
    """
    home = home_for_new(runtime, workspace)
    source = pack if isinstance(pack, Pack) else Pack(pack)
    unchanged: list[str] = []
    ids: dict[str, str] = {}

    def propose(connection: StoreReader) -> list[Change]:
        unchanged.clear()
        ids.update(_ids_in(connection, home, pack))
        changes = []
        for lesson in (replace(lesson, id=ids[lesson.id], workspace=home) for lesson in pack):
            entry, live = lessons.entry(connection, lesson.id), lessons.get(connection, lesson.id)
            lesson = with_feedback_of(live, lesson) if live else lesson
            if live and live.guards:
                from morrow_tui.teach.guards.mending import with_guard_feedback_of

                lesson = with_guard_feedback_of(live, lesson)
            if live and pack_line(live) == pack_line(lesson):
                unchanged.append(lesson.id)
                continue
            # A refused import gives way to the next one. The user's own pending edit does not.
            draft = drafts.get(connection, lesson.id)
            superseded = draft if draft and draft.origin == "import" else None
            changes.append(Change(lesson, "import", entry.revision if entry else 0, superseded, force))
        return changes

    statuses: dict[str, Status] = {}
    dropped: list[str] = []

    def following(connection: StoreReader) -> _Following:
        paused = {ids[lesson.id]: lesson.id in source.paused for lesson in pack}
        found = _following(connection, source.path, home, paused)
        dropped[:] = found.dropped
        return found

    def follow(db: StoreWriter, outcomes: Sequence[Outcome] = ()) -> None:
        statuses.update(_follow_pack(db, source.path, following(db), cause))

    # In one transaction, so that a lesson that the pack has paused is never live.
    outcomes = commit(runtime, propose, cause=cause, progress=progress, cancel=cancel, along=follow)
    if not outcomes:
        with runtime.store.read() as connection:
            found = following(connection)
        if found.now != found.before:
            with runtime.store.write() as db:
                follow(db)
            keep_current(runtime)
    outcomes = [replace(o, status=statuses.pop(o.id, o.status)) if o.passed else o for o in outcomes]
    return Imported(outcomes, [i for i in unchanged if i not in statuses], statuses, dropped)


def export_lessons(runtime: Runtime, workspace: str = GLOBAL, style: ExportFormat = "jsonl") -> str:
    """One workspace's own live and paused lessons, by id, so that two exports differ only where they do."""
    entries = _exported(runtime, workspace, style)
    paused = {entry.id for entry in entries if entry.status == "paused"}
    with runtime.store.read() as connection:
        own = [lesson for entry in entries if (lesson := lessons.get(connection, entry.id))]
    if style == "markdown":
        return _markdown(own)
    names = Counter(bare_id(lesson.id, lesson.workspace) for lesson in own)
    lines = [
        pack_line(lesson)
        | ({"id": name} if names[name := bare_id(lesson.id, lesson.workspace)] == 1 else {})
        | ({"paused": True} if lesson.id in paused else {})
        for lesson in own
    ]
    if style == "json":
        return json.dumps(lines, ensure_ascii=False, indent=2) + "\n"
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def export_to_file(
    runtime: Runtime, path: Path, workspace: str, style: ExportFormat, *, force: bool = False
) -> None:
    """Unless forced, never puts nothing, or another workspace's lessons, in the place of what a file holds."""
    if Path(os.path.realpath(path)) == runtime.store.path:
        raise InputError(f"{path} is the store itself. Pick another name for the pack.")
    if not force:
        ids = [entry.id for entry in _exported(runtime, workspace, style)]
        check_target(runtime, path, _home(runtime, workspace), ids)
    write_output(path, export_lessons(runtime, workspace, style))


def _home(runtime: Runtime, workspace: str) -> str:
    return runtime.snapshot().home_of(workspace) or workspaces.normalise(workspace)


def _exported(runtime: Runtime, workspace: str, style: ExportFormat) -> list[Entry]:
    # An assistant reads Markdown as it is, so a paused rule would be in force there.
    home, entries = _home(runtime, workspace), runtime.snapshot().entries.values()
    return [e for e in entries if e.workspace == home and (style != "markdown" or e.status == "live")]


def _ids_in(connection: StoreReader, home: str, pack: Sequence[Lesson]) -> dict[str, str]:
    """Ids are unique in a store, so one that another workspace holds gains this workspace's name."""
    holders = {draft.id: draft.lesson.workspace for draft in drafts.every(connection)}
    holders |= {entry.id: entry.workspace for entry in lessons.entries(connection)}
    own = {bare_id(held, home): held for held, place in sorted(holders.items()) if place == home}
    return {
        lesson.id: own.get(lesson.id)
        or (lesson.id if holders.get(lesson.id, home) == home else lesson.id + id_suffix(home))
        for lesson in pack
    }


@dataclass(frozen=True)
class _Following:
    """Whether a pack has each lesson paused: at its last import, and now."""

    before: dict[str, bool]
    now: dict[str, bool]
    dropped: list[str]


def _following(connection: StoreReader, path: str, home: str, paused: dict[str, bool]) -> _Following:
    own = {entry.id for entry in lessons.entries(connection) if entry.workspace == home}
    before = {i: was for i, was in sharing.pack_lessons(connection, path).items() if i in own}
    # With no lesson in common, it is another pack under a name that was used before.
    dropped = sorted(before.keys() - paused.keys()) if path and before.keys() & paused.keys() else []
    now = {i: is_paused for i, is_paused in paused.items() if i in own} | dict.fromkeys(dropped, True)
    return _Following(before, now, dropped)


def _follow_pack(db: StoreWriter, path: str, pack: _Following, cause: str) -> dict[str, Status]:
    """Returns the new statuses. What the user paused or resumed since stays so."""
    statuses: dict[str, Status] = {}
    for lesson_id, is_paused in pack.now.items():
        status: Status = "paused" if is_paused else "live"
        entry = lessons.entry(db, lesson_id)
        if entry and is_paused != pack.before.get(lesson_id, False) and entry.status != status:
            lessons.set_status(db, lesson_id, statuses.setdefault(lesson_id, status))
            audit.record(db, "pause" if is_paused else "resume", cause, lesson_id, "as in its pack")
            bump(db, LESSONS)
    for lesson_id in {*pack.now, *(pack.before if path else ())}:
        sharing.set_pack_lesson(db, path, lesson_id, pack.now.get(lesson_id))
    return statuses


def _markdown(own: Sequence[Lesson]) -> str:
    def item(lesson: Lesson) -> str:
        rule = lesson.rule.replace("\n", "\n  ")
        return f"- {rule}" + (
            f"\n  (Applies when: {lesson.when})" if lesson.when and not lesson.always else ""
        )

    sections = [
        f"## {title}\n\n" + "\n".join(items)
        for title, always in (("Always", True), ("When it applies", False))
        if (items := [item(lesson) for lesson in own if lesson.always == always])
    ]
    return "\n\n".join([MARKDOWN_TITLE, *sections]) + "\n"
