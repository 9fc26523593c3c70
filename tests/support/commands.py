"""Running `morrow`, in this process for speed or as a real one."""

import json
import subprocess
import sys

from click.testing import CliRunner

from morrow_tui.cli.root import morrow

MORROW = [sys.executable, "-m", "morrow_tui"]


def run(*arguments, stdin=None, status=0):
    result = CliRunner().invoke(
        morrow, [str(part) for part in arguments], input=stdin, catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def statuses(*arguments):
    return {lesson["id"]: lesson["status"] for lesson in run_json("list", *arguments)}


def selected(prompt, *arguments):
    return run_json("select", prompt, *arguments)["selected"]


def run_process(*arguments, stdin="", **options):
    return subprocess.run(
        [*MORROW, *map(str, arguments)], input=stdin, capture_output=True, text=True, **options
    )


def files_holding(folder, text):
    """The files under a folder whose bytes hold the text, in any case."""
    # Read by another process: closing a file here would drop this process's SQLite locks on it.
    paths = [path for path in folder.rglob("*") if path.is_file()]
    search = [sys.executable, "-S", "-c", _SEARCH, text.lower(), *paths]
    found = subprocess.run(search, capture_output=True, text=True, check=True)
    return found.stdout.splitlines()


_SEARCH = """
import os, sys
for path in sys.argv[2:]:
    if os.path.exists(path) and sys.argv[1].encode() in open(path, "rb").read().lower():
        print(os.path.basename(path))
"""
