"""Workspaces, and the Git repositories that name them. A workspace is a name or a folder, or empty for global.

A repository is recognised from its files alone, since running Git is too slow for a prompt's path.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from morrow_tui.common.text import storable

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


def _repository_at(folder: str) -> Repository | None:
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
    return next(filter(None, map(_repository_at, upwards(folder))), None) if os.path.isabs(folder) else None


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


def normalise(workspace: str | os.PathLike[str] | None) -> str:
    """Anything that looks like a path becomes an absolute folder; the rest is a name."""
    text = storable(os.fspath(workspace or "")).strip()
    looks_like_path = isinstance(workspace, os.PathLike) or text.startswith((".", "~")) or os.sep in text
    return os.path.realpath(os.path.expanduser(text)) if looks_like_path or "/" in text else text


class Fingerprint(NamedTuple):
    """What tells a repository from another one at the same path."""

    mark: str
    origin: str


@dataclass(frozen=True)
class KnownRepositories:
    """The repositories that a store has lessons for, each under the folder where it was last seen."""

    seen: Mapping[str, Fingerprint] = field(default_factory=dict)

    def nearest(self, workspace: str, known: Collection[str]) -> str:
        """The known workspace that a normalised one falls in, or the global one. Reads, and never writes."""
        if not os.path.isabs(workspace) or not any(known):
            return workspace if workspace in known else ""
        return next((name for name in self._names(workspace) if name in known), "")

    def last_seen_at(self, repository: Repository) -> str | None:
        """Its root as the store knows it. None if that path belongs to an earlier repository."""
        here = self.seen.get(repository.root)
        if not self.seen or (here and here.mark == repository.mark()):
            return repository.root
        if (before := self.marked_alike(repository)) and not self.is_copy(repository):
            return before
        cloned_again = here and here.origin and here.origin == repository.origin()
        return repository.root if here is None or cloned_again else None

    def marked_alike(self, repository: Repository) -> str:
        mark = repository.mark()
        return next((root for root, seen in self.seen.items() if mark and seen.mark == mark), "")

    def is_copy(self, repository: Repository) -> bool:
        """Made with `cp -r` from one that is still in its place."""
        root = self.marked_alike(repository)
        original = _repository_at(root) if root else None
        return bool(
            original
            and original.mark() == repository.mark()
            and not os.path.samefile(original.git_dir, repository.git_dir)
        )

    def is_abandoned(self, folder: str) -> bool:
        """A plain folder stands where a repository was."""
        return any(
            is_within(folder, root) and os.path.isdir(root) and not _holds_repository(root)
            for root in self.seen
        )

    def _names(self, folder: str) -> Iterator[str]:
        """What the folder and those above it may be stored as, nearest first."""
        repository = repository_around(folder)
        if repository is None:
            yield from (place for place in upwards(folder) if not self.is_abandoned(place))
            return
        inside = [place for place in upwards(folder) if is_within(place, repository.tree)]
        if repository.tree != repository.root and repository.tree not in self.seen:
            yield from inside
        if (root := self.last_seen_at(repository)) is not None:
            yield from (relocated(place, repository.tree, root) for place in inside)
        for top in dict.fromkeys((repository.tree, repository.root)):
            if (parent := os.path.dirname(top)) == top:
                continue
            if repository.is_submodule:
                yield from self._names(parent)
            else:
                # A plain folder covers the projects in it. A repository does not cover one cloned into it.
                above = (place for place in upwards(parent) if not repository_around(place))
                yield from (place for place in above if not self.is_abandoned(place))


def nearest(workspace: str, known: Collection[str]) -> str:
    """The same by paths and work trees alone, where no store is at hand."""
    return KnownRepositories().nearest(workspace, known)


def _holds_repository(root: str) -> bool:
    return any(os.path.exists(os.path.join(root, name)) for name in (".git", "HEAD"))
