"""The process that fits pending heads after the command that approved their lessons has ended."""

import os
import sys
from contextlib import closing

from filelock import FileLock

from morrow_tui.core import Core


def main(db: str) -> None:
    """A fault leaves the heads pending, and `morrow doctor` then names it."""
    if sys.platform != "win32":
        os.nice(10)
    # Each would load an encoder of its own, so a later one waits, and then finds little or nothing left.
    with FileLock(f"{db}.background.lock", mode=0o600), closing(Core(db)) as core:
        core.approver.finish_heads()
