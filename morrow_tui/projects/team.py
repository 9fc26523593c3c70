"""Sharing a workspace's lessons through one file, and accepting what others put there."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.common.errors import InputError, MorrowError, NotFoundError
from morrow_tui.common.text import counted, storable
from morrow_tui.common.user_files import Document
from morrow_tui.domain import GLOBAL
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.projects.kept_files import keep_current
from morrow_tui.projects.team_format import FILE_NAME, digests
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes, project_root, scope_name
from morrow_tui.store import audit, drafts, sharing
from morrow_tui.store.sharing import KEPT_OUT, AgreedState
from morrow_tui.store.sharing import Choice as Choice

if TYPE_CHECKING:
    from morrow_tui.projects.team_arrivals import Accepted
    from morrow_tui.projects.team_changes import Incoming

PERSONAL_FILES = ("CLAUDE.local.md", "AGENTS.override.md")
_MAX_NOTICES = 64


class Team:
    """`morrow.team`: what is shared, what waits, and the user's answers to it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalog = Catalog(runtime)
        self._scopes = Scopes(runtime)
        self._notices: dict[str, tuple[object, str]] = {}
        self._paths: tuple[object, dict[str, str], list[str]] = (None, {}, [])

    def file_of(self, workspace: str) -> Path | None:
        """The file that Morrow keeps current for this workspace, once the user has shared or accepted it."""
        path = self._kept_paths()[0].get(workspace)
        return Path(path) if path else None

    def notice(self, place: str) -> str:
        """One line if changes wait, or nothing. While no file and no lesson changes, this only looks at stamps."""
        try:
            files = self._files_in_sight(place)
            watched = [*map(str, files.values()), *self._kept_paths()[1]]
            known = self._notices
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
            starts = sharing.team_files(db).get(workspace) != str(path)
            is_blank = not os.path.lexists(path) or (path.is_file() and not path.stat().st_size)
            team_sync.confirm_wording(db, workspace, cause)
            if is_blank or (starts and workspace in sharing.team_files(db)):
                sharing.drop_team_file(db, workspace)
            if is_blank:
                team_sync.write(Document(path, exists=path.exists()), {})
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
                sharing.drop_agreement_of(db, lesson.id)
            audit.record(db, "make personal" if choice == "personal" else sharing.SHARE, cause, lesson.id)
        return keep_current(self._runtime)

    def personal_lessons(self) -> set[str]:
        """Those that stay out of shared files: by the user's choice, or until the user says otherwise."""
        with self._runtime.store.read() as reader:
            chosen = {
                lesson_id for lesson_id, choice in sharing.choices(reader).items() if choice in KEPT_OUT
            }
        return chosen.union(*map(self.withheld, self._kept_paths()[0]))

    def withheld(self, workspace: str) -> dict[str, str]:
        """The lessons that wait for `choose` before they are shared as they are now, each with the reason."""
        from morrow_tui.projects import team_sync

        with self._runtime.store.read() as reader:
            if workspace in sharing.team_files(reader) or workspace in sharing.rule_blocks(reader).values():
                return team_sync.withheld(reader, workspace)
        return {}

    def sharing_note(self, lesson_id: str) -> str:
        """One sentence on whether a lesson or a draft goes into the team file. Nothing if there is no such file."""
        with self._runtime.store.read() as reader:
            draft, choice = drafts.get(reader, lesson_id), sharing.choice(reader, lesson_id)
            origins = sharing.unconfirmed(reader).get(lesson_id, set())
        lesson = draft.lesson if draft else self._catalog.get_lesson(lesson_id)
        path = self.file_of(lesson.workspace)
        if path is None or choice in KEPT_OUT:
            return ""
        from morrow_tui.projects.team_tables import private_parts

        if draft:
            reason = next(iter(private_parts(lesson, origins).values()), "")
        else:
            reason = self.withheld(lesson.workspace).get(lesson_id, "")
        if reason:
            return f"Not shared through {path.name} until you run `morrow team add {lesson_id}`: {reason}."
        return f"Shared with your team through {path.name}."

    def accept(self, shown: "Incoming", *, cause: str) -> "Accepted":
        """Apply the changes that the user saw, and no others. A removed lesson is paused."""
        from morrow_tui.projects import git, team_arrivals

        if not shown.changes:
            return team_arrivals.Accepted(0)
        workspace = self._scopes.home_for_new(shown.workspace)
        pairings = [change.pairing for change in shown.changes]
        accepted = team_arrivals.accept(self._runtime, workspace, shown.path, pairings, cause)
        git.merge_by_lesson(shown.path)
        return accepted

    def undo(self, record: str, *, cause: str) -> str:
        """Take an acceptance back, by its `Accepted.undo`. The file stays as it is, so its changes wait again."""
        from morrow_tui.projects import team_arrivals

        undone = team_arrivals.undo(self._runtime, record, cause)
        return f"Took back {counted(undone, 'change')}. Any lesson that was new is paused."

    def last_acceptance(self, workspace: str) -> str:
        """The record that undoes it, or nothing."""
        with self._runtime.store.read() as reader:
            return sharing.last_acceptance(reader, workspace)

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
                    sharing.drop_agreement_of(db, pairing.lesson_id)
                    continue
                before = now.get(pairing.slot) or AgreedState(None, declined=True)
                sharing.set_agreement(
                    db, workspace, pairing.slot, replace(before, theirs=digests(pairing.theirs))
                )
            audit.record(db, "decline", cause, detail=counted(len(shown.changes), "change"), kind="store")
        keep_current(self._runtime)

    def _kept_paths(self) -> tuple[dict[str, str], list[str]]:
        """The team files by workspace, and the files with a rule block."""
        changes = self._runtime.changes()
        if self._paths[0] != changes:
            with self._runtime.store.read() as reader:
                self._paths = (changes, sharing.team_files(reader), [*sharing.rule_blocks(reader)])
        return self._paths[1:]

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
