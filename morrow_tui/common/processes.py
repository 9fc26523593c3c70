"""Running other programs: Git, and a process that outlives its caller."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_GIT_SECONDS = 5


def run_git(folder: Path, *arguments: str) -> str:
    """Its output, or nothing if it is missing or fails."""
    # Inside one of Git's hooks, these would point at another repository.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            ["git", "--literal-pathspecs", "-C", str(folder), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
            env=env,
        ).stdout.decode(errors="replace")
    return ""


def detach(module: str, *arguments: str, keep: Sequence[int] = ()) -> int:
    """Run a module's `main` without the caller's pipes, or whoever reads those would wait for it. Returns its id."""
    # -P keeps the working folder off the import path. The last argument finds a Morrow that is not installed.
    code = f"import sys; sys.path.append(sys.argv.pop()); from {module} import main; main(*sys.argv[1:])"
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code, *arguments, str(Path(__file__).parents[2])],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=keep,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ).pid
