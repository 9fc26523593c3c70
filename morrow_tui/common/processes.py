"""Starting a process that outlives its caller."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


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
