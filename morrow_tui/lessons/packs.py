"""Importing and exporting packs."""

import json
import os
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_text, scan_records
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import counted, one_line
from morrow_tui.common.user_files import write_output
from morrow_tui.common.workspaces import repository_around
from morrow_tui.domain import GLOBAL, Entry, Lesson, Status
from morrow_tui.lessons.approval import Approver, Change, Outcome
from morrow_tui.lessons.catalog import bare_id, id_suffix
from morrow_tui.lessons.examples import with_feedback_of
from morrow_tui.lessons.pack_format import Pack, pack_line, read_pack
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes, scope_name
from morrow_tui.store import audit, drafts, lessons, sharing
from morrow_tui.store.database import LESSONS, bump
from morrow_tui.store.transactions import StoreReader, StoreWriter

ExportFormat = Literal["jsonl", "json", "markdown"]


@dataclass(frozen=True)
class Imported:
    outcomes: list[Outcome]
    unchanged: list[str]
    statuses: dict[str, Status] = field(default_factory=dict)
    """The other lessons that the pack paused or resumed."""
    dropped: list[str] = field(default_factory=list)
    """Lessons that an earlier edition of the pack held, and this one does not."""
    warnings: list[str] = field(default_factory=list)
    """Keys that look misspelt, and what a new revision no longer stops."""

    @property
    def refused(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.passed]


@dataclass(frozen=True)
class _Following:
    """Whether a pack has each lesson paused: at its last import, and now."""

    before: dict[str, bool]
    now: dict[str, bool]
    dropped: list[str]


MARKDOWN_TITLE = "# Lessons"


class Packs:
    """`morrow.packs`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._approver = Approver(runtime)
        self._scopes = Scopes(runtime)

    def import_pack(
        self,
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
        return self.import_lessons(
            pack, cause=cause, workspace=workspace, force=force, progress=progress, cancel=cancel
        )

    def import_lessons(
        self,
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
        home = self._scopes.home_for_new(workspace)
        source = pack if isinstance(pack, Pack) else Pack(pack)
        unchanged: list[str] = []
        ids: dict[str, str] = {}
        lost: dict[str, list[str]] = {}

        def propose(connection: StoreReader) -> list[Change]:
            unchanged.clear()
            ids.update(_ids_in(connection, home, pack))
            changes = []
            for lesson in (replace(lesson, id=ids[lesson.id], workspace=home) for lesson in pack):
                entry, live = lessons.entry(connection, lesson.id), lessons.get(connection, lesson.id)
                lesson = with_feedback_of(live, lesson) if live else lesson
                if live and live.guards:
                    from morrow_tui.guards.mending import no_longer_stopped, with_guard_feedback_of

                    lesson = with_guard_feedback_of(live, lesson)
                    lost[lesson.id] = no_longer_stopped(live, lesson)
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
        outcomes = self._approver.commit(propose, cause=cause, progress=progress, cancel=cancel, along=follow)
        if not outcomes:
            with self._runtime.store.read() as connection:
                found = following(connection)
            if found.now != found.before:
                with self._runtime.store.write() as db:
                    follow(db)
                self._runtime.lessons_changed()
        outcomes = [replace(o, status=statuses.pop(o.id, o.status)) if o.passed else o for o in outcomes]
        warnings = [
            f"{o.id} no longer stops: {one_line('; '.join(lost[o.id]), 200)}. Its history has the old guards."
            for o in outcomes
            if o.passed and lost.get(o.id)
        ]
        unchanged = [i for i in unchanged if i not in statuses]
        return Imported(outcomes, unchanged, statuses, dropped, [*source.warnings, *warnings])

    def export_lessons(self, workspace: str = GLOBAL, style: ExportFormat = "jsonl") -> str:
        """One workspace's own live and paused lessons, by id, so that two exports differ only where they do."""
        entries = self._exported(workspace, style)
        paused = {entry.id for entry in entries if entry.status == "paused"}
        with self._runtime.store.read() as connection:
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

    def export_to_file(self, path: Path, workspace: str, style: ExportFormat, *, force: bool = False) -> None:
        """Unless forced, never puts nothing, or another workspace's lessons, in the place of what a file holds."""
        if Path(os.path.realpath(path)) == self._runtime.store.path:
            raise InputError(f"{path} is the store itself. Pick another name for the pack.")
        if not force:
            ids = [entry.id for entry in self._exported(workspace, style)]
            self.check_target(path, self._home(workspace), ids)
        write_output(path, self.export_lessons(workspace, style))

    def check_target(self, path: Path, home: str, ids: Collection[str]) -> None:
        """`ids` are the lessons of the workspace `home` that would be written."""
        folder = os.path.dirname(os.path.realpath(path))
        name, project = scope_name(home), self._runtime.snapshot().home_of(folder)
        way = "Add --here for the project's lessons" if project not in ("", home) else "Pick another file"

        def refusal(cause: str) -> InputError:
            return InputError(f"{cause} Nothing was written. {way}, or add --force.")

        held = _held(path) if path.is_file() and path.stat().st_size else []
        if held is None:
            raise refusal(f"{path} is not something that Morrow exported.")
        if not ids and (held or project not in ("", home)):
            raise refusal(f"There are no lessons to export in the {name} workspace.")
        entries = self._runtime.snapshot().entries.values()
        owners = Counter(e.workspace for e in entries if {bare_id(e.id, e.workspace), e.rule} & {*held})
        exact = Counter(e.workspace for e in entries if e.rule in held)
        likeliest = max(owners, key=lambda place: (owners[place] + exact[place], place == home), default=home)
        if likeliest != home:
            raise refusal(f"{path} holds the lessons of {scope_name(likeliest)}, not those of {name}.")
        if held and not owners and not home and repository_around(folder):
            raise refusal(f"None of what {path} holds is among your {counted(len(ids), 'global lesson')}.")

    def _home(self, workspace: str) -> str:
        return self._runtime.snapshot().home_of(workspace) or workspaces.normalise(workspace)

    def _exported(self, workspace: str, style: ExportFormat) -> list[Entry]:
        # An assistant reads Markdown as it is, so a paused rule would be in force there.
        home, entries = self._home(workspace), self._runtime.snapshot().entries.values()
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


def _held(path: Path) -> list[str] | None:
    """The ids and rules in an earlier export. None if the file is something else."""
    text = read_text(path, lenient=True)
    if text.startswith(f"{MARKDOWN_TITLE}\n"):
        return [line[2:] for line in text.splitlines() if line.startswith("- ")]
    records = list(scan_records(path))
    lessons = [record.data for record in records if record.data.keys() >= {"id", "correction"}]
    if records and not lessons:
        return None
    return [
        str(text) for line in lessons for text in (line["id"], line.get("rule") or line.get("correction"))
    ]
