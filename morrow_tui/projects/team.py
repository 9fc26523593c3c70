"""Sharing a workspace's lessons through one file, and accepting what others put there."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from morrow_tui.common.documents import Document
from morrow_tui.common.errors import InputError, MorrowError, NotFoundError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import counted, storable
from morrow_tui.domain import GLOBAL
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.projects.kept_files import keep_current
from morrow_tui.projects.team_format import FILE_NAME, digest, digests
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes, project_root, scope_name
from morrow_tui.store import audit, drafts, lessons, passages, sharing
from morrow_tui.store.sharing import AgreedState
from morrow_tui.store.sharing import Choice as Choice
from morrow_tui.store.transactions import StoreReader, StoreWriter

if TYPE_CHECKING:
    from morrow_tui.projects.team_changes import Incoming

PERSONAL_FILES = ("CLAUDE.local.md", "AGENTS.override.md")
_MAX_NOTICES = 64
_notices: WeakKeyDictionary[Runtime, dict[str, tuple[object, str]]] = WeakKeyDictionary()
_paths: WeakKeyDictionary[Runtime, tuple[object, dict[str, str], list[str]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Accepted:
    applied: int
    told: tuple[str, ...] = ()
    """Lessons whose examples the gates refused here. They are always on instead."""
    refused: tuple[str, ...] = ()
    """Drafts that wait in the Inbox."""
    kept_personal: int = 0
    """The user's earlier lessons, which joining a file does not put in it."""

    @property
    def summary(self) -> str:
        said = [f"Accepted {counted(self.applied, 'change')}."]
        if self.told:
            said.append(f"Always on here, since the gates refused their examples: {', '.join(self.told)}.")
        if self.refused:
            said.append(f"Refused by the gates, and kept as drafts: {', '.join(self.refused)}.")
        if self.kept_personal:
            earlier = counted(self.kept_personal, "earlier lesson")
            said.append(f"Left out of the file: your {earlier}. `morrow team add ID` shares one.")
        return " ".join(said)


class Team:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog = Catalog(runtime)
        self._scopes = Scopes(runtime)

    def file_of(self, workspace: str) -> Path | None:
        """The file that Morrow keeps current for this workspace, once the user has shared or accepted it."""
        path = self._kept_paths()[0].get(workspace)
        return Path(path) if path else None

    def notice(self, place: str) -> str:
        """One line if changes wait, or nothing. While no file and no lesson changes, this only looks at stamps."""
        try:
            files = self._files_in_sight(place)
            watched = [*map(str, files.values()), *self._kept_paths()[1]]
            known = _notices.setdefault(self._runtime, {})
            if not watched:
                return ""
            if known.get(place, (None,))[0] != self._stamp(watched):
                if len(known) >= _MAX_NOTICES:
                    known.clear()
                keep_current(self._runtime)
                stamp = self._stamp(watched)
                there = [found for found in self._incoming(files) if os.path.lexists(found.path)]
                known[place] = (stamp, " ".join(filter(None, (found.summary for found in there))))
            return known[place][1]
        except (MorrowError, OSError):
            return ""  # A notice is never worth a failed prompt.

    def incoming(self, place: str) -> "list[Incoming]":
        """What waits in the project's file and in the global one. The user's own changes are written out first."""
        files = self._files_in_sight(place)
        keep_current(self._runtime)
        return [found for found in self._incoming(files) if found.changes or found.problem or found.elsewhere]

    def share(self, workspace: str, path: Path | None = None, *, cause: str) -> str:
        """Keep the workspace's lessons in a file from now on. What the file holds already waits to be accepted."""
        from morrow_tui.projects import git, team_sync

        workspace = self._scopes.home_for_new(workspace)
        path = self._chosen_path(workspace, path)
        with self._runtime.store.write() as db:
            if any(
                other == str(path) and home != workspace for home, other in sharing.team_files(db).items()
            ):
                raise InputError(f"{path} holds the lessons of another workspace. Pick another file.")
            is_blank = not os.path.lexists(path) or (path.is_file() and not path.stat().st_size)
            if is_blank or sharing.team_files(db).get(workspace, str(path)) != str(path):
                sharing.drop_team_file(db, workspace)
            if is_blank:
                team_sync.write(Document(path, exists=path.exists()), {})
            _keep_personal(db, workspace, _from_personal_files(db))
            sharing.set_team_file(db, workspace, str(path))
            team_sync.send(db, workspace, path)
            audit.record(db, "share", cause, kind="store")
            shared = sum(agreed.lesson is not None for agreed in sharing.agreements(db, workspace).values())
        git.merge_by_lesson(path)
        return f"{path} holds {counted(shared, 'lesson')} of yours, and Morrow keeps it current."

    def stop_sharing(self, workspace: str, *, cause: str) -> None:
        """The file and the lessons both stay as they are."""
        if not self.file_of(workspace):
            raise NotFoundError(f"The lessons of {scope_name(workspace)} are not kept in a file.")
        with self._runtime.store.write() as db:
            sharing.drop_team_file(db, workspace)
            audit.record(db, "stop sharing", cause, kind="store")

    def choose(self, lesson_id: str, choice: Choice, *, cause: str) -> list[str]:
        """Keep one lesson out of shared files, or put it in. Returns why any file could not be written."""
        lesson = self._catalog.get_lesson(lesson_id)
        path = self.file_of(lesson.workspace)
        found = self._incoming({lesson.workspace: path} if path else {})
        absent = [i for each in found for i in each.elsewhere]
        absent += [c.pairing.lesson_id for each in found for c in each.changes if c.kind == "removed"]
        with self._runtime.store.write() as db:
            sharing.set_choice(db, lesson.id, choice)
            if lesson.id in absent:
                _release(db, lesson.workspace, lesson.id)
            audit.record(db, "make personal" if choice == "personal" else "share", cause, lesson.id)
        return keep_current(self._runtime)

    def personal_lessons(self) -> set[str]:
        with self._runtime.store.read() as reader:
            return {
                lesson_id for lesson_id, choice in sharing.choices(reader).items() if choice == "personal"
            }

    def accept(
        self,
        shown: "Incoming",
        *,
        cause: str,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> Accepted:
        """Apply the changes that the user saw. New and edited lessons go through the gates."""
        from morrow_tui.projects import git, team_arrivals

        if not shown.changes:
            return Accepted(0)
        workspace = self._scopes.home_for_new(shown.workspace)
        earlier = {entry.id for entry in self._catalog.list_lessons(None)}
        arrived = team_arrivals.apply(self._runtime, workspace, shown.changes, cause, progress, cancel)
        with self._runtime.store.write() as db:
            kept_personal = 0
            if workspace not in sharing.team_files(db):
                kept_personal = _keep_personal(db, workspace, earlier - {*arrived.ids})
                sharing.set_team_file(db, workspace, str(shown.path))
        keep_current(self._runtime)
        git.merge_by_lesson(shown.path)
        applied = len(shown.changes) - len(arrived.refused)
        return Accepted(applied, tuple(arrived.told), tuple(arrived.refused), kept_personal)

    def decline(self, shown: "Incoming", *, cause: str) -> None:
        """Leave both sides as they are, and say no more until the file changes again.

        A removed lesson stays as a personal one. Where both sides edited the same key, the user's edit is written out.
        """
        workspace = self._scopes.home_for_new(shown.workspace)
        with self._runtime.store.write() as db:
            now = sharing.agreements(db, workspace)
            for pairing in (change.pairing for change in shown.changes):
                if pairing.theirs is None:
                    sharing.set_choice(db, pairing.lesson_id, "personal")
                    continue
                before = now.get(digest(pairing.key)) or AgreedState(None, declined=True)
                sharing.set_agreement(
                    db, workspace, digest(pairing.key), replace(before, theirs=digests(pairing.theirs))
                )
            audit.record(db, "decline", cause, detail=counted(len(shown.changes), "change"), kind="store")
        keep_current(self._runtime)

    def _kept_paths(self) -> tuple[dict[str, str], list[str]]:
        """The team files by workspace, and the files with a rule block."""
        changes, known = self._runtime.changes(), _paths.get(self._runtime)
        if known is None or known[0] != changes:
            with self._runtime.store.read() as reader:
                known = _paths[self._runtime] = (
                    changes,
                    sharing.team_files(reader),
                    [*sharing.rule_blocks(reader)],
                )
        return known[1], known[2]

    def _files_in_sight(self, place: str) -> dict[str, Path]:
        workspace = self._scopes.workspace_for(place)
        kept = self._kept_paths()[0]
        files = {home: Path(kept[home]) for home in (workspace, GLOBAL) if home in kept}
        if workspace not in kept and os.path.isabs(workspace):
            # The main tree may be bare, or on a branch from before the file.
            usual = (Path(folder, FILE_NAME) for folder in (workspace, project_root(os.path.realpath(place))))
            if path := next((p for p in usual if os.path.lexists(p) and str(p) not in kept.values()), None):
                return {workspace: path} | files
        return files

    def _incoming(self, files: dict[str, Path]) -> "list[Incoming]":
        if not files:
            return []
        from morrow_tui.projects.team_changes import incoming_of

        return [incoming_of(self._runtime, workspace, path) for workspace, path in files.items()]

    def _stamp(self, paths: Sequence[str]) -> object:
        stamps: list[object] = [self._runtime.changes()]
        for path in paths:
            with suppress(OSError):
                status = os.stat(path)
                stamps.append((path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        return stamps

    def _chosen_path(self, workspace: str, path: Path | None) -> Path:
        if path is None and (kept := self.file_of(workspace)) and kept.parent.is_dir():
            return kept
        if path is None and not os.path.isabs(workspace):
            raise InputError(
                "Outside a project, name the file, such as one in a folder that your machines share."
            )
        path = Path(os.path.abspath(os.path.expanduser(path or workspace)))
        path = path / FILE_NAME if path.is_dir() else path
        if storable(str(path)) != str(path):
            raise InputError(f"The path {storable(str(path))} is not UTF-8, so it cannot be stored.")
        return Path(os.path.realpath(path.parent), path.name)


def _from_personal_files(reader: StoreReader) -> set[str]:
    """Imports by earlier releases did not mark these."""
    return {source.lesson for source in passages.sources(reader) if source.path.endswith(PERSONAL_FILES)}


def _keep_personal(db: StoreWriter, workspace: str, lesson_ids: set[str]) -> int:
    own = [entry.id for entry in lessons.entries(db) if entry.workspace == workspace]
    own += [d.id for d in drafts.every(db) if d.lesson.workspace == workspace and not d.base_revision]
    unchosen = lesson_ids.intersection(own) - sharing.choices(db).keys()
    for lesson_id in unchosen:
        sharing.set_choice(db, lesson_id, "personal")
    return len(unchosen)


def _release(db: StoreWriter, workspace: str, lesson_id: str) -> None:
    for key, agreed in sharing.agreements(db, workspace).items():
        if agreed.lesson == lesson_id:
            sharing.set_agreement(db, workspace, key, None)
