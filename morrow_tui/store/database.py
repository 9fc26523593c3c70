"""The store's file and its transactions. Safe to share between threads and processes."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from morrow_tui.common.errors import StoreError
from morrow_tui.store import connections, opening, orphan_log
from morrow_tui.store.activity import ActivityLog
from morrow_tui.store.faults import translated
from morrow_tui.store.format import refuse_if_newer
from morrow_tui.store.transactions import StoreReader, StoreWriter

LESSONS = "lessons"
"""The counter that moves whenever selection could: the store's revision."""
CHANGES = "changes"
"""The counter that every write moves."""
ERASURES = "erasures"
"""The counter that moves whenever text is erased, so that other processes drop what they hold."""
UNSCRUBBED = "unscrubbed"
"""Above 0 while erased bytes may remain in the files."""


_FINE_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_050_000_000
"""Two changes this close may get the same time: on most file systems, and on those that count whole seconds."""


def counter(connection: StoreReader, name: str) -> int:
    row = connection.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else 0


def bump(db: StoreWriter, name: str) -> None:
    db.execute("INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [name])


def state_of(connection: StoreReader) -> int:
    """Differs after every write, and between two stores that have had as many writes."""
    return orphan_log.mark_of(connection) + counter(connection, CHANGES)


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path

    def fingerprint(self) -> object | None:
        """While this stays equal, the store has not changed. None if only reading it can tell."""
        if connections.log_size(self.path):
            return None
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return ()
        except OSError:
            return None
        tick = _FINE_TICK_NS if status.st_mtime_ns % 10**7 else _COARSE_TICK_NS
        recent = any(abs(time.time_ns() - at) < tick for at in (status.st_mtime_ns, status.st_ctime_ns))
        return None if recent else (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @contextmanager
    def read(self) -> Iterator[StoreReader]:
        """One consistent snapshot. A missing store reads as empty, and is not created."""
        with translated(self.path), closing(opening.for_reading(self.path)) as connection:
            connection.execute("BEGIN")
            refuse_if_newer(connection, self.path)
            yield connection

    @contextmanager
    def write(self, *counters: str) -> Iterator[StoreWriter]:
        """One transaction, which also moves the named counters. Keep slow work outside it."""
        with self.alone() as (db, mark):
            db.execute("PRAGMA recursive_triggers = ON")
            db.execute("BEGIN IMMEDIATE")
            try:
                refuse_if_newer(db, self.path)
                before = self._written_at()
                yield db
                for name in (CHANGES, *counters):
                    bump(db, name)
                orphan_log.put_mark(db, mark)
                if self._written_at() != before:
                    raise StoreError(
                        f"{self.path} was replaced during this change. Try again. Nothing changed."
                    )
                db.commit()
            finally:
                db.rollback()
            if UNSCRUBBED not in counters:
                # An earlier erasure may have been blocked or killed. This change stands either way.
                with suppress(sqlite3.Error, StoreError):
                    self._scrub_if_owed(db, 0)

    @contextmanager
    def alone(self) -> Iterator[tuple[StoreWriter, int]]:
        """For this package: a connection outside any transaction, with no other writer, and a new mark."""
        with (
            translated(self.path),
            opening.turn(self.path),
            closing(opening.for_writing(self.path)) as db,
            orphan_log.watched(db, self.path) as mark,
        ):
            yield db, mark

    def scrub(self, wait_seconds: float) -> bool:
        """Clear erased bytes out of the store, the activity log and their WALs. False if a reader is in the way."""
        with self.read() as connection:
            if not counter(connection, UNSCRUBBED):
                return True
        with self.alone() as (db, _):
            return self._scrub_if_owed(db, wait_seconds)

    def integrity_problems(self) -> list[str]:
        with self.read() as connection:
            found = [row[0] for row in connection.execute("PRAGMA integrity_check") if row[0] != "ok"]
            orphans = connection.execute("PRAGMA foreign_key_check")
            return found + [f"orphan row in {row[0]}" for row in orphans]

    def _written_at(self) -> tuple[int, int]:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return status.st_ino, status.st_mtime_ns
        return 0, 0

    def _scrub_if_owed(self, db: StoreWriter, wait_seconds: float) -> bool:
        if not counter(db, UNSCRUBBED):
            return True
        cleared = connections.scrub(db, wait_seconds=wait_seconds)
        if not (cleared and ActivityLog(self.path).scrub(wait_seconds)):
            return False
        db.execute("DELETE FROM counters WHERE name = ?", (UNSCRUBBED,))
        return True
