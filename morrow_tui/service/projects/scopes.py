"""Which project a folder is in, and whether a lesson belongs to it or applies everywhere."""

import os
import re
from pathlib import Path

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.repositories import is_within, relocated, repository_around
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import GLOBAL
from morrow_tui.service.projects import identity
from morrow_tui.service.runtime import Runtime

_THIS_PROJECT = re.compile(
    r"\b(?:this|the current) (?:repo|repository|project|code ?base|monorepo)\b", re.IGNORECASE
)
_EVERYWHERE = re.compile(
    # "Never install globally" and "use tabs everywhere" may well be about one project.
    r"\A\W*(?:everywhere|globally)\b|\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my| our)? (?:project|repo)",
    re.IGNORECASE,
)


def project_root(folder: str) -> str:
    """The top of the work tree that a folder is in, which globs are relative to, or else the folder itself."""
    repository = repository_around(folder)
    return repository.tree if repository else folder


def main_root(folder: str) -> str:
    """The same, but in a linked work tree the main one's top, which names the project."""
    repository = repository_around(folder)
    return repository.root if repository else folder


def project_of(runtime: Runtime, folder: str = os.curdir) -> str:
    """The workspace to open on in a folder. Global outside any repository or folder that has lessons."""
    place = workspaces.normalise(Path(folder))
    if repository_around(place):
        return workspace_for(runtime, place)
    return runtime.snapshot().home_of(place)


def workspace_for(runtime: Runtime, place: str) -> str:
    """The workspace that covers a folder, unless that one spans other projects too. A name stays as it is."""
    if not os.path.isabs(place := workspaces.normalise(place)):
        return place
    identity.follow(runtime, place)
    known, repository = runtime.snapshot().home_of(place), repository_around(place)
    root = repository.root if repository else place
    if not known or Path.home().resolve().is_relative_to(known):
        return root
    return root if repository and not (is_within(known, root) or repository_around(known)) else known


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


def would_hide(runtime: Runtime, workspace: str) -> str:
    """The workspace further up whose lessons stop reaching this folder once it has one of its own, if any."""
    outer = runtime.snapshot().home_of(workspace)
    return "" if outer == workspace else outer


def ignored_here(runtime: Runtime, folder: str = os.curdir) -> str:
    """A hint for a command that runs inside a project without looking at its lessons, or nothing."""
    try:
        place = workspaces.normalise(Path(folder))
    except OSError:
        return ""  # The current folder has been deleted.
    identity.follow(runtime, place)
    snapshot = runtime.snapshot()
    if not (home := snapshot.home_of(place)):
        return ""
    lessons = counted(sum(entry.workspace == home for entry in snapshot.entries.values()), "lesson")
    return f"The project {scope_name(home)} has {lessons}, which this ignored. Add --here to use them."


def required_project(runtime: Runtime, place: str) -> str:
    if not (project := workspace_for(runtime, place)):
        raise InputError("No project is open. Start Morrow inside one, or pick a workspace.")
    return project
