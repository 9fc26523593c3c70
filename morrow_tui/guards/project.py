"""The project that a call stands in, read only: on disk, or made up for one of a guard's cases."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Literal

from morrow_tui.assistants.tool_calls import native_path
from morrow_tui.common.processes import run_git
from morrow_tui.common.workspaces import is_within, relocated, repository_around, upwards
from morrow_tui.scopes import project_root

MAX_FILE_CHARACTERS = 4_000_000
MAX_MATCHES = 2000
SCENE_ROOT = "/project"
Pending = Literal["staged", "modified", "untracked"]


class Project:
    """Paths are absolute. Git is run only when a guard needs it, and once for each question."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, ...], list[str]] = {}
        self._roots: dict[str, str] = {}

    def root(self, folder: str) -> str:
        """The top of the work tree, or else the folder itself."""
        if folder not in self._roots:
            self._roots[folder] = project_root(folder).replace("\\", "/")
        return self._roots[folder]

    def exists(self, path: str) -> bool:
        return os.path.isabs(path) and os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isabs(path) and os.path.isdir(path)

    def text(self, path: str) -> str:
        with suppress(OSError):
            if os.path.isabs(path) and os.path.isfile(path):
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    return file.read(MAX_FILE_CHARACTERS)
        return ""

    def resolved(self, path: str) -> str:
        """Where a link leads."""
        return os.path.realpath(path).replace("\\", "/") if os.path.isabs(path) else path

    def matching(self, pattern: str) -> list[str]:
        """What a shell would make of a word with wildcards, up to one more than the limit."""
        if not os.path.isabs(pattern):
            return []
        # A search of every folder could take minutes, so `**` reaches one level, as it does in Bash.
        forms = {pattern, pattern.replace("**/", "")}
        found = {path for form in forms for path in islice(glob.iglob(form), MAX_MATCHES + 1)}
        return sorted(path.replace("\\", "/") for path in found)

    def tracked(self, path: str) -> list[str]:
        """The file, or the files in the folder, that Git knows."""
        folder, name = (path, ".") if self.is_folder(path) else os.path.split(path)
        return [f"{folder}/{found}" for found in self._git(folder, "ls-files", "-z", "--", name)]

    def pending(self, folder: str, state: Pending) -> list[str]:
        root, found = self.root(folder), []
        for line in self._git(root, "status", "--porcelain", "-z", "-uall", "--no-renames"):
            states = {
                "untracked": line[0] == "?",
                "staged": line[0] not in " ?",
                "modified": line[1] not in " ?",
            }
            if states[state]:
                found.append(f"{root}/{line[3:]}")
        return found

    def branch(self, folder: str) -> str:
        for place in upwards(folder) if os.path.isabs(folder) else ():
            pointer = self.text(f"{place}/.git").removeprefix("gitdir:").strip()
            head = self.text(os.path.join(place, pointer or ".git", "HEAD")).strip()
            if head == "ref: refs/heads/.invalid":  # A reftable keeps the real one.
                return "".join(self._git(place, "branch", "--show-current")).strip()
            if head:
                return head.removeprefix("ref: refs/heads/")
        return ""

    def spellings(self, folder: str, path: str, workspace: str) -> list[str]:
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

    def _git(self, folder: str, *arguments: str) -> list[str]:
        key = (folder, *arguments)
        if key not in self._answers:
            # A repository's own settings could name a program for Git to run as its file monitor.
            plain = ("--no-optional-locks", "-c", "core.fsmonitor=false")
            output = run_git(Path(folder), *plain, *arguments) if self.is_folder(folder) else ""
            self._answers[key] = [*filter(None, output.split("\0"))]
        return self._answers[key]


class Scene(Project):
    """A project that exists only as a case describes it. Its files count as tracked."""

    def __init__(
        self, files: Mapping[str, str] | None = None, branch: str = "", root: str = SCENE_ROOT
    ) -> None:
        super().__init__()
        self.files, self.checked_out, self._root = dict(files or {}), branch, root
        self.changed: dict[str, Pending] = {}

    def root(self, folder: str) -> str:
        return self._root

    def exists(self, path: str) -> bool:
        return path in self.files or self.is_folder(path)

    def is_folder(self, path: str) -> bool:
        return path in (self._root, f"{self._root}/.git") or any(
            name.startswith(f"{path}/") for name in self.files
        )

    def text(self, path: str) -> str:
        return self.files.get(path, "")

    def resolved(self, path: str) -> str:
        return path

    def matching(self, pattern: str) -> list[str]:
        return [
            name
            for name in self.files
            if fnmatchcase(name, pattern) and name.count("/") == pattern.count("/")
        ]

    def tracked(self, path: str) -> list[str]:
        return [name for name in self.files if inside(name, path) and self.changed.get(name) != "untracked"]

    def pending(self, folder: str, state: Pending) -> list[str]:
        return [name for name, known in self.changed.items() if known == state]

    def branch(self, folder: str) -> str:
        return self.checked_out

    def spellings(self, folder: str, path: str, workspace: str) -> list[str]:
        if inside(path, self._root):
            return [relative(path, self._root)]
        return [] if workspace else [os.path.basename(path)]


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder.rstrip('/')}/")


def relative(path: str, root: str) -> str:
    """From the top of the project. A path outside it stays as it is."""
    if root and inside(path, root):
        return path[len(root) :].lstrip("/") or "."
    return path


def joined(folder: str, path: str) -> str:
    """Normalised, with forward slashes. It is absolute unless the folder is not."""
    path = native_path(path.replace("\\", "/").replace("\0", ""))
    first, slash, rest = path.partition("/")
    if first in ("~", "$HOME", "${HOME}", "$env:USERPROFILE"):
        path = os.path.expanduser("~") + slash + rest
    elif first in ("$PWD", "${PWD}", "$(pwd)"):
        path = rest
    elif first in ("$TMPDIR", "${TMPDIR}"):
        path = f"/tmp/{rest}"
    has_drive = path[1:3] == ":/"
    return os.path.normpath(path if has_drive else os.path.join(folder, path)).replace("\\", "/")


def _from(file: str, bases: Iterable[str]) -> list[str]:
    within = [base for base in dict.fromkeys(bases) if is_within(file, base)]
    return [os.path.relpath(file, base).replace(os.sep, "/") for base in within]
