"""Which project a folder is in, and the store's record of where each repository stands."""

import os
import re
from contextlib import suppress
from pathlib import Path

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError, StoreError
from morrow_tui.common.text import counted, one_line, storable
from morrow_tui.common.workspaces import Fingerprint, Repository, is_within, relocated, repository_around
from morrow_tui.domain import GLOBAL
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, projects
from morrow_tui.store.database import LESSONS
from morrow_tui.store.facts import FACTS
from morrow_tui.store.transactions import StoreWriter

_THIS_PROJECT = re.compile(
    r"\b(?:this|the current) (?:repo|repository|project|code ?base|monorepo)\b", re.IGNORECASE
)
_EVERYWHERE = re.compile(
    # "Never install globally" and "use tabs everywhere" may well be about one project.
    r"\A\W*(?:everywhere|globally)\b|\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my| our)? (?:project|repo)",
    re.IGNORECASE,
)


class Scopes:
    """`morrow.scopes`: from a folder to its workspace, following repositories as they move."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def project_of(self) -> str:
        """The workspace to open on in the current folder. Global outside any repository or folder that has lessons."""
        place = workspaces.normalise(os.curdir)
        if repository_around(place):
            return self.workspace_for(place)
        return self._runtime.snapshot().home_of(place)

    def workspace_for(self, place: str) -> str:
        """The workspace that covers a folder, unless that one spans other projects too. A name stays as it is."""
        if not os.path.isabs(place := workspaces.normalise(place)):
            return place
        self.follow(place)
        known, repository = self._runtime.snapshot().home_of(place), repository_around(place)
        root = repository.root if repository else place
        if not known or Path.home().resolve().is_relative_to(known):
            return root
        return root if repository and not (is_within(known, root) or repository_around(known)) else known

    def would_hide(self, workspace: str) -> str:
        """The workspace further up whose lessons stop reaching this folder once it has one of its own, if any."""
        outer = self._runtime.snapshot().home_of(workspace)
        return "" if outer == workspace else outer

    def ignored_here(self) -> str:
        """A hint for a command that runs inside a project without looking at its lessons, or nothing."""
        try:
            place = workspaces.normalise(os.curdir)
        except OSError:
            return ""  # The current folder has been deleted.
        self.follow(place)
        snapshot = self._runtime.snapshot()
        if not (home := snapshot.home_of(place)):
            return ""
        lessons = counted(sum(entry.workspace == home for entry in snapshot.entries.values()), "lesson")
        return f"The project {scope_name(home)} has {lessons}, which this ignored. Add --here to use them."

    def required_project(self, place: str) -> str:
        if not (project := self.workspace_for(place)):
            raise InputError("No project is open. Start Morrow inside one, or pick a workspace.")
        return project

    def follow(self, place: str) -> None:
        """Record a rename or a move of the repository around a folder. Usually this only reads.

        Selection is right without it, so a store that cannot be written is no fault here.
        """
        if repository := repository_around(workspaces.normalise(place)):
            with suppress(StoreError):
                self._catch_up(repository, enrol=False)

    def home_for_new(self, place: str) -> str:
        """The workspace in which to save something new: in a linked work tree, the main tree's folder."""
        place = workspaces.normalise(place)
        if repository := repository_around(place):
            self._catch_up(repository, enrol=True)
            if place not in self._runtime.snapshot().workspaces:
                return relocated(place, repository.tree, repository.root)
        elif os.path.isabs(place) and (known := self._runtime.snapshot().repositories).is_abandoned(place):
            with self._runtime.store.write(LESSONS, FACTS) as db:
                _set_aside(db, max((root for root in known.seen if is_within(place, root)), key=len))
        return place

    def stranded(self) -> list[str]:
        """The folders whose lessons reach no project, because the folder is gone or holds another one now."""
        for workspace in self._runtime.snapshot().workspaces:
            self.follow(workspace)
        snapshot = self._runtime.snapshot()

        def is_lost(workspace: str) -> bool:
            # A subfolder may be missing on this branch only.
            is_there = os.path.isdir(workspace) or repository_around(workspace)
            return not is_there or snapshot.home_of(workspace) != workspace

        return sorted(place for place in snapshot.workspaces if os.path.isabs(place) and is_lost(place))

    def adopt(self, former: str, place: str, *, cause: str) -> int:
        """Hand all that belongs to one folder to another. Returns how many lessons went."""
        if not os.path.isabs(home := self.home_for_new(place)):
            raise InputError("Only a folder can adopt another folder's lessons.")
        former = workspaces.normalise(former)
        moving = [e for e in self._runtime.snapshot().entries.values() if is_within(e.workspace, former)]
        if not os.path.isabs(former) or not moving or former == home:
            raise InputError(
                f"{former} has no lessons to hand over. `morrow project` lists the folders that do."
            )
        with self._runtime.store.write(LESSONS, FACTS) as db:
            projects.forget_repository(db, former)
            projects.relocate(db, former, home)
            audit.record(db, "adopt project", cause, kind="store")
        self._runtime.keep_spare()
        return len(moving)

    def _catch_up(self, repository: Repository, *, enrol: bool) -> None:
        snapshot, root = self._runtime.snapshot(), repository.root
        known = snapshot.repositories
        if storable(root) != root or known.seen.get(root) == Fingerprint(
            repository.mark(), repository.origin()
        ):
            return
        in_use = enrol or any(is_within(workspace, root) for workspace in snapshot.workspaces)
        if not (in_use or root in known.seen or known.marked_alike(repository)):
            return
        if not os.access(repository.git_dir, os.W_OK) and not repository.mark() and root not in known.seen:
            return  # It cannot be marked, so its path alone names it.
        with self._runtime.store.write(LESSONS, FACTS) as db:
            _record(db, repository)
        self._runtime.keep_spare()


def project_root(folder: str) -> str:
    """The top of the work tree that a folder is in, which globs are relative to, or else the folder itself."""
    repository = repository_around(folder)
    return repository.tree if repository else folder


def main_root(folder: str) -> str:
    """The same, but in a linked work tree the main one's top, which names the project."""
    repository = repository_around(folder)
    return repository.root if repository else folder


def scope_for(correction: str, project: str) -> str:
    """Where a correction typed inside a project goes: it stays there, unless it says otherwise."""
    return GLOBAL if _EVERYWHERE.search(correction[:2000]) and not names_this_project(correction) else project


def names_this_project(correction: str) -> bool:
    return bool(_THIS_PROJECT.search(correction[:2000]))


def scope_name(workspace: str) -> str:
    """A word for a list or a title: `global`, the project's folder name, or the workspace's own name."""
    if not os.path.isabs(workspace):
        return one_line(workspace) or "global"
    root = Path(main_root(workspace))
    return one_line(relocated(workspace, str(root), root.name or str(root)))


def _record(db: StoreWriter, repository: Repository) -> None:
    known, root = projects.known_repositories(db), repository.root
    before = known.last_seen_at(repository)
    if before != root and root in known.seen:
        _set_aside(db, root)
        known = projects.known_repositories(db)
        before = known.last_seen_at(repository)
    if before and before != root:
        projects.relocate(db, before, root)
        audit.record(db, "follow project", "moved folder", kind="store")
    elif root in known.seen and known.seen[root].mark != repository.mark():
        repository.set_mark(known.seen[root].mark)
    elif not repository.mark() or known.is_copy(repository):
        repository.set_mark(os.urandom(16).hex())
    projects.put_repository(db, root, Fingerprint(repository.mark(), repository.origin()))


def _set_aside(db: StoreWriter, root: str) -> None:
    """Free a path for its new project. The earlier one is still found by its mark, wherever it went."""
    if seen := projects.known_repositories(db).seen.get(root):
        projects.relocate(db, root, f"{root} (earlier {seen.mark[:6]})")
