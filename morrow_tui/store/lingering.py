"""A connection that stays open through a burst of writes, and closes when they stop."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LINGER_SECONDS = 0.2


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
