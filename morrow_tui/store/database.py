"""The store's file and its transactions. Safe to share between threads and processes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.common.errors import StoreError
from morrow_tui.common.paths import make_private_dir
from morrow_tui.store import connections
from morrow_tui.store.faults import translated
from morrow_tui.store.format import FORMAT, stored_format

if TYPE_CHECKING:
    from sqlite_utils import Database

LESSONS = "lessons"
"""The counter that moves whenever selection could: the store's revision."""
CHANGES = "changes"
"""The counter that every write moves."""
UNSCRUBBED = "unscrubbed"
"""Above 0 while erased bytes may remain in the files."""
_WAIT_SECONDS = 120


def counter(connection: sqlite3.Connection, name: str) -> int:
    row = connection.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    return int(row[0]) if row else 0


def bump(db: "Database", name: str) -> None:
    db.execute("INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [name])


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[tuple[int, sqlite3.Connection]] = []

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent snapshot. A missing store reads as empty, and is not created."""
        with translated(self.path), self._connection() as connection:
            connection.execute("BEGIN")
            try:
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
            with self._connection() as connection, self._lock():
                db = Database(connection, execute_plugins=False)
                connection.execute("BEGIN IMMEDIATE")
                try:
                    stored_format(connection, self.path)
                    yield db
                    for name in (CHANGES, *counters):
                        bump(db, name)
                    connection.commit()
                finally:
                    connection.rollback()

    def scrub(self, wait_seconds: float) -> bool:
        """Clear deleted bytes out of the file and its WAL. False if a reader is in the way."""
        with translated(self.path), self._connection() as connection, self._lock():
            return connections.scrub(connection, wait_seconds=wait_seconds)

    def backup(self, target: Path) -> None:
        """Copy a consistent snapshot, while other processes go on working."""
        if not self.path.exists():
            raise StoreError(f"There is no store at {self.path} to back up.")
        if target.exists():
            raise StoreError(f"{target} exists already. Pick a new name.")
        partial = target.with_name(f".{target.name}.partial")
        with translated(target), self._connection() as connection:
            try:
                partial.unlink(missing_ok=True)
                connections.create_private(partial)
                connection.execute("VACUUM INTO ?", (str(partial),))
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            inode = self.path.stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            inode = -1
        connection = self._reuse(inode) or self._open(missing=inode == -1)
        try:
            yield connection
        finally:
            self._idle.append((inode, connection))

    def _reuse(self, inode: int) -> sqlite3.Connection | None:
        with suppress(IndexError):
            while True:
                opened_on, connection = self._idle.pop()
                if opened_on == inode:
                    return connection
                # The file has been created, or replaced by a backup, since.
                connection.close()
        return None

    def _open(self, *, missing: bool) -> sqlite3.Connection:
        connection = connections.connect(":memory:" if missing else self.path, wait_seconds=_WAIT_SECONDS)
        try:
            if missing:
                _migrate(connection)
            elif stored_format(connection, self.path) < FORMAT or not _uses_wal(connection):
                with self._lock():
                    connection.execute("PRAGMA journal_mode = WAL")
                    _migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Writes, checkpoints and migrations take turns: SQLite before 3.51.3 can lose a race of them."""
        from filelock import FileLock

        make_private_dir(self.path.parent)
        with FileLock(f"{self.path}.lock", timeout=_WAIT_SECONDS, mode=0o600):
            yield


def _uses_wal(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal")


def _migrate(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database

    from morrow_tui.store.schema import migrations

    migrations.apply(Database(connection, execute_plugins=False))


def integrity_problems(path: Path) -> list[str]:
    with translated(path), closing(connections.connect(path, wait_seconds=_WAIT_SECONDS)) as connection:
        found = [row[0] for row in connection.execute("PRAGMA integrity_check") if row[0] != "ok"]
        return found + [f"orphan row in {row[0]}" for row in connection.execute("PRAGMA foreign_key_check")]
