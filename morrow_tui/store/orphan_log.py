"""Telling whether a write-ahead log still belongs to the file beside it.

A killed writer leaves its log behind. If a backup is then copied over the store, SQLite replays the log onto the
backup and ruins it. So every write gives the store a new random mark, and until the log is empty again a note
beside the store lists the marks that the log can follow.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from morrow_tui.store import connections


def mark_of(connection: sqlite3.Connection) -> int:
    """0 for a store that no write has marked."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'counters'").fetchone():
        return 0
    row = connection.execute("SELECT value FROM counters WHERE name = 'mark'").fetchone()
    return int(row[0]) if row else 0


def new_mark() -> int:
    return int.from_bytes(os.urandom(7))


def put_mark(connection: sqlite3.Connection, mark: int) -> None:
    connection.execute("INSERT OR REPLACE INTO counters VALUES ('mark', ?)", (mark,))


@contextmanager
def watched(connection: sqlite3.Connection, path: Path) -> Iterator[int]:
    """Around whatever fills the log, which is emptied afterwards. Lends the mark that the store may take."""
    mark, note = new_mark(), _note(path)
    mode = "a" if connections.log_size(path) else "w"
    with open(note, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{mark_of(connection)} {mark}\n")
    try:
        yield mark
    finally:
        with suppress(sqlite3.Error, OSError):
            if connections.empty_log(connection):
                note.unlink()


def found(path: Path) -> bool:
    """Whether the file is a whole store that the log beside it cannot follow."""
    if not connections.log_size(path):
        return False
    try:
        with closing(connections.connect(f"{path.as_uri()}?immutable=1", wait_seconds=0)) as alone:
            mark, noted = mark_of(alone), _note(path).read_text().split()
            # A checkpoint that was cut short leaves a file that is not whole without its log.
            return bool(noted) and str(mark) not in noted and connections.is_whole(alone)
    except (sqlite3.Error, OSError, ValueError):
        return False


def discard(path: Path) -> None:
    """Call it in the writers' turn: before that, what looks like an orphan may be a live writer's."""
    if found(path):
        remove_log(path)


def remove_log(path: Path) -> None:
    for name in (f"{path}-wal", f"{path}-shm", f"{path}-journal", _note(path)):
        Path(name).unlink(missing_ok=True)


def _note(path: Path) -> Path:
    return Path(f"{path}.writing")
