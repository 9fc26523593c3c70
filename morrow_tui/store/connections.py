"""Opening Morrow's SQLite files: private, in WAL mode, and overwriting what is deleted."""

import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from morrow_tui.common.paths import make_private_dir


def create_private(path: Path) -> None:
    """SQLite gives its WAL and shared-memory files the permissions of the main one."""
    make_private_dir(path.parent)
    try:
        # Exclusive, since closing any handle on an open database would drop this process's SQLite locks.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        return


def connect(path: Path | str, *, wait_seconds: float) -> sqlite3.Connection:
    """A `Path` is a file's name; a string is `:memory:` or a URI."""
    connection = sqlite3.connect(
        path, timeout=wait_seconds, isolation_level=None, check_same_thread=False, uri=isinstance(path, str)
    )
    try:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA foreign_keys = ON")
        # VACUUM would otherwise copy users' text into a temporary file.
        connection.execute("PRAGMA temp_store = MEMORY")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def switch_to_wal(connection: sqlite3.Connection, *, wait_seconds: float) -> None:
    if not _within(wait_seconds, lambda: bool(connection.execute("PRAGMA journal_mode = WAL").fetchall())):
        raise TimeoutError


def scrub(connection: sqlite3.Connection, *, wait_seconds: float) -> bool:
    """Rewrite the file and empty its WAL, so that deleted bytes are gone. False if a reader is in the way."""

    def checkpoint() -> bool:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def vacuum() -> bool:
        connection.execute("VACUUM")
        return True

    usual_wait = connection.execute("PRAGMA busy_timeout").fetchone()[0]
    connection.execute(f"PRAGMA busy_timeout = {int(wait_seconds * 1000)}")
    try:
        # Checking first spares a blocked scrub from adding a whole copy of the file to the WAL.
        return all(_within(wait_seconds, step) for step in (checkpoint, vacuum, checkpoint))
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_wait}")


def _within(seconds: float, attempt: Callable[[], bool]) -> bool:
    """SQLite gives up on some locks at once, whatever its busy timeout."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if attempt():
                return True
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
