"""Importing and exporting packs."""

import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import write_private
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import GLOBAL, Lesson
from morrow_tui.service.lessons.catalog import id_suffix
from morrow_tui.service.lessons.commit import Change, Outcome, commit
from morrow_tui.service.projects.identity import home_for_new
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import drafts, lessons
from morrow_tui.store.transactions import StoreReader
from morrow_tui.teach.examples import with_feedback_of
from morrow_tui.teach.pack_format import pack_line, read_pack

ExportFormat = Literal["jsonl", "json", "markdown"]


@dataclass(frozen=True)
class Imported:
    outcomes: list[Outcome]
    unchanged: list[str]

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
    """Lessons that pass go live, and the rest stay as drafts. The same content changes nothing."""
    home = home_for_new(runtime, workspace)
    unchanged: list[str] = []

    def propose(connection: StoreReader) -> list[Change]:
        unchanged.clear()
        changes = []
        for lesson in (_placed(connection, lesson, home) for lesson in pack):
            entry, live = lessons.entry(connection, lesson.id), lessons.get(connection, lesson.id)
            lesson = with_feedback_of(live, lesson) if live else lesson
            if live and pack_line(live) == pack_line(lesson):
                unchanged.append(lesson.id)
                continue
            # A refused import gives way to the next one. The user's own pending edit does not.
            draft = drafts.get(connection, lesson.id)
            superseded = draft if draft and draft.origin == "import" else None
            changes.append(Change(lesson, "import", entry.revision if entry else 0, superseded, force))
        return changes

    return Imported(commit(runtime, propose, cause=cause, progress=progress, cancel=cancel), unchanged)


def export_lessons(runtime: Runtime, workspace: str = GLOBAL, style: ExportFormat = "jsonl") -> str:
    """One workspace's own live and paused lessons, by id, so that two exports differ only where they do."""
    home = runtime.snapshot().home_of(workspace) or workspaces.normalise(workspace)
    with runtime.store.read() as connection:
        entries = [entry for entry in lessons.entries(connection) if entry.workspace == home]
        # An assistant reads Markdown as it is, so a paused rule would be in force there.
        found = [lessons.get(connection, e.id) for e in entries if style != "markdown" or e.status == "live"]
    own = [replace(lesson, id=lesson.id.removesuffix(id_suffix(home))) for lesson in found if lesson]
    if style == "markdown":
        return _markdown(own)
    if style == "json":
        return json.dumps([pack_line(lesson) for lesson in own], ensure_ascii=False, indent=2) + "\n"
    return "".join(json.dumps(pack_line(lesson), ensure_ascii=False) + "\n" for lesson in own)


def export_to_file(runtime: Runtime, path: Path, workspace: str, style: ExportFormat) -> None:
    if Path(os.path.realpath(path)) == runtime.store.path:
        raise InputError(f"{path} is the store itself. Pick another name for the pack.")
    write_private(path, export_lessons(runtime, workspace, style))


def _placed(connection: StoreReader, lesson: Lesson, home: str) -> Lesson:
    """Ids are unique in a store, so one that another workspace holds gains this workspace's name."""

    def holder(lesson_id: str) -> str | None:
        entry, draft = lessons.entry(connection, lesson_id), drafts.get(connection, lesson_id)
        return entry.workspace if entry else draft.lesson.workspace if draft else None

    qualified = lesson.id + id_suffix(home)
    keeps_id = holder(lesson.id) in (None, home) and holder(qualified) != home
    return replace(lesson, id=lesson.id if keeps_id else qualified, workspace=home)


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
    return "\n\n".join(["# Lessons", *sections]) + "\n"
