"""Running Git, for what only Git itself can tell."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

_SECONDS = 5


def run_git(folder: Path, *arguments: str) -> str:
    """Its output, or nothing if it is missing or fails."""
    # Inside one of Git's hooks, these would point at another repository.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            ["git", "--literal-pathspecs", "-C", str(folder), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=True,
            env=env,
        ).stdout.decode(errors="replace")
    return ""
