"""Connections to one store, opened on demand, migrated, and lent to one thread at a time."""

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from morrow_tui.common.errors import StoreError
from morrow_tui.common.paths import make_private_dir
from morrow_tui.store import connections
from morrow_tui.store.format import FORMAT, stored_format

WAIT_SECONDS = 120
_MISSING = -1


class Pool:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[tuple[int, sqlite3.Connection]] = []

    @contextmanager
    def connection(self, *, reading: bool = False) -> Iterator[sqlite3.Connection]:
        """For a missing file, a connection to an empty store in memory."""
        inode = self._inode()
        connection = self._reuse(inode)
        if connection is None and inode != _MISSING and not self._writable():
            if not reading:
                raise PermissionError
            with closing(self._open_read_only()) as connection:
                yield connection
            return
        connection = connection or self._open(missing=inode == _MISSING)
        try:
            yield connection
        finally:
            self._idle.append((inode, connection))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Writes, checkpoints and migrations take turns: SQLite before 3.51.3 can lose a race of them."""
        from filelock import FileLock

        make_private_dir(self._path.parent)
        with FileLock(f"{self._path}.lock", timeout=WAIT_SECONDS, mode=0o600):
            yield

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].close()

    def _inode(self) -> int:
        try:
            status = self._path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return _MISSING
        if not stat.S_ISREG(status.st_mode):
            raise StoreError(f"{self._path} is not a file. --db and MORROW_DB take the path of a .db file.")
        return status.st_ino

    def _writable(self) -> bool:
        return os.access(self._path, os.W_OK) and os.access(self._path.parent, os.W_OK)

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
        connection = connections.connect(":memory:" if missing else self._path, wait_seconds=WAIT_SECONDS)
        try:
            if missing:
                _migrate(connection)
            elif (found := stored_format(connection, self._path)) < FORMAT or not _uses_wal(connection):
                if not found:  # `touch` may have made it, readable by all.
                    with suppress(OSError):
                        self._path.chmod(0o600)
                with self.lock():
                    connections.switch_to_wal(connection, wait_seconds=WAIT_SECONDS)
                    _migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _open_read_only(self) -> sqlite3.Connection:
        # SQLite cannot make a WAL here, and needs none if there is none. It will not see later changes either,
        # so such a connection is never kept.
        option = "mode=ro" if Path(f"{self._path}-wal").exists() else "immutable=1"
        connection = connections.connect(f"{self._path.as_uri()}?{option}", wait_seconds=WAIT_SECONDS)
        try:
            if stored_format(connection, self._path) < FORMAT:
                raise PermissionError  # It would have to be migrated.
        except BaseException:
            connection.close()
            raise
        return connection


def _uses_wal(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal")


def _migrate(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database

    from morrow_tui.store.schema import migrations

    migrations.apply(Database(connection, execute_plugins=False))
