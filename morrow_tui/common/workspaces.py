"""A workspace is a name or an absolute folder. The empty one is global."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from morrow_tui.common.repositories import (
    Repository,
    is_within,
    relocated,
    repository_around,
    repository_at,
    upwards,
)
from morrow_tui.common.text import storable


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
        original = repository_at(root) if root else None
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
