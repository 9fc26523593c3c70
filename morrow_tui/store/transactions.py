"""What `Store.read` and `Store.write` lend, and the values that are kept as JSON in a column.

Other packages only hand these connections on to this package's functions.
"""

import json
import sqlite3
from typing import TYPE_CHECKING, TypeVar

import msgspec

if TYPE_CHECKING:
    from sqlite_utils.db import Table
Value = TypeVar("Value")


class StoreReader(sqlite3.Connection):
    """One consistent view of the store."""


class StoreWriter(StoreReader):
    """A transaction: all of its changes are kept, or none. It reads its own changes."""

    def table(self, name: str) -> "Table":
        # Imported here because the hot path only reads, and sqlite-utils takes 0.1 s to load.
        from sqlite_utils import Database

        return Database(self, execute_plugins=False).table(name)


def dumped(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False)


def loaded(text: str, kind: type[Value]) -> Value:
    return msgspec.json.decode(text, type=kind)
