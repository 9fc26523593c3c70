"""Backing the store up, and restoring it."""

import os
from pathlib import Path

from morrow_tui.service.lessons.erasure import finish_erasures
from morrow_tui.service.projects.kept_files import keep_current
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import backups


def back_up(runtime: Runtime, file: str | os.PathLike[str]) -> None:
    backups.back_up(runtime.store, _absolute(file))


def restore(runtime: Runtime, file: str | os.PathLike[str], *, cause: str) -> Path | None:
    """Returns the file that now holds what the store held before, if there was a store."""
    earlier = backups.restore(runtime.store, _absolute(file), cause)
    finish_erasures(runtime, wait=False)
    keep_current(runtime)
    return earlier


def _absolute(file: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(file)).absolute()
