"""What `Store.read` and `Store.write` lend. Other packages only hand these on to this package's functions."""

import sqlite3
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils.db import Table


class StoreReader(sqlite3.Connection):
    """One consistent view of the store."""


class StoreWriter(StoreReader):
    """A transaction: all of its changes are kept, or none. It reads its own changes."""

    def table(self, name: str) -> "Table":
        # Imported here because the hot path only reads, and sqlite-utils takes 0.1 s to load.
        from sqlite_utils import Database

        return Database(self, execute_plugins=False).table(name)
