"""The store's file and its transactions. Safe to share between threads and processes."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.common.errors import StoreError
from morrow_tui.store import connections
from morrow_tui.store.activity import ActivityLog
from morrow_tui.store.faults import translated
from morrow_tui.store.format import refuse_if_newer
from morrow_tui.store.pool import Pool

if TYPE_CHECKING:
    from sqlite_utils import Database

LESSONS = "lessons"
"""The counter that moves whenever selection could: the store's revision."""
CHANGES = "changes"
"""The counter that every write moves."""
UNSCRUBBED = "unscrubbed"
"""Above 0 while erased bytes may remain in the files."""


def counter(connection: sqlite3.Connection, name: str) -> int:
    row = connection.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else 0


def bump(db: "Database", name: str) -> None:
    db.execute("INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [name])


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._pool = Pool(path)

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent snapshot. A missing store reads as empty, and is not created."""
        with translated(self.path), self._pool.connection(reading=True) as connection:
            connection.execute("BEGIN")
            try:
                refuse_if_newer(connection, self.path)
                yield connection
            finally:
                connection.rollback()

    @contextmanager
    def write(self, *counters: str) -> Iterator["Database"]:
        """One transaction, which also moves the named counters. Keep slow work outside it."""
        # Imported here because the hot path only reads, and sqlite-utils takes 0.1 s to load.
        from sqlite_utils import Database

        with translated(self.path):
            connections.create_private(self.path)
            with self._pool.connection() as connection, self._pool.lock():
                db = Database(connection, execute_plugins=False)
                connection.execute("BEGIN IMMEDIATE")
                try:
                    refuse_if_newer(connection, self.path)
                    yield db
                    for name in (CHANGES, *counters):
                        bump(db, name)
                    connection.commit()
                finally:
                    connection.rollback()
                if UNSCRUBBED not in counters:
                    # An earlier erasure may have been blocked or killed. This change stands either way.
                    with suppress(sqlite3.Error, StoreError):
                        self._scrub_if_owed(connection, 0)

    def scrub(self, wait_seconds: float) -> bool:
        """Clear erased bytes out of the store, the activity log and their WALs. False if a reader is in the way."""
        with self.read() as connection:
            if not counter(connection, UNSCRUBBED):
                return True
        with translated(self.path), self._pool.connection() as connection, self._pool.lock():
            return self._scrub_if_owed(connection, wait_seconds)

    def backup(self, target: Path) -> None:
        """Copy a consistent snapshot, while other processes go on working."""
        if not os.path.exists(self.path):
            raise StoreError(f"There is no store at {self.path} to back up.")
        if os.path.lexists(target):
            raise StoreError(f"{target} exists already. Pick a new name.")
        partial = target.with_name(f".{target.name}.partial")
        with translated(self.path), self._pool.connection(reading=True) as connection, translated(target):
            try:
                partial.unlink(missing_ok=True)
                connections.create_private(partial)
                connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(partial),))
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

    def integrity_problems(self) -> list[str]:
        with self.read() as connection:
            found = [row[0] for row in connection.execute("PRAGMA integrity_check") if row[0] != "ok"]
            orphans = connection.execute("PRAGMA foreign_key_check")
            return found + [f"orphan row in {row[0]}" for row in orphans]

    def close(self) -> None:
        self._pool.close()

    def _scrub_if_owed(self, connection: sqlite3.Connection, wait_seconds: float) -> bool:
        if not counter(connection, UNSCRUBBED):
            return True
        cleared = connections.scrub(connection, wait_seconds=wait_seconds)
        if not (cleared and ActivityLog(self.path).scrub(wait_seconds)):
            return False
        connection.execute("DELETE FROM counters WHERE name = ?", (UNSCRUBBED,))
        return True
