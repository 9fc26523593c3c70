"""Where a file stands in its project, which is where globs start."""

import os
from pathlib import PurePosixPath

from morrow_tui.service.projects.scopes import project_root


def spellings(folder: str, path: str, workspace: str) -> list[str]:
    """The path from each base that a lesson's globs may start at. None, if it is outside the lesson's project.

    Those are the lesson's folder and the top of the file's own work tree; for a lesson that has no folder,
    the working folder too.
    """
    parent, name = os.path.split(path)
    if not os.path.isabs(path):  # Another system's path, or a call without a folder.
        return [path.removeprefix(folder.replace("\\", "/").rstrip("/") + "/").removeprefix("../")]
    # Workspaces are kept with links resolved. A file that is itself a link keeps its own name.
    parent, folder = os.path.realpath(parent), os.path.realpath(folder)
    file, tree = PurePosixPath(parent.replace("\\", "/"), name), project_root(parent)
    trees = [tree] if os.path.exists(os.path.join(tree, ".git")) else []
    if not os.path.isabs(workspace):
        return _within(file, [project_root(folder), folder, *trees]) or [name]
    bases = [workspace]
    if _within(file, bases) or tree == project_root(folder):
        bases += [tree for tree in trees if not PurePosixPath(workspace).is_relative_to(tree)]
    return _within(file, bases)


def _within(file: PurePosixPath, bases: list[str]) -> list[str]:
    folders = dict.fromkeys(base.replace("\\", "/") for base in bases)
    return [str(file.relative_to(base)) for base in folders if file.is_relative_to(base)]
