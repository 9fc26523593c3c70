"""The few things that only Git itself can tell or do. Where it is missing or fails, each has a safe answer."""

import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from morrow_tui.common.processes import run_git
from morrow_tui.common.workspaces import repository_around


def lines_ever_in(path: Path, prefix: str) -> set[str] | None:
    """The lines with this beginning that a file has held on the current branch. None if that is unknown."""
    repository = repository_around(str(path.parent))
    if repository is None or os.path.exists(os.path.join(repository.git_dir, "shallow")):
        return None
    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-show-signature", "--format=")
    patches = run_git(path.parent, "log", "-p", "-m", "-U0", "--full-history", *plain, "--", path.name)
    if not patches:
        return None
    return {line[1:].strip() for line in patches.split("\n") if line.startswith(f"+{prefix}")}


def authors_of(path: Path) -> int:
    if repository_around(str(path.parent)) is None:
        return 0
    log = run_git(path.parent, "log", "-200", "--no-show-signature", "--format=%aE", "--", path.name)
    return len(set(log.lower().split()))


def merge_by_lesson(path: Path) -> None:
    """Have this clone merge the file through Morrow. Git's own merge, with its markers, is the fallback."""
    if (repository := repository_around(str(path.parent))) is None:
        return
    # -P keeps the repository's own files off Python's import path.
    morrow = f"{shlex.quote(Path(sys.executable).as_posix())} -P -m morrow_tui team merge %O %A %B"
    driver = f"{morrow} || git merge-file -L ours -L base -L theirs %A %O %B"
    run_git(path.parent, "config", "--local", "merge.morrow.driver", driver)
    pattern = re.sub(r'[\s"\\*?\[]', "?", path.relative_to(repository.tree).as_posix())
    attributes, line = Path(repository.git_dir, "info", "attributes"), os.fsencode(f"/{pattern} merge=morrow")
    with suppress(OSError):
        attributes.parent.mkdir(exist_ok=True)
        before = attributes.read_bytes() if attributes.exists() else b""
        if line not in before.splitlines():
            with attributes.open("ab") as file:
                file.write((b"" if before[-1:] in b"\n" else b"\n") + line + b"\n")
