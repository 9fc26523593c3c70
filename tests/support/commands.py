"""Running `morrow`, in this process for speed or as a real one."""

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


def run_process(*arguments, stdin="", **options):
    return subprocess.run(
        [*MORROW, *map(str, arguments)], input=stdin, capture_output=True, text=True, **options
    )


def files_holding(folder, text):
    """The files under a folder whose bytes hold the text, in any case."""
    needle = text.lower().encode()
    return [path.name for path in folder.rglob("*") if path.is_file() and needle in _bytes_of(path).lower()]


def _bytes_of(path):
    # Read by another process: closing a file here would drop this process's SQLite locks on it.
    reader = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
    return subprocess.run([sys.executable, "-S", "-c", reader, path], capture_output=True).stdout
