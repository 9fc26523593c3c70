"""Which workspace a new lesson belongs to, given the folder that it came from."""

import os
from pathlib import Path

from morrow_tui.common import workspaces
from morrow_tui.service.runtime import Runtime


def project_root(folder: str) -> str:
    """The top of the Git work tree, or the folder itself. A home folder kept in Git is no project."""
    home = os.path.realpath(os.path.expanduser("~"))
    for candidate in map(str, (Path(folder), *Path(folder).parents)):
        if candidate != home and os.path.exists(os.path.join(candidate, ".git")):
            return candidate
    return folder


def workspace_for(runtime: Runtime, place: str) -> str:
    """The workspace that covers a folder, unless that one spans other projects too. A name stays as it is."""
    if not os.path.isabs(place := workspaces.normalise(place)):
        return place
    known, root = workspaces.nearest(place, runtime.snapshot().workspaces), project_root(place)
    if not known or Path.home().resolve().is_relative_to(known):
        return root
    return root if _is_other_project(Path(root), Path(known)) else known


def would_hide(runtime: Runtime, workspace: str) -> str:
    """The workspace further up whose lessons stop reaching this folder once it has one of its own, if any."""
    outer = workspaces.nearest(workspace, runtime.snapshot().workspaces)
    return "" if outer == workspace else outer


def _is_other_project(root: Path, outer: Path) -> bool:
    # In a submodule or a linked work tree `.git` is a file. Inside a repository, those are parts of it.
    is_part = os.path.isfile(root / ".git") and os.path.exists(outer / ".git")
    return outer in root.parents and os.path.exists(root / ".git") and not is_part
