"""Keeping the store's record of where each repository is, so that its lessons follow it and no other."""

import os
from contextlib import suppress

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError, StoreError
from morrow_tui.common.repositories import Repository, is_within, relocated, repository_around
from morrow_tui.common.text import storable
from morrow_tui.common.workspaces import Fingerprint
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, projects
from morrow_tui.store.database import LESSONS
from morrow_tui.store.facts import FACTS
from morrow_tui.store.transactions import StoreWriter


def follow(runtime: Runtime, place: str) -> None:
    """Record a rename or a move of the repository around a folder. Usually this only reads.

    Selection is right without it, so a store that cannot be written is no fault here.
    """
    if repository := repository_around(workspaces.normalise(place)):
        with suppress(StoreError):
            _catch_up(runtime, repository, enrol=False)


def home_for_new(runtime: Runtime, place: str) -> str:
    """The workspace in which to save something new: in a linked work tree, the main tree's folder."""
    place = workspaces.normalise(place)
    if repository := repository_around(place):
        _catch_up(runtime, repository, enrol=True)
        if place not in runtime.snapshot().workspaces:
            return relocated(place, repository.tree, repository.root)
    elif os.path.isabs(place) and (known := runtime.snapshot().repositories).is_abandoned(place):
        with runtime.store.write(LESSONS, FACTS) as db:
            _set_aside(db, max((root for root in known.seen if is_within(place, root)), key=len))
    return place


def stranded(runtime: Runtime) -> list[str]:
    """The folders whose lessons reach no project, because the folder is gone or holds another one now."""
    for workspace in runtime.snapshot().workspaces:
        follow(runtime, workspace)
    snapshot = runtime.snapshot()

    def is_lost(workspace: str) -> bool:
        # A subfolder may be missing on this branch only.
        is_there = os.path.isdir(workspace) or repository_around(workspace)
        return not is_there or snapshot.home_of(workspace) != workspace

    return sorted(place for place in snapshot.workspaces if os.path.isabs(place) and is_lost(place))


def adopt(runtime: Runtime, former: str, place: str, *, cause: str) -> int:
    """Hand all that belongs to one folder to another. Returns how many lessons went."""
    if not os.path.isabs(home := home_for_new(runtime, place)):
        raise InputError("Only a folder can adopt another folder's lessons.")
    former = workspaces.normalise(former)
    moving = [e for e in runtime.snapshot().entries.values() if is_within(e.workspace, former)]
    if not os.path.isabs(former) or not moving or former == home:
        raise InputError(f"{former} has no lessons to hand over. `morrow project` lists the folders that do.")
    with runtime.store.write(LESSONS, FACTS) as db:
        projects.forget_repository(db, former)
        projects.relocate(db, former, home)
        audit.record(db, "adopt project", cause, kind="store")
    return len(moving)


def _catch_up(runtime: Runtime, repository: Repository, *, enrol: bool) -> None:
    snapshot, root = runtime.snapshot(), repository.root
    known = snapshot.repositories
    if storable(root) != root or known.seen.get(root) == Fingerprint(repository.mark(), repository.origin()):
        return
    in_use = enrol or any(is_within(workspace, root) for workspace in snapshot.workspaces)
    if not (in_use or root in known.seen or known.marked_alike(repository)):
        return
    if not os.access(repository.git_dir, os.W_OK) and not repository.mark() and root not in known.seen:
        return  # It cannot be marked, so its path alone names it.
    with runtime.store.write(LESSONS, FACTS) as db:
        _record(db, repository)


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
