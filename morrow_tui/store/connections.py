"""Opening Morrow's SQLite files: private, in WAL mode, and overwriting what is deleted."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from morrow_tui.common.errors import StoreError
from morrow_tui.common.paths import make_private_dir
from morrow_tui.store.transactions import StoreWriter

OLDEST_SQLITE = (3, 35)
"""For RETURNING, and for ON CONFLICT without a target."""
_LINGER_SECONDS = 0.2


def create_private(path: Path) -> None:
    """SQLite gives its WAL and shared-memory files the permissions of the main one."""
    make_private_dir(path.parent)
    try:
        # Exclusive, since closing any handle on an open database would drop this process's SQLite locks.
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        return


def connect(path: Path | str, *, wait_seconds: float) -> StoreWriter:
    """A `Path` is a file's name; a string is `:memory:` or a URI."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StoreError(
            f"Morrow needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python has "
            f"{sqlite3.sqlite_version}. Install Morrow with another Python, such as one from python.org or uv."
        )
    connection = sqlite3.connect(
        path,
        timeout=wait_seconds,
        isolation_level=None,
        check_same_thread=False,
        uri=isinstance(path, str),
        factory=StoreWriter,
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


def connect_read_only(path: Path, *, wait_seconds: float) -> StoreWriter:
    """For a full disk or a read-only folder, where SQLite cannot make the index that a log needs."""
    if not log_size(path):
        return connect(f"{path.as_uri()}?immutable=1", wait_seconds=wait_seconds)
    # Without the right to write the index, SQLite builds one in memory.
    own_index = "&readonly_shm=1" * os.path.exists(f"{path}-shm")
    return connect(f"{path.as_uri()}?mode=ro{own_index}", wait_seconds=wait_seconds)


def log_size(path: Path) -> int:
    try:
        return os.stat(f"{path}-wal").st_size
    except OSError:
        return 0


def is_whole(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")


def empty_log(connection: sqlite3.Connection, *, wait_seconds: float = 0.05) -> bool:
    """Move the log into the file. False if a reader is in the way: the last to close then does it."""
    with _waiting(connection, wait_seconds):
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def scrub(connection: sqlite3.Connection, *, wait_seconds: float) -> bool:
    """Rewrite the file and empty its log, so that deleted bytes are gone. False if a reader is in the way."""

    def checkpoint() -> bool:
        return empty_log(connection, wait_seconds=wait_seconds)

    def vacuum() -> bool:
        connection.execute("VACUUM")
        return True

    with _waiting(connection, wait_seconds):
        # Checking first spares a blocked scrub from adding a whole copy of the file to the log.
        return all(_within(wait_seconds, step) for step in (checkpoint, vacuum, checkpoint))


@contextmanager
def _waiting(connection: sqlite3.Connection, seconds: float) -> Iterator[None]:
    usual = connection.execute("PRAGMA busy_timeout").fetchone()[0]
    connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual}")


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


class LingeringConnection:
    """Opening and closing costs ten times a small write, and an idle process must hold no write-ahead log."""

    def __init__(self, connect: Callable[[], sqlite3.Connection]) -> None:
        self._connect = connect
        self._connection: sqlite3.Connection | None = None
        self._used = 0.0
        self._lock = threading.RLock()

    @contextmanager
    def borrowed(self) -> Iterator[sqlite3.Connection]:
        """To one thread at a time. After an error the next borrower gets a new connection."""
        with self._lock:
            if self._connection is None:
                self._connection = self._connect()
                threading.Thread(target=self._close_when_idle, args=[self._connection], daemon=True).start()
            try:
                yield self._connection
            except BaseException:
                self.close()
                raise
            self._used = time.monotonic()

    def close(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
            if connection is not None:
                connection.close()

    def _close_when_idle(self, connection: sqlite3.Connection) -> None:
        while self._connection is connection:
            time.sleep(_LINGER_SECONDS / 2)
            with self._lock:
                if self._connection is connection and time.monotonic() - self._used >= _LINGER_SECONDS:
                    self.close()
