"""A workspace is a name or an absolute folder. The empty one is global."""

import os
from collections.abc import Collection
from pathlib import Path

from morrow_tui.common.text import storable


def normalise(workspace: str | os.PathLike[str] | None) -> str:
    """Anything that looks like a path becomes an absolute folder; the rest is a name."""
    text = storable(os.fspath(workspace or "")).strip()
    looks_like_path = isinstance(workspace, os.PathLike) or text.startswith((".", "~")) or os.sep in text
    return os.path.realpath(os.path.expanduser(text)) if looks_like_path or "/" in text else text


def nearest(workspace: str, known: Collection[str]) -> str:
    """The known workspace that a normalised one falls in: itself, its nearest ancestor, or the global one."""
    if workspace in known:
        return workspace
    if os.path.isabs(workspace):
        for ancestor in map(str, Path(workspace).parents):
            if ancestor in known:
                return ancestor
    return ""
