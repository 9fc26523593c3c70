"""Turning split rule files into drafts. Doing it again adds only what is new, so an import can be resumed."""

import os
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.text import canonical
from morrow_tui.domain import Entry
from morrow_tui.guards.describing import guard_line
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.lessons.drafts import Drafts
from morrow_tui.projects.rulefiles import batch_approval, locations, mover, readers
from morrow_tui.projects.rulefiles.discovery import RuleFile, gather
from morrow_tui.projects.rulefiles.splitter import Item, Kind
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes, project_root
from morrow_tui.store import passages, sharing

ORIGIN = "rules"


@dataclass(frozen=True)
class PreviewLine:
    """One passage of the preview."""

    file: RuleFile
    item: Item
    lesson: Entry | None = None
    """The lesson or draft that holds it already."""

    @property
    def kind(self) -> Kind:
        if self.lesson:
            return "always" if self.lesson.always else "conditional"
        return self.item.kind

    @property
    def is_new(self) -> bool:
        return self.lesson is None and self.kind != "other"

    def as_kind(self, kind: Kind) -> "PreviewLine":
        return replace(self, item=replace(self.item, kind=kind)) if self.item.fits else self


@dataclass(frozen=True)
class ImportResult:
    live: int
    always: int
    failed: Mapping[str, str]
    """Why each of the others is still a draft."""

    @property
    def summary(self) -> str:
        return f"Live: {self.live}, of which always on: {self.always}. To review: {len(self.failed)}."


@dataclass(frozen=True)
class MovePlan:
    file: RuleFile
    removal: mover.Removal | None
    gaps: tuple[str, ...]
    """Why some assistant that reads the file would go without any rule that left it."""
    staying: Mapping[str, str]
    """Why each of these lessons stays, even so."""


def preview(runtime: Runtime, files: Sequence[RuleFile]) -> list[PreviewLine]:
    entries = {entry.id: entry for entry in Catalog(runtime).list_lessons(None)}
    with runtime.store.read() as connection:
        sources = [source for source in passages.sources(connection) if source.lesson in entries]
    imported = {(entries[s.lesson].workspace, s.path, canonical(s.rule)): entries[s.lesson] for s in sources}
    alike = {_identity(e.workspace, e.rule, e.always, e.when): e for e in entries.values()}

    def known(file: RuleFile, item: Item) -> Entry | None:
        if entry := imported.get((file.workspace, str(file.path), canonical(item.rule))):
            return entry
        return alike.get(_identity_of(file, item)) if item.kind != "other" else None

    return [PreviewLine(file, item, known(file, item)) for file in files for item in file.items]


def save_drafts(runtime: Runtime, rows: Sequence[PreviewLine]) -> dict[str, str]:
    """Make the missing drafts. Returns all these rules' drafts, earlier ones too, each with its subject."""
    made: dict[object, str] = {}
    subjects: dict[str, str] = {}
    for row in (row for row in rows if row.kind != "other"):
        identity = _identity_of(row.file, row.item)
        lesson_id = row.lesson.id if row.lesson else made.get(identity) or _draft(runtime, row)
        made[identity] = lesson_id
        with runtime.store.write() as db:
            passages.link(
                db, passages.Source(lesson_id, str(row.file.path), row.item.rule, row.item.passage.body)
            )
            if row.lesson is None and locations.is_personal(row.file.names):
                sharing.set_choice(db, lesson_id, "personal")
        if row.lesson is None or row.lesson.status == "draft":
            subjects.setdefault(lesson_id, row.item.subject)
    return subjects


def found(folder: str) -> list[Path]:
    """The rule files at the top of the project that a folder is in. Quick: it walks no tree."""
    return locations.files_at(Path(project_root(os.path.realpath(folder))))


def import_all(
    runtime: Runtime,
    paths: Sequence[str],
    *,
    cause: str,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> ImportResult:
    """From files to live lessons in one step, for a caller that has shown the preview. No file changes."""

    def step(label: str, done: int, total: int) -> None:
        stop_if_cancelled(cancel)
        progress(label, done, total)

    subjects = save_drafts(runtime, preview(runtime, gather(paths)))
    batch = batch_approval.write_batch(runtime, subjects, progress=step)
    refused = batch_approval.approve_batch(runtime, batch.ready, cause=cause, progress=step)
    return result_of(runtime, subjects, batch.failed | refused)


def result_of(runtime: Runtime, ids: Collection[str], failed: Mapping[str, str]) -> ImportResult:
    live = [entry for entry in runtime.snapshot().entries.values() if entry.id in ids]
    return ImportResult(len(live), sum(entry.always for entry in live), failed)


def enforcement(runtime: Runtime, draft_ids: Sequence[str]) -> list[str]:
    """What these rules would refuse. A file refused nothing, so the user must see this before approving."""
    lessons = (Catalog(runtime).get_draft(draft_id).lesson for draft_id in draft_ids)
    return [
        f"{lesson.id}: {guard_line(guard)}"
        for lesson in lessons
        for guard in lesson.guards
        if guard.effect in ("ask", "deny")
    ]


def move_plans(runtime: Runtime, files: Sequence[RuleFile]) -> Iterator[MovePlan]:
    """What moving would do to each file that holds approved rules. Each is planned after the one before is done."""
    for file in files:
        approved = runtime.snapshot().entries
        held = [
            (line.item, approved[line.lesson.id])
            for line in preview(runtime, [file])
            if line.lesson and line.lesson.id in approved
        ]
        if held:
            audience = readers.audience_of(runtime, file)
            staying = readers.must_stay(runtime, file, audience, [(e, item.is_limited) for item, e in held])
            leaving = {item.passage: entry.id for item, entry in held if entry.id not in staying}
            yield MovePlan(file, mover.plan_removal(file.document, leaving), audience.gaps, staying)


def hidden_workspaces(runtime: Runtime, files: Sequence[RuleFile]) -> list[str]:
    """A warning for each project that would lose the lessons of a folder above it by getting its own."""
    return [
        f"With lessons of its own, {place} no longer gets those of {outer}."
        for place in dict.fromkeys(file.workspace for file in files)
        if (outer := Scopes(runtime).would_hide(place))
    ]


def _draft(runtime: Runtime, row: PreviewLine) -> str:
    item, always = row.item, row.kind == "always"
    draft = Drafts(runtime).create_draft(
        item.correction,
        origin=ORIGIN,
        workspace=row.file.workspace,
        rule=item.rule,
        when="" if always else item.when,
        always=always,
        globs=() if always else item.globs,
        commands=() if always else item.commands,
        written=always,
    )
    return draft.id


def _identity_of(file: RuleFile, item: Item) -> object:
    return _identity(file.workspace, item.rule, item.kind == "always", item.when)


def _identity(workspace: str, rule: str, always: bool, when: str) -> object:
    """The same words for other files are another rule."""
    return workspace, canonical(rule), "" if always else canonical(when)
