"""Recognising a Git repository from its files alone, since running Git is too slow for a prompt's path."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_MARK_FILE = "morrow-project"
_REMOTE = re.compile(r'^\s*\[remote "origin"\][^\[]*?^\s*url\s*=\s*(\S+)', re.MULTILINE)
_WORK_TREE = re.compile(r"^\s*worktree\s*=\s*(.+?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Repository:
    tree: str
    """The top of the work tree that was looked at."""
    root: str
    """The top of the main work tree, which names the project."""
    git_dir: str
    """Shared by all its work trees."""

    @property
    def is_submodule(self) -> bool:
        return any(
            folder.name == "modules" and (folder.parent / "HEAD").exists()
            for folder in Path(self.git_dir).parents
        )

    def mark(self) -> str:
        """A random word inside `.git`. It moves with the repository, and no clone inherits it."""
        return _read(os.path.join(self.git_dir, _MARK_FILE)).strip()[:64]

    def set_mark(self, mark: str) -> bool:
        """False where `.git` cannot be written."""
        path = Path(self.git_dir, _MARK_FILE)
        with suppress(OSError):
            path.unlink(missing_ok=True)  # Writing through a link would change another file.
            with path.open("x", encoding="utf-8") as file:
                file.write(f"{mark}\n")
        return self.mark() == mark

    def origin(self) -> str:
        """Where it was cloned from, alike for SSH and HTTPS, and without any password."""
        found = _REMOTE.search(_read(os.path.join(self.git_dir, "config")))
        address = re.sub(r"^\w+://|^[^/]*@", "", re.sub(r"^\w+://", "", found[1])) if found else ""
        return address.replace(":", "/").rstrip("/").removesuffix(".git")


def repository_at(folder: str) -> Repository | None:
    """The repository whose work tree has its top exactly there. A home folder kept in Git is no project."""
    entry = os.path.join(folder, ".git")
    if not os.path.exists(entry) or folder == os.path.realpath(os.path.expanduser("~")):
        return None
    own = _git_dir(folder)
    if not (common := _read(os.path.join(own, "commondir")).strip()):
        return Repository(folder, folder, own)
    shared = os.path.realpath(os.path.join(own, common))
    return Repository(folder, _main_tree(shared), shared)


def repository_around(folder: str) -> Repository | None:
    return next(filter(None, map(repository_at, upwards(folder))), None) if os.path.isabs(folder) else None


def upwards(folder: str) -> list[str]:
    """The folder, then each one above it."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def relocated(path: str, old: str, new: str) -> str:
    return new + path[len(old) :] if is_within(path, old) else path


def _git_dir(tree: str) -> str:
    entry = os.path.join(tree, ".git")
    pointer = _read(entry).partition("gitdir:")[2].strip() if os.path.isfile(entry) else ""
    return os.path.realpath(os.path.join(tree, pointer) if pointer else entry)


def _main_tree(git_dir: str) -> str:
    """A bare repository has none, so its own folder names the project."""
    if _git_dir(parent := os.path.dirname(git_dir)) == git_dir:
        return parent
    declared = _WORK_TREE.search(_read(os.path.join(git_dir, "config")))
    return os.path.realpath(os.path.join(git_dir, declared[1])) if declared else git_dir


def _read(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                return file.read(2**20).replace("\0", "")
    return ""
