"""Opening Morrow's SQLite files: private, in WAL mode, and overwriting what is deleted."""

import os
import sqlite3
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
    connection = sqlite3.connect(path, timeout=wait_seconds, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA foreign_keys = ON")
        # VACUUM would otherwise copy users' text into a temporary file.
        connection.execute("PRAGMA temp_store = MEMORY")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def scrub(connection: sqlite3.Connection, *, wait_seconds: float) -> bool:
    """Rewrite the file and empty its WAL, so that deleted bytes are gone. False if a reader is in the way."""
    usual_wait = connection.execute("PRAGMA busy_timeout").fetchone()[0]
    connection.execute(f"PRAGMA busy_timeout = {int(wait_seconds * 1000)}")
    try:
        # Checking first spares a blocked scrub from adding a whole copy of the file to the WAL.
        if _checkpoint_blocked(connection):
            return False
        connection.execute("VACUUM")
        return not _checkpoint_blocked(connection)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            return False
        raise
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual_wait}")


def _checkpoint_blocked(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
