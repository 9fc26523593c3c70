"""Opening the store for one transaction.

No connection is kept between transactions. An idle process therefore holds no write-ahead log, and the file can
be replaced under it: SQLite would replay a log that it found there onto the new file, and ruin it.
"""

import functools
import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from morrow_tui.common.errors import StoreError
from morrow_tui.common.paths import make_private_dir
from morrow_tui.store import connections, orphan_log
from morrow_tui.store.faults import for_lack_of_room
from morrow_tui.store.format import FORMAT, stored_format
from morrow_tui.store.transactions import StoreWriter

WAIT_SECONDS = 120


def for_reading(path: Path) -> StoreWriter:
    """Never fails for want of room or permission to write. A missing or blank file reads as empty."""
    if not _size(path):
        return in_memory(_empty_store())
    try:
        return _open_to_read(path) if _writable(path) else without_writing(path)
    except (sqlite3.Error, OSError) as error:
        if not for_lack_of_room(error):
            raise
    return without_writing(path)


def for_writing(path: Path) -> StoreWriter:
    """Call it in the writers' turn."""
    if not path.exists():  # The user has moved the store away, to start afresh.
        spare_path(path).unlink(missing_ok=True)
    connections.create_private(path)
    if not _size(path):  # `touch` may have made it, readable by all.
        with suppress(OSError):
            path.chmod(0o600)
    if not _writable(path):
        raise PermissionError
    orphan_log.discard(path)
    connection = connections.connect(path, wait_seconds=WAIT_SECONDS)
    try:
        found = stored_format(connection, path)
        connections.switch_to_wal(connection, wait_seconds=WAIT_SECONDS)
        if found < FORMAT:
            with orphan_log.watched(connection, path):
                _migrate(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def without_writing(path: Path) -> StoreWriter:
    """Leaves the file and its folder as they are. An older format is migrated in memory."""
    connection = connections.connect_read_only(path, wait_seconds=WAIT_SECONDS)
    try:
        if stored_format(connection, path) == FORMAT:
            return connection
        with closing(connection):
            return in_memory(connection)
    except BaseException:
        connection.close()
        raise


def in_memory(source: sqlite3.Connection) -> StoreWriter:
    """A copy in the present format."""
    copy = connections.connect(":memory:", wait_seconds=0)
    source.backup(copy)
    if copy.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
        _migrate(copy)
    return copy


@contextmanager
def turn(path: Path) -> Iterator[None]:
    """Writes, checkpoints and migrations take turns: SQLite before 3.51.3 can lose a race of them."""
    from filelock import FileLock

    make_private_dir(path.parent)
    with FileLock(f"{path}.lock", timeout=WAIT_SECONDS, mode=0o600, is_singleton=True):
        yield


def spare_path(path: Path) -> Path:
    """Where the copy of a store's live guards is kept."""
    return path.with_name(f"{path.name}.guards")


def _size(path: Path) -> int:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return 0
    if not stat.S_ISREG(status.st_mode):
        raise StoreError(f"{path} is not a file. --db and MORROW_DB take the path of a .db file.")
    if not status.st_size and spare_path(path).exists():  # SQLite would take it for a new store.
        raise StoreError(
            f"{path} has been emptied. Restore a backup (`morrow restore FILE`), or move it away."
        )
    return status.st_size


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def _open_to_read(path: Path) -> StoreWriter:
    if orphan_log.found(path):
        with turn(path):
            orphan_log.discard(path)
    connection, found = connections.connect(path, wait_seconds=WAIT_SECONDS), None
    try:
        found = stored_format(connection, path)
    finally:
        if found != FORMAT:
            connection.close()  # While open, it could hold up the writer whose turn it is.
    if found == FORMAT:
        return connection
    # `cp` empties the file before it fills it, and a migration begun at that moment would garble the copy.
    if not found:
        return in_memory(_empty_store())
    with turn(path):
        return for_writing(path)


@functools.cache
def _empty_store() -> StoreWriter:
    connection = connections.connect(":memory:", wait_seconds=0)
    _migrate(connection)
    return connection


def _migrate(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database

    from morrow_tui.store.schema import migrations

    migrations.apply(Database(connection, execute_plugins=False))
