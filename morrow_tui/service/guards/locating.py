"""Where a file stands in its project, which is where globs start."""

import os
import re
from collections.abc import Iterable

from morrow_tui.common.repositories import is_within, relocated, repository_around
from morrow_tui.service.projects.scopes import project_root


def spellings(folder: str, path: str, workspace: str) -> list[str]:
    """The path from each base that a lesson's globs may start at. None, if it is outside the lesson's project.

    That is the lesson's folder, in whichever work tree the file is. For a lesson without a folder it is the
    top of the work tree, or the working folder.
    """
    if not os.path.isabs(path):  # Another system's path, or a call without a folder.
        start = re.sub(r"^.*/(?=[A-Za-z]:/)", "", folder.replace("\\", "/")).rstrip("/")
        return [path.removeprefix(f"{start}/").removeprefix("../")]
    # Workspaces are kept with links resolved. A file that is itself a link keeps its own name.
    parent, name = os.path.split(path)
    parent, folder = os.path.realpath(parent), os.path.realpath(folder)
    file, repository = os.path.join(parent, name), repository_around(parent)
    trees = [repository.tree] if repository else []
    if not os.path.isabs(workspace):
        return _from(file, [project_root(folder), folder, *trees]) or [name]
    if repository and is_within(workspace, repository.root):
        return _from(file, [relocated(workspace, repository.root, repository.tree), workspace])
    # A folder of several projects, or a project that has been moved since the lesson was taught.
    is_here = is_within(file, workspace) or trees == [project_root(folder)]
    return _from(file, [workspace, *trees]) if is_here else []


def _from(file: str, bases: Iterable[str]) -> list[str]:
    within = [base for base in dict.fromkeys(bases) if is_within(file, base)]
    return [os.path.relpath(file, base).replace(os.sep, "/") for base in within]
